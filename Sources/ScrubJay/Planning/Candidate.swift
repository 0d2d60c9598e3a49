import Glibc
import ScrubJayFormats

/// A regular file that a walk has met, opened only when something must be known of its content.
final class Candidate {
    static let sidecarSuffixes: [String] = ["-wal", "-journal", "-shm"]

    let entry: Entry
    private var opened: (file: File, protection: Protection)?

    init(_ entry: Entry) { self.entry = entry }

    var label: BytePath { entry.directory.path.appending(entry.name) }
    /// The open file, if it has been opened.
    var openFile: File? { opened?.file }

    func file() throws -> File { try open().file }
    func protection() throws -> Protection { try open().protection }

    /// For a protected file, its label and the name that it has without the suffix.
    func protectedFile() throws -> (label: FileLabel, name: BytePath)? {
        guard let name: BytePath = entry.name.removing(suffix: FileLabel.suffix),
            case .file(let label) = try protection()
        else {
            return nil
        }
        return (label, name)
    }

    func isDatabase() throws -> Bool {
        switch try protection() {
        case .plainDatabase, .database: true
        default: false
        }
    }

    func sibling(_ name: BytePath) throws -> Entry? {
        try ignoring(ENAMETOOLONG) { try entry.directory.status(of: name) }.flatMap { $0 }.map {
            Entry(path: entry.path.parent.appending(name), status: $0, directory: entry.directory)
        }
    }

    /// The files that are one unit with this one: a database's sidecars, or their protected copies.
    func sidecars() throws -> [Candidate] {
        var names: [BytePath] = try isDatabase() ? Self.sidecarSuffixes.map(entry.name.adding) : []
        if let name: BytePath = try protectedFile()?.name {
            // Only the names can be seen here, and a diary is as likely as a database to be called "-journal".
            names = Self.sidecarSuffixes.filter { $0 != "-journal" || name.bytes.contains(0x2E) }
                .map { name.adding(suffix: $0 + FileLabel.suffix) }
        }
        let found: [Candidate] = try names.compactMap(sibling).filter { $0.status.kind == .regular }.map(Candidate.init)
        return try isDatabase() ? found : found.filter { try $0.protectedFile() != nil }
    }

    /// The file whose sidecar this is, if any.
    func main() throws -> Candidate? {
        for ending in ["", FileLabel.suffix] {
            for suffix in Self.sidecarSuffixes {
                guard let base: BytePath = entry.name.removing(suffix: suffix + ending),
                    let other: Entry = try sibling(base.adding(suffix: ending)), other.status.kind == .regular
                else { continue }
                let main: Candidate = Candidate(other)
                if try main.sidecars().contains(where: { $0.entry.name == entry.name }) { return main }
            }
        }
        return nil
    }

    func databaseFiles(with sidecars: [Candidate]) throws -> DatabaseFiles {
        let find: (String) throws -> File? = { suffix in
            try sidecars.first { $0.entry.name == self.entry.name.adding(suffix: suffix) }?.file()
        }
        return try DatabaseFiles(main: file(), wal: find("-wal"), journal: find("-journal"))
    }

    private func open() throws -> (file: File, protection: Protection) {
        if let opened { return opened }
        let file: File = try entry.directory.openFile(entry.name)
        let found: (File, Protection) = (file, try Protection(of: file))
        opened = found
        return found
    }
}

extension EditableDocument {
    init(file: File, name: BytePath) throws {
        self = try naming(file.path) { try EditableDocument(file.readAll(limit: Self.sizeLimit), name: name) }
    }
}
