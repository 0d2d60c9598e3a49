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

    /// A database's sidecars. A file that only has the name of one is not among them.
    func sidecars() throws -> [Candidate] {
        guard try isDatabase() else { return [] }
        return try namedLikeSidecars().filter { try Self.isSidecar($0.file(), named: $0.entry.name) }
    }

    func namedLikeSidecars() throws -> [Candidate] { try siblings(Self.sidecarSuffixes.map(entry.name.adding)) }

    /// For a database that is protected as files, its sidecars, as far as their names tell.
    func protectedSidecars() throws -> [Candidate] {
        guard let name: BytePath = try protectedFile()?.name else { return [] }
        // A diary is as likely as a database to be called "-journal".
        let suffixes: [String] = Self.sidecarSuffixes.filter { $0 != "-journal" || name.bytes.contains(0x2E) }
        return try siblings(suffixes.map { name.adding(suffix: $0 + FileLabel.suffix) }).filter {
            try $0.protectedFile() != nil
        }
    }

    /// Whether a file starts as SQLite starts one of its name, or as one that was never finished.
    static func isSidecar(_ file: File, named name: BytePath) throws -> Bool {
        let head: [UInt8] = try file.read(count: 8, at: 0)
        if name.removing(suffix: "-wal") != nil, head.starts(with: [0x37, 0x7F, 0x06]) { return true }
        if name.removing(suffix: "-shm") != nil {
            let version: [UInt8] = [0x18, 0xE2, 0x2D, 0]
            if version.starts(with: head.prefix(4)) || head.starts(with: version.reversed()) { return true }
        }
        let written: [UInt8] = head.reversed().drop { $0 == 0 }.reversed()
        return written.isEmpty
            || (name.removing(suffix: "-journal") != nil && DatabaseFiles.journalMagic.starts(with: written))
    }

    /// The file whose sidecar this is, if any.
    func main() throws -> Candidate? {
        for ending in ["", FileLabel.suffix] {
            for suffix in Self.sidecarSuffixes {
                guard let base: BytePath = entry.name.removing(suffix: suffix + ending),
                    let other: Entry = try sibling(base.adding(suffix: ending)), other.status.kind == .regular
                else { continue }
                let main: Candidate = Candidate(other)
                if try (main.sidecars() + main.protectedSidecars()).contains(where: { $0.entry.name == entry.name }) {
                    return main
                }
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

    private func siblings(_ names: [BytePath]) throws -> [Candidate] {
        try names.compactMap(sibling).filter { $0.status.kind == .regular }.map(Candidate.init)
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
