extension Tree {
    /// The same walk, for a visitor that would wait for work on each file. `prepare` gives that work, which is done on all cores some
    /// way ahead of the visitor. It may also be done for what the visitor then leaves out.
    package func walk(visitor: some TreeVisitor, prepare: @escaping (Entry) -> (@Sendable () -> Void)?) throws {
        let ahead = ReadAhead(of: visitor, in: Tree(root: root), prepare: prepare)
        try Tree(root: root).walk(visitor: ahead)
        try ahead.finish()
    }
}

/// Tells a visitor of a walk's events later, in their order.
private final class ReadAhead: TreeVisitor {
    /// None keeps a directory open.
    private enum Event {
        case visit(BytePath, FileStatus)
        case enter(BytePath, names: [BytePath])
        case leave(BytePath)
        case failed(BytePath, ScrubJayError)

        var path: BytePath {
            switch self {
            case .visit(let path, _), .enter(let path, _), .leave(let path), .failed(let path, _): path
            }
        }
    }

    private static let batchSize: Int = 64
    /// While fewer events wait, the walk goes on for as long as there is room for its jobs.
    private static let lead: Int = 1 << 12

    private let visitor: any TreeVisitor
    private let tree: Tree
    private let prepare: (Entry) -> (@Sendable () -> Void)?
    /// Those since the last job, which brings them along.
    private var events: [Event] = []
    /// Those whose jobs are done.
    private var ready: ArraySlice<Event> = []
    /// The directory that the visitor has last not gone into.
    private var skipped: BytePath?
    /// A waiting job keeps its directory open.
    private lazy var pending: Pipeline<[Event]> = Pipeline(capacity: max(0, min(4096, Host.spareDescriptors() - 384))) {
        [unowned self] in try ready += $0.get()
    }

    init(of visitor: any TreeVisitor, in tree: Tree, prepare: @escaping (Entry) -> (@Sendable () -> Void)?) {
        self.visitor = visitor
        self.tree = tree
        self.prepare = prepare
    }

    func visit(_ entry: Entry) throws -> Bool {
        guard skipped.map(entry.path.isWithin) != true else { return false }
        events.append(.visit(entry.path, entry.status))
        let job = prepare(entry)
        if job != nil || events.count >= Self.batchSize { try send(after: job) }
        return !entry.isMountPoint
    }

    func enter(_ path: BytePath, names: [BytePath]) { events.append(.enter(path, names: names)) }

    func leave(_ path: BytePath) { events.append(.leave(path)) }

    func failed(_ path: BytePath, _ error: ScrubJayError) { events.append(.failed(path, error)) }

    func finish() throws {
        try send(after: nil)
        try catchUp { true }
        try pending.finish()
        try catchUp { true }
    }

    private func send(after job: (@Sendable () -> Void)?) throws {
        try catchUp { pending.isFull || ready.count > Self.lead }
        let batch = events
        events = []
        try pending.add {
            job?()
            return batch
        }
    }

    private func catchUp(while isTime: () -> Bool) throws {
        while isTime() {
            if ready.isEmpty { try pending.collect() }
            guard let event = ready.popFirst() else { return }
            try tell(event)
        }
    }

    private func tell(_ event: Event) throws {
        guard skipped.map(event.path.isWithin) != true else { return }
        switch event {
        case .visit(let path, let status):
            let entry = try Entry(path: path, status: status, directory: tree.directory(at: path.parent))
            if try !visitor.visit(entry), status.kind == .directory { skipped = path }
        case .enter(let path, let names): try visitor.enter(path, names: names)
        case .leave(let path): try visitor.leave(path)
        case .failed(let path, let error): try visitor.failed(path, error)
        }
    }
}
