import CScrubJayShim
import Glibc

package typealias FileTime = timespec

/// What makes a file the same file under any name.
package struct FileIdentity: Hashable, Sendable {
    package let device: UInt64
    package let inode: UInt64

    /// The device as the kernel's tables write it, such as `7:0`.
    var deviceNumbers: String {
        "\(device >> 8 & 0xFFF | device >> 32 & ~0xFFF):\(device & 0xFF | device >> 12 & 0xFFFF_FF00)"
    }
}

package enum FileKind: UInt8, Sendable {
    case regular, directory, link, special
}

package struct Ownership: Equatable, Sendable {
    package let user: UInt32
    package let group: UInt32

    package init(user: UInt32, group: UInt32) {
        self.user = user
        self.group = group
    }
}

/// An entry's metadata. Links are described, not followed.
package struct FileStatus: Sendable {
    package let identity: FileIdentity
    package let mount: UInt64
    /// Whether `mount` stands for the device alone, because the system would not name the mount.
    let mountIsDevice: Bool
    package let kind: FileKind
    package let permissions: UInt32
    package let owner: Ownership
    package let links: UInt32
    package let size: Int64
    /// The bytes that it takes on disk.
    package let allocated: Int64
    package let accessed: timespec
    package let modified: timespec
    package let changed: timespec
    package let isImmutable: Bool
    /// Whether the kernel encrypts it.
    package let isEncrypted: Bool
    /// For a special file, its type and the device that it stands for.
    let node: (type: UInt32, device: UInt64)

    init(directory: Int32, name: BytePath, path: @autoclosure () -> BytePath) throws {
        guard let status = try FileStatus(ifPresent: name, in: directory, path: path()) else {
            throw ScrubJayError(failure: .noSuchEntry, "examine \(path())")
        }
        self = status
    }

    /// Nil if there is no such entry. That builds no error, so it suits a hot path.
    init?(ifPresent name: BytePath, in directory: Int32, path: @autoclosure () -> BytePath) throws {
        var raw = scrubjay_status()
        var isAbsent = false
        try systemCall("examine \(path())") {
            name.withCString { (text: UnsafePointer<CChar>) -> Int32 in
                let result = scrubjay_statx(directory, text, &raw)
                isAbsent = result != 0 && (errno == ENOENT || errno == ENAMETOOLONG)
                return isAbsent ? 0 : result
            }
        }
        if isAbsent { return nil }
        identity = FileIdentity(device: raw.device, inode: raw.inode)
        mount = raw.mount
        mountIsDevice = raw.mount_is_device
        kind =
            switch raw.mode & S_IFMT {
            case S_IFREG: .regular
            case S_IFDIR: .directory
            case S_IFLNK: .link
            default: .special
            }
        permissions = raw.mode & 0o7777
        owner = Ownership(user: raw.owner, group: raw.group)
        links = raw.links
        size = Int64(clamping: raw.size)
        allocated = Int64(clamping: raw.allocated)
        accessed = timespec(tv_sec: Int(raw.accessed.seconds), tv_nsec: Int(raw.accessed.nanoseconds))
        modified = timespec(tv_sec: Int(raw.modified.seconds), tv_nsec: Int(raw.modified.nanoseconds))
        changed = timespec(tv_sec: Int(raw.changed.seconds), tv_nsec: Int(raw.changed.nanoseconds))
        isImmutable = raw.immutable
        isEncrypted = raw.encrypted
        node = (raw.mode & S_IFMT, raw.node)
    }

    package var isOwnedByUser: Bool { owner.user == geteuid() }

    package var stamp: FileStamp {
        FileStamp(
            identity: identity, size: size, modified: modified.tv_sec &* 1_000_000_000 &+ modified.tv_nsec,
            changed: changed.tv_sec &* 1_000_000_000 &+ changed.tv_nsec, links: links, kind: kind)
    }
}

/// The little that a plan remembers of an entry, to notice that it was swapped or written to since.
package struct FileStamp: Hashable, Sendable {
    package let identity: FileIdentity
    package let size: Int64
    package let modified: Int
    package private(set) var changed: Int
    package let links: UInt32
    package let kind: FileKind

    /// Whether `now` is this entry, unchanged. Removing one of several hard links moves the change time of all.
    package func matches(_ now: FileStatus) -> Bool {
        if kind == .directory { return now.kind == .directory && now.identity == identity }
        return hasContent(of: now) && (links > 1 || changed == 0 || now.stamp.changed == changed)
    }

    /// The stamp for an entry that is going to be renamed, which moves its change time.
    package var allowingRename: FileStamp {
        var stamp = self
        stamp.changed = 0
        return stamp
    }

    /// Like `matches`, for a file that has been renamed since.
    package func hasContent(of now: FileStatus) -> Bool {
        now.kind == kind && now.identity == identity && now.size == size && now.stamp.modified == modified
    }
}
