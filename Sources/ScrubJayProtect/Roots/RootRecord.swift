import ScrubJayFiles
import ScrubJayVault

/// The home's record of where an app's roots have been. By it, their protected data is found whatever the environment says later.
struct RootRecord {
    struct Line: Equatable {
        let name: String
        /// As the policy wrote it.
        let text: String
        let path: BytePath
        var holdsProtectedData: Bool
    }

    private static let fileName: BytePath = "roots"

    private(set) var lines: [Line]

    init(of app: KeyOwner, in home: Home) throws {
        lines = try (home.read(.roots, name: Self.fileName, of: app)?.fields ?? []).map { kind, value in
            let words = value.split(separator: " ", omittingEmptySubsequences: false).compactMap { [UInt8](hex: String($0)) }
            guard words.count == 3 else {
                throw ScrubJayError.damaged("a line is malformed").about(app.description.bytePath.appending(Self.fileName))
            }
            return Line(
                name: words[0].lossyText, text: words[1].lossyText, path: BytePath(bytes: words[2]),
                holdsProtectedData: kind == "protected")
        }
    }

    /// Durably adds these, or notes that they hold protected data now.
    static func add(_ new: [Line], of identity: AppIdentity) throws {
        guard !new.isEmpty else { return }
        try identity.device.withHome(.exclusive) { home in
            let old = try RootRecord(of: identity.app, in: home).lines
            var lines = old
            for line in new {
                if let index = lines.firstIndex(where: { ($0.name, $0.text, $0.path) == (line.name, line.text, line.path) }) {
                    if line.holdsProtectedData { lines[index] = line }
                } else {
                    lines.append(line)
                }
            }
            guard lines != old else { return }
            var record = Record(.roots)
            for line in lines {
                let words = [Array(line.name.utf8), Array(line.text.utf8), line.path.bytes].map(\.hex)
                record.add(line.holdsProtectedData ? "protected" : "root", words.joined(separator: " "))
            }
            try home.write(record, name: fileName, of: identity.app, predecessor: .unlink)
        }
    }
}
