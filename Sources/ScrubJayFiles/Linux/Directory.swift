import CScrubJayShim
import Glibc

/// An open directory. Every call takes the name of one entry, follows no link and crosses no mount.
///
/// An encrypted directory without its key seems to have none of its real names, so opening one throws `locked`.
package final class Directory: Sendable {
    package let file: File
    /// As it was when opened.
    package let status: FileStatus

    package var path: BytePath { file.path }

    private init(_ file: File, needsKey: Bool = true, isEntry: Bool = true) throws {
        self.file = file
        status = try file.status()
        guard needsKey, status.isEncrypted, let key = try file.encryptionKey() else { return }
        if isEntry { try file.lender?.lendKey(to: self) }
        guard try key.state(on: file) == .present else {
            throw ScrubJayError(
                .locked, "\(path.isEmpty ? "." : path) is an encrypted directory that is closed", remedy: .openDirectory
            )
        }
    }

    /// Opens a root that the user named. Links on the way to it are followed.
    package convenience init(root path: BytePath, lender: (any KeyLender)? = nil) throws {
        let file: File
        do {
            file = try Self.open(root: path, lender: lender)
        } catch let error as ScrubJayError where error.isDue(to: .noSuchEntry) && path.parent != path {
            // A closed directory on the way would hide it.
            try ignoring(.noSuchEntry, .accessDenied) { try Directory(root: path.parent, lender: lender) }
            file = try Self.open(root: path, lender: lender)
        }
        try self.init(file)
    }

    /// Opens a directory to look at itself alone. If it is encrypted and closed, its entries seem to be absent.
    package convenience init(shellOf path: BytePath) throws {
        try self.init(Self.open(root: path, lender: nil), needsKey: false)
    }

    /// The top of a mount that is attached nowhere. It lives as long as anything is open in it.
    convenience init(topOf mount: File, lender: (any KeyLender)?) throws {
        let descriptor: Int32 = try systemCall("open \(mount.path)") {
            scrubjay_open(mount.descriptor, ".", O_RDONLY | O_DIRECTORY, 0)
        }
        try self.init(File(descriptor: descriptor, path: mount.path, lender: lender))
    }

    /// The same as `init(shellOf:)`, for an entry.
    package func openShell(_ name: BytePath) throws -> Directory {
        try Directory(
            open(name, flags: O_RDONLY | O_DIRECTORY, path: name == ".." ? path.parent : nil, lends: false),
            needsKey: false)
    }

    /// A second descriptor, with its own locks and read position.
    package func reopened(keepingLender: Bool = true) throws -> Directory {
        try Directory(open(".", flags: O_RDONLY | O_DIRECTORY, path: path, lends: keepingLender), isEntry: false)
    }

    package func openParent() throws -> Directory {
        try Directory(open("..", flags: O_RDONLY | O_DIRECTORY, path: path.parent), isEntry: false)
    }

    /// `label` is the path that messages use for it.
    package func openDirectory(_ name: BytePath, label: BytePath? = nil) throws -> Directory {
        let child = try Directory(open(name, flags: O_RDONLY | O_DIRECTORY, path: label), isEntry: !status.isEncrypted)
        guard sharesMount(with: child) else { throw ScrubJayError.mountPoint(child.path) }
        return child
    }

    package func sharesMount(with other: Directory) -> Bool {
        status.mount == other.status.mount
            && (!status.mountIsDevice || scrubjay_share_mount(file.descriptor, other.file.descriptor) == 1)
    }

    /// The entry's status, or nil if there is none.
    package func status(of name: BytePath) throws -> FileStatus? {
        try FileStatus(ifPresent: name, in: file.descriptor, path: path.appending(name))
    }

    /// Opens a regular file. Anything else is refused before it is opened, since opening a device can act on it.
    ///
    /// `known` is its status, if the caller has just taken that.
    package func openFile(_ name: BytePath, writable: Bool = false, known: FileStatus? = nil) throws -> File {
        let before = try known ?? FileStatus(directory: file.descriptor, name: name, path: path.appending(name))
        guard before.kind == .regular else {
            throw ScrubJayError(
                .unsupported, "\(path.appending(name)) is not a regular file",
                hint: "links are not followed and special files are not opened")
        }
        let flags: Int32 = (writable ? O_RDWR : O_RDONLY) | O_NONBLOCK
        let opened: File =
            try before.isEncrypted && !status.isEncrypted ? openStray(name, flags: flags) : open(name, flags: flags)
        let after = try opened.status()
        guard after.mount == status.mount else { throw ScrubJayError.mountPoint(opened.path) }
        guard after.kind == .regular else { throw ScrubJayError.changed(opened.path) }
        return opened
    }

    package func openFileIfPresent(_ name: BytePath, writable: Bool = false) throws -> File? {
        try ignoring(ENOENT) { try openFile(name, writable: writable) }
    }

    /// Creates a file that only the user can read. `label` is the name that messages use for it.
    package func createFile(_ name: BytePath, label: BytePath? = nil) throws -> File {
        try open(name, flags: O_RDWR | O_CREAT | O_EXCL, path: path.appending(label ?? name))
    }

    /// `$TMPDIR`, or else `/tmp`.
    package static func temporary() throws -> Directory {
        try Directory(root: Host.variable("TMPDIR").flatMap { $0.isEmpty ? nil : $0 } ?? "/tmp")
    }

    /// Creates a file without a name, which goes when it closes, however the process ends.
    package func createUnnamedFile() throws -> File {
        let descriptor: Int32? = try ignoring(EOPNOTSUPP, EISDIR) {
            try systemCall("create a file in \(path)") { scrubjay_open_unnamed(file.descriptor) }
        }
        if let descriptor {
            return File(descriptor: descriptor, path: path.appending("(unnamed file)"), lender: file.lender)
        }
        let name = try ReservedName.temporary(for: "")
        let created = try createFile(name)
        try remove(name)
        return created
    }

    /// Opens a subdirectory, creating it durably if it is missing. What root creates goes to this directory's owner.
    package func ensureDirectory(_ name: BytePath, permissions: UInt32 = 0o700, inheritingOwner: Bool = true) throws
        -> Directory
    {
        let created: Int32? = try ignoring(EEXIST) {
            try systemCall("create the directory \(path.appending(name))") {
                name.withCString { mkdirat(file.descriptor, $0, permissions) }
            }
        }
        let child = try openDirectory(name)
        // An empty one may be from a run that was killed before it had done the rest.
        guard try created != nil || child.isEmpty() else { return child }
        if inheritingOwner, let owner = ownerOfNewEntries, child.status.isOwnedByUser {
            try child.file.setOwner(owner)
        }
        try child.sync()
        try sync()
        return try child.reopened()
    }

    /// Root works on behalf of the directory's owner; anybody else keeps what they create.
    package var ownerOfNewEntries: Ownership? { geteuid() == 0 ? status.owner : nil }

    /// The names of all entries, or of those with a prefix, sorted.
    package func names(startingWith prefix: String = "") throws -> [BytePath] {
        try names(startingWith: prefix, enough: .max).sorted()
    }

    package func isEmpty() throws -> Bool { try names(startingWith: "", enough: 1).isEmpty }

    private func names(startingWith prefix: String, enough: Int) throws -> [BytePath] {
        let listing = try open(".", flags: O_RDONLY | O_DIRECTORY, path: path)
        var names: [BytePath] = []
        try withUnsafeTemporaryAllocation(byteCount: 1 << 15, alignment: 8) { buffer in
            while names.count < enough {
                let count: Int = try systemCall("list \(path)") {
                    scrubjay_read_directory(listing.descriptor, buffer.baseAddress, buffer.count)
                }
                if count == 0 { return }
                var offset = 0
                while offset < count {
                    // struct linux_dirent64: the record's length is at 16, its name at 19.
                    let end = offset + Int(buffer.load(fromByteOffset: offset + 16, as: UInt16.self))
                    defer { offset = end }
                    guard buffer[offset + 19..<end].starts(with: prefix.utf8) else { continue }
                    let name = BytePath(bytes: Array(buffer[offset + 19..<end].prefix { $0 != 0 }))
                    if name.bytes.count > 2 || (name != "." && name != "..") { names.append(name) }
                }
            }
        }
        return names
    }

    package func readLink(_ name: BytePath) throws -> BytePath {
        var buffer = [UInt8](repeating: 0, count: Int(PATH_MAX))
        let count: Int = try systemCall("read the link \(path.appending(name))") {
            name.withCString { readlinkat(file.descriptor, $0, &buffer, Int(PATH_MAX)) }
        }
        return BytePath(bytes: Array(buffer[..<count]))
    }

    package func sync() throws { try file.sync() }

    /// A file that is moved out of an encrypted directory stays under that directory's key.
    private func openStray(_ name: BytePath, flags: Int32) throws -> File {
        try file.lender?.lendKeys(forStrayIn: self)
        guard let opened = try ignoring(.noKey, in: { try open(name, flags: flags) }) else {
            throw ScrubJayError(
                .locked, "\(path.appending(name)) was moved out of an encrypted directory, whose key cannot be had now",
                remedy: .openDirectory)
        }
        return opened
    }

    private static func open(root path: BytePath, lender: (any KeyLender)?) throws -> File {
        let target: BytePath = path.isEmpty ? "." : path
        let descriptor = try systemCall("open the directory \(target)") {
            target.withCString { scrubjay_open(AT_FDCWD, $0, O_RDONLY | O_DIRECTORY, 0) }
        }
        return File(descriptor: descriptor, path: path, lender: lender)
    }

    private func open(_ name: BytePath, flags: Int32, path label: BytePath? = nil, lends: Bool = true) throws -> File {
        let label = label ?? path.appending(name)
        let descriptor: Int32 = try systemCall("\(flags & O_CREAT == 0 ? "open" : "create") \(label)") {
            name.withCString { scrubjay_open(file.descriptor, $0, flags | O_NOFOLLOW, 0o600) }
        }
        return File(descriptor: descriptor, path: label, lender: lends ? file.lender : nil)
    }
}

extension ScrubJayError {
    package static func mountPoint(_ path: BytePath) -> ScrubJayError {
        ScrubJayError(
            .mount, "\(path) is a mount point, and was not entered", hint: "unmount it, or name it as a target itself")
    }
}
