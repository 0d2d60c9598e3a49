import CScrubJayShim
import Glibc

/// Facts about the mounted file system that holds a directory.
package struct Volume: Sendable {
    /// Such as `ext4`; `unknown` if nothing tells.
    package let type: String
    /// Nil where the mount table cannot be read.
    package let mountPoint: BytePath?
    /// The options in force; nil where they cannot be read.
    package let options: Set<String>?

    private static let typesByMagic: [Int64: String] = [
        0xEF53: "ext4", 0x5846_5342: "xfs", 0x9123_683E: "btrfs", 0x0102_1994: "tmpfs", 0x794C_7630: "overlay",
    ]

    package init(of directory: Directory) throws {
        let mount: Mount? = try Mount.all().first { $0.id == directory.status.mount }
        mountPoint = mount?.point
        type = try mount?.type ?? Self.typesByMagic[directory.file.fileSystemMagic()] ?? "unknown"
        options = type == "ext4" || type == "ext3" ? try Self.ext4Options(mount) : mount?.options
    }

    /// The mount table leaves out ext4 options that are defaults of the superblock, even `data=journal`.
    private static func ext4Options(_ mount: Mount?) throws -> Set<String>? {
        guard let mount else { return nil }
        let device: BytePath? =
            try Host.resolve("/sys/dev/block/\(mount.device)".bytePath) ?? Host.resolve(mount.source)
        let list: BytePath = BytePath(stringLiteral: "/proc/fs/ext4").appending((device ?? mount.source).name)
        guard let text: [UInt8] = try Host.readIfAccessible(list.appending("options")) else {
            return mount.options.contains { $0.hasPrefix("data=") } ? mount.options : nil
        }
        return Set(text.split(separator: 0x0A).map { String(decoding: $0, as: UTF8.self) })
    }

    /// Whether anything is mounted at this absolute path.
    package static func isMounted(at point: BytePath) throws -> Bool { try Mount.all().contains { $0.point == point } }
}

/// A line of `/proc/self/mountinfo`; see proc(5).
private struct Mount {
    let id: UInt64
    let device: String
    let point: BytePath
    let type: String
    let source: BytePath
    let options: Set<String>

    static func all() throws -> [Mount] {
        try (Host.readIfAccessible("/proc/self/mountinfo") ?? []).split(separator: 0x0A).compactMap { line in
            let fields: [ArraySlice<UInt8>] = line.split(separator: 0x20, omittingEmptySubsequences: false)
            let text: (Int) -> String = { String(decoding: fields[$0], as: UTF8.self) }
            guard let dash: Int = fields.firstIndex(of: [0x2D]), dash >= 6, fields.count > dash + 3,
                let id: UInt64 = UInt64(text(0))
            else { return nil }
            return Mount(
                id: id, device: text(2), point: unescape(fields[4]), type: text(dash + 1),
                source: unescape(fields[dash + 2]), options: Set(text(dash + 3).split(separator: ",").map(String.init)))
        }
    }

    /// Spaces, newlines and backslashes appear as a backslash and three octal digits.
    private static func unescape(_ field: ArraySlice<UInt8>) -> BytePath {
        var bytes: [UInt8] = []
        var rest: ArraySlice<UInt8> = field
        while let byte: UInt8 = rest.popFirst() {
            let escaped: UInt8? = byte == 0x5C ? UInt8(String(decoding: rest.prefix(3), as: UTF8.self), radix: 8) : nil
            bytes.append(escaped ?? byte)
            if escaped != nil { rest = rest.dropFirst(3) }
        }
        return BytePath(bytes: bytes)
    }
}

extension File {
    fileprivate func fileSystemMagic() throws -> Int64 {
        var magic: Int64 = 0
        try systemCall("examine the file system of \(path)") { scrubjay_file_system_type(descriptor, &magic) }
        return magic
    }

    /// Whether one `syncfs` is known to reach the device for every file here. On FUSE, for one, it does not.
    package func canSyncTogether() throws -> Bool {
        [0xEF53, 0x5846_5342, 0x9123_683E].contains(try fileSystemMagic())
    }

    package func syncFileSystem() throws {
        guard scrubjay_syncfs(descriptor) == 0 else { throw ScrubJayError(errno: errno, "sync \(path)") }
    }

    /// The bytes that the user can still write here, the free ones that they cannot, and the longest name.
    package func space() throws -> (available: Int64, reserved: Int64, nameLimit: Int) {
        var facts: statvfs = statvfs()
        try systemCall("examine the file system of \(path)") { fstatvfs(descriptor, &facts) }
        let bytes: (UInt) -> Int64 = { Int64(min(Double($0) * Double(facts.f_frsize), 0x1p62)) }
        // Some file systems keep no count.
        let available: Int64 = facts.f_blocks == 0 ? 1 << 62 : bytes(facts.f_bavail)
        return (available, max(bytes(facts.f_bfree) - available, 0), facts.f_namemax == 0 ? 255 : Int(facts.f_namemax))
    }

    /// Tells the device which blocks of the file system are free.
    package func trimFileSystem() throws { try systemCall("trim \(path)") { scrubjay_trim(descriptor) } }

    /// Checkpoints the ext4 journal and fills it with zeros.
    package func clearJournal() throws {
        try systemCall("clear the journal of \(path)") { scrubjay_ext4_clear_journal(descriptor) }
    }
}
