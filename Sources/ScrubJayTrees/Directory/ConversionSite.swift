import ScrubJayFiles
import ScrubJayVault

/// A directory's place in its parent, with the working names that a conversion uses beside it.
///
/// They differ from the reserved names that every run wipes, since `source` and `target` hold data.
package struct ConversionSite {
    private static let kinds: [String] = ["copy", "from", "to"].map { ReservedName.prefix + $0 + "-" }

    package static let keptPrefix: String = "scrubjay-kept-"

    package let parent: Directory
    package let name: BytePath
    /// A whole copy: the new tree before the exchange, and the old one after it. It is never the only copy.
    package let copy: BytePath
    /// The two halves of a move in batches. Before and after the move, one of them is the placeholder.
    package let source: BytePath
    package let target: BytePath

    /// Starts the name of an old tree that was written to as it was exchanged, and that nothing wipes.
    package let keptPrefix: String

    /// As the user knows it.
    package let path: BytePath

    package init(of name: BytePath, in parent: Directory, as path: BytePath? = nil) throws {
        self.path = path ?? parent.path.appending(name)
        self.parent = parent
        self.name = name
        let tag = try SHA256.hash(name.bytes).prefix(8).hex
        keptPrefix = Self.keptPrefix + tag.prefix(8) + "-"
        copy = (Self.kinds[0] + tag).bytePath
        source = (Self.kinds[1] + tag).bytePath
        target = (Self.kinds[2] + tag).bytePath
    }

    /// For a directory as the user named it. Links are followed, so that it is the directory that is exchanged.
    package init(at path: BytePath, lender: (any KeyLender)?) throws {
        let real = try Host.resolve(path) ?? path
        try self.init(of: real.name, in: Directory(root: real.parent, lender: lender))
    }

    /// For the directory of a volume, given the top of that.
    package init(inVolume top: Directory) throws { try self.init(of: Underlay.dataName, in: top, as: top.path) }

    package static func isWorkingName(_ name: BytePath) -> Bool {
        name == Underlay.workName || kinds.contains { name.hasPrefix($0) && name.bytes.count == $0.utf8.count + 16 }
    }

    /// The entry of `directory` that a working name belongs to.
    package static func owner(of working: BytePath, in directory: Directory) throws -> BytePath? {
        try directory.names().first { name in
            let site = try ConversionSite(of: name, in: directory)
            return [site.copy, site.source, site.target].contains(working)
        }
    }

    package func exists() throws -> Bool { try kind(of: name) != nil || hasWorkingNames() }
    func hasWorkingNames() throws -> Bool { try [copy, source, target].contains { try kind(of: $0) != nil } }
    package func kind(of name: BytePath) throws -> FileKind? { try parent.status(of: name)?.kind }

    /// Whether the data lies partly in `source` and partly in `target`.
    package func isSplit() throws -> Bool { try kind(of: source) == .directory && kind(of: target) == .directory }

    /// Opens one of the trees. Messages call it by the directory's own name.
    package func open(_ tree: BytePath) throws -> Directory { try parent.openDirectory(tree, label: path) }

    /// The trees beside it that its conversions have kept. They hold the app's data, under the keys of their time.
    package func keptTrees(of app: KeyOwner) throws -> [BytePath] {
        try parent.names(startingWith: Self.keptPrefix).filter { kept in
            guard try kind(of: kept) == .directory else { return false }
            return try kept.hasPrefix(keptPrefix)
                || ignoring(.accessDenied) { try DirectoryLabel(on: parent.openShell(kept)) }??.app == app
        }.map(parent.path.appending)
    }

    /// Nil for a plain directory.
    package func label() throws -> DirectoryLabel? {
        try kind(of: name) == .directory ? DirectoryLabel(on: parent.openShell(name)) : nil
    }
}

extension ScrubJayError {
    package static func keptTree(_ path: BytePath) -> ScrubJayError {
        ScrubJayError(
            .conflict, "\(path) is an old tree that a conversion has kept, and still holds the app's data",
            remedy: .mergeKeptTree)
    }
}
