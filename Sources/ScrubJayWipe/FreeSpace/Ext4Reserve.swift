import ScrubJayFiles

/// The blocks that ext4 keeps even from root, so that writes which it has accepted can always be finished.
struct Ext4Reserve {
    private let setting: File
    private let clusters: [UInt8]

    /// Nil if the reserve cannot be changed from here, as by a plain user or in a container.
    init?(of volume: Volume) throws {
        guard let path = try volume.ext4Setting("reserved_clusters"),
            let setting = try ignoring(
                .noSuchEntry, .accessDenied, .notPermitted, .readOnly, in: { try File(userPath: path, writable: true) })
        else { return nil }
        self.setting = setting
        clusters = try setting.read(count: 32, at: 0)
    }

    /// Runs `body` without the reserve. After a kill, it is back at the next mount.
    func lifted(_ body: () throws -> Void) throws {
        try setting.write(Array("0".utf8), at: 0)
        let result = Result(catching: body)
        try setting.write(clusters, at: 0)
        try result.get()
    }
}
