import ScrubJayFormats
import ScrubJayTrees

/// The places in a text that deserve a closer look.
struct Clues {
    /// Where one of a rule's literals stands. The rule is given by its place among those for text.
    var literals: [(rule: Int, range: Range<Int>)] = []
    /// Where a part of a telling key begins.
    var stems: [Int] = []
    /// Where text in UTF-16, a binary property list, a zip file's member or a compressed stream may begin.
    var wideText: [Int] = []
    var binaryPlists: [Int] = []
    var zipMembers: [Int] = []
    var streams: [(offset: Int, compression: Compression)] = []
    /// Where the header of a uuencoded file, or the first line of a hex dump, may begin.
    var uuHeaders: [Int] = []
    var hexDumps: [Int] = []
    var hasTableEnd: Bool = false

    /// Whether some are followed in another way, or not at all, unless the text is binary data.
    var dependOnBinary: Bool { !(stems.isEmpty && wideText.isEmpty && binaryPlists.isEmpty) }
}

/// Gathers all clues in one pass.
final class ClueFinder: Sendable {
    private enum Meaning {
        case literal(rule: Int, count: Int)
        /// A literal that begins with a digit, and counts only at the start of a number.
        case number(rule: Int, count: Int)
        case stream(Compression)
        case stem, wideText, binaryPlist, zipMember, uuHeader, hexDump, tableEnd
    }

    private let sieve: Sieve
    private let stems: Sieve
    private let meanings: [Meaning]

    init(_ rules: [DetectionRule]) {
        let keys = DetectionRule.keyStems.map { Needle($0.utf8, inAnyCase: true) }
        var all: [(Needle, Meaning)] = keys.map { ($0, .stem) }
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
        all += [(Needle("bplist00".utf8), .binaryPlist), (Needle("PK\u{3}\u{4}".utf8), .zipMember)]
        all += [
            (Needle(outline: "begin 000 "), .uuHeader), (Needle("0000000: ".utf8), .hexDump),
            (Needle("000000 ".utf8), .hexDump),
        ]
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
        sieve.search(text) { needle, offset in
            switch meanings[needle] {
            case .number where offset > 0 && text[offset - 1].isDigit: break
            case .literal(let rule, let count), .number(let rule, let count):
                clues.literals.append((rule, offset..<min(offset + count, text.count)))
            case .stem: clues.stems.append(offset)
            case .wideText:
                if offset > lastWide + 2 { clues.wideText.append(offset) }
                lastWide = offset
            case .binaryPlist: clues.binaryPlists.append(offset)
            case .tableEnd: clues.hasTableEnd = true
            case .zipMember: clues.zipMembers.append(offset)
            case .uuHeader: clues.uuHeaders.append(offset)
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
