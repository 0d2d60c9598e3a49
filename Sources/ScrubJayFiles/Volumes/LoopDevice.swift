import CScrubJayShim
import Glibc
import Synchronization

/// The block device through which the kernel reads a volume's image; see loop(4).
///
/// A discard would punch a hole into the image, so the device takes none. The kernel keeps that setting for the next user of
/// a device. So volumes have numbers of their own, and those devices are removed once they are idle.
package struct LoopDevice {
    private static let numbers: Range<Int32> = 1000..<2000
    private static let wasUsed: Atomic<Bool> = Atomic(false)

    /// It keeps the device attached.
    private let node: File

    /// The device that has the image already, or else a new one.
    ///
    /// The device holds the image's `flock` for as long as it is attached. So no two mount one image, which would ruin it.
    init(for name: BytePath, in directory: Directory) throws {
        Self.wasUsed.store(true, ordering: .relaxed)
        let image = try Underlay.openImage(name, in: directory)
        // A device that has just lost its last user takes a moment to let go.
        for _ in 0..<500 {
            if try image.lock(.exclusive, wait: false) {
                node = try Self.attach(image)
                return
            }
            if let found = try Self.find(image.status().identity) {
                node = found
                return
            }
            Host.sleep(microseconds: 10_000)
        }
        throw ScrubJayError(
            .busy, "\(image.path) is in use by another program or machine", hint: "stop that, then repeat the command")
    }

    /// The device that a directory of a volume lies on.
    init(under directory: Directory) throws {
        Self.wasUsed.store(true, ordering: .relaxed)
        let place = "/sys/dev/block/\(directory.status.identity.deviceNumbers)".bytePath
        node = try Self.open(Host.resolve(place)?.name ?? "loop")
    }

    /// The name of the file behind a directory's file system; nil if that is on no loop device.
    static func fileName(under directory: Directory) throws -> BytePath? {
        let numbers = directory.status.identity.deviceNumbers
        guard numbers.hasPrefix("7:") else { return nil }
        let text = try ignoring(ENODEV) {
            try Host.readIfAccessible("/sys/dev/block/\(numbers)/loop/backing_file".bytePath)
        }
        return text.flatMap { $0 }.map { BytePath(bytes: Array($0.dropLast())).name }
    }

    func size() throws -> Int64 {
        Int64(try systemCall("examine \(node.path)") { lseek(node.descriptor, 0, SEEK_END) })
    }

    /// Mounts its file system, and attaches that nowhere.
    func mount(as path: BytePath, forbidsPrograms: Bool = false) throws -> File {
        let descriptor: Int32? = try ignoring(EINVAL, EUCLEAN, EBADMSG) {
            try systemCall("mount the volume of \(path)") {
                node.path.withCString { scrubjay_mount_ext4($0, forbidsPrograms) }
            }
        }
        guard let descriptor else {
            throw ScrubJayError(
                .damaged, "the kernel refuses the image of \(path), which may be damaged or cut off",
                hint: "restore it from a backup, or try 'e2fsck' on a copy of it; 'dmesg' has the kernel's reason")
        }
        return withExtendedLifetime(node) { File(descriptor: descriptor, path: path) }
    }

    /// Throws unless this process can attach images and mount them.
    package static func requireAvailable() throws {
        _ = try control()
        // With the right to mount, this fails for the missing device alone.
        guard scrubjay_mount_ext4("/dev/null/none", false) < 0, case let number = errno,
            number == EPERM || number == ENOSYS
        else { return }
        throw needs(ScrubJayError(systemError: number, "mount"))
    }

    /// For the end of a process that may have used one.
    package static func removeIdle() throws {
        guard wasUsed.load(ordering: .relaxed), Host.userID == 0, let control = try? control() else { return }
        for number in try names().compactMap({ Int32($0.description.dropFirst(4)) }) where numbers.contains(number) {
            try ignoring(EBUSY, ENODEV) {
                try systemCall("remove loop\(number)") { scrubjay_loop_remove(control.descriptor, number) }
            }
        }
    }

    private static func attach(_ image: File) throws -> File {
        let control = try control()
        for number in numbers {
            try ignoring(EEXIST) {
                try systemCall("add a loop device") { scrubjay_loop_add(control.descriptor, number) }
            }
            let name = "loop\(number)".bytePath
            // Another process may have taken or removed it meanwhile.
            let node: File? = try ignoring(EBUSY, ENOENT, ENXIO, ENODEV) {
                let node = try open(name)
                try systemCall("attach \(image.path)") { scrubjay_loop_attach(node.descriptor, image.descriptor) }
                return node
            }
            guard let node else { continue }
            try File(userPath: "/sys/block/\(name)/queue/discard_max_bytes".bytePath, writable: true).write(
                [0x30], at: nil)
            return node
        }
        throw ScrubJayError(.busy, "no loop device is free for \(image.path)", hint: "unmount another volume")
    }

    private static func find(_ image: FileIdentity) throws -> File? {
        try names().lazy.compactMap { name in
            var (device, inode): (UInt64, UInt64) = (0, 0)
            // It may be idle, or be removed at any moment.
            guard Host.identity(ofTarget: "/sys/block/\(name)/loop".bytePath) != nil, let node = try? open(name),
                scrubjay_loop_file(node.descriptor, &device, &inode) == 0
            else { return nil }
            return FileIdentity(device: device, inode: inode) == image ? node : nil
        }.first
    }

    private static func names() throws -> [BytePath] { try Directory(root: "/sys/block").names(startingWith: "loop") }

    /// A container's /dev lacks the devices that were added after its start.
    private static func open(_ name: BytePath) throws -> File {
        let path = BytePath(stringLiteral: "/dev").appending(name)
        if try Host.status(of: path) == nil, let text = try Host.readIfAccessible("/sys/block/\(name)/dev".bytePath),
            let minor = UInt(String(decoding: text.dropFirst(2).dropLast(), as: UTF8.self))
        {
            let device: UInt = 7 << 8 | minor & 0xFF | (minor & ~0xFF) << 12
            try ignoring(EEXIST) {
                try systemCall("create \(path)") { path.withCString { mknod($0, S_IFBLK | 0o600, device) } }
            }
        }
        return try File(userPath: path, writable: true)
    }

    private static func control() throws -> File {
        guard Host.userID == 0 else {
            throw ScrubJayError(.permission, "a volume needs root", hint: "repeat the command as root")
        }
        do { return try File(userPath: "/dev/loop-control", writable: true) } catch {
            throw needs(ScrubJayError(error))
        }
    }

    private static func needs(_ cause: ScrubJayError) -> ScrubJayError {
        ScrubJayError(
            .permission, "a volume needs Linux 5.8, loop devices and the right to mount (\(cause.message))",
            hint: "run it on the host, or in a privileged container")
    }
}
