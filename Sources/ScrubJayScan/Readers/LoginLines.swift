import ScrubJayFormats

/// Finds a word that only a password looks like, on a line that speaks of logging in. That needs no grammar, so it serves any protocol and language.
enum LoginLines {
    /// Code has the other words everywhere.
    static let wordsInCode: [String] = ["log in", "sign in"]
    static let words: [String] =
        plainWords + [
            "login", "logon", "user", "admin", "auth", "account", "wifi", "wi-fi", "protected", "identify", "unlock",
            "mysql",
        ]
    /// A sentence with one of these is about a password, and so are the lines that answer it.
    private static let plainWords: [String] =
        wordsInCode + [
            "passw", " pw ", "senha", "contrase", "kennwort", "wachtwoord", "密码", "密碼", "パスワード", "비밀번호", "ароль",
        ]
    /// What follows one of these names a person or a place.
    private static let leads: Set<ArraySlice<UInt8>> = Prose.labels.union(
        Set(words: "for by from on in of at the a and to"))
    private static let reach: Int = 160

    /// The words that are dressed up as passwords are, in and just after the sentences that speak of one.
    static func candidates(inSentencesOf text: Text, around offsets: [Int]) -> [Candidate] {
        var candidates: [Candidate] = []
        var end = 0
        for offset in offsets
        where offset >= end
            && plainWords.contains(where: { text[offset...].starts(with: $0.utf8) { $0.lowercased == $1 } })
        {
            let rest = text[offset...].prefix(reach).prefix { !$0.isLineBreak }
            let line = text[max(end, text.lead(of: offset).startIndex)..<rest.endIndex]
            end = max(offset + 1, rest.endIndex)
            guard
                text[offset] >= 0x80
                    || (line.count(where: \.isBlank) >= 4
                        && (line.last == UInt8(ascii: "?") || !line.contains { $0.isAny(of: "={<") }))
            else { continue }
            let later = text[rest.endIndex...].prefix(reach).split(maxSplits: 2, whereSeparator: \.isLineBreak).prefix(
                2)
            let words = text[line.startIndex..<(later.last?.endIndex ?? end)].split(whereSeparator: parts)
            for (previous, whole) in zip([line.prefix(0)] + words, words)
            where whole.count >= 8 && whole.dropFirst().contains(where: { !$0.isLowercase }) {
                let word = whole.dropLast(whole.last == UInt8(ascii: ".") ? 1 : 0)
                let isAnswer =
                    line.last == UInt8(ascii: "?") && whole.endIndex == later.first?.endIndex
                    && text[whole.startIndex - 2].isAny(of: ":>")
                guard isAnswer || (!previous.isAny(of: leads) && isDressedUp(Shape(word))) else { continue }
                candidates.append(Candidate(value: word.indices, setting: .prose(isNear: isAnswer), key: "password"))
            }
        }
        return candidates
    }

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

    private static func isDressedUp(_ word: Shape) -> Bool {
        word.isWordAndNumber || word.isDressedUp || (word.isScrambled && word.symbols > 0)
    }

    private static func parts(_ byte: UInt8) -> Bool {
        byte <= 0x20 || byte >= 0x7F || byte.isAny(of: "\"'`,;:=()[]{}<>|")
    }

    private static func mayBeChosen(_ word: Slice<Text>) -> Bool {
        word.contains(where: \.isUppercase) && word.contains(where: \.isDigit) && word.contains(where: \.isLowercase)
    }
}
