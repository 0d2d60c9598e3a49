import ScrubJayFiles
import ScrubJayFormats

/// What the kind of a file says about the keys and values in its text.
struct PairSyntax {
    private enum Kind {
        case other, script
        /// A CSV file, with the sign that parts its cells and how often its first line has that.
        case table(UInt8, count: Int)
    }

    private var kind: Kind = .other
    /// Whether a value may begin in the line after its key. In a YAML file that is left to its reader.
    var hasBlocks: Bool = true

    /// Whether the rows of its statements are read by `TableSearch`.
    private(set) var isDump: Bool = false

    var isScript: Bool { if case .script = kind { true } else { false } }

    /// Whether this sign, at which a value without quotes has arrived, ends it for sure.
    func delimits(at offset: Int, in text: Text, lead: Slice<Text>) -> Bool {
        func isOpen(_ quote: Unicode.Scalar, in part: Slice<Text>) -> Bool {
            !part.count { $0 == UInt8(ascii: quote) }.isMultiple(of: 2)
        }
        switch kind {
        case .other: return false
        case .script:
            return text[offset].isAny(of: ";&|<>") && !lead.isComment && !isOpen("\"", in: lead)
                && !isOpen("'", in: lead)
                && Self.leadsToCommand(offset, in: text)
        case .table(let sign, let count):
            guard text[offset] == sign else { return false }
            let before = text[..<offset].suffix(4096).reversed().prefix { !$0.isLineBreak }.count
            let line = text[(offset - before)...].prefix(8192).prefix { !$0.isLineBreak }
            // A line of a quoted cell is no row.
            return !isOpen("\"", in: line[..<offset]) && !isOpen("\"", in: line) && line.count { $0 == sign } >= count
        }
    }

    /// Whether a program, a file or a variable follows. The line may as well be one of a heredoc, in which the sign means nothing.
    private static func leadsToCommand(_ offset: Int, in text: Text) -> Bool {
        let signs = text[offset...].prefix(2).prefix { $0.isAny(of: ";&|<>") }
        let word = text[signs.endIndex...].prefix(96).prefix { $0 > 0x20 && !$0.isAny(of: ";&|<>)") }
        guard !word.isEmpty else { return text[signs.endIndex...].first?.isSpace != false }
        let isName =
            word.count >= 3 && word.count(where: \.isDigit) <= 1 && word.first?.isDigit == false
            && word.allSatisfy { ($0.isInName && !$0.isUppercase) || $0.isAny(of: "/~$") }
        return isName && !signs.elementsEqual("&".utf8)
    }
}

extension PairSyntax {
    init(of path: BytePath, head: [UInt8], language: Language?) {
        isDump = path.suffixes.contains("sql")
        if language?.isShell == true {
            kind = .script
        } else if path.bytes.ends(inAnyCase: ".csv") {
            let line = head.prefix { !$0.isLineBreak }
            let (commas, semicolons) = (line.count { $0 == UInt8(ascii: ",") }, line.count { $0 == UInt8(ascii: ";") })
            guard commas + semicolons > 0 else { return }
            kind = .table(UInt8(ascii: semicolons > commas ? ";" : ","), count: max(commas, semicolons))
        }
    }
}
