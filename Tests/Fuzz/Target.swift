import ScrubJay
import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan
import ScrubJayTrees
import ScrubJayVault

/// The parsers under test. Each may refuse its input with a `ScrubJayError`; a trap or a broken promise is a fault.
enum Target {
    typealias Body = @Sendable ([UInt8]) throws -> Void

    static let all: [String: Body] = [
        "plist-binary": { try edit(Array("bplist00".utf8) + $0.dropFirst(8), name: "a.plist") },
        "plist-xml": { try edit($0, name: "a.plist") },
        "plist-openstep": { try edit($0, name: "a.plist") },
        "json": { try edit($0, name: "a.json") },
        "dotenv": { bytes in try edit(bytes, name: [".env", "settings", "shadow", "a.ini"][bytes.count % 4]) },
        "config": { bytes in
            let dialects = Dialect.allCases.filter { $0.format.isDialect && ![.toml, .yaml, .xml].contains($0.format) }
            try edit(Array(bytes.dropFirst()), name: "a", dialect: dialects[Int(bytes.first ?? 0) % dialects.count])
        },
        "yaml": { try edit($0, name: "a", dialect: Dialect(rawValue: "yaml")) },
        "toml": { try edit($0, name: "a", dialect: Dialect(rawValue: "toml")) },
        "xml": { try edit($0, name: "a", dialect: Dialect(rawValue: "xml")) },
        "cookies": { _ = try BinaryCookies.read($0, nodeLimit: 1000).weight },
        "sqlite": pages,
        "scan": scan,
        "archive": archive,
        "mask": mask,
        "table": table,
        "key-bag": { _ = try KeyBag($0, password: Passcode("opensesame")) },
        "old-scheme": oldScheme,
        "git-record": gitRecord,
        "age-header": ageHeader,
        "key-files": keyFiles,
        "policy": { _ = try Policy(parsing: $0, name: "policy") },
    ]

    private static let chosen: Body? = Host.variable("SCRUBJAY_FUZZ_TARGET")?.text.flatMap { all[$0] }
    private static let scanner: Result<Scanner, any Error> = Result {
        try Scanner(extraRules: [], knownValues: ValueList(parsing: Array("opensesame".utf8)), accounts: true)
    }

    static func run(_ bytes: [UInt8]) {
        do { try chosen?(bytes) } catch { precondition(error is ScrubJayError, "an error of another type: \(error)") }
    }

    /// Lifts some entries. They must be gone, and must return as they were; then one returns with another value.
    @Sendable private static func edit(_ bytes: [UInt8], name: BytePath, dialect: Dialect? = nil) throws {
        let document: EditableDocument = try EditableDocument(bytes, name: name, dialect: dialect)
        guard let root: Node = document.document.root, root.weight < 500 else { return }
        var choices: UInt64 = bytes.reduce(1) { ($0 ^ UInt64($1)) &* 0x100_0000_01B3 }
        var paths: [String] = []
        func choose(below node: Node, prefix: String) {
            for (index, child) in node.children.enumerated() {
                let path: String = prefix + (node.kind == .dictionary ? child.escapedKey : String(index))
                choices = choices &* 6_364_136_223_846_793_005 &+ 1
                if choices >> 62 == 0 { paths.append(path) } else { choose(below: child, prefix: path + "/") }
            }
        }
        choose(below: root, prefix: "")
        paths = paths.prefix(8).filter { path in !paths.contains { path.utf8.starts(with: ($0 + "/").utf8) } }
        var (entries, left): ([LiftedEntry], [UInt8]) = try document.lifting(document.removable(paths))
        do {
            let restored: [UInt8] = try EditableDocument.restoring(entries, into: left, name: name)
            let again: Document = try EditableDocument(restored, name: name, dialect: dialect).document
            precondition(again.root?.hasSameValue(as: root) == true, "restoring \(paths) gave other values")
            precondition(
                document.document.format == .binaryPlist || again.source == document.document.source,
                "restoring \(paths) gave \(again.source.lossyText.debugDescription)")
        } catch {
            preconditionFailure("what was removed cannot be restored: \(error)")
        }
        guard !entries.isEmpty else { return }
        entries[0].value = bytes.suffix(12)
        _ = try EditableDocument.restoring(entries, into: left, name: name)
    }

    /// A database, and after the marker a log or journal of it.
    @Sendable private static func pages(_ bytes: [UInt8]) throws {
        let parts: [ByteSource] = bytes.split(separator: Array("SIDECAR".utf8), maxSplits: 1).map { .memory(Array($0)) }
        for part in parts {
            var reader: SQLiteReader? = try SQLiteReader(part, head: part.read(512, at: 0), database: parts[0])
            try reader?.read(rowLimit: 2000, carving: { _ in true }, visit: { _ in })
            precondition(reader?.remainders.allSatisfy { $0.upperBound <= part.size } != false)
        }
        if let main: ByteSource = parts.first { _ = try SQLiteFile.holdsDeletedData(main, name: "a.db") }
    }

    /// An archive that can be read is written again with the same members.
    @Sendable private static func archive(_ bytes: [UInt8]) throws {
        func open(_ bytes: [UInt8]) throws -> (any Archive)? {
            try ByteSource.memory(bytes).archive(
                head: Array(bytes.prefix(512)), within: Allowance(forSize: 0, meter: Meter()))
        }
        var (names, copy): ([BytePath], [UInt8]) = ([], [])
        _ = try open(bytes)?.forEach { names.append($0.name) }
        guard let editable = try open(bytes) as? any EditableArchive, !names.isEmpty else { return }
        try editable.rewrite(to: { copy += $0 }, keepingLeftovers: true) { _ in MemberEdit() }
        var again: [BytePath] = []
        _ = try open(copy)?.forEach { again.append($0.name) }
        precondition(again == names, "rewriting gave other members")
    }

    private static let names: [BytePath] = ["a.json", "a.yml", "a.log", "a.csv", "a.py", "a.js", "a.sql", "a.md"]

    /// JSON stays JSON.
    @Sendable private static func mask(_ bytes: [UInt8]) throws {
        let name: BytePath = names[bytes.count % names.count]
        let masker = try Masker(scanner.get(), book: MaskBook(), path: name, provenance: .unknown, meter: Meter()) {
            _ in true
        }
        guard let masked: [UInt8] = try masker.masked(bytes), (try? JSONNode.parse(bytes)) != nil else { return }
        precondition((try? JSONNode.parse(masked)) != nil, "masking broke JSON")
    }

    /// With a stand-in in every quoted cell, a table has the same rows and cells.
    @Sendable private static func table(_ bytes: [UInt8]) throws {
        let name: BytePath = bytes.count.isMultiple(of: 2) ? "a.sql" : "a.csv"
        let masks = MaskBook()
        func rewritten(_ source: ByteSource) throws -> (cells: [Int], source: ByteSource?) {
            var (table, cells): (TableText?, [Int]) = (try TableText(source, named: name), [])
            // A cell may have been all that told the dialect.
            if let reader = try TableText(.memory(bytes), named: name)?.reader { table?.reader = reader }
            let new = try table?.rewritten(wants: { _ in true }, meter: Meter()) { row in
                cells.append(row.cells.count)
                return row.cells.indices.compactMap { column -> CellEdit? in
                    guard let value = row[column], case let standIn = masks.standIn(forCell: value),
                        value.first?.isLetter == true
                    else { return nil }
                    if case .bare = row.cells[column].style { return nil }
                    return (column, standIn)
                }
            }
            return (cells, new)
        }
        let (cells, new) = try rewritten(.memory(bytes))
        // A mixture of narrow and wide text may be taken for the other kind afterwards.
        guard let new, try TextEncoding.detect(new.read(1 << 16, at: 0)).0 == TextEncoding.detect(bytes).0 else {
            return
        }
        let again = try rewritten(new)
        precondition(name == "a.csv" || again.cells == cells, "stand-ins changed the rows")
    }

    /// What is written of a commit or a tag reads back the same.
    @Sendable private static func gitRecord(_ bytes: [UInt8]) throws {
        _ = GitIndex.paths(in: bytes)
        if let entries = try? GitEntry.all(in: bytes, idSize: 20) { precondition(entries.flatMap(\.bytes) == bytes) }
        let record = try GitRecord(bytes, kind: bytes.count.isMultiple(of: 2) ? .commit : .tag)
        let again = try GitRecord(record.bytes, kind: .commit)
        precondition(again.links.map(\.id).starts(with: record.links.map(\.id)))
    }

    /// Whatever a file holds, a scan of it succeeds and shows no known value.
    @Sendable private static func scan(_ bytes: [UInt8]) throws {
        guard let result: FileScan = try? scanner.get().scan(.memory(bytes), path: "a", meter: Meter())
        else { preconditionFailure("a scan failed") }
        precondition(!(result.matches.map(\.location) + result.gaps).contains { $0.contains("opensesame") })
    }

    /// What opens must be as long as it says, and the same when it is read in parts.
    @Sendable private static func oldScheme(_ bytes: [UInt8]) throws {
        let format: OldScheme.Format = bytes.first == 3 ? .rncryptor : .openssl(.md5, iterations: nil)
        let content: any ReadableContent = try OldScheme(format, key: Keychain.ItemID(service: "a", account: "b"))
            .plaintext(of: MemoryContent(bytes), password: SecretBytes(copying: Array("opensesame".utf8)))
        let whole: [UInt8] = try content.bytes(0..<content.size)
        let parts: [UInt8] = try content.bytes(0..<content.size / 3) + content.bytes(content.size / 3..<content.size)
        precondition(whole.count == content.size && whole == parts)
    }

    @Sendable private static func ageHeader(_ bytes: [UInt8]) throws {
        let header: AgeHeader = try AgeHeader(parsing: bytes)
        precondition(bytes.starts(with: header.bytes))
        // The identity of age's own documentation, whose key is 32 bytes of 0x42.
        let text: String = "AGE-SECRET-KEY-1" + "GFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPQ4EGAEX"
        guard let identity: X25519Identity = try X25519Identity(text: text) else { preconditionFailure("no identity") }
        _ = try header.fileKey(for: identity)
    }

    /// No mutation would get past a record's checksum, so the input is also tried with a right one.
    @Sendable private static func keyFiles(_ bytes: [UInt8]) throws {
        for file in [bytes + "sha256 \(try SHA256.hash(bytes).hex)\n".utf8, bytes] {
            if bytes.starts(with: "scrubjay backup".utf8) {
                _ = try? Backup(parsing: file)
            } else {
                _ = try? DeviceRecord(Record(.device, parsing: file))
            }
        }
    }
}
