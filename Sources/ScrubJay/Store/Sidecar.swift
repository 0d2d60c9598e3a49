/// The files that SQLite keeps beside a database. The raw value ends their name.
enum Sidecar: String, CaseIterable {
    case wal = "-wal"
    case journal = "-journal"
    case walIndex = "-shm"

    func name(of database: BytePath) -> BytePath { database.adding(suffix: rawValue) }

    static func names(of database: BytePath) -> [BytePath] { allCases.map { $0.name(of: database) } }

    /// The name of the database that a sidecar of this name would belong to.
    static func mainName(of name: BytePath) -> BytePath? {
        allCases.lazy.compactMap { name.removing(suffix: $0.rawValue) }.first
    }

    /// Whether a file starts as SQLite starts a sidecar of its name, or as one that was never finished.
    static func startsLikeOne(_ file: File, named name: BytePath) throws -> Bool {
        let head = try file.read(count: 8, at: 0)
        let written = Array(head.reversed().drop { $0 == 0 }.reversed())
        let indexVersion: [UInt8] = [0x18, 0xE2, 0x2D, 0]
        return switch allCases.first(where: { name.removing(suffix: $0.rawValue) != nil }) {
        case .wal: written.isEmpty || head.starts(with: [0x37, 0x7F, 0x06])
        case .journal: DatabaseFiles.journalMagic.starts(with: written)
        case .walIndex:
            written.isEmpty || indexVersion.starts(with: head.prefix(4)) || head.starts(with: indexVersion.reversed())
        case nil: false
        }
    }
}
