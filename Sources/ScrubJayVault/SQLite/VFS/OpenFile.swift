internal import CScrubJaySQLite
import ScrubJayFiles

/// A storage behind SQLite's `sqlite3_file` interface.
final class OpenFile {
    /// The memory that SQLite sets aside for a file.
    struct Slot {
        var base: sqlite3_file
        var owner: Unmanaged<OpenFile>
    }

    private typealias Handle = UnsafeMutablePointer<sqlite3_file>

    private let storage: any Storage
    private let database: DatabaseStorage?
    /// Held strongly: a connection with an unfinished statement outlives its owner, and needs its VFS until then.
    private let system: VirtualFileSystem

    init(_ storage: any Storage, in system: VirtualFileSystem) {
        self.storage = storage
        database = storage as? DatabaseStorage
        self.system = system
    }

    func install(in file: UnsafeMutablePointer<sqlite3_file>) {
        let slot = Slot(base: sqlite3_file(pMethods: Self.methods), owner: .passRetained(self))
        UnsafeMutableRawPointer(file).storeBytes(of: slot, as: Slot.self)
    }

    private static func owner(of file: Handle?) -> Unmanaged<OpenFile>? {
        file.map { UnsafeRawPointer($0).load(as: Slot.self).owner }
    }

    private static func call(_ file: Handle?, _ body: (OpenFile) throws -> Int32) -> Int32 {
        guard let open = owner(of: file)?.takeUnretainedValue() else { return SQLITE_MISUSE }
        return open.system.attempt(or: SQLITE_IOERR) { try body(open) }
    }

    private static func perform(_ file: Handle?, _ body: (OpenFile) throws -> Void) -> Int32 {
        call(file) {
            try body($0)
            return SQLITE_OK
        }
    }

    private func control(_ operation: Int32, _ argument: UnsafeMutableRawPointer?) throws -> Int32 {
        guard let database, let argument else { return SQLITE_NOTFOUND }
        if operation == SQLITE_FCNTL_HAS_MOVED {
            argument.storeBytes(of: try database.hasMoved() ? 1 : 0, as: Int32.self)
            return SQLITE_OK
        }
        guard operation == SQLITE_FCNTL_PRAGMA else { return SQLITE_NOTFOUND }
        // The result, the pragma's name and its value.
        let words: UnsafeMutablePointer<UnsafeMutablePointer<CChar>?> = argument.assumingMemoryBound(
            to: UnsafeMutablePointer<CChar>?.self)
        guard let value = words[2] else { return SQLITE_NOTFOUND }
        if database.codec != nil, sqlite3_stricmp(words[1], "page_size") == 0 { return SQLITE_OK }
        let mode: String
        if sqlite3_stricmp(words[1], "journal_mode") == 0, sqlite3_strnicmp(value, "w", 1) == 0 {
            // SQLite declines WAL mode by itself, except under `locking_mode=EXCLUSIVE`. It takes any prefix of "wal".
            mode = "delete"
        } else if sqlite3_stricmp(words[1], "locking_mode") == 0, database.isGated {
            mode = "normal"
        } else {
            return SQLITE_NOTFOUND
        }
        words[0] = withVaList([]) { sqlite3_vmprintf(mode, $0) }
        return SQLITE_OK
    }

    // Made once and never changed. Version 1 has neither shared memory nor memory mapping.
    nonisolated(unsafe) private static let methods: UnsafePointer<sqlite3_io_methods> = {
        var table = sqlite3_io_methods()
        table.iVersion = 1
        table.xClose = { file in
            OpenFile.owner(of: file)?.release()
            return SQLITE_OK
        }
        table.xRead = { file, start, count, offset in
            OpenFile.call(file) {
                let buffer: UnsafeMutableRawBufferPointer = .init(start: start, count: Int(count))
                let filled = try $0.storage.read(into: buffer, at: offset)
                guard filled < buffer.count else { return SQLITE_OK }
                buffer.zero(from: filled)
                // SQLITE_IOERR_SHORT_READ, a macro that Swift cannot import.
                return SQLITE_IOERR | 2 << 8
            }
        }
        table.xWrite = { file, start, count, offset in
            OpenFile.perform(file) {
                try $0.storage.write(UnsafeRawBufferPointer(start: start, count: Int(count)), at: offset)
            }
        }
        table.xTruncate = { file, size in OpenFile.perform(file) { try $0.storage.truncate(to: size) } }
        table.xSync = { file, _ in OpenFile.perform(file) { try $0.storage.sync() } }
        table.xFileSize = { file, size in OpenFile.perform(file) { size?.pointee = try $0.storage.size() } }
        table.xLock = { file, level in
            OpenFile.call(file) {
                $0.system.wasRefused = try $0.database?.lock(.init(rawValue: level) ?? .exclusive) == false
                return $0.system.wasRefused ? SQLITE_BUSY : SQLITE_OK
            }
        }
        table.xUnlock = { file, level in
            OpenFile.perform(file) { try $0.database?.unlock(to: .init(rawValue: level) ?? .unlocked) }
        }
        // SQLite asks only about a journal that may be hot, and is never shown one.
        table.xCheckReservedLock = { _, answer in
            answer?.pointee = 0
            return SQLITE_OK
        }
        table.xFileControl = { file, operation, argument in OpenFile.call(file) { try $0.control(operation, argument) }
        }
        table.xSectorSize = { _ in 4096 }
        table.xDeviceCharacteristics = { _ in SQLITE_IOCAP_POWERSAFE_OVERWRITE }
        let stored: UnsafeMutablePointer<sqlite3_io_methods> = .allocate(capacity: 1)
        stored.initialize(to: table)
        return UnsafePointer(stored)
    }()
}
