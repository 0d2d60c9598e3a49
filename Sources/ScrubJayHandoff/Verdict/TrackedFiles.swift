import ScrubJayFiles
import ScrubJayFormats
import ScrubJayProtect
import ScrubJayTrees

/// Finds the files that a rule has taken out or changed, and that a repository beside them still has as they were.
struct TrackedFiles {
    private static let sizeLimit: Int = 256 << 20

    private let steps: [Plan.Step]
    private let rewritten: Set<BytePath>

    /// A step that masks findings is left out, since the closing scan finds those in a history.
    init(in report: Report) {
        steps = report.steps.filter { step in
            let takesAway =
                [.wipe, .remove, .truncate, .redact].contains(step.action)
                || (step.action == .mask && step.findings.isEmpty)
            return step.status == .done && takesAway
        }
        rewritten = Set(report.histories.map(\.path))
    }

    /// A failed step for each.
    func failures(in shipment: Shipment, meter: Meter) throws -> [Plan.Step] {
        guard !steps.isEmpty else { return [] }
        let tracked = try indexes(in: shipment, meter: meter).reduce(into: Set<BytePath>()) { all, index in
            all.formUnion(GitIndex.paths(in: index.value).map(index.key.appending))
        }
        return steps.filter { tracked.contains($0.path) }.map {
            let error = ScrubJayError(
                .unsupported, "\($0.path) is still in its repository's history as it was",
                hint: "sanitize the directory with --output, which rewrites that, or have a rule wipe .git")
            return Plan.Step(skipping: $0.path, as: $0.action, "it was to leave the history too", error: error)
        }
    }

    /// By their work trees.
    private func indexes(in shipment: Shipment, meter: Meter) throws -> [BytePath: [UInt8]] {
        var found: [BytePath: [UInt8]] = [:]
        switch shipment {
        case .directory(let root):
            var places: Set<BytePath> = [""]
            for step in steps {
                for place in sequence(first: step.path.parent, next: \.parent) {
                    guard places.insert(place).inserted else { break }
                }
            }
            let tree = Tree(root: root)
            for place in places.sorted() where !rewritten.contains(root.path.appending(place).appending(".git")) {
                // Most of these places have no repository, or are gone themselves.
                found[place] = try? tree.directory(at: place.appending(".git")).openFile("index").readAll(
                    limit: Self.sizeLimit)
            }
        case .file(_, let file):
            let source = try ByteSource(file)
            let archive = try source.archive(
                head: source.read(512, at: 0), within: Allowance(forSize: source.size, meter: meter))
            _ = try archive?.forEach { member in
                guard member.name.name == "index", member.name.parent.name == ".git" else { return }
                found[member.name.parent.parent] = try member.content.read(Self.sizeLimit, at: 0)
            }
        }
        return found
    }
}
