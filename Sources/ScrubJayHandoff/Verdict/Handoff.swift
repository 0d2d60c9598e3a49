import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayProtect
import ScrubJayTrees

/// What is handed over.
enum Shipment {
    case directory(Directory)
    /// The entry has the name under which it is handed over, which it need not have on disk yet.
    case file(Entry, File)

    var path: BytePath {
        switch self {
        case .directory(let root): root.path
        case .file(let entry, _): entry.fullPath
        }
    }

    /// A link that the user names is followed.
    init(_ path: BytePath) throws {
        guard !path.isEmpty else { throw ScrubJayError.emptyArgument }
        try HalfConverted.refuse(around: path.withoutTrailingSlashes)
        try ImageVolume(at: path)?.mount()
        guard let real = try Host.resolve(path), try Host.status(of: real)?.kind != .directory else {
            self = .directory(try recoding(as: .usage) { try Directory(root: path.withoutTrailingSlashes) })
            return
        }
        let named = try Host.status(of: path)?.kind == .link ? real : path
        let parent = try Directory(root: named.parent)
        try self.init(file: named.name, in: parent, as: named.name)
    }

    init(file name: BytePath, in parent: Directory, as label: BytePath) throws {
        let file = try parent.openFile(name)
        self = .file(Entry(path: label, status: try file.status(), directory: parent), file)
    }
}

/// What a `sanitize` run masks by, and how it ends: with its closing scan, its page and its receipt.
///
/// It is made while planning, since the known values and the signing key may come from a pipe.
struct Handoff: HandoffWork {
    /// It gathers values until the survey is made, and follows them from then on.
    private(set) var finder: LeakFinder
    private(set) var followed: Followed = Followed()
    let notes: RunNotes = RunNotes()
    private(set) var copies: StayingCopies = StayingCopies()
    /// For one of the app's roots, its path.
    private(set) var scope: BytePath = ""
    /// The same run in each of the app's roots.
    private(set) var roots: [(handoff: Handoff, directory: Directory)] = []
    /// For a copy whose own place would excuse its files, the path of its source.
    var origin: BytePath?
    let options: Plan.SanitizeOptions
    private let receipt: ReceiptWriter?
    private let page: HandoffPage?
    private let map: StandInMap?

    init(_ options: Plan.SanitizeOptions, policy: Policy, resolved: Policy, root: Directory?) throws {
        var scanOptions = options.scanOptions
        scanOptions.accounts = true
        scanOptions.gathers = true
        try self.init(options, finder: LeakFinder(ScanRules(policy, scanOptions), resolved: resolved, root: root))
        if let root, let map = options.mapFile?.bytePath, try !Receipt.inside(root, paths: [map]).isEmpty {
            throw ScrubJayError(
                .usage, "\(map) lies inside what is handed over, and has the real names",
                hint: "name a place outside it")
        }
        finder.quietFiles = QuietFiles(below: options.threshold)
    }

    init(_ options: Plan.SanitizeOptions, finder: LeakFinder) throws {
        self.options = options
        self.finder = finder
        try Self.requireDistinct(options.writtenPaths + [options.mapFile?.bytePath].compactMap { $0 })
        map = try options.mapFile.map { try StandInMap(at: $0.bytePath, for: finder.rules.book.standIns) }
        receipt = try ReceiptWriter(options)
        page = try options.page.map { try HandoffPage(at: $0.bytePath) }
    }

    static func requireDistinct(_ written: [BytePath]) throws {
        var seen: Set<BytePath> = []
        for path in written
        where !seen.insert(((try? Host.resolve(path.parent)) ?? path.parent).appending(path.name)).inserted {
            throw ScrubJayError(
                .usage, "two of the output, the receipt, its signature and the report are \(path)",
                hint: "give each a name of its own")
        }
    }

    var rules: ScanRules { finder.rules }

    /// Returns the tree that has yet to be searched for the followed values.
    @discardableResult
    mutating func survey(_ look: (inout Survey) throws -> Void) throws -> DirectoryTree? {
        var survey = Survey(options)
        try look(&survey)
        let unsearched: DirectoryTree?
        (finder, followed, unsearched) = try survey.finish(with: finder)
        return unsearched
    }

    /// For the survey, and once that is made for the rest of the run.
    func inRoot(_ root: Container) -> Handoff {
        var handoff = self
        handoff.finder = LeakFinder(rules, resolved: root.policy, root: root.root)
        handoff.copies = StayingCopies()
        handoff.scope = root.scope
        handoff.roots = []
        return handoff
    }

    /// After the survey.
    mutating func add(roots more: [Container]) { roots = more.map { (inRoot($0), $0.root) } }

    /// The failed steps for the `columns` that name nothing, in any of its directories.
    var unusedColumns: [Plan.Step] {
        ([rules.policy] + roots.map(\.handoff.finder.judge.policy)).flatMap(notes.unusedColumns)
    }

    func masking(isInPlace: Bool, meter: Meter) -> Masking {
        Masking(
            rules: finder.rules, threshold: options.threshold, isInPlace: isInPlace, followed: followed, notes: notes,
            meter: meter)
    }

    func begin(in root: Directory) { copies.markAdded(in: root) }

    func masked(_ whole: ByteSource, columns: [String], at path: BytePath, fullPath: BytePath, meter: Meter) throws
        -> ByteSource?
    {
        let masking = masking(isInPlace: true, meter: meter)
        let table = try ColumnMasking(columns, masking: masking).masked(whole, named: path)
        let content = table ?? whole
        let findings = try masking.counting(
            finder.examine(content, path: path, fullPath: fullPath, meter: meter).findings)
        var vantage = finder.vantage(at: path, fullPath: fullPath, meter: meter)
        vantage.place.provenance = findings.first?.provenance ?? .unknown
        return try masking.masked(content, findings: findings, from: vantage) ?? table
    }

    func masked(_ metadata: FileMetadata, meter: Meter) throws -> FileMetadata? {
        try masking(isInPlace: true, meter: meter).masked(metadata)
    }

    func complete(_ report: inout Report, in root: Directory, meter: Meter) {
        complete(&report, of: .directory(root), meter: meter)
    }

    /// The changes are made by now, so a failure becomes part of the report.
    func complete(_ report: inout Report, of shipment: Shipment, meter: Meter) {
        report.histories = notes.histories
        do {
            let unfinished = Set(report.plan.steps.filter { $0.error != nil }.map(\.path))
            report.scan = try scan(shipment, skipping: options.writtenPaths, unfinished: unfinished, meter: meter)
            for (handoff, root) in roots {
                let own = Set(unfinished.compactMap { $0.relative(to: handoff.scope) })
                let found = try handoff.scan(
                    .directory(root), skipping: options.writtenPaths, unfinished: own, meter: meter)
                report.scan?.add(found, root: root.path)
            }
            report.outsideScope = try outsideScope(of: shipment, media: report.scan?.userData.media ?? 0)
            if rules.policy.rules.contains(where: { !$0.isBuiltIn }) {
                try TrackedFiles(in: report).add(to: &report, for: shipment, meter: meter)
            }
        } catch {
            report.scan = ScanReport(unreadable: [Problem(path: ".", error: ScrubJayError(error))])
        }
        report.secrets = followed.counts
        report.secrets.filesOfUnfollowed = followed.counts.filesOfUnfollowed.map(finder.rules.censor.path)
        report.plan.steps += unusedColumns
        report.plan.warnings += notes.take() + ([self] + roots.map(\.handoff)).compactMap(\.copies.warning)
        var pageDigest: String?
        func attempt(_ path: (any PathConvertible)?, _ what: String, _ body: (Report) throws -> Void) {
            do { try body(report) } catch {
                report.plan.steps.append(
                    Plan.Step(
                        skipping: path?.bytePath ?? "", "the \(what) was to be written", error: ScrubJayError(error)))
            }
        }
        attempt(options.mapFile, "map") { _ in try map?.write() }
        guard page != nil || receipt != nil else { return }
        var seal = Seal()
        attempt(options.receipt ?? options.page, "receipt") {
            if $0.scan?.unreadable.isEmpty == true {
                seal = try Seal(of: shipment, omitting: options.writtenPaths, meter: meter)
            }
        }
        attempt(options.page, "page") {
            pageDigest = try page?.write($0, of: shipment, seal: seal, rules: finder.rules)
        }
        attempt(options.receipt, "receipt") {
            try receipt?.write($0, of: shipment, seal: seal, pageDigest: pageDigest, rules: finder.rules)
        }
    }

    /// `skipped` are paths as the user named them. `unfinished` are the files and directories whose steps are still to be done.
    func scan(_ shipment: Shipment, skipping skipped: [BytePath], unfinished: Set<BytePath> = [], meter: Meter) throws
        -> ScanReport
    {
        var directory: Directory?
        if case .directory(let root) = shipment { directory = root }
        var finder = LeakFinder(finder.rules, judge: finder.judge, root: directory).counting(rules.options.accounts)
        finder.origin = origin
        finder.onFollowed = { [copies, followed, scope] file, path, values in
            // A mark would forbid the edit, and is not needed if the next run learns those values from this very file.
            let places = sequence(first: path) { $0.parent == $0 ? nil : $0.parent }
            let isUnfinished =
                places.contains(where: unfinished.contains)
                || Sidecar.mainName(of: path).map(unfinished.contains) == true
            if isUnfinished, values?.isSubset(of: followed.values(learntFrom: scope.appending(path))) == true { return }
            copies.mark(file, named: path.name)
        }
        switch shipment {
        case .directory(let root):
            return try TreeScan(
                of: root, with: finder, skipping: Receipt.inside(root, paths: skipped),
                entersTransparentDirectories: true, meter: meter
            ).run()
        case .file(let entry, let file):
            var report = ScanReport()
            report.add(
                try finder.findings(in: StoredFile(entry, opened: file), meter: meter), root: entry.directory.path)
            return report
        }
    }

    private func outsideScope(of shipment: Shipment, media: Int) throws -> [String] {
        var notes: [String] = [
            "What pictures, sound and video show or say is not examined; there are \(media) such files."
        ]
        if roots.isEmpty, !rules.policy.roots.isEmpty { notes.append("The policy's roots are no part of it.") }
        if !options.findsPersonalData {
            notes.append("Addresses, phone numbers, places and device ids do not count without --personal-data.")
        }
        if case .directory(let root) = shipment, let point = try Volume(of: root).mountPoint,
            try point == Host.resolve(root.path)
        {
            notes.append(
                "Free space is not covered: what was deleted earlier may still be on this volume. 'scrubjay wipe-free-space' covers it."
            )
        }
        return notes
    }
}
