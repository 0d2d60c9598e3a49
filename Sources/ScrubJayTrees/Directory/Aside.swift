import ScrubJayFiles

/// Where the loser of a conflict is kept: the first version of `PATH` as `.scrubjay-aside/1/PATH`, the second under `2`.
///
/// It lies at the top of the container or, for what is in a transparent directory, at the top of that.
package enum Aside {
    package static let name: BytePath = ".scrubjay-aside"
    /// Ends the name of a file that holds the keychain's losing values for another.
    package static let valuesSuffix: String = ".secrets.json"

    /// The path that something set aside once had. Nil for any other path.
    package static func originalPath(of path: BytePath) -> BytePath? {
        guard path.holds(".scrubjay-aside"),
            case let parts = path.components, let index = parts.firstIndex(of: name)
        else { return nil }
        let original: BytePath = (parts[..<index] + parts.dropFirst(index + 2)).reduce("") { $0.appending($1) }
        // A failed attempt may have set something aside itself.
        return originalPath(of: original) ?? (original.plainName ?? original).removing(suffix: valuesSuffix) ?? original
    }

    /// What is set aside a second time gets another number, and no second folder.
    package static func withoutFolder(_ path: BytePath) -> BytePath {
        let parts = path.components
        return parts.first == name ? parts.dropFirst(2).reduce("") { $0.appending($1) } : path
    }

    /// The highest number in use at the top of a directory, or 0.
    package static func lastNumber(in top: Directory) throws -> Int {
        guard try top.status(of: name)?.kind == .directory else { return 0 }
        return try top.openDirectory(name).names().compactMap { Int32($0.description) }.max().map(Int.init) ?? 0
    }

    /// The files that are set aside at the top of a directory, by their paths in it.
    package static func files(in top: Directory) throws -> [BytePath] {
        guard try top.status(of: name)?.kind == .directory else { return [] }
        var found: [BytePath] = []
        try Tree(root: top).walk(below: name) { entry in
            if entry.status.kind != .directory { found.append(entry.path) }
            return true
        } failed: { path, _ in
            found.append(path)
        }
        return found
    }
}

extension BytePath {
    /// Whether this is the name of what is set aside, or of what an interrupted run has left.
    package var isScrubJays: Bool { self == Aside.name || ReservedName.isReserved(self) }
}
