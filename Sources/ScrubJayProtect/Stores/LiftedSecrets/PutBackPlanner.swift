import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees
import ScrubJayVault

/// Adds the steps that put lifted secrets back, and settles those for which the file has other values.
struct PutBackPlanner {
    private static let reason: String = "secrets that migrate lifted"

    private let context: PlanningContext
    private let tree: Tree

    init(_ context: PlanningContext) {
        self.context = context
        tree = Tree(root: context.container.root)
    }

    /// `place` tells, of a file and a key path in it, where the file lies. For nil the secret is not put back.
    /// `stays` tells whether its item is kept all the same, as those of a copy are.
    func add(
        namingDamage: Bool = false, stays: (BytePath, String) -> Bool = { _, _ in false },
        place: (BytePath, String) -> Transparency?
    ) throws {
        guard let identity = context.identity else { return }
        let secrets = LiftedSecrets(keychain: identity.keychain)
        let (files, damaged) = try secrets.all(in: context.container.scope)
        for error in damaged where namingDamage {
            context.builder.skip(Keychain.fileName, as: .putBack, "it may hold a lifted secret", error: error)
        }
        for (path, all) in files {
            let items = all.filter { place(path, $0.id.account) != nil }.map {
                LiftedItem(
                    id: $0.id, accessibility: $0.accessibility, stays: context.isCopy || stays(path, $0.id.account))
            }
            guard let first = items.first else { continue }
            do {
                try add(items, to: path.confined(), from: secrets, waits: place(path, first.id.account) == .pending)
            } catch let error as ScrubJayError where error.code != .cancelled {
                context.builder.skip(path, as: .putBack, Self.reason, error: error)
            }
        }
    }

    private func add(_ items: [LiftedItem], to path: BytePath, from secrets: LiftedSecrets, waits: Bool) throws {
        let builder = context.builder
        // A file that is not there, or is also there protected, comes last, since an earlier step may decrypt it.
        guard let entry = try tree.entry(at: path), try !hasProtectedForm(path) else {
            let instruction = Instruction(.putBack, .putBack(items), Self.reason, after: waits ? .conversion : nil)
            return builder.add(instruction, path: path, in: .closing)
        }
        guard entry.status.kind == .regular else {
            throw ScrubJayError(
                .unsupported, "\(entry.fullPath) is not a regular file, so its secrets cannot go back into it",
                hint: "put the file itself in its place, then repeat the command")
        }
        if let obstacle = try context.obstacleToReplacing(path) { throw obstacle }
        let file = try entry.directory.openFile(path.name)
        let bytes = try naming(file.path) { try file.readAll(limit: EditableDocument.sizeLimit) }
        let winner = context.options.rollback.conflictWinner
        var doubt: ScrubJayError?
        let merge = try context.keys.attempt { _ in
            let entries = try secrets.entries(of: items.map(\.id), in: entry.status)
            let merge = try naming(file.path) { try Merge(entries, into: bytes, name: path, winner: winner) }
            builder.hideNames(repeating: entries)
            doubt = try merge.bytes == bytes ? nil : merge.misreading(of: entries, name: path)
            return merge
        }
        // Items that stay are back already if nothing would change.
        if items.allSatisfy(\.stays), merge?.bytes == bytes, winner != nil || merge?.conflict == nil { return }
        if let doubt, winner != nil { builder.warnOfEntry(doubt.about(path).message) }
        var saving: Instruction?
        if let merge, let winner {
            if winner == .protected, !merge.differing.isEmpty {
                saving = try context.aside.save(
                    path, stamp: waits ? nil : entry.status.stamp, items: nil, encrypted: false,
                    followsConversion: waits)
            }
            if winner == .protected, let first = merge.doubtful.first {
                builder.warnOfEntry(
                    "\(path): '\(first.printable)' goes back by its position, although its list has changed; check whose it is"
                )
            }
            let losing = Set(merge.homeless + merge.doubtful + (winner == .plain ? merge.differing : []))
            if !losing.isEmpty, !context.isCopy {
                saving = try context.aside.save(
                    path, stamp: nil, items: items.filter { losing.contains($0.id.account) }, encrypted: false,
                    after: saving, followsConversion: waits)
            }
        }
        let settled = winner == nil ? [] : merge.map { $0.differing + $0.homeless + $0.doubtful } ?? []
        let instruction = Instruction(
            .putBack, .putBack(items, settled: settled), Self.reason,
            after: saving.map { .settingAside($0, followsConversion: waits) } ?? (waits ? .conversion : nil))
        let member = PlanBuilder.Participant(
            instruction, entry, file: file, copySize: merge.map { Int64($0.bytes.count) })
        builder.add([member], failure: winner == nil ? (merge?.conflict ?? doubt)?.about(file.path) : nil)
    }

    private func hasProtectedForm(_ path: BytePath) throws -> Bool {
        guard let entry = try tree.entry(at: path.protectedName), entry.status.kind == .regular else { return false }
        return try StoredFile(entry).protectedFile() != nil
    }
}

extension Merge {
    /// With a winner, a file that can no longer be read counts as having another value for every entry.
    init(_ entries: [LiftedEntry], into bytes: [UInt8], name: BytePath, winner: Plan.Side?) throws {
        do {
            self = try EditableDocument.merging(entries, into: bytes, name: name, overriding: winner == .protected)
        } catch let error as ScrubJayError where error.code == .damaged || error.code == .unsupported {
            guard let winner else { throw error.recoded(as: error.code, remedy: .chooseWinner) }
            // Some formats cannot be made anew from their secrets.
            let fresh = try? EditableDocument.merging(entries, into: [], name: name, overriding: true)
            let keyPaths = entries.map(\.keyPath)
            self = winner == .protected ? fresh ?? Merge(bytes: bytes, homeless: keyPaths) : Merge(bytes: bytes)
            if winner == .plain || fresh != nil { differing = keyPaths }
        }
    }
}
