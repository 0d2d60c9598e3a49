import ScrubJayFiles
import ScrubJayVault

/// The home's record of where an app's roots have been. By it, their protected data is found whatever the environment says later.
struct RootRecord {
    struct Line: Equatable {
        let name: String
        /// As the policy wrote it.
        let text: String
        let path: BytePath
        var mountPoint: BytePath
        /// That of the directory, or 0.
        var inode: UInt64
        var holdsProtectedData: Bool
    }

    let lines: [Line]

    init(of app: KeyOwner, in home: Home) throws {
        lines = try (home.read(.roots, name: Home.rootsName, of: app)?.fields ?? []).map { kind, value in
            let texts = value.split(separator: " ", omittingEmptySubsequences: false)
            let words = texts.dropLast().compactMap { [UInt8](hex: String($0)) }
            guard words.count == 4, let inode = texts.last.flatMap({ UInt64($0) }) else {
                throw ScrubJayError.damaged("a line is malformed").about(
                    app.description.bytePath.appending(Home.rootsName))
            }
            return Line(
                name: words[0].lossyText, text: words[1].lossyText, path: BytePath(bytes: words[2]),
                mountPoint: BytePath(bytes: words[3]), inode: inode, holdsProtectedData: kind == "protected")
        }
    }

    /// Durably adds these, or brings them up to date. If they are `all`, the other places without protected data are forgotten.
    static func add(_ new: [Line], areAll: Bool = false, of identity: AppIdentity) throws {
        try change(of: identity) { lines in
            lines.removeAll { old in areAll && !old.holdsProtectedData && !new.contains { $0.path == old.path } }
            for var line in new {
                guard let index = lines.firstIndex(where: { $0.path == line.path }) else {
                    lines.append(line)
                    continue
                }
                if lines[index].holdsProtectedData {
                    (line.mountPoint, line.inode, line.holdsProtectedData) = (
                        lines[index].mountPoint, lines[index].inode, true
                    )
                }
                lines[index] = line
            }
        }
    }

    /// Once nothing in these is under the app's keys.
    static func release(_ roots: [AppRoot], of identity: AppIdentity) throws {
        try change(of: identity) { lines in
            for index in lines.indices where roots.contains(where: { $0.path == lines[index].path }) {
                lines[index].holdsProtectedData = false
            }
        }
    }

    /// Takes what is at these places now for the roots, and what is absent for gone.
    static func adopt(_ roots: [AppRoot], of identity: AppIdentity) throws {
        let present = try roots.map { try $0.line(holdsProtectedData: $0.holdsProtectedData && $0.container != nil) }
        try change(of: identity) { lines in lines = lines.map { old in present.first { $0.path == old.path } ?? old } }
    }

    private static func change(of identity: AppIdentity, _ edit: (inout [Line]) -> Void) throws {
        func edited(in home: Home) throws -> [Line]? {
            let old = try RootRecord(of: identity.app, in: home).lines
            var lines = old
            edit(&lines)
            return lines == old ? nil : lines
        }
        guard try identity.device.withHome(.shared, edited) != nil else { return }
        try identity.device.withHome(.exclusive) { home in
            guard let lines = try edited(in: home) else { return }
            var record = Record(.roots)
            for line in lines {
                let words = [Array(line.name.utf8), Array(line.text.utf8), line.path.bytes, line.mountPoint.bytes].map(
                    \.hex)
                record.add(
                    line.holdsProtectedData ? "protected" : "root", (words + ["\(line.inode)"]).joined(separator: " "))
            }
            try home.write(record, name: Home.rootsName, of: identity.app, predecessor: .unlink)
        }
    }
}
