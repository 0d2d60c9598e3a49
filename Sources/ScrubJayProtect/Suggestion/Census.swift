import ScrubJayFiles

/// Counts the files below each directory by their names, to tell a `cache` from the package of that name.
final class Census: TreeVisitor {
    struct Count {
        var files: Int = 0
        var sources: Int = 0
        var valuables: Int = 0

        var isMostlySource: Bool { sources > 0 && 2 * sources >= files }
    }

    private var counts: [BytePath: Count] = [:]
    private let meter: Meter

    init(of root: Directory, meter: Meter) throws {
        self.meter = meter
        try Tree(root: root).walk(visitor: self)
    }

    subscript(directory: BytePath) -> Count { counts[directory] ?? Count() }

    func visit(_ entry: Entry) throws -> Bool {
        try meter.advance()
        if Purpose.isValuable(entry) { add(Count(valuables: 1), to: entry.path.parent) }
        guard entry.status.kind == .regular else {
            return Purpose(directory: entry.name) != .program
                && (!entry.status.isEncrypted || entry.directory.status.isEncrypted)
        }
        add(Count(files: 1, sources: Purpose.isSource(entry.name) ? 1 : 0), to: entry.path.parent)
        return false
    }

    func leave(_ path: BytePath) { add(self[path], to: path.parent) }

    /// What cannot be seen may be source. The survey names it.
    func failed(_ path: BytePath, _ error: ScrubJayError) { add(Count(files: 1, sources: 1), to: path) }

    private func add(_ count: Count, to directory: BytePath) {
        counts[directory, default: Count()].files += count.files
        counts[directory, default: Count()].sources += count.sources
        counts[directory, default: Count()].valuables += count.valuables
    }
}
