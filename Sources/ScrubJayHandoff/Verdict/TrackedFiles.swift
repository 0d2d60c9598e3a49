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
        rewritten = Set(report.histories.map { $0.path.relative(to: report.plan.root ?? "") ?? $0.path })
    }

    /// Adds a failed step for each. An index lists only today's files, so there is a warning for the others.
    func add(to report: inout Report, for shipment: Shipment, meter: Meter) throws {
        guard !steps.isEmpty else { return }
        let indexes = try indexes(in: shipment, meter: meter)
        let tracked = Set(indexes.flatMap { tree, index in GitIndex.paths(in: index).map(tree.appending) })
        if !indexes.isEmpty {
            report.plan.warnings.append(
                "git's history is as it was, and may have files that the rules have taken out and that git no longer tracks"
            )
        }
        report.plan.steps += steps.filter { tracked.contains($0.path) }.map {
            let error = ScrubJayError(
                .unsupported, "\($0.path) is still in its repository's history as it was",
                hint: "sanitize the directory with --output, which rewrites that, or have a rule wipe .git")
            return Plan.Step(skipping: $0.path, as: $0.action, "it was to leave the history too", error: error)
        }
    }

    private static func isIndex(_ name: BytePath) -> Bool { name == "index" || name.hasPrefix("sharedindex.") }

    /// Each with its work tree.
    private func indexes(in shipment: Shipment, meter: Meter) throws -> [(tree: BytePath, index: [UInt8])] {
        var found: [(tree: BytePath, index: [UInt8])] = []
        switch shipment {
        case .directory(let root):
            var places: Set<BytePath> = [""]
            for step in steps {
                for place in sequence(first: step.path.parent, next: \.parent) {
                    guard places.insert(place).inserted else { break }
                }
            }
            let tree = Tree(root: root)
            for place in places.sorted() {
                // Most of these places have no repository, or are gone themselves. That of a submodule is named in a file.
                let link = try? tree.directory(at: place).openFile(".git").read(count: 4096, at: 0).trimmed.dropFirst(
                    "gitdir: ".utf8.count)
                let path = place.following(link.map { BytePath(bytes: Array($0)) } ?? ".git")
                guard !rewritten.contains(path), let directory = try? tree.directory(at: path)
                else { continue }
                for name in try directory.names() where Self.isIndex(name) {
                    found.append((place, try directory.openFile(name).readAll(limit: Self.sizeLimit)))
                }
            }
        case .file(_, let file):
            let source = try ByteSource(file)
            let archive = try source.archive(
                head: source.read(512, at: 0), within: Allowance(forSize: source.size, meter: meter))
            var configs: [BytePath: [UInt8]] = [:]
            _ = try archive?.forEach { member in
                guard member.name.holds(".git/") else { return }
                if member.name.name == "config" {
                    configs[member.name.parent] = try member.content.read(1 << 16, at: 0)
                }
                if Self.isIndex(member.name.name) {
                    found.append((member.name.parent, try member.content.read(Self.sizeLimit, at: 0)))
                }
            }
            found = found.map { (GitRepository.workTree(of: $0, config: configs[$0] ?? []), $1) }
        }
        return found
    }
}
