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
        mount = try Mount.of(directory)
        mountPoint = mount?.point
        type = try mount?.type ?? Self.typesByMagic[directory.file.fileSystemMagic()] ?? "unknown"
        options = type == "ext4" || type == "ext3" ? try Self.ext4Options(mount, of: directory) : mount?.options
    }

    /// The mount table leaves out ext4 options that are defaults of the superblock, even `data=journal`.
    private static func ext4Options(_ mount: Mount?, of directory: Directory) throws -> Set<String>? {
        // A mount that is attached nowhere is in no table.
        let node = "/sys/dev/block/\(directory.status.identity.deviceNumbers)".bytePath
        guard let device = try mount?.deviceName() ?? ignoring(EACCES, in: { try Host.resolve(node) })??.name else {
            return nil
        }
        let list = BytePath(stringLiteral: "/proc/fs/ext4").appending(device)
        guard let text = try Host.readIfAccessible(list.appending("options")) else {
            return mount?.options.contains { $0.hasPrefix("data=") } == true ? mount?.options : nil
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
            points[inner] = other.place
        }
    }

    /// The file system's own top, if that is mounted where it can be seen.
    package func top() throws -> Directory? {
        try Mount.all().filter { $0.device == mount?.device && $0.root == "/" }.compactMap { other in
            let top = try ignoring(.accessDenied, .noSuchEntry) { try Directory(shellOf: other.point) }
            return top?.status.mount == other.id ? top : nil
        }.first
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
