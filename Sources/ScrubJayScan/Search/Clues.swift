import ScrubJayFormats
import ScrubJayTrees
import Synchronization

/// The places in a text that deserve a closer look.
struct Clues {
    /// Where one of a rule's literals stands. The rule is given by its place among those for text.
    var literals: [(rule: Int, range: Range<Int>)] = []
    /// Where a part of a telling key begins.
    var stems: [Int] = []
    /// Where text in UTF-16, a binary property list, a SQLite database, a zip file's member or a compressed stream may begin.
    var wideText: [Int] = []
    var binaryPlists: [Int] = []
    var databases: [Int] = []
    var zipMembers: [Int] = []
    var streams: [(offset: Int, compression: Compression)] = []
    /// Where the header of a uuencoded file, a binary patch or a list of bytes, or the first line of a hex dump, may begin.
    var headers: [(offset: Int, armor: Armor)] = []
    var hexDumps: [Int] = []
    /// Where the second offset of any other hex dump may stand, or the end of a line of `od`'s.
    var hexRows: [Int] = []
    /// Where the name of one of the `Program`s stands, the blank before a `-p`, and the name of a call that takes a secret.
    var programs: [(index: Int, name: Range<Int>)] = []
    var shortOptions: [Int] = []
    var calls: [Int] = []
    /// Where one of the words of `LoginLines` begins.
    var logins: [Int] = []
    /// Where one of the stems of `Sentences` does.
    var locks: [Int] = []
    /// Where a terminal's colour begins.
    var colours: [Int] = []
    var hasTableEnd: Bool = false

    /// Whether some are followed in another way, or not at all, unless the text is binary data.
    var dependOnBinary: Bool {
        !(stems.isEmpty && logins.isEmpty && locks.isEmpty && wideText.isEmpty && binaryPlists.isEmpty
            && databases.isEmpty)
    }
}

/// Gathers all clues in one pass.
final class ClueFinder: Sendable {
    private enum Meaning {
        case literal(rule: Int, count: Int)
        /// A literal that begins with a digit, and counts only at the start of a number.
        case number(rule: Int, count: Int)
        case stream(Compression)
        case header(Armor)
        case program(index: Int, count: Int)
        /// A stem so short that it counts only as a word of its own, or as the end of one.
        case shortStem(count: Int)
        case stem, call, login, lock, shortOption, colour, wideText, binaryPlist, database, zipMember, hexDump, hexRow,
            tableEnd
    }

    private static let made: Mutex<[[Bool]: ClueFinder]> = Mutex([:])

    private let sieve: Sieve
    private let stems: Sieve
    private let meanings: [Meaning]

    /// Only built-in rules have literals, and those come first, so most scanners can have the same one. One that is not
    /// `forData` leaves out what only counts there.
    static func shared(_ rules: @autoclosure () -> [DetectionRule], skims: Bool, forData: Bool) -> ClueFinder {
        made.withLock { made in
            let finder = made[[skims, forData]] ?? ClueFinder(rules(), forData: forData)
            made[[skims, forData]] = finder
            return finder
        }
    }

    private init(_ rules: [DetectionRule], forData: Bool) {
        let keys = DetectionRule.keyStems.map { Needle($0.utf8, inAnyCase: true) }
        var all: [(Needle, Meaning)] = zip(keys, DetectionRule.keyStems).map {
            ($0, DetectionRule.shortStems.contains($1) ? .shortStem(count: $1.utf8.count) : .stem)
        }
        all += Prose.stems.map { (Needle($0.utf8, inAnyCase: true), .stem) }
        all += (forData ? LoginLines.words : LoginLines.wordsInCode).map { (Needle($0.utf8, inAnyCase: true), .login) }
        all += (forData ? Sentences.stems : []).map { (Needle($0.utf8, inAnyCase: true), .lock) }
        all += Calls.names.map { (Needle($0.utf8, inAnyCase: true), .call) }
        all += [(Needle(" -p ".utf8, inAnyCase: true), .shortOption), (Needle("\u{1B}[".utf8), .colour)]
        for (index, program) in Program.all.enumerated() {
            // A short name is a common part of other words.
            let needles = program.names.map { (Needle(($0.utf8.count <= 5 ? $0 + " " : $0).utf8), $0.utf8.count) }
            let listed = program.names.filter { $0.utf8.count <= 5 }.flatMap { name in
                (name.utf8.count >= 4 ? ["\"", "'", "\0", ".exe"] : [".exe"]).map {
                    (Needle((name + $0).utf8), name.utf8.count)
                }
            }
            all += (needles + listed).map { ($0, .program(index: index, count: $1)) }
        }
        for (index, rule) in rules.enumerated() {
            all += rule.literals.map { (Needle($0.utf8), .literal(rule: index, count: $0.utf8.count)) }
            all += rule.outlines.map {
                let count = $0.utf8.count
                return (
                    Needle(outline: $0),
                    $0.first == "0" ? .number(rule: index, count: count) : .literal(rule: index, count: count)
                )
            }
        }
        all.append((Needle((0..<14).map { $0.isMultiple(of: 2) ? 9...255 : 0...0 }), .wideText))
        all += [
            (Needle("bplist00".utf8), .binaryPlist), (Needle("SQLite format 3\0".utf8), .database),
            (Needle("PK\u{3}\u{4}".utf8), .zipMember),
        ]
        all += [
            (Needle(outline: "begin 000 "), .header(.uuencode)), (Needle("=hex".utf8), .header(.hexList)),
            (Needle(outline: "literal 0"), .header(.gitPatch)),
            (Needle(outline: "delta 0"), .header(.gitPatch)), (Needle("0000000: ".utf8), .hexDump),
            (Needle("000000 ".utf8), .hexDump),
        ]
        all += (forData ? ["0010:", "0010 ", "0010|", "<\n "] : []).map { (Needle($0.utf8), .hexRow) }
        all += NumberLists.marks.map { (Needle($0.utf8), .header(.numberList)) }
        all += SortedTable.marks.map { (Needle($0), .tableEnd) }
        all += Compression.marks.map { (Needle($0.bytes), .stream($0.compression)) }
        all += [0x01, 0x5E, 0x9C, 0xDA].map { (Needle([0x78, $0]), .stream(.zlib)) }
        sieve = Sieve(all.map(\.0))
        stems = Sieve(keys)
        meanings = all.map(\.1)
    }

    func clues(in text: Text) -> Clues {
        var clues = Clues()
        var lastWide = -3
        if NumberLists.isPacked(at: 0, in: text) { clues.headers.append((0, .numberList)) }
        sieve.search(text) { needle, offset in
            switch meanings[needle] {
            case .number where offset > 0 && text[offset - 1].isDigit: break
            case .literal(let rule, let count), .number(let rule, let count):
                clues.literals.append((rule, offset..<min(offset + count, text.count)))
            case .stem:
                if !Self.endsInDigestPrefix(text[..<offset]) { clues.stems.append(offset) }
            case .shortStem(let count):
                if Self.endsWord(offset..<offset + count, in: text) { clues.stems.append(offset) }
            case .program(let index, let count):
                let isWord = offset == 0 || !text[offset - 1].isInName
                if isWord, offset + count < text.count { clues.programs.append((index, offset..<offset + count)) }
            case .login: clues.logins.append(offset)
            case .lock: clues.locks.append(offset)
            case .call: clues.calls.append(offset)
            case .shortOption: clues.shortOptions.append(offset)
            case .colour: clues.colours.append(offset)
            case .wideText:
                if offset > lastWide + 2 { clues.wideText.append(offset) }
                lastWide = offset
            case .binaryPlist: clues.binaryPlists.append(offset)
            case .database: clues.databases.append(offset)
            case .tableEnd: clues.hasTableEnd = clues.hasTableEnd || SortedTable.mayEnd(at: offset, in: text)
            case .zipMember: clues.zipMembers.append(offset)
            case .header(.numberList):
                if NumberLists.isPacked(at: offset + 1, in: text) { clues.headers.append((offset + 1, .numberList)) }
            case .header(let armor): clues.headers.append((offset, armor))
            case .hexRow: clues.hexRows.append(offset)
            case .hexDump:
                clues.hexDumps.append(offset - text[..<offset].suffix(2).reversed().prefix { $0 == 0x30 }.count)
            case .stream(let compression):
                if compression != .zlib || Self.mayBeDeflate(text[(offset + 2)...]) {
                    clues.streams.append((offset, compression))
                }
            }
        }
        return clues
    }

    private static func endsInDigestPrefix(_ text: Slice<Text>) -> Bool {
        text.last == UInt8(ascii: "/") && text.reversed().starts(with: KeyJudge.digestPrefix.utf8.reversed())
            && text.dropLast(KeyJudge.digestPrefix.utf8.count).last != UInt8(ascii: "/")
    }

    private static func endsWord(_ stem: Range<Int>, in text: Text) -> Bool {
        guard stem.upperBound < text.count, case let next = text[stem.upperBound], next.isLetter else { return true }
        let startsNext = next.isUppercase && text[stem.upperBound - 1].isLowercase
        // As in `pwd`, `pins` and `pincode`.
        return startsNext || (next.lowercased.isAny(of: "dsc") && text[stem.lowerBound] != UInt8(ascii: "_"))
    }

    /// `x^` is text too.
    private static func mayBeDeflate(_ data: Slice<Text>) -> Bool {
        Inflater.mayBeginBlock(data) && !EncodedRuns.isText(data.prefix(24))
    }

    /// Whether a built-in rule could match this key.
    func hasStem(_ key: Text) -> Bool {
        guard key.count >= 2 else { return false }
        var isFound = false
        stems.search(key) { _, _ in isFound = true }
        return isFound
    }
}
