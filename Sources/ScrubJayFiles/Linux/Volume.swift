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
    private let mount: Mount?

    /// Such as `/dev/sda1`.
    package var device: BytePath? { mount?.source }

    private static let typesByMagic: [Int64: String] = [
        0xEF53: "ext4", 0x5846_5342: "xfs", 0x9123_683E: "btrfs", 0x0102_1994: "tmpfs", 0x794C_7630: "overlay",
        0x6969: "nfs", 0xFF53_4D42: "cifs", 0xFE53_4D42: "smb3", 0x6573_5546: "fuse",
    ]

    package init(of directory: Directory) throws {
        mount = try Mount.all().first { $0.id == directory.status.mount }
        mountPoint = mount?.point
        type = try mount?.type ?? Self.typesByMagic[directory.file.fileSystemMagic()] ?? "unknown"
        options = type == "ext4" || type == "ext3" ? try Self.ext4Options(mount) : mount?.options
    }

    /// The mount table leaves out ext4 options that are defaults of the superblock, even `data=journal`.
    private static func ext4Options(_ mount: Mount?) throws -> Set<String>? {
        guard let mount else { return nil }
        let list = BytePath(stringLiteral: "/proc/fs/ext4").appending(try mount.deviceName())
        guard let text = try Host.readIfAccessible(list.appending("options")) else {
            return mount.options.contains { $0.hasPrefix("data=") } ? mount.options : nil
        }
        return Set(text.split(separator: UInt8(ascii: "\n")).map { String(decoding: $0, as: UTF8.self) })
    }

    /// Whether the device below takes discards; nil if the system does not tell.
    package func takesDiscards() throws -> Bool? {
        guard let name = try mount?.deviceName() else { return nil }
        let node = BytePath(stringLiteral: "/sys/class/block").appending(name)
        // A partition's queue is that of its disk.
        let limit =
            try Host.readIfAccessible(node.appending("queue/discard_max_bytes"))
            ?? Host.readIfAccessible(node.appending("../queue/discard_max_bytes"))
        return limit.map { $0.first != UInt8(ascii: "0") }
    }

    /// The features in an ext4 superblock; nil if the device cannot be read.
    package func ext4Features() throws -> Ext4Features? {
        guard let source = mount?.source,
            let block = try ignoring(
                ENOENT, EACCES, EPERM, in: { try File(userPath: source).read(count: 104, at: 1024) }),
            block.count == 104, block[56..<58] == [0x53, 0xEF]
        else { return nil }
        return Ext4Features(hasInlineData: block[97] & 0x80 != 0, hasClusters: block[101] & 0x02 != 0)
    }

    /// The file in which the ext4 driver shows one of the volume's settings.
    package func ext4Setting(_ name: BytePath) throws -> BytePath? {
        try mount.map { try BytePath(stringLiteral: "/sys/fs/ext4").appending($0.deviceName()).appending(name) }
    }

    /// Where else this directory, or anything in it, is mounted: here, or for any process that can be looked into.
    ///
    /// Each mount point is given by the path, from this directory, of what it shows.
    package func otherMountPoints(of absolute: BytePath) throws -> [BytePath: BytePath] {
        guard let mount, let below = absolute.relative(to: mount.point) else { return [:] }
        let directory = mount.root.appending(below)
        return try Mount.inAllNamespaces().reduce(into: [:]) { points, other in
            guard other.device == mount.device, other.id != mount.id, let inner = other.root.relative(to: directory)
            else { return }
            points[inner] = other.point
        }
    }

    /// Whether anything is mounted at this absolute path.
    package static func isMounted(at point: BytePath) throws -> Bool { try Mount.all().contains { $0.point == point } }
}

/// See https://docs.kernel.org/filesystems/ext4/super.html
package struct Ext4Features {
    package let hasInlineData: Bool
    /// What mke2fs calls bigalloc.
    package let hasClusters: Bool
}

/// A line of `/proc/self/mountinfo`; see proc(5).
private struct Mount {
    let id: UInt64
    let device: String
    /// The directory of its file system that it shows.
    let root: BytePath
    let point: BytePath
    let type: String
    let source: BytePath
    let options: Set<String>

    static func all() throws -> [Mount] { parse(try Host.readIfAccessible("/proc/self/mountinfo") ?? []) }

    static func inAllNamespaces() throws -> [Mount] {
        var mounts = try all()
        var seen: Set<FileIdentity?> = [Host.identity(ofTarget: "/proc/self/ns/mnt")]
        for pid in try ignoring(ENOENT, EACCES, in: { try Directory(shellOf: "/proc").names() }) ?? [] {
            let process = BytePath(stringLiteral: "/proc").appending(pid)
            guard Int32(pid.description) != nil else { continue }
            let namespace = Host.identity(ofTarget: process.appending("ns/mnt"))
            guard namespace == nil || seen.insert(namespace).inserted else { continue }
            // A process may end at any moment.
            mounts += parse((try? Host.readIfAccessible(process.appending("mountinfo"))) ?? [])
        }
        return mounts.filter { !$0.isOfRemovedEntry }
    }

    private var isOfRemovedEntry: Bool { root.bytes.suffix(9).elementsEqual("//deleted".utf8) }

    private static func parse(_ table: [UInt8]) -> [Mount] {
        table.split(separator: UInt8(ascii: "\n")).compactMap { line in
            let fields: [ArraySlice<UInt8>] = line.split(separator: UInt8(ascii: " "), omittingEmptySubsequences: false)
            let text: (Int) -> String = { String(decoding: fields[$0], as: UTF8.self) }
            guard let dash = fields.firstIndex(of: [UInt8(ascii: "-")]), dash >= 6, fields.count > dash + 3,
                let id = UInt64(text(0))
            else { return nil }
            return Mount(
                id: id, device: text(2), root: unescape(fields[3]), point: unescape(fields[4]), type: text(dash + 1),
                source: unescape(fields[dash + 2]), options: Set(text(dash + 3).split(separator: ",").map(String.init)))
        }
    }

    /// The kernel's name for the device, such as `dm-0`.
    func deviceName() throws -> BytePath {
        let node: BytePath? =
            try ignoring(EACCES) {
                try Host.resolve("/sys/dev/block/\(device)".bytePath) ?? Host.resolve(source)
            } ?? nil
        return (node ?? source).name
    }

    /// Spaces, newlines and backslashes appear as a backslash and three octal digits.
    private static func unescape(_ field: ArraySlice<UInt8>) -> BytePath {
        var bytes: [UInt8] = []
        var rest = field
        while let byte = rest.popFirst() {
            let escaped: UInt8? =
                byte == UInt8(ascii: "\\") ? UInt8(String(decoding: rest.prefix(3), as: UTF8.self), radix: 8) : nil
            bytes.append(escaped ?? byte)
            if escaped != nil { rest = rest.dropFirst(3) }
        }
        return BytePath(bytes: bytes)
    }
}
