import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// A regular file of any tree.
package protocol TreeFile: AnyObject {
    /// The path in its tree, and the one for messages.
    var path: BytePath { get }
    var fullPath: BytePath { get }
    var size: Int64 { get }
    /// In seconds since 1970.
    var modified: Int { get }
    /// Why its content cannot be replaced.
    var obstacleToEditing: ScrubJayError? { get }

    func content() throws -> ByteSource
    /// The content, for SQLite. Throws `too-large` where it would have to be taken into memory for that.
    func file() throws -> File
    func protection() throws -> Protection
    func form() throws -> StoredForm
    /// The regular files of these names beside it.
    func regularSiblings(_ names: [BytePath]) throws -> [Self]
    func role() throws -> FileRole
}

/// A database and its sidecars are known in the same way in every tree.
extension TreeFile {
    package var name: BytePath { path.name }

    /// For a protected file, its label and the name that it has without the suffix.
    package func protectedFile() throws -> (label: FileLabel, name: BytePath)? {
        guard let name = name.plainName, case .file(let label) = try protection() else { return nil }
        return (label, name)
    }

    package func isDatabase() throws -> Bool {
        switch try protection() {
        case .plainDatabase, .database: true
        case .plain, .file, .foreignAge: false
        }
    }

    /// In seconds since 1970. A database may change in its sidecars alone, so they all count as one.
    package func lastChange() throws -> Int {
        let plain = name.plainName ?? name
        let main = Sidecar.mainName(of: plain) ?? plain
        let family = try regularSiblings(([main] + Sidecar.names(of: main)).flatMap { [$0, $0.protectedName] })
        return family.reduce(modified) { max($0, $1.modified) }
    }

    /// A database's sidecars. A file that only has the name of one is not among them.
    package func sidecars() throws -> [Self] {
        guard try isDatabase() || isOpaqueDatabase() else { return [] }
        return try namedLikeSidecars().filter { try $0.looksLikeSidecar() }
    }

    /// Whether only its log or journal shows it to be a database, as with one that another program has encrypted.
    func isOpaqueDatabase() throws -> Bool {
        guard size >= 512, size % 512 == 0, case .plain = try protection() else { return false }
        return try namedLikeSidecars().contains { try $0.looksLikeSidecar() && $0.holdsPages() }
    }

    package func looksLikeSidecar() throws -> Bool { try Sidecar.startsLikeOne(content(), named: name) }

    /// For a sidecar, whether it has anything that SQLite would write into a database.
    package func holdsPages() throws -> Bool { try Sidecar.pages(in: content(), named: name) != nil }

    package func namedLikeSidecars() throws -> [Self] { try regularSiblings(Sidecar.names(of: name)) }

    /// For a database that is protected as files, its sidecars, as far as their names tell.
    package func protectedSidecars() throws -> [Self] {
        guard let name = try protectedFile()?.name else { return [] }
        // A diary is as likely as a database to be called "-journal".
        let kinds = Sidecar.allCases.filter { $0 != .journal || name.bytes.contains(UInt8(ascii: ".")) }
        return try regularSiblings(kinds.map { $0.name(of: name).protectedName }).filter {
            try $0.protectedFile() != nil
        }
    }

    /// The file whose sidecar this is, if any.
    package func mainFile() throws -> Self? {
        let name = name
        let mainNames = [Sidecar.mainName(of: name), name.plainName.flatMap(Sidecar.mainName)?.protectedName]
        return try regularSiblings(mainNames.compactMap { $0 }).first { main in
            try (main.sidecars() + main.protectedSidecars()).contains { $0.name == name }
        }
    }

    /// Whether its sidecars share its fate, whatever their own rules.
    package func leadsSidecars() throws -> Bool { try isDatabase() || isOpaqueDatabase() }

    package func databaseFiles(with sidecars: [Self], key: DatabaseKey? = nil) throws -> DatabaseFiles {
        func find(_ kind: Sidecar) throws -> File? { try sidecars.first { $0.name == kind.name(of: name) }?.file() }
        return try DatabaseFiles(main: file(), wal: find(.wal), journal: find(.journal), key: key)
    }
}
