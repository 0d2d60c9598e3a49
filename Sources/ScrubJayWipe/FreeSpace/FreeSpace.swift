import ScrubJayFiles

/// Clears what earlier deletes left in the free space of one mounted file system.
package struct FreeSpace {
    /// What can be done about the log in which a file system keeps recent names and attributes.
    package enum Journal: Equatable {
        case clearable
        case absent
        case needsRoot
        case outOfReach(String)
    }

    package let volume: Volume
    private let root: Directory
    private let isVolume: Bool

    package init(mountPoint root: Directory) throws {
        let parent = try root.openShell("..")
        volume = try Volume(of: root)
        guard !parent.sharesMount(with: root) || parent.status.identity == root.status.identity else {
            throw ScrubJayError(
                .usage, "\(root.path) is not a mount point",
                hint: "free space belongs to a whole file system; name \(volume.mountPoint ?? "its mount point")")
        }
        let assurance = Assurance(on: volume)
        guard assurance != .memory, assurance.cause != .overlay, assurance.cause != .remote else {
            throw ScrubJayError(
                .usage, "\(root.path) is \(volume.type), which has no free space of its own on a device",
                hint: assurance == .memory ? "there is nothing to wipe" : "run this where the data is stored")
        }
        isVolume = try ImageVolume.isMount(root)
        self.root = try isVolume ? ImageVolume.keyHolder(for: root) : root
    }

    package var isExt: Bool { volume.type == "ext4" || volume.type == "ext3" }

    package func journal() throws -> Journal {
        if volume.type == "xfs" { return .outOfReach("the xfs log and freed inodes cannot be cleared") }
        guard isExt else { return .outOfReach("the metadata of \(volume.type) cannot be cleared in place") }
        if isVolume { return .outOfReach("clearing a volume's journal would give up reserved space") }
        guard Host.userID == 0 else { return .needsRoot }
        do {
            try root.file.clearJournal(isDryRun: true)
            return .clearable
        } catch let error as ScrubJayError {
            if error.isDue(to: .noSuchDevice) { return .absent }
            return .outOfReach("this kernel does not let the journal be cleared (\(error.message))")
        }
    }

    /// The free space that root's fill will not reach, in words. Nil if it reaches all.
    ///
    /// A trim does not make up for it: that skips small runs, and may succeed over storage that ignores it.
    package func spaceOutOfReach() throws -> String? {
        guard isExt else { return "the blocks that \(volume.type) keeps in reserve" }
        guard let features = try volume.ext4Features() else { return "whatever the unreadable superblock may hide" }
        if features.hasClusters { return "the unused ends of bigalloc clusters" }
        if features.hasInlineData { return "the freed inodes that held small files (inline_data)" }
        return try Ext4Reserve(of: volume) == nil ? "ext4's reserve, whose setting in /sys cannot be changed" : nil
    }

    /// Fills the free space with random bytes, which no compression shrinks, then gives it back.
    /// Returns how many bytes were still free when the volume was at its fullest.
    package func fill(meter: Meter) throws -> Int64 {
        var overwriter = Overwriter()
        overwriter.passes = 1
        overwriter.meter = meter
        let underlay = try Underlay(root)
        try underlay?.seal(false)
        let missed = Result { try fill(with: overwriter) }
        try underlay?.seal(true)
        return try missed.get()
    }

    private func fill(with overwriter: Overwriter) throws -> Int64 {
        try commitFrees()
        let bulk = Fillers(in: root)
        let rest = Fillers(in: root)
        try bulk.takeAllRoom { try overwriter.overwrite($0, range: $1) }
        var missed = try root.file.space().free
        // Other programs' writes can fail while there is no reserve. So its blocks are only claimed here, and are
        // written when the bulk has made room again.
        if isExt, missed > 0, let reserve = try Ext4Reserve(of: volume) {
            try reserve.lifted {
                try rest.takeAllRoom { try $0.allocate($1) }
                missed = try root.file.space().free
            }
        }
        try bulk.release()
        try commitFrees()
        try rest.overwrite(with: overwriter)
        try rest.release()
        try commitFrees()
        return missed
    }

    package func clearJournal() throws {
        try commitFrees()
        try root.file.clearJournal()
    }

    /// Returns false if the file system or the device does not offer a trim.
    package func trim() throws -> Bool {
        try commitFrees()
        return try root.file.trimFileSystem()
    }

    /// Blocks become free only when the transaction that freed them is committed, and on btrfs a commit later still.
    private func commitFrees() throws {
        for _ in 0..<3 {
            try ignoring(.accessDenied, .notPermitted, .noSpace, in: root.createUnnamedFile)
            try root.file.syncFileSystem()
        }
    }
}
