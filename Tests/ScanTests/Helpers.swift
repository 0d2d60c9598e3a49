import CScrubJaySQLite
import CScrubJayZlib
import Foundation
import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan
import ScrubJayTestSupport
import Testing

typealias Scanner = ScrubJayScan.Scanner

let token = "q7ZkP2vXw9LmT4bNc8RdY1sHf6Jg"
let jwt = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJzYW0ifQ." + token

extension String {
    var bytes: [UInt8] { Array(utf8) }
}

extension FileScan {
    /// Each high finding as "rule at location".
    var high: [String] { matches.filter { $0.severity == .high }.map { "\($0.rule.id) at \($0.location)" } }
}

func scan(_ bytes: [UInt8], _ name: BytePath = "file", known: [String] = []) throws -> FileScan {
    try Scanner(extraRules: [], knownValues: known.reduce(into: ValueList()) { $0.append($1.bytes) })
        .scan(.memory(bytes), path: name, meter: Meter())
}

func scan(path: String, known: [String] = []) throws -> FileScan {
    let main = path.bytePath.removing(suffix: "-wal") ?? path.bytePath.removing(suffix: "-journal")
    return try Scanner(extraRules: [], knownValues: known.reduce(into: ValueList()) { $0.append($1.bytes) })
        .scan(
            ByteSource(File(userPath: path.bytePath)), path: path.bytePath,
            database: main.map { try ByteSource(File(userPath: $0)) }, meter: Meter())
}

extension FileScan {
    /// The entries that hold a high match, each once.
    var keyPaths: [String] {
        var seen: Set<[UInt8]> = []
        return matches.filter { $0.severity == .high }.compactMap(\.keyPath).filter { seen.insert($0.bytes).inserted }
    }
}

func compressed(_ bytes: [UInt8], gzip: Bool = true) -> [UInt8] {
    var (input, output) = (bytes, [UInt8](repeating: 0, count: bytes.count + 1024))
    var stream = z_stream()
    deflateInit2_(&stream, 1, Z_DEFLATED, gzip ? 31 : 15, 8, 0, ZLIB_VERSION, Int32(MemoryLayout<z_stream>.size))
    input.withUnsafeMutableBufferPointer { input in
        output.withUnsafeMutableBufferPointer { output in
            (stream.next_in, stream.avail_in) = (input.baseAddress, UInt32(input.count))
            (stream.next_out, stream.avail_out) = (output.baseAddress, UInt32(output.count))
            #expect(deflate(&stream, Z_FINISH) == Z_STREAM_END)
        }
    }
    deflateEnd(&stream)
    return Array(output[..<Int(stream.total_out)])
}

func plist(_ value: Any, _ format: PropertyListSerialization.PropertyListFormat = .binary) throws -> [UInt8] {
    Array(try PropertyListSerialization.data(fromPropertyList: value, format: format, options: 0))
}

/// A database that stock SQLite writes. It stays open, so its log or journal stays too.
final class Database {
    let scratch: Scratch
    private var handle: OpaquePointer?
    var path: String { scratch.path("db") }

    init(_ sql: String) throws {
        scratch = try Scratch()
        #expect(sqlite3_open(path, &handle) == SQLITE_OK)
        run("pragma secure_delete = off; pragma synchronous = off; \(sql)")
    }

    deinit { sqlite3_close(handle) }

    func run(_ sql: String) {
        #expect(sqlite3_exec(handle, sql, nil, nil, nil) == SQLITE_OK, "\(String(cString: sqlite3_errmsg(handle)))")
    }

    func scanned(_ suffix: String = "", known: [String] = []) throws -> FileScan {
        try withExtendedLifetime(self) { try scan(path: path + suffix, known: known) }
    }

    func holdsDeletedData() throws -> Bool {
        try withExtendedLifetime(self) { try SQLiteFile.holdsDeletedData(File(userPath: path.bytePath)) }
    }
}

/// The start of a statement that can select from `n`, with `i` from 1 to `count`.
func counting(_ count: Int) -> String {
    "with recursive n(i) as (select 1 union all select i + 1 from n where i < \(count))"
}
