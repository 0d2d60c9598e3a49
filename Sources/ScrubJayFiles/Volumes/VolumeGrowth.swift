/// Enlarges a volume while it is unmounted. It needs no key, and no block of data is moved.
package enum VolumeGrowth {
    /// Lies beside the image for as long as its file system may be half enlarged.
    static let markName: BytePath = ".scrubjay-growing"

    /// Returns whether it had to change anything. It leaves the volume mounted if it was.
    package static func grow(_ volume: ImageVolume, to size: VolumeSize) throws -> Bool {
        try recoding(as: .usage) { try LoopDevice.requireAvailable() }
        for tool in [Ext4Tool.check, .resize] { _ = try tool.path() }
        let wasMounted = try volume.isMounted
        // Asking for the size that it has must not disturb a running program.
        if wasMounted, try LoopDevice(under: Directory(shellOf: volume.path)).size() == size.bytes { return false }
        try volume.unmount()
        let grown = Result { try volume.underlay().map { try grow($0, to: size) } ?? false }
        if wasMounted { try volume.mount() }
        return try grown.get()
    }

    /// Makes the file system as large as its image, if that was begun. The check mends what an interrupted run has left.
    static func finish(in underlay: Underlay) throws {
        guard try underlay.directory.status(of: markName) != nil else { return }
        try underlay.requireDetached()
        let image = try Underlay.openImage(Underlay.imageName, in: underlay.directory)
        let size = try image.status().size
        try Ext4Tool.check.run(["-f", "-y", "-E", "nodiscard"], on: image)
        try Ext4Tool.resize.run([], on: image)
        // A want of room must not keep the data locked away. `status --check` names it.
        try ignoring(.noSpace) { try image.allocateRest(of: 0..<size) }
        try image.sync()
        try underlay.seal(false)
        try underlay.directory.remove(markName, isDirectory: true)
        try underlay.seal(true)
    }

    private static func grow(_ underlay: Underlay, to size: VolumeSize) throws -> Bool {
        let folder = underlay.directory
        guard try !underlay.hasWork else {
            throw ScrubJayError(
                .conflict, "the conversion of \(folder.path) is not finished", remedy: .finishConversion)
        }
        let image = try Underlay.reserve(Underlay.imageName, in: folder)
        try finish(in: underlay)
        guard try ImageVolume(at: folder.path)?.usage()?.isCutOff != true else {
            throw ScrubJayError(.damaged, "\(image.path) is damaged or cut off", hint: "restore it from a backup")
        }
        let status = try image.status()
        guard size.bytes >= status.size else {
            throw ScrubJayError(
                .usage, "the volume of \(folder.path) has \(status.size >> 20)M already, and cannot shrink",
                hint: "give a larger size; for a smaller volume, revert and migrate again")
        }
        guard size.bytes > status.size else { return false }
        try underlay.requireRoom(for: size.bytes - status.allocated)
        try underlay.requireDetached()
        try underlay.seal(false)
        try folder.makeDirectory(markName)
        try folder.sync()
        try underlay.seal(true)
        try image.allocateRest(of: 0..<size.bytes)
        try finish(in: underlay)
        return withExtendedLifetime(image) { true }
    }
}
