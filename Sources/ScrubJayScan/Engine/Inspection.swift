import ScrubJayFiles
import ScrubJayFormats

/// Bytes to be examined: a whole file, or what was decoded out of one.
struct Subject {
    let source: ByteSource
    /// Its first 512 bytes.
    let head: [UInt8]
    /// The format that its name suggests.
    var hint: Format?
    /// The main file, if this is a database's write-ahead log or journal.
    var database: ByteSource?
    /// Whether it is all that its file holds, and no value among others.
    var isLone: Bool = true
    /// Only for the file itself.
    var name: BytePath = ""

    var isBinary: Bool { head.contains { $0 < 9 } || !EncodedRuns.isText(head) }
}

/// Reads one format, and hands what is inside back to the inspection.
protocol Opener {
    /// Returns false if the subject is in another format.
    static func open(_ subject: Subject, in inspection: Inspection) throws -> Bool
}

/// The examination of one file. It offers each subject to the openers, and has the rest searched as raw bytes.
final class Inspection {
    let detector: Detector
    let budget: Budget
    let meter: Meter
    let trail: Trail
    let matches: MatchList
    let account: Account
    /// What the file itself is.
    var reading: Coverage.Kind = .searched
    /// How many compressed streams have been read to their ends.
    var streamCount: Int = 0
    /// False once a reader has put together anything that does not stand in the file as it is, or under escapes.
    var isFlat: Bool = true
    /// The runs that have been decoded, as long as they are few. The file is still flat with these beside it.
    private var decoded: [UInt8] = []
    /// What the file itself was read as, if it is a document.
    var format: Format?
    /// The language of the file itself, if it is source code that is searched in one piece.
    var language: Language?
    /// That of the file itself.
    var syntax: PairSyntax = PairSyntax()
    /// The file's path, unless its name is not to choose a further reader.
    var configurationPath: BytePath?
    private var bytesCounted: Int64 = 0

    init(detector: Detector, budget: Budget, meter: Meter) {
        self.detector = detector
        self.budget = budget
        self.meter = meter
        account = Account(isKept: detector.accounts)
        trail = Trail(keepsAnchors: budget.limits.keepsValues)
        matches = MatchList(at: trail, limitPerRule: budget.limits.findingsPerRule)
        matches.gathers = detector.gathers
        matches.known = detector.known.values
    }

    func examine(_ subject: Subject) throws {
        try meter.advance()
        if trail.depth == 0, SQLiteFile.hasMagic(subject.head) || subject.head.dropFirst(16).starts(with: "T-DB".utf8) {
            matches.add(.unencryptedStore, .low, secret: [])
        }
        try account.entering(subject) { try open(subject) }
    }

    private func open(_ subject: Subject) throws {
        let openers: [any Opener.Type] = [
            SQLiteOpener.self, KeyOpener.self, StoreOpener.self, ArchiveOpener.self, CompressionOpener.self,
            PDFOpener.self,
            DocumentOpener.self,
        ]
        guard try openers.contains(where: { try $0.open(subject, in: self) }) else {
            return try RawSearch(self).search(subject)
        }
        // A known value may lie across a format's own boundaries, or in a part that its reader passes over.
        if matches.foundKnownValues.count < detector.known.values.count {
            try TextSearch(self, scope: .missingKnownValues).search(subject.source)
        }
    }

    /// Examines decoded bytes one level further in.
    func examine(decoded bytes: [UInt8], as segment: Segment?, isLone: Bool = false) throws {
        guard mayExpand(by: bytes.count) else { return }
        try descend(segment, into: bytes) {
            try examine(Subject(source: .memory(bytes), head: Array(bytes.prefix(512)), isLone: isLone))
        }
    }

    /// The same as `descend`, for a `body` that looks at nothing but `bytes`. If they are few, the file stays flat.
    func descend(_ segment: Segment?, into bytes: [UInt8], _ body: () throws -> Void) rethrows {
        try descendKeeping(segment) {
            keep(bytes)
            try body()
        }
    }

    /// The same, for a `body` that has to `keep` all that it looks at.
    func descendKeeping(_ segment: Segment?, _ body: () throws -> Void) rethrows {
        let wasFlat = isFlat
        try descend(segment) {
            isFlat = wasFlat
            try body()
        }
    }

    func keep(_ bytes: [UInt8]) {
        isFlat = isFlat && detector.gathers && decoded.count + bytes.count < budget.keptBytes
        guard isFlat else { return }
        decoded += bytes
        decoded.append(0x0A)
    }

    /// Runs `body` one level of nesting further in, unless that is too deep.
    func descend(_ segment: Segment?, _ body: () throws -> Void) rethrows {
        guard trail.depth < Limits.nesting else {
            return matches.addGap("nested more than \(Limits.nesting) formats deep")
        }
        isFlat = false
        try trail.inside(segment, body)
    }

    /// Whether it is too short to be more than a format's mark, as in a list of formats.
    func isMarkAlone(_ subject: Subject) -> Bool { trail.depth > 0 && subject.source.size <= 16 }

    /// Says what the subject has been read as. That counts only for the file itself.
    func note(_ kind: Coverage.Kind) { if trail.depth == 0 { reading = kind } }

    /// Whether `count` more bytes may be decoded.
    func mayExpand(by count: Int) -> Bool {
        guard budget.canExpand else { return false }
        budget.spend(expansion: count)
        if !budget.canExpand { matches.addGap("it expands beyond the limit; what is encoded after this was skipped") }
        return budget.canExpand
    }

    /// Tells the meter how far into the file the work has come.
    func count(through offset: Int64) {
        guard trail.depth == 0, offset > bytesCounted else { return }
        meter.add(offset - bytesCounted)
        bytesCounted = offset
    }

    func result() throws -> FileScan {
        var scan = try matches.isEmpty && !detector.gaveUp ? FileScan(matches: [], shortfalls: []) : listedResult()
        scan.reading = reading
        scan.isFlat = isFlat
        scan.decoded = isFlat ? decoded : []
        scan.opaqueBytes = account.opaqueBytes
        return scan
    }

    private func listedResult() throws -> FileScan {
        let found = FoundSecrets(matches.secrets.keys)
        return try matches.result {
            detector.gaveUp ? ["a pattern ran into PCRE2's limits, and was not applied to all of the file"] : []
        } hiding: { name in
            let name = Array(name.prefix(Limits.overlap))
            return found.occur(in: name) || detector.looksSecret(name: name)
        }
    }
}

/// The secrets of one file, filed by their first bytes, to tell whether a name repeats one.
private struct FoundSecrets {
    private static let prefixLength: Int = 4
    private let byPrefix: [ArraySlice<UInt8>: [[UInt8]]]

    init(_ secrets: some Sequence<[UInt8]>) {
        byPrefix = Dictionary(grouping: secrets) { $0.prefix(Self.prefixLength) }
    }

    /// A very short secret counts only as the whole name.
    func occur(in name: [UInt8]) -> Bool {
        guard name.count >= Self.prefixLength else { return !name.isEmpty && byPrefix[name[...]] != nil }
        return (0...name.count - Self.prefixLength).contains { start in
            byPrefix[name[start..<start + Self.prefixLength]]?.contains { name[start...].starts(with: $0) } == true
        }
    }
}

extension [UInt8] {
    /// Whether a value begins like something that is more than plain text.
    var mayBeNested: Bool {
        guard count >= 8, let first = first(where: { !$0.isSpace }) else { return false }
        let isMarkup =
            first == UInt8(ascii: "<")
            && ["<?", "<!", "<plist", "<dict", "<array"].contains { drop(while: \.isSpace).starts(with: $0.utf8) }
        return first.isAny(of: "{[") || isMarkup || prefix(300).contains { $0 < 9 } || starts(with: "bplist".utf8)
            || Inflater.mayBeZlib(self) || self[0] >= 0xEF
    }
}
