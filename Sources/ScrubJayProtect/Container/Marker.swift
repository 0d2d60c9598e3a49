import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayVault

/// The file in a container that names its app and its install.
package struct Marker: Sendable {
    package static let name: BytePath = ReservedName.marker

    package let app: String
    package let id: [UInt8]
    /// Whether it was an iOS app container when it was marked. Its layout may not always show that.
    let isIOSApp: Bool
    /// What has been lifted from the container's files. It travels with copies and snapshots, as the keychain does not.
    var lifted: [LiftNote] = []
    /// The policy that the home has remembered for it.
    package var policy: RememberedPolicy.Note?

    init(app: String, id: [UInt8], isIOSApp: Bool) {
        self.app = app
        self.id = id
        self.isIOSApp = isIOSApp
    }

    init?(in root: Directory) throws {
        guard let record = try Record(.installMarker, name: Self.name, in: root) else { return nil }
        let id = try naming(root.path.appending(Self.name)) { try record.bytes("id") }
        self.init(app: record["app"] ?? "", id: id, isIOSApp: record["layout"] == Profile.iosApp.rawValue)
        lifted = record.fields.filter { $0.name == "lifted" }.compactMap { LiftNote(text: $0.value) }
        policy = record["policy"].map(RememberedPolicy.Note.init(text:))
    }

    package func write(in root: Directory) throws {
        var record = Record(.installMarker)
        record.add("app", app)
        record.add("id", id)
        if isIOSApp { record.add("layout", Profile.iosApp.rawValue) }
        if let policy { record.add("policy", policy.text) }
        for note in lifted { record.add("lifted", note.text) }
        try root.store(record.serialized(), as: Self.name, predecessor: .unlink, permissions: 0o644)
    }

    /// Replaces the one that is there. A container whose top cannot be written goes without the change.
    package func rewrite(in root: Directory) throws {
        guard root.obstacleToWriting(".") == nil else { return }
        let before = try root.openFile(Self.name).status()
        try write(in: root)
        // A round trip leaves no trace.
        try root.openFile(Self.name).setTimes([before.accessed, before.modified])
    }
}
