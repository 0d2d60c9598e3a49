import Glibc

/// What the processes that this user may look into had in use at one moment; see proc(5).
package struct ProcessTable {
    /// A process by its id and name, such as `812 (redis-server)`.
    package typealias User = String

    private var opened: [FileIdentity: User] = [:]
    /// The names of mapped files by inode. On an overlay, the device that is listed need not be the one in a status.
    private var mapped: [UInt64: [BytePath: User]] = [:]
    private var paths: [(path: BytePath, user: User)] = []

    /// This process's own descriptors are left out. Without /proc the table is empty.
    ///
    /// `withDirectories` adds working directories and paths. It leaves out other runs of scrubjay that only wait for a
    /// directory's lock.
    package init(withDirectories: Bool = false) throws {
        let own = try Host.resolve("/proc/self")?.name
        for pid in try Self.list("/proc") where Int32(pid.description) != nil {
            // A process may end, or close a file, at any moment.
            let folder = BytePath(stringLiteral: "/proc").appending(pid)
            let name = withDirectories ? (try? Host.readIfAccessible(folder.appending("comm")))?.dropLast() : nil
            let user = "\(pid) (\(BytePath(bytes: Array(name ?? []))))"
            let isRival = name?.elementsEqual("scrubjay".utf8) == true
            let descriptors = try (pid == own ? [] : Self.list(folder.appending("fd"))).filter {
                !isRival || Host.identity(ofTarget: folder.appending("fd").appending($0).appending(".")) == nil
            }
            for link in descriptors.map(folder.appending("fd").appending)
                + (withDirectories ? [folder.appending("cwd")] : [])
            {
                if let identity = Host.identity(ofTarget: link) { opened[identity] = user }
                if withDirectories, let path = try? Host.readLink(link) { paths.append((path, user)) }
            }
            addMappings(
                (try? Host.readIfAccessible(folder.appending("maps"))) ?? [], of: user, withPaths: withDirectories)
        }
    }

    package func user(of status: FileStatus, named name: BytePath) -> User? {
        opened[status.identity] ?? mapped[status.identity.inode]?[name]
    }

    /// Those that use anything at or below an absolute path, as far as they see it under that path.
    package func users(below path: BytePath) -> [User] {
        Set(paths.filter { $0.path.isWithin(path) }.map(\.user)).sorted()
    }

    /// In seconds since 1970. Nil if there is no such process, or it has ended.
    package static func startTime(of id: Int32) -> Int? {
        guard let fields = statusFields(of: id), fields[0] != "Z", let ticks = Int(fields[19]) else { return nil }
        var uptime = timespec()
        clock_gettime(CLOCK_BOOTTIME, &uptime)
        return time(nil) - uptime.tv_sec + ticks / sysconf(Int32(_SC_CLK_TCK))
    }

    /// Those of `/proc/ID/stat` after the name: the state, the parent, and at index 19 the start.
    static func statusFields(of id: Int32) -> [String]? {
        // A process may end at any moment.
        guard let line = try? Host.readIfAccessible("/proc/\(id)/stat".bytePath),
            let end = line.lastIndex(of: UInt8(ascii: ")"))
        else { return nil }
        let fields = line[(end + 1)...].split(separator: UInt8(ascii: " ")).map { String(decoding: $0, as: UTF8.self) }
        return fields.count > 19 ? fields : nil
    }

    private static func list(_ path: BytePath) throws -> [BytePath] {
        try ignoring(ENOENT, ESRCH, EACCES, EPERM) { try Directory(shellOf: path).names() } ?? []
    }

    /// A line has the addresses, permissions, offset, device, inode and path.
    private mutating func addMappings(_ text: [UInt8], of user: User, withPaths: Bool) {
        for line in text.split(separator: UInt8(ascii: "\n")) {
            let fields = line.split(separator: UInt8(ascii: " "), maxSplits: 5)
            guard fields.count == 6, let inode = UInt64(String(decoding: fields[4], as: UTF8.self)), inode != 0 else {
                continue
            }
            let path = BytePath(bytes: Array(fields[5].drop { $0 == UInt8(ascii: " ") }))
            mapped[inode, default: [:]][path.name] = user
            if withPaths { paths.append((path, user)) }
        }
    }
}
