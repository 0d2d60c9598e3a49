import CScrubJayShim
import Glibc

extension Directory {
    /// Renames an entry, perhaps into another directory, and fails if the new name is taken.
    package func rename(_ old: BytePath, to new: BytePath, in other: Directory? = nil) throws {
        let target = other ?? self
        let action: () -> Message = { "rename \(self.path.appending(old))" }
        let renamed: Int32? = try ignoring(EINVAL, ENOSYS) {
            try call(action(), old, new) { scrubjay_rename_new(file.descriptor, $0, target.file.descriptor, $1) }
        }
        guard renamed == nil else { return }
        // NFS and many FUSE file systems take no rename flags.
        guard try target.status(of: new) == nil else { throw ScrubJayError(systemError: EEXIST, action()) }
        try call(action(), old, new) { renameat(file.descriptor, $0, target.file.descriptor, $1) }
    }

    /// Renames an entry, unlinking whatever has the new name.
    package func rename(_ old: BytePath, over new: BytePath) throws {
        try call("replace \(path.appending(new))", old, new) { renameat(file.descriptor, $0, file.descriptor, $1) }
    }

    /// Puts the file `temporary` in the place of `name` in one step, and returns the reserved name of the old file.
    package func swap(_ temporary: BytePath, into name: BytePath) throws -> BytePath {
        let exchanged: Int32? = try ignoring(EINVAL, ENOSYS) {
            try call("replace \(path.appending(name))", temporary, name) { scrubjay_exchange(file.descriptor, $0, $1) }
        }
        guard exchanged == nil else { return temporary }
        // Until the rename the reserved name is a second link to live data, which is why a temporary file that has
        // another link is never overwritten.
        let aside = try ReservedName.temporary(for: name)
        try call("replace \(path.appending(name))", name, aside) { linkat(file.descriptor, $0, file.descriptor, $1, 0) }
        try rename(temporary, over: name)
        return aside
    }

    package func remove(_ name: BytePath, isDirectory: Bool = false) throws {
        try systemCall("remove \(path.appending(name))") {
            name.withCString { unlinkat(file.descriptor, $0, isDirectory ? AT_REMOVEDIR : 0) }
        }
    }

    /// Sets the mode of an entry that cannot be opened, provided that it is still the expected one.
    package func setPermissions(_ permissions: UInt32, of name: BytePath, identity: FileIdentity) throws {
        let label = path.appending(name)
        let descriptor: Int32 = try systemCall("open \(label)") {
            name.withCString { scrubjay_open_path(file.descriptor, $0) }
        }
        let pinned = File(descriptor: descriptor, path: label)
        let status = try pinned.status()
        guard status.identity == identity, status.kind != .link else { throw ScrubJayError.changed(label) }
        try withExtendedLifetime(pinned) {
            _ = try systemCall("set the mode of \(label)") { chmod("/proc/self/fd/\(descriptor)", permissions) }
        }
    }

    /// Why the user may not write to the entry, or nil if they may. The name "." asks about this directory.
    package func obstacleToWriting(_ name: BytePath) -> ScrubJayError? {
        let mode: Int32 = name == "." ? W_OK | X_OK : R_OK | W_OK
        guard name.withCString({ faccessat(file.descriptor, $0, mode, AT_EACCESS) }) != 0 else { return nil }
        let number = errno
        let subject: BytePath = name != "." ? path.appending(name) : path.isEmpty ? "." : path
        return ScrubJayError(
            systemError: number, name == "." ? "change the directory \(subject)" : "overwrite \(subject)")
    }

    @discardableResult
    private func call(
        _ action: @autoclosure () -> Message, _ first: BytePath, _ second: BytePath,
        _ body: (UnsafePointer<CChar>, UnsafePointer<CChar>) -> Int32
    ) throws -> Int32 {
        try systemCall(action()) { first.withCString { one in second.withCString { body(one, $0) } } }
    }
}
