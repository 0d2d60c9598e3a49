import CScrubJayShim
import Glibc

/// A volume: an ext4 image in a directory, whose encrypted directory is mounted over that same directory.
///
/// It is mounted only while nothing about it is unfinished. A value holds nothing open, so it never keeps the mount busy.
package struct ImageVolume: Sendable {
    /// How full it is.
    package struct Usage: Sendable {
        package let size: Int64
        package let available: Int64
        /// Of its bytes or of its inodes, whichever is higher.
        package let percentUsed: Int
        /// Whether the image has all its blocks; nil where it cannot be seen.
        package var isReserved: Bool?
        /// Whether the image is no file system, or is shorter than that.
        package var isCutOff: Bool = false

        fileprivate init(size: Int64, available: Int64, files: Int, spareFiles: Int) {
            self.size = size
            self.available = available
            let free = min(Double(available) / Double(max(size, 1)), Double(spareFiles) / Double(max(files, 1)))
            percentUsed = Int(100 * (1 - max(0, min(free, 1))))
        }
    }

    private static let topInode: UInt64 = 2

    package let path: BytePath

    /// Nil unless the path is that of a volume, mounted or not, or of a directory that is half converted to or from one.
    package init?(at path: BytePath) throws {
        guard
            let shell = try ignoring(
                .noSuchEntry, .notADirectory, .accessDenied, .link, in: { try Directory(shellOf: path) }),
            try Self.isMount(shell) || Underlay(shell) != nil
        else { return nil }
        self.path = path
    }

    /// Whether the directory is a volume's own, where that is mounted.
    package static func isMount(_ directory: Directory) throws -> Bool {
        guard try LoopDevice.fileName(under: directory) == Underlay.imageName, let mount = try Mount.of(directory),
            mount.root == "/" || mount.root.name == Underlay.dataName
        else { return false }
        return try ignoring(.accessDenied) { try directory.openShell("..").status.mount } != directory.status.mount
    }

    /// Nil while it is mounted.
    package func underlay() throws -> Underlay? { try Underlay(Directory(shellOf: path)) }

    package var isMounted: Bool { get throws { try Self.isMount(Directory(shellOf: path)) } }

    /// Returns false, and mounts nothing, while a conversion is unfinished, or another run works on it.
    @discardableResult
    package func mount() throws -> Bool {
        // On an older kernel the volume's top is there for an instant, or for good if that run was killed.
        var patience = 100
        while try isMounted, Host.identity(ofTarget: path)?.inode == Self.topInode {
            patience -= 1
            if patience > 0 { Host.sleep(microseconds: 10_000) } else { try Self.detach(path, lazily: true) }
        }
        guard let underlay = try underlay() else { return true }
        guard try underlay.mount() else { return false }
        // A process that is in the directory stays below the mount, and so would what it starts.
        if Host.identity(ofTarget: ".") == underlay.directory.status.identity, let here = try Host.resolve(".") {
            try systemCall("enter \(here)") { here.withCString(chdir) }
        }
        return true
    }

    /// With `lazily`, what is open in it stays usable. Otherwise it throws `busy` for that.
    package func unmount(lazily: Bool = false) throws {
        guard try isMounted else { return }
        try LoopDevice.requireAvailable()
        _ = try LoopDevice(under: Directory(shellOf: path))
        let clone = try Directory(shellOf: path).file.clonedMount()
        do {
            try Self.detach(path, lazily: lazily)
        } catch let error as ScrubJayError where error.isDue(to: .busy) {
            let users = try ProcessTable(withDirectories: true).users(below: Host.resolve(path) ?? path)
            let who =
                users.isEmpty
                ? "a mount in it, or a process that cannot be seen" : "process " + users.joined(separator: ", ")
            throw ScrubJayError(
                .busy, "the volume of \(path) stays mounted, since it is in use by \(who)",
                hint: "stop that, then repeat the command", systemError: error.systemError)
        }
        let below = try Directory(shellOf: path)
        guard try Underlay(below) == nil, try !Self.isMount(below) else { return }
        try Underlay(becoming: below).attach(clone)
        throw ScrubJayError(
            .conflict, "\(path) is a second mount of a volume whose image lies elsewhere",
            hint: "repeat the command where the volume was made, such as on the container's host")
    }

    /// The top of its file system, where no program sees it. It needs root.
    package func top(lender: (any KeyLender)? = nil) throws -> Directory {
        if let underlay = try underlay() { return try underlay.top(lender: lender) }
        return try Self.top(above: Directory(shellOf: path), lender: lender)
    }

    /// A directory through which the keys of a mounted volume are given and taken. If it can, one that is not encrypted.
    package static func keyHolder(for mounted: Directory) throws -> Directory {
        (try? LoopDevice.requireAvailable()) == nil ? try mounted.openShell(".") : try top(above: mounted, lender: nil)
    }

    /// The volume that has this top, if it is mounted here.
    package init?(withTop top: File) throws {
        let identity = try top.status().identity
        guard identity.inode == Self.topInode, identity.deviceNumbers.hasPrefix("7:"),
            let mount = try Mount.all().first(where: {
                $0.device == identity.deviceNumbers && $0.root.name == Underlay.dataName
            })
        else { return nil }
        try self.init(at: mount.point)
    }

    /// A place where the file system of this top is mounted, here or for any process that can be looked into.
    package static func anyMountPoint(of top: Directory) throws -> BytePath? {
        try Mount.inAllNamespaces().first { $0.device == top.status.identity.deviceNumbers }?.place
    }

    /// The room on the file system that holds the image. Nil if the volume's mount hides all of that.
    package func outerSpace() throws -> Space? {
        if let underlay = try underlay() { return try underlay.directory.file.space() }
        let real = try Host.resolve(path) ?? path
        return try Mount.all().count { $0.point == real } > 1 ? nil : Directory(shellOf: real.parent).file.space()
    }

    /// Nil if it is not mounted, and this user may not read the image.
    package func usage() throws -> Usage? {
        guard let underlay = try underlay() else {
            let space = try Directory(shellOf: path).file.space()
            return Usage(
                size: space.total, available: space.available, files: space.totalFiles, spareFiles: space.spareFiles)
        }
        guard
            let image = try ignoring(
                .accessDenied, .noSuchEntry, in: { try underlay.directory.openFile(Underlay.imageName) }),
            case let block = try image.read(count: 1024, at: 1024) + [UInt8](repeating: 0, count: 1024)
        else { return nil }
        // See https://docs.kernel.org/filesystems/ext4/super.html
        let field: (Int) -> Int64 = { block[$0..<$0 + 4].reversed().reduce(0) { $0 << 8 | Int64($1) } }
        let blocks: (Int, Int) -> Int64 = { field($0) | (field($1) & 0xFFFF) << 32 }
        let kept = min(blocks(4, 0x150) / 50, 4096)
        var usage = Usage(
            size: (blocks(4, 0x150) - field(0x248)) * 4096, available: max(0, blocks(12, 0x158) - kept) * 4096,
            files: Int(field(0)), spareFiles: Int(field(16)))
        let status = try image.status()
        usage.isCutOff = field(0x38) & 0xFFFF != 0xEF53 || status.size / 4096 < blocks(4, 0x150)
        usage.isReserved = status.allocated >= status.size
        return usage
    }

    static func detach(_ path: BytePath, lazily: Bool) throws {
        let real = try Host.resolve(path) ?? path
        let unmount = {
            _ = try systemCall("unmount the volume of \(path)") { real.withCString { scrubjay_unmount($0, lazily) } }
        }
        // A program that only looks at it, as `df` does, keeps it busy for an instant.
        for _ in 0..<10 {
            if try ignoring(.busy, in: unmount) != nil { return }
            Host.sleep(microseconds: 10_000)
        }
        try unmount()
    }

    private static func top(above mounted: Directory, lender: (any KeyLender)?) throws -> Directory {
        try LoopDevice.requireAvailable()
        return try Directory(topOf: LoopDevice(under: mounted).mount(as: mounted.path), lender: lender)
    }
}
