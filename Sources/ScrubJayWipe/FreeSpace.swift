import Glibc
import ScrubJayFiles

/// Clears what earlier deletes left in the free space of one mounted file system.
package struct FreeSpace {
    package let volume: Volume
    package let device: BlockDevice?
    private let root: Directory

    package init(mountPoint root: Directory) throws {
        let parent: Directory = try root.openParent()
        volume = try Volume(of: root)
        guard parent.status.mount != root.status.mount || parent.status.identity == root.status.identity else {
            throw ScrubJayError(
                .usage, "\(root.path) is not a mount point",
                hint: "free space belongs to a whole file system; name \(volume.mountPoint ?? "its mount point")")
        }
        let assurance: Assurance = Assurance(on: volume)
        guard assurance != .memory, assurance.cause != .overlay, assurance.cause != .remote else {
            throw ScrubJayError(
                .unsupported, "\(root.path) is \(volume.type), which has no free space of its own on a device",
                hint: assurance == .memory ? "there is nothing to wipe" : "run this where the data is stored")
        }
        self.root = root
        device = try volume.blockDevice()
    }

    package var hasClearableJournal: Bool { volume.type == "ext4" || volume.type == "ext3" }

    /// A loop device punches a hole for each trimmed block. Any other may go on returning the old bytes, and btrfs
    /// skips ranges that it believes trimmed.
    package var trimSuffices: Bool {
        Host.userID == 0 && device?.discards == true && device?.isLoop == true
            && (hasClearableJournal || volume.type == "xfs")
    }

    /// Fills the free space with random bytes, which no compression shrinks, then gives it back.
    /// The fillers have no names, so a kill or a crash frees them too.
    package func fill(meter: Meter) throws {
        var overwriter: Overwriter = Overwriter()
        (overwriter.passes, overwriter.meter) = (1, meter)
        try settle()
        var fillers: [File] = []
        // A new filler gets past a limit on file size, and takes up space that the last one's sync set free.
        while fillers.count < 4096,
            let filler: File = try ignoring(ENOSPC, EDQUOT, in: { try root.createUnnamedFile() })
        {
            fillers.append(filler)
            var step: Int64 = 1 << 26
            while step >= 1024 {
                let size: Int64 = try filler.status().size
                let written: Void? = try ignoring(ENOSPC, EDQUOT, EFBIG) {
                    try overwriter.overwrite(filler, range: size..<size + step)
                }
                if written == nil { step /= 16 }
            }
            try filler.sync()
            if try filler.status().size == 0 { break }
        }
        for filler in fillers { try filler.truncate(to: 0) }
        fillers = []
        try settle()
    }

    package func clearJournal() throws {
        try settle()
        try root.file.clearJournal()
    }

    package func trim() throws {
        try settle()
        try root.file.trimFileSystem()
    }

    /// Blocks become free only when the transaction that freed them is committed, and on btrfs a commit later still.
    private func settle() throws {
        for _ in 0..<3 {
            try ignoring(EACCES, ENOSPC) { try root.createUnnamedFile() }
            try root.file.syncFileSystem()
        }
    }
}
