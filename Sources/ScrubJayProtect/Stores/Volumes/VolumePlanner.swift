import ScrubJayFiles
import ScrubJayVault

/// Throws what stands in the way of a container's move into a volume or out of one.
enum VolumePlanner {
    static func requireRoot(for directory: Directory) throws {
        do { try LoopDevice.requireAvailable() } catch let error as ScrubJayError {
            throw error.recoded(as: .cannotConvert).about("cannot convert \(directory.path)")
        }
    }

    static func requireSuitable(_ directory: Directory, _ survey: TreeSurvey, for size: VolumeSize) throws {
        let path = directory.path
        _ = try recoding(as: .cannotConvert) { try Ext4Tool.make.path() }
        if directory.status.isEncrypted {
            throw ScrubJayError.cannotConvert(
                path, "it is encrypted already, and classes cannot nest",
                "convert the outermost encrypted directory instead")
        }
        if let obstacle = directory.obstacleToWriting(".") { throw obstacle.recoded(as: .cannotConvert) }
        // Where the directory itself is seen a second time, it shows the image, and takes no new files there either.
        let others = try Host.resolve(path).map(Volume(of: directory).otherMountPoints)?.filter { !$0.key.isEmpty }
        if let other = others?.values.min() {
            throw ScrubJayError.cannotConvert(
                path, "something in it is also mounted at \(other), which would be left with the old, wiped files",
                "unmount that, or stop the container that has it")
        }
        guard size.capacity(entries: survey.entries) >= survey.roomInVolume else {
            let (least, proposed) = (
                VolumeSize(holding: survey.roomInVolume, entries: survey.entries), try survey.proposedVolume
            )
            throw ScrubJayError.cannotConvert(
                path, "a volume of \(size) is too small for its \(survey.roomInVolume) bytes",
                "give it at least \(min(least.bytes, proposed.bytes) >> 20)M; \(proposed) leaves room to grow"
            )
        }
        try Underlay(becoming: directory).requireRoom(for: size.bytes)
    }

    static func requireRoom(toLeave path: BytePath, _ survey: TreeSurvey, outside space: Space) throws {
        guard survey.roomForWholeCopy + space.overhead > space.dependable || survey.entries + 8 > space.spareFiles
        else { return }
        throw ScrubJayError.cannotConvert(
            path,
            "its plain files need \(survey.roomForWholeCopy) bytes and \(survey.entries) inodes beside the image, and \(space.dependable) bytes are free",
            "free some space on the disk that holds the image, then repeat the command")
    }
}
