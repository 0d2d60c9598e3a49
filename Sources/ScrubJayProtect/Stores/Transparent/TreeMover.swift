import ScrubJayFiles

/// Moves what is in one directory into another. After an interruption it goes on where it stopped.
struct TreeMover {
    let old: Directory
    let new: Directory
    /// What stays, by its name at the top.
    var isLeftOut: (BytePath) -> Bool = { _ in false }

    /// Renames the entries that can be renamed and whose names are free. Returns whether that was all.
    @discardableResult
    func rename() throws -> Bool {
        var isAll = true
        for name in try old.names() where !isLeftOut(name) {
            if try new.status(of: name) != nil || ignoring(.crossing, in: { try rename(name) }) == nil { isAll = false }
        }
        try new.sync()
        try old.sync()
        return isAll
    }

    /// Copies in verified batches, and wipes the originals. The copies get the key of their new place.
    func copy(wiper: TreeWiper, meter: Meter) throws {
        try TreeCopier(from: old, to: new, except: isLeftOut, meter: meter) { try wiper.wipe($0, in: old) }.run()
        try Placeholder().finishDirectories(of: new, like: old) { $0.isEmpty || isLeftOut($0) }
        try removeEmptied(wiper: wiper)
    }

    /// Throws `changed` if a file is left.
    func removeEmptied(wiper: TreeWiper) throws {
        var leftovers: [TreeCopier.Original] = []
        try Tree(root: old).forEachEntry(except: isLeftOut) { entry in
            guard entry.status.kind != .directory else { return }
            guard ReservedName.isReserved(entry.name) else { throw ScrubJayError.changed(entry.fullPath) }
            leftovers.append((entry.path, entry.status))
        }
        try wiper.wipe(leftovers, in: old)
        for name in try old.names() where !isLeftOut(name) { try wiper.wipe(tree: name, in: old) }
    }

    /// A directory that gets another parent must be writable itself.
    private func rename(_ name: BytePath) throws {
        guard Host.userID != 0, let status = try old.status(of: name), status.kind == .directory,
            status.permissions & 0o200 == 0
        else { return try old.rename(name, to: name, in: new) }
        try old.setPermissions(status.permissions | 0o200, of: name, identity: status.identity)
        let renamed = Result { try old.rename(name, to: name, in: new) }
        try (old.status(of: name) == nil ? new : old).setPermissions(
            status.permissions, of: name, identity: status.identity)
        try renamed.get()
    }
}

extension Directory {
    /// Takes over the owner, mode and attributes of another directory, and gives up the attributes that this lacks.
    func resemble(_ other: Directory, keeping own: BytePath) throws {
        var metadata = try FileMetadata(of: other.file)
        metadata.attributes?[own] = nil
        // They may be of another kind of file system.
        let layout = try file.flags().intersection(.layout)
        metadata.flags = metadata.flags?.subtracting(.layout).union(layout)
        for name in try file.attributeNames() where name != own && metadata.attributes?[name] == nil {
            if !name.hasPrefix("security."), !name.hasPrefix("btrfs.") { try file.removeAttribute(name) }
        }
        try file.apply(metadata)
    }
}
