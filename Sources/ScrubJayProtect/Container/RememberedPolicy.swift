import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayVault

/// The policy of an app's last `migrate`, as the home keeps it. The container's marker only names it.
package struct RememberedPolicy: Hashable, Sendable {
    /// What the marker says of it.
    package struct Note: Hashable, Sendable {
        package let id: String
        /// Whether a scan without it could miss something.
        let addsFindings: Bool

        package var text: String { addsFindings ? "\(id) detects" : id }

        init(id: String, addsFindings: Bool) {
            self.id = id
            self.addsFindings = addsFindings
        }

        init(text: String) { self.init(id: String(text.prefix { $0 != " " }), addsFindings: text.contains(" ")) }
    }

    private static let earlierLimit: Int = 256

    package let note: Note
    /// A copy of the container has a file of its own, so that it cannot change the original's policy.
    private let fileName: BytePath
    private let text: [UInt8]
    /// The one that the container's layout gave. Whoever can write the container could change that.
    private let profile: Profile
    /// Where its file lay, if that was in the container. It is spared as it was when it was given.
    private let file: BytePath?
    /// The ids of those that it has replaced, which the marker of a snapshot may still name.
    private var earlier: [String] = []

    /// `policy` is the user's own, and `profile` the one that has followed it.
    init(_ policy: Policy, profile: Profile, root: BytePath, isCopy: Bool) throws {
        text = policy.text
        file = try policy.file.flatMap(Host.resolve)?.relative(to: root)
        self.profile = profile
        fileName = try isCopy ? Self.fileName(forCopyAt: root) : Home.policyName
        let place: [UInt8] = file?.bytes.lengthPrefixed ?? []
        let id = try SHA256.hash(text.lengthPrefixed + fileName.bytes + profile.rawValue.utf8 + place).prefix(8).hex
        note = Note(id: id, addsFindings: !policy.detectors.isEmpty || !policy.sites.isEmpty)
    }

    /// Those that may be for the container at `path`: its own as a copy, and then the app's.
    package static func all(of app: KeyOwner, for path: BytePath, in home: Home) throws -> [RememberedPolicy] {
        try [fileName(forCopyAt: path), Home.policyName].compactMap { try Self(named: $0, of: app, in: home) }
    }

    private init?(named name: BytePath, of app: KeyOwner, in home: Home) throws {
        guard let record = try home.read(.policy, name: name, of: app) else { return nil }
        guard let note = record["note"], let profile = record["profile"].flatMap(Profile.init),
            let text = record["text"].flatMap([UInt8].init(hex:))
        else { throw ScrubJayError.damaged("a field is missing").about(app.description.bytePath.appending(name)) }
        self.note = Note(text: note)
        self.profile = profile
        self.text = text
        fileName = name
        file = record["file"].flatMap([UInt8].init(hex:)).map(BytePath.init(bytes:))
        earlier = record.fields.filter { $0.name == "earlier" }.map(\.value)
    }

    /// Whether it is the one that a marker names, or a successor of that.
    func answers(_ named: Note) -> Bool { note.id == named.id || earlier.contains(named.id) }

    package func policy(in root: BytePath) throws -> Policy {
        var policy = try Policy(parsing: text, name: "the remembered policy")
        policy.rememberedProfile = profile
        // It may have been edited, but anything else in its place is the app's data.
        policy.file = file.map(root.appending).flatMap { (try? Policy(contentsOf: $0)) == nil ? nil : $0 }
        return policy
    }

    /// Needs the home's exclusive lock.
    package func store(of app: KeyOwner, for path: BytePath, in home: Home) throws {
        // One that is damaged is replaced like any other.
        let old = try? Self(named: fileName, of: app, in: home)
        var record = Record(.policy)
        record.add("note", note.text)
        record.add("profile", profile.rawValue)
        record.add("text", text)
        if let file { record.add("file", file.bytes) }
        let superseded: [String] = old.map { $0.earlier + [$0.note.id] } ?? []
        for id in superseded.filter({ $0 != note.id }).suffix(Self.earlierLimit) { record.add("earlier", id) }
        try home.write(record, name: fileName, of: app, predecessor: .unlink)
        if fileName == Home.policyName { try home.wipeKey(named: Self.fileName(forCopyAt: path), of: app) }
    }

    private static func fileName(forCopyAt path: BytePath) throws -> BytePath {
        Home.policyName.adding(suffix: "-" + (try SHA256.hash(path.bytes).prefix(8).hex))
    }
}
