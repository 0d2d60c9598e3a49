import ScrubJayFiles

/// An entry that is about to be replaced or destroyed, held so that any other use of it is noticed.
package final class Claim {
    package let directory: Directory
    package let name: BytePath
    package private(set) var status: FileStatus
    /// Overwrite the content even if other hard links lead to it.
    package var overwritesLinks: Bool = false

    /// Nil for links and special files, which are never opened, and for an own file whose mode forbids reading.
    private var file: File?
    private var isWritable: Bool = false
    private var isLeased: Bool = false
    private let uses: UseDetector
    /// Names that the file system has made for itself, and drops when the file closes.
    private var hiddenLinks: UInt32 = 0
    /// Where the entry is now: its own name, or a reserved one.
    var currentName: BytePath

    package var path: BytePath { directory.path.appending(name) }

    /// Fails if the entry is not the `expected` one, or is open in another program.
    package init(
        _ name: BytePath, in directory: Directory, expected: FileStamp? = nil, uses: UseDetector = UseDetector()
    ) throws {
        self.uses = uses
        let path = directory.path.appending(name)
        guard let status = try directory.status(of: name), expected?.matches(status) ?? true else {
            throw ScrubJayError.changed(path)
        }
        self.directory = directory
        self.name = name
        self.status = status
        currentName = name
        guard status.kind == .regular else { return }
        file = try ignoring(.accessDenied) { try directory.openFile(name, writable: true, known: status) }
        isWritable = file != nil
        file = try file ?? ignoring(.accessDenied) { try directory.openFile(name) }
        try reserve()
    }

    /// The open file, to read it.
    package func contents() throws -> File {
        guard let file else { throw ScrubJayError(failure: .accessDenied, "read \(path)") }
        return file
    }

    /// Throws if the entry was swapped, written to, or opened by somebody else since it was claimed.
    package func check() throws {
        if isLeased, file?.holdsLease == false { throw ScrubJayError.inUse(path) }
        guard let named = try directory.status(of: currentName), status.stamp.hasContent(of: named) else {
            throw ScrubJayError.changed(path)
        }
    }

    /// Lets `body` write to the file, which must be open for writing. Its times stay as they were.
    package func amend(_ body: () throws -> Void) throws {
        try check()
        try body()
        let file = try contents()
        try file.setTimes([status.accessed, status.modified])
        status = try file.status()
    }

    /// The file, open for writing. The user's own file is given permission for as long as it takes to open it.
    package func openForWriting() throws -> File {
        // Under a reserved name the permission stays, since removing extended attributes needs it.
        let keepsPermission = ReservedName.isReserved(currentName)
        if isWritable, let file {
            if keepsPermission, status.isOwnedByUser, Host.userID != 0 {
                try file.setPermissions(status.permissions | 0o600)
            }
            return file
        }
        // Our own second open would wait for our own lease.
        if isLeased { try file?.dropLease() }
        isLeased = false
        try directory.setPermissions(status.permissions | 0o600, of: currentName, identity: status.identity)
        let opened = Result { try directory.openFile(currentName, writable: true) }
        if !keepsPermission {
            try directory.setPermissions(status.permissions, of: currentName, identity: status.identity)
        }
        // Readers of the first opening may live on, and the lease needs ours to be the only one.
        try file?.become(opened.get())
        let writable = try file ?? opened.get()
        file = writable
        isWritable = true
        try reserve()
        return writable
    }

    /// Makes sure that the file which was opened is the claimed one, and leases it.
    private func reserve() throws {
        guard try file?.status().identity ?? status.identity == status.identity else {
            throw ScrubJayError.changed(path)
        }
        isLeased = try file.map { try uses.reserve($0, named: currentName, in: directory) } ?? false
        try check()
    }

    /// Whether any other name leads to the content.
    func hasOtherLinks() throws -> Bool { try directory.status(of: currentName)?.links ?? 1 > 1 + hiddenLinks }

    /// Puts the file `temporary` in the entry's place, and the entry under a reserved name.
    func giveWay(to temporary: BytePath) throws {
        currentName = try directory.swap(temporary, into: name)
        // Without an exchange the old name was renamed over. FUSE and NFS then keep an open file under a hidden name.
        guard currentName != temporary, let now = try directory.status(of: currentName), now.links > 1 else { return }
        let hidden = try directory.names(startingWith: ".fuse_hidden") + directory.names(startingWith: ".nfs")
        hiddenLinks = try UInt32(hidden.count { try directory.status(of: $0)?.identity == now.identity })
    }

    /// Moves the entry to a tombstone name, unless it has a reserved name already.
    func setAside() throws {
        guard !ReservedName.isReserved(currentName) else { return }
        let tombstone = try ReservedName.tombstone(for: name)
        try directory.rename(name, to: tombstone)
        currentName = tombstone
    }

    func restoreName() throws {
        guard currentName != name else { return }
        try directory.rename(currentName, to: name)
        currentName = name
    }
}
