import CScrubJayShim
import Glibc

/// The directory that holds a volume's image, and that the volume hides while it is mounted.
package struct Underlay {
    package static let imageName: BytePath = ".scrubjay-volume"
    /// The directory beside the image that is there only while a conversion is unfinished.
    package static let workName: BytePath = ".scrubjay-converting"
    /// The directory in the image that is mounted.
    package static let dataName: BytePath = "data"

    /// The bytes of the image whose locks show that it is being mounted, and that it must stay unmounted.
    private static let mountingByte: Int64 = 0
    private static let workingByte: Int64 = 1

    package let directory: Directory

    /// For a directory that is to become one.
    package init(becoming directory: Directory) { self.directory = directory }

    /// Nil for any other directory.
    package init?(_ directory: Directory) throws {
        self.directory = directory
        guard !directory.status.isEncrypted, try ignoring(.accessDenied, in: { try hasImage || hasWork }) == true else {
            return nil
        }
    }

    package var hasImage: Bool { get throws { try directory.status(of: Self.imageName)?.kind == .regular } }
    package var hasWork: Bool { get throws { try directory.status(of: Self.workName)?.kind == .directory } }

    /// Whether it is as an unmounted volume should be. Only root can have made it so.
    package var isSealed: Bool {
        get throws { try directory.file.status().isImmutable && directory.names() == [Self.imageName] }
    }

    /// Whether the kernel has the image in use, here or elsewhere.
    package func isAttached() throws -> Bool { try !directory.openFile(Self.imageName).lock(.exclusive, wait: false) }

    /// Throws `busy` unless the kernel lets go of the image, which takes a moment after its last unmount.
    package func requireDetached() throws {
        for _ in 0..<300 {
            guard try isAttached() else { return }
            Host.sleep(microseconds: 10_000)
        }
        throw ScrubJayError(
            .busy, "the volume of \(directory.path) is still in use elsewhere, as by a container or an attempt",
            hint: "stop that, then repeat the command")
    }

    package func requireRoom(for bytes: Int64) throws {
        let space = try directory.file.space()
        // xfs keeps some for the extents of a large allocation.
        guard bytes + bytes / 1024 + space.overhead + (4 << 20) > space.dependable else { return }
        throw ScrubJayError(
            .cannotConvert,
            "the volume of \(directory.path) needs \(bytes) more bytes on its disk, and \(space.dependable) are free",
            hint: "give a smaller size, or free some space")
    }

    /// The top of the image's file system, where no program sees it.
    package func top(lender: (any KeyLender)? = nil) throws -> Directory {
        try Directory(topOf: device().mount(as: directory.path), lender: lender)
    }

    /// The same for another image.
    package static func top(of name: BytePath, in folder: Directory, as path: BytePath, lender: (any KeyLender)?) throws
        -> Directory
    {
        try Directory(topOf: LoopDevice(for: name, in: folder).mount(as: path), lender: lender)
    }

    /// Keeps other runs from mounting or converting the volume, for as long as the result lives.
    package static func reserve(_ name: BytePath, in folder: Directory) throws -> File {
        let image = try openImage(name, in: folder)
        guard try image.lockRange(.exclusive, start: workingByte, length: 1) else {
            throw ScrubJayError(.busy, "another run is working on \(image.path)", hint: "repeat the command later")
        }
        try image.waitForRange(start: mountingByte)
        _ = try image.lockRange(nil, start: mountingByte, length: 1)
        return image
    }

    /// Returns false, and mounts nothing, while a conversion is unfinished, or another run works on it.
    package func mount() throws -> Bool {
        guard try !hasWork else { return false }
        let image = try Self.openImage(Self.imageName, in: directory)
        try image.waitForRange(start: Self.mountingByte)
        guard Host.identity(ofTarget: directory.path) == directory.status.identity else { return true }
        guard try !image.isRangeLocked(start: Self.workingByte, length: 1), try !hasWork else { return false }
        try VolumeGrowth.finish(in: self)
        if let other = try directory.names().first(where: { $0 != Self.imageName && $0 != "lost+found" }) {
            throw ScrubJayError(
                .conflict,
                "\(directory.path.appending(other)) lies beside the volume's image, and the mount would hide it",
                hint: "as root, run 'chattr -i \(directory.path)' and move it away")
        }
        // A backup tool restores the image with holes. If there is no room to fill them, `status --check` says so.
        let status = try image.status()
        if status.allocated < status.size { try ignoring(.noSpace) { try image.allocateRest(of: 0..<status.size) } }
        let mount = try device().mount(
            as: directory.path, forbidsPrograms: Mount.of(directory)?.forbidsPrograms == true)
        try seal(true)
        let names = try Directory(topOf: mount, lender: nil).names(startingWith: ReservedName.prefix)
        guard names.allSatisfy({ $0.hasPrefix(ReservedName.attemptPrefix) }) else { return false }
        try attach(dataDirectory(of: mount))
        return withExtendedLifetime(image) { true }
    }

    /// While it is sealed it takes no new files, so no program starts in it with no data.
    package func seal(_ isSealed: Bool) throws {
        guard try directory.file.flags().contains(.immutable) != isSealed else { return }
        try ignoring(.unsupported) { try directory.file.adopt(isSealed ? .immutable : [], among: .immutable) }
        try directory.sync()
    }

    func attach(_ mount: File) throws {
        try systemCall("mount the volume of \(directory.path)") {
            scrubjay_attach_mount(mount.descriptor, directory.file.descriptor)
        }
    }

    private func dataDirectory(of mount: File) throws -> File {
        if let data = try ignoring(.invalid, in: { try mount.clonedMount(Self.dataName) }) { return data }
        // Before Linux 6.15, only a mount that is attached can be cloned.
        try attach(mount)
        let data = Result { try mount.clonedMount(Self.dataName) }
        try ImageVolume.detach(directory.path, lazily: true)
        return try data.get()
    }

    private func device() throws -> LoopDevice {
        try LoopDevice(for: Self.imageName, in: directory)
    }

    /// The kernel trusts the file systems that it mounts, so no other user may have written this one.
    static func openImage(_ name: BytePath, in directory: Directory) throws -> File {
        guard Host.userID == 0 else {
            throw ScrubJayError(
                .permission, "the volume of \(directory.path) is not mounted, and only root can mount it",
                hint: "as root, run 'scrubjay volume mount \(directory.path)'")
        }
        let image = try directory.openFile(name, writable: true)
        let status = try image.status()
        guard status.owner.user == 0, status.permissions & 0o022 == 0 else {
            throw ScrubJayError(
                .permission, "\(image.path) was not opened, since a user other than root can write it",
                hint: "if you trust it, run 'chown root' and 'chmod 600' on it")
        }
        return image
    }
}

extension File {
    fileprivate func waitForRange(start: Int64) throws {
        while try !lockRange(.exclusive, start: start, length: 1) { Host.sleep(microseconds: 5000) }
    }

    /// A second mount of this directory or of one in it, which is attached nowhere.
    func clonedMount(_ name: BytePath = "") throws -> File {
        let clone: Int32 = try systemCall("mount the volume of \(path)") {
            name.withCString { scrubjay_clone_mount(descriptor, $0) }
        }
        return File(descriptor: clone, path: path)
    }

    /// For the top of a volume that is given up. The kernel then writes nothing more to its image.
    package func makeFileSystemReadOnly() throws {
        try systemCall("close the volume of \(path)") { scrubjay_make_read_only(descriptor) }
    }
}
