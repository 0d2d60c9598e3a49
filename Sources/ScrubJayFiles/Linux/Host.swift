import CScrubJayShim
import Glibc

/// The machine and the process, and paths as the user names them, with links followed.
package enum Host {
    package static var userID: UInt32 { geteuid() }

    /// The words after the program's name. Swift's own `CommandLine` finds none in a chroot without /proc.
    package static var arguments: [BytePath] {
        var words: [BytePath] = []
        while let word = scrubjay_argument(Int32(words.count + 1)) { words.append(path(word)) }
        return words
    }

    /// An environment variable, unless it is unset or empty.
    package static func hasVariable(_ name: String) -> Bool { getenv(name) != nil }

    package static func variable(_ name: String) -> BytePath? {
        getenv(name).flatMap { $0.pointee == 0 ? nil : path($0) }
    }

    package static var name: String {
        var buffer = [UInt8](repeating: 0, count: 256)
        return gethostname(&buffer, 255) == 0 ? String(decoding: buffer.prefix { $0 != 0 }, as: UTF8.self) : "unknown"
    }

    /// An account from the user database, by name or number.
    package static func account(_ user: String) -> (name: String, owner: Ownership, home: BytePath, shell: BytePath)? {
        var record = passwd()
        var found: UnsafeMutablePointer<passwd>?
        return withUnsafeTemporaryAllocation(of: CChar.self, capacity: 1 << 14) { buffer in
            guard let start = buffer.baseAddress else { return nil }
            _ =
                UInt32(user).map { getpwuid_r($0, &record, start, 1 << 14, &found) }
                ?? getpwnam_r(user, &record, start, 1 << 14, &found)
            guard found != nil else { return nil }
            let owner = Ownership(user: record.pw_uid, group: record.pw_gid)
            return (String(cString: record.pw_name), owner, path(record.pw_dir), path(record.pw_shell))
        }
    }

    /// Whether the user is a system account other than root, cannot log in, or is a container's, without a name.
    package static var isServiceAccount: Bool {
        guard userID != 0 else { return false }
        if let account = account(String(userID)) {
            return userID < 1000 || ["nologin", "false"].contains(account.shell.name)
        }
        return true
    }

    /// Whether the user may give a file to this group.
    package static func mayUse(group: UInt32) -> Bool {
        if userID == 0 || group == getegid() { return true }
        var groups = [gid_t](repeating: 0, count: Int(max(getgroups(0, nil), 0)))
        let count = getgroups(Int32(groups.count), &groups)
        return groups.prefix(Int(max(count, 0))).contains(group)
    }

    package static func groupID(_ name: String) -> UInt32? { UInt32(name) ?? getgrnam(name)?.pointee.gr_gid }

    /// The absolute path without links, or nil if there is nothing there.
    package static func resolve(_ path: BytePath) throws -> BytePath? {
        var buffer = [CChar](repeating: 0, count: Int(PATH_MAX))
        let target: BytePath = path.isEmpty ? "." : path
        return try ignoring(ENOENT, ENOTDIR) {
            try systemCall("resolve \(target)") { target.withCString { realpath($0, &buffer) == nil ? -1 : 0 } }
            return Self.path(buffer)
        }
    }

    /// The status of the path's last component, or nil if there is nothing there.
    package static func status(of path: BytePath) throws -> FileStatus? {
        try ignoring(ENOENT, ENOTDIR) { try FileStatus(directory: AT_FDCWD, name: path, path: path) }
    }

    /// The identity of what a path leads to, or nil if that cannot be examined.
    static func identity(ofTarget path: BytePath) -> FileIdentity? {
        var facts = stat()
        return path.withCString { stat($0, &facts) } == 0
            ? FileIdentity(device: UInt64(facts.st_dev), inode: UInt64(facts.st_ino)) : nil
    }

    /// Every entry that opening `path` passes through: its directories, its links and their targets.
    package static func entriesOnTheWay(to path: BytePath) throws -> [FileStatus] {
        var found: [FileStatus] = []
        var reached: BytePath = path.isAbsolute ? "/" : "."
        var pending: [BytePath] = path.components.reversed()
        var links = 0
        while links < 40, let name = pending.popLast() {
            let next = reached.appending(name)
            guard let status: FileStatus = try ignoring(EACCES, in: { try status(of: next) }) ?? nil else { break }
            found.append(status)
            guard status.kind == .link else {
                reached = next
                continue
            }
            let target = try readLink(next)
            if target.isAbsolute { reached = "/" }
            pending += target.components.reversed()
            links += 1
        }
        return found
    }

    static func readLink(_ path: BytePath) throws -> BytePath {
        var buffer = [CChar](repeating: 0, count: Int(PATH_MAX) + 1)
        try systemCall("read the link \(path)") { path.withCString { readlink($0, &buffer, Int(PATH_MAX)) } }
        return Self.path(buffer)
    }

    static func readIfAccessible(_ path: BytePath) throws -> [UInt8]? {
        try ignoring(ENOENT, EACCES, ENOTDIR) { try File(userPath: path).readAll(limit: 1 << 26) }
    }

    /// How many more descriptors the process can open.
    package static func spareDescriptors() -> Int {
        var limit = rlimit()
        let allowed: Int =
            getrlimit(RLIMIT_NOFILE.rawValue.asResource, &limit) == 0 ? Int(clamping: limit.rlim_cur) : 64
        // Without /proc, assume that half are taken.
        return allowed - ((try? Directory(root: "/proc/self/fd").names().count) ?? allowed / 2)
    }

    /// Ends the process at once. Nothing is buffered, and libcrypto's exit handler would take a tenth of a short run.
    package static func exit(_ code: Int32) -> Never { _exit(code) }

    /// What one thread has freed is otherwise of no use to the others.
    package static func releaseFreedMemory() { scrubjay_release_freed_memory() }

    package static func sleep(microseconds: UInt32) { usleep(microseconds) }

    static func path(_ text: UnsafePointer<CChar>) -> BytePath {
        BytePath(bytes: Array(UnsafeRawBufferPointer(start: text, count: strlen(text))))
    }
}

extension UInt32 {
    var asResource: __rlimit_resource_t { __rlimit_resource_t(self) }
}
