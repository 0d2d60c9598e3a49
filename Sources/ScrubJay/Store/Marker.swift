/// The file in a container that names its app and its install.
struct Marker: Sendable {
    static let name: BytePath = ".scrubjay-install"

    let app: String
    let id: [UInt8]
    /// Whether it was an iOS app container when it was marked. Its layout may not always show that.
    let isIOSApp: Bool

    init(app: String, id: [UInt8], isIOSApp: Bool) {
        self.app = app
        self.id = id
        self.isIOSApp = isIOSApp
    }

    init?(in root: Directory) throws {
        guard let record = try Record(.installMarker, name: Self.name, in: root) else { return nil }
        let id = try naming(root.path.appending(Self.name)) { try record.bytes("id") }
        self.init(app: record["app"] ?? "", id: id, isIOSApp: record["layout"] == Profile.iosApp.rawValue)
    }

    func write(in root: Directory) throws {
        var record = Record(.installMarker)
        record.add("app", app)
        record.add("id", id)
        if isIOSApp { record.add("layout", Profile.iosApp.rawValue) }
        try root.store(record.serialized(), as: Self.name, predecessor: .unlink, permissions: 0o644)
    }
}
