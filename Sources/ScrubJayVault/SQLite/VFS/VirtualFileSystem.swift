internal import CScrubJaySQLite
import ScrubJayFiles

/// The files that one connection can reach, registered with SQLite under a name of their own.
///
/// SQLite sees made-up names only: the database, its journal, and nameless temporary files.
final class VirtualFileSystem {
    static let mainName: String = "/main"

    let name: String
    let main: DatabaseStorage
    /// The first error behind a result code that SQLite was given.
    var failure: ScrubJayError?
    /// Whether the last request for a lock was refused.
    var wasRefused: Bool = false

    private let scratch: Directory?
    private let table: UnsafeMutablePointer<sqlite3_vfs> = .allocate(capacity: 1)
    private let cName: UnsafeMutableBufferPointer<CChar>
    private var isMainOpen: Bool = false

    init(main: DatabaseStorage, scratch: Directory?) throws {
        self.main = main
        self.scratch = scratch
        name = "scrubjay-\(UInt(bitPattern: table))"
        cName = .allocate(capacity: name.utf8CString.count)
        _ = cName.initialize(fromContentsOf: name.utf8CString)
        // The system's VFS lends its clock, sleep, randomness and loader, none of which looks at its own table.
        let system: sqlite3_vfs? = sqlite3_vfs_find("unix")?.pointee
        table.initialize(to: system ?? sqlite3_vfs())
        table.pointee.iVersion = 2
        table.pointee.szOsFile = Int32(MemoryLayout<OpenFile.Slot>.size)
        table.pointee.pNext = nil
        table.pointee.zName = UnsafePointer(cName.baseAddress)
        table.pointee.pAppData = Unmanaged.passUnretained(self).toOpaque()
        installCallbacks()
        guard system != nil, sqlite3_vfs_register(table, 0) == SQLITE_OK else {
            throw ScrubJayError(.io, "SQLite failed to start for \(main.path)", hint: "check free memory")
        }
    }

    deinit {
        sqlite3_vfs_unregister(table)
        table.deallocate()
        cName.deallocate()
    }

    /// Runs the body of a callback. An error is kept for the connection to throw, and SQLite gets a code.
    func attempt(or code: Int32, _ body: () throws -> Int32) -> Int32 {
        do {
            return try body()
        } catch {
            let cause = ScrubJayError(error)
            failure = failure ?? cause
            return cause.code == .noSpace ? SQLITE_FULL : cause.code == .damaged ? SQLITE_IOERR | 32 << 8 : code
        }
    }

    private static func of(_ table: UnsafeMutablePointer<sqlite3_vfs>?) -> VirtualFileSystem? {
        table?.pointee.pAppData.map { Unmanaged<VirtualFileSystem>.fromOpaque($0).takeUnretainedValue() }
    }

    private static func isMainJournal(_ name: UnsafePointer<CChar>?) -> Bool {
        name.map(String.init(cString:)) == mainName + "-journal"
    }

    private func open(_ name: String?, flags: Int32) throws -> (any Storage)? {
        switch name {
        case nil:
            return ScratchStorage(in: scratch)
        case Self.mainName where !isMainOpen:
            isMainOpen = true
            return main
        case Self.mainName + "-journal" where flags & SQLITE_OPEN_MAIN_JOURNAL != 0:
            return try main.openJournal() ?? ScratchStorage(in: scratch)
        default:
            return nil
        }
    }

    private func installCallbacks() {
        table.pointee.xOpen = { table, name, file, flags, grantedFlags in
            file?.pointee.pMethods = nil
            guard let system: VirtualFileSystem = .of(table), let file else { return SQLITE_CANTOPEN }
            return system.attempt(or: SQLITE_CANTOPEN) {
                guard let storage: any Storage = try system.open(name.map(String.init(cString:)), flags: flags) else {
                    return SQLITE_CANTOPEN
                }
                OpenFile(storage, in: system).install(in: file)
                grantedFlags?.pointee = flags
                return SQLITE_OK
            }
        }
        table.pointee.xDelete = { table, name, _ in
            guard let system: VirtualFileSystem = .of(table), VirtualFileSystem.isMainJournal(name) else {
                return SQLITE_OK
            }
            return system.attempt(or: SQLITE_IOERR) {
                try system.main.removeJournal()
                return SQLITE_OK
            }
        }
        table.pointee.xAccess = { table, name, _, answer in
            answer?.pointee = 0
            guard VirtualFileSystem.isMainJournal(name), let system: VirtualFileSystem = .of(table) else {
                return SQLITE_OK
            }
            return system.attempt(or: SQLITE_IOERR) {
                answer?.pointee = try system.main.hasOwnJournal() ? 1 : 0
                return SQLITE_OK
            }
        }
        table.pointee.xFullPathname = { _, name, capacity, output in
            guard let name, let output, case let count = String(cString: name).utf8CString.count, count <= capacity
            else { return SQLITE_CANTOPEN }
            output.update(from: name, count: count)
            return SQLITE_OK
        }
    }
}
