import ScrubJayFiles
import ScrubJayTrees

/// Names the results of a migration that are no longer where it left them, so that undoing it does not pass over them.
struct UndoAudit {
    let migration: Migration
    let context: PlanningContext

    private var builder: PlanBuilder { context.builder }

    func nameWhatIsMissing() throws {
        try nameFiles()
        for (path, _) in try context.conversions().lost where migration.directories[path] != nil {
            fail(
                path, as: .convert, "is no longer the transparent directory that the migration made",
                hint: Self.moveBack)
        }
        try context.failForMissingSecrets { migration.lifted[$0] != nil }
    }

    private static let moveBack: String =
        "move it back, and what has taken its place out of the way; then repeat the command"

    private func nameFiles() throws {
        let tree = Tree(root: context.container.root)
        var gone: [BytePath] = []
        var wanted: [Int: [BytePath]] = [:]
        for (path, modified) in migration.protected.sorted(by: { $0.key < $1.key }) {
            // What cannot be examined is named by the walk.
            guard let plain = try? [tree.entry(at: path)], let renamed = try? [tree.entry(at: path.protectedName)],
                !(plain + renamed).contains(where: isProtected)
            else { continue }
            if renamed[0] != nil, plain[0] == nil {
                let error = ScrubJayError.damaged("it is no longer a protected file").about(
                    context.container.root.path.appending(path.protectedName))
                builder.skip(path.protectedName, as: .unprotect, "a protected file", error: error)
            } else if plain[0]?.status.stamp.modified != modified || plain[0] == nil {
                if let modified { wanted[modified, default: []].append(path) }
                if plain[0] == nil { gone.append(path) }
            }
        }
        let moved = try wanted.isEmpty ? [] : nameMoved(wanted, in: tree)
        for path in gone where !moved.contains(path) {
            builder.warnOfEntry(
                "\(path) was to be decrypted, and is gone; if it was moved, a revert of everything finds it")
        }
    }

    /// A protected file with the time of a missing one is likely to be that one. Returns the paths that it was found for.
    private func nameMoved(_ wanted: [Int: [BytePath]], in tree: Tree) throws -> Set<BytePath> {
        var found: Set<BytePath> = []
        try tree.walk { entry in
            guard entry.status.kind == .regular, let paths = wanted[entry.status.stamp.modified],
                !migration.touches(entry.path), Aside.originalPath(of: entry.path) == nil, isProtected(entry)
            else { return true }
            // Many files share a time, so one with the suffix must have kept its name too.
            let name = entry.name.plainName
            guard let path = paths.first(where: { name == nil || $0.name == name }) else { return true }
            found.insert(path)
            fail(
                entry.path, as: .unprotect, "seems to be \(path), which the migration protected, and stays encrypted",
                hint: Self.moveBack)
            return true
        } failed: { _, _ in
        }
        return found
    }

    private func isProtected(_ entry: Entry?) -> Bool {
        guard let entry, entry.status.kind == .regular else { return false }
        // One that cannot be read has failed in the walk.
        guard let form = try? StoredFile(entry, keys: context.keys).form() else { return true }
        return form.isOurs || form.isUnderUnknownKey
    }

    private func fail(_ path: BytePath, as action: Plan.Step.Action, _ cause: String, hint: String) {
        let error = ScrubJayError(.conflict, "\(context.container.root.path.appending(path)) \(cause)", hint: hint)
        builder.skip(path, as: action, "a result of the migration", error: error)
    }
}
