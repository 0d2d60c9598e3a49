import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayVault

/// What no plan includes: the home, device key, passcode and policy in use, and the links that lead to them.
struct Exclusions {
    private var excluded: Set<FileIdentity> = []
    /// The directories above them, which must stay but may be gone into.
    private var passages: Set<FileIdentity> = []

    init(_ paths: [BytePath?]) throws {
        for path in paths.compactMap({ $0 }) {
            let way = try Host.entriesOnTheWay(to: path)
            let exists = try ignoring(.accessDenied, .link) { try Host.resolve(path) }.flatMap { $0 } != nil
            for (index, status) in way.enumerated() {
                if status.kind != .directory || (exists && index == way.count - 1) {
                    excluded.insert(status.identity)
                } else {
                    passages.insert(status.identity)
                }
            }
        }
    }

    /// For a command on a container.
    init(of device: Device?, options: Plan.Options, policy: Policy) throws {
        let spared = options.spared.map(\.bytePath)
        let inputs = [
            options.sanitize.knownValuesFile?.bytePath, options.sanitize.rulesFile?.bytePath,
            options.sanitize.signingKey?.bytePath, policy.file,
        ]
        try self.init(Self.keys(of: device, named: spared) + spared + inputs + options.sanitize.writtenPaths)
    }

    /// The home and device key in use or, for a command that needs none, those that the others would use.
    static func keys(of device: Device?, named: [BytePath]) throws -> [BytePath?] {
        if let device { return try [device.home, device.record().keyPlace.file] + device.keySource.inputs }
        // A user without a home directory has no default home to spare.
        let home: BytePath? = try? Device.defaultHome()
        // Nor does a home that is absent or unreadable say where its key is.
        let recorded: [BytePath?] = (named + [home].compactMap { $0 }).map {
            try? Device(home: $0, keySource: .home, source: nil).record().keyPlace.file
        }
        let read: [BytePath] =
            Host.variable(DeviceKeySource.commandVariable).map { DeviceKeySource.command($0).inputs } ?? []
        return [home, Host.variable(DeviceKeySource.fileVariable)] + recorded + read
    }

    func contains(_ status: FileStatus) -> Bool { excluded.contains(status.identity) }
    func passesThrough(_ status: FileStatus) -> Bool { passages.contains(status.identity) }
}
