import ScrubJayFormats

/// Finds a word that only a password looks like, on a line that speaks of logging in. That needs no grammar, so it serves any protocol and language.
enum LoginLines {
    /// Code has the other words everywhere.
    static let wordsInCode: [String] = ["log in", "sign in"]
    static let words: [String] =
        Sentences.subjects + [
            "login", "logon", "user", "admin", "auth", "account", "wifi", "wi-fi", "protected", "identify", "unlock",
            "mysql",
        ]
    private static let reach: Int = 160

    /// The offsets are in order.
    static func candidates(in text: Text, around offsets: [Int]) -> [Candidate] {
        var candidates: [Candidate] = []
        var end = 0
        for offset in offsets where offset >= end {
            let start = text[end..<offset].suffix(reach).lastIndex(where: \.isLineBreak) ?? max(end, offset - reach)
            end = text[offset...].prefix(reach).firstIndex(where: \.isLineBreak) ?? min(text.count, offset + reach)
            var index = start
            while let capital = nextCapital(in: text, among: index..<end) {
                let first = text[start..<capital].lastIndex(where: parts).map { $0 + 1 } ?? start
                let word = first..<(text[capital..<end].firstIndex(where: parts) ?? end)
                index = word.upperBound
                let isWhole =
                    (word.lowerBound == 0 || parts(text[word.lowerBound - 1]))
                    && (index == text.count || (parts(text[index]) && text[index] != UInt8(ascii: "=")))
                guard (8...32).contains(word.count), isWhole, mayBeChosen(text[word]) else { continue }
                let value = word.dropLast(text[index - 1] == UInt8(ascii: ".") ? 1 : 0)
                candidates.append(Candidate(value: value, setting: .nearby, key: "password"))
            }
        }
        return candidates
    }

    private static func nextCapital(in text: Text, among range: Range<Int>) -> Int? {
        for offset in stride(from: range.lowerBound, to: range.upperBound, by: Lanes.count) {
            let capitals = Lanes(text, at: offset).within(0x41, 0x5A)
            if capitals != 0, case let first = offset + capitals.trailingZeroBitCount {
                return first < range.upperBound ? first : nil
            }
        }
        return nil
    }

    static func parts(_ byte: UInt8) -> Bool {
        byte <= 0x20 || byte >= 0x7F || byte.isAny(of: "\"'`,;:=()[]{}<>|")
    }

    private static func mayBeChosen(_ word: Slice<Text>) -> Bool {
        word.contains(where: \.isUppercase) && word.contains(where: \.isDigit) && word.contains(where: \.isLowercase)
    }
}
