import Glibc

/// What the processes that this user may look into had in use at one moment; see proc(5).
package struct ProcessTable {
    private var opened: Set<FileIdentity> = []
    /// The names of mapped files by inode. On an overlay, the device that is listed need not be the one in a status.
    private var mapped: [UInt64: Set<BytePath>] = [:]

    /// This process's own descriptors are left out. Without /proc the table is empty.
    package init() throws {
        let own = try Host.resolve("/proc/self")?.name
        for pid in try Self.list("/proc") where Int32(pid.description) != nil {
            let folder = BytePath(stringLiteral: "/proc").appending(pid)
            for descriptor in try pid == own ? [] : Self.list(folder.appending("fd")) {
                // A process may end, or close the file, at any moment.
                if let identity = Host.identity(ofTarget: folder.appending("fd").appending(descriptor)) {
                    opened.insert(identity)
                }
            }
            addMappings((try? Host.readIfAccessible(folder.appending("maps"))) ?? [])
        }
    }

    package func isUsing(_ status: FileStatus, named name: BytePath) -> Bool {
        opened.contains(status.identity) || mapped[status.identity.inode]?.contains(name) == true
    }

    private static func list(_ path: BytePath) throws -> [BytePath] {
        try ignoring(ENOENT, ESRCH, EACCES, EPERM) { try Directory(root: path).names() } ?? []
    }

    /// A line has the addresses, permissions, offset, device, inode and path.
    private mutating func addMappings(_ text: [UInt8]) {
        for line in text.split(separator: UInt8(ascii: "\n")) {
            let fields = line.split(separator: UInt8(ascii: " "), maxSplits: 5)
            guard fields.count == 6, let inode = UInt64(String(decoding: fields[4], as: UTF8.self)) else { continue }
            mapped[inode, default: []].insert(BytePath(bytes: Array(fields[5])).name)
        }
    }
}
