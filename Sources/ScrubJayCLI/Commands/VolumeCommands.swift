import ScrubJay
import ScrubJayFormats

/// The commands on a container's volume. They need root, and no home.
enum VolumeCommands {
    static func mount(_ arguments: Arguments) throws -> Exit {
        let volume = try volume(arguments)
        let wasMounted = try volume.isMounted
        guard try volume.mount() else { throw ScrubJayError.unfinishedConversion(volume.path) }
        return try report(
            arguments, on: volume, changed: !wasMounted, text: wasMounted ? "It is mounted already." : "Mounted.")
    }

    static func unmount(_ arguments: Arguments) throws -> Exit {
        let volume = try volume(arguments)
        let wasMounted = try volume.isMounted
        try volume.unmount()
        if let underlay = try volume.underlay(), Host.userID == 0 {
            guard try !underlay.hasWork else { throw ScrubJayError.unfinishedConversion(volume.path) }
            try underlay.requireDetached()
        }
        return try report(
            arguments, on: volume, changed: wasMounted, text: wasMounted ? "Unmounted." : "It is not mounted.")
    }

    static func grow(_ arguments: Arguments) throws -> Exit {
        let size = try VolumeSize(arguments.operands[1].jsonText)
        let volume = try volume(arguments)
        let changed = try VolumeGrowth.grow(volume, to: size)
        return try report(
            arguments, on: volume, changed: changed, text: "The volume has \(size)\(changed ? " now" : " already").")
    }

    private static func volume(_ arguments: Arguments) throws -> ImageVolume {
        let path = arguments.operands[0].withoutTrailingSlashes
        guard !path.isEmpty else { throw ScrubJayError.emptyArgument }
        _ = try Directory(shellOf: path)
        guard let volume = try ImageVolume(at: path) else {
            throw ScrubJayError(
                .usage, "\(path) has no volume",
                hint: "'scrubjay migrate \(path) --transparent --volume SIZE' gives it one")
        }
        return volume
    }

    private static func report(_ arguments: Arguments, on volume: ImageVolume, changed: Bool, text: String) throws
        -> Exit
    {
        try arguments.report(.members(["mounted": volume.isMounted, "changed": changed]), text: [text])
        return .done
    }
}
