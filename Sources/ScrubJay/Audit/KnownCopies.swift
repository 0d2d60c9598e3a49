/// The files in which a logout has found a copy of a value that it destroyed. The value is gone, so a later logout could
/// not find it again, and names each such file until it has changed.
struct KnownCopies: Equatable, Sendable {
    private static let fileName: BytePath = "logged-out"

    /// When each file was last changed, by its plain path.
    var times: [BytePath: Int] = [:]

    init() {}

    init(of identity: AppIdentity) throws {
        let record = try identity.device.withHome(.shared) {
            try $0.read(.loggedOut, name: Self.fileName, of: identity.app)
        }
        for (_, value) in record?.fields ?? [] {
            let words = value.split(separator: " ").map(String.init)
            guard let time = words.first.flatMap({ Int($0) }), let path = words.last.flatMap([UInt8].init(hex:)) else {
                throw ScrubJayError.damaged("a line is malformed").about(
                    identity.app.description.bytePath.appending(Self.fileName))
            }
            times[BytePath(bytes: path)] = time
        }
    }

    func store(of identity: AppIdentity) throws {
        var record = Record(.loggedOut)
        for (path, time) in times.sorted(by: { $0.key < $1.key }) { record.add("copy", "\(time) \(path.bytes.hex)") }
        try identity.device.withHome(.exclusive) {
            try $0.write(record, name: Self.fileName, of: identity.app, predecessor: .unlink)
        }
    }
}
