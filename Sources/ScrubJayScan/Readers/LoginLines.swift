import ScrubJayFormats

/// Finds a word that only a password looks like, on a line that speaks of logging in. That needs no grammar, so it serves any protocol and language.
enum LoginLines {
    /// Code has the other words everywhere.
    static let wordsInCode: [String] = ["log in", "sign in"]
    static let words: [String] =
        wordsInCode + [
            "login", "logon", "user", "admin", "auth", "account", "wifi", "wi-fi", "protected", "identify", "unlock",
            "passw", "senha", "contrase", "kennwort", "wachtwoord", "mysql", "密码", "密碼", "パスワード", "비밀번호", "ароль",
        ]
    private static let reach: Int = 160

    /// The offsets are in order.
    static func candidates(in text: Text, around offsets: [Int]) -> [Candidate] {
        var candidates: [Candidate] = []
        var end = 0
        for offset in offsets where offset >= end {
            let start = text[end..<offset].suffix(reach).lastIndex(where: \.isLineBreak) ?? max(end, offset - reach)
            end = text[offset...].prefix(reach).firstIndex(where: \.isLineBreak) ?? min(text.count, offset + reach)
            var word = start
            for index in start...end where index == end || parts(text[index]) {
                let isWhole =
                    (word == 0 || parts(text[word - 1]))
                    && (index == text.count || (parts(text[index]) && text[index] != UInt8(ascii: "=")))
                if (8...32).contains(index - word), isWhole, mayBeChosen(text[word..<index]) {
                    let stop = text[index - 1] == UInt8(ascii: ".") ? index - 1 : index
                    candidates.append(Candidate(value: word..<stop, setting: .nearby, key: "password"))
                }
                word = index + 1
            }
        }
        return candidates
    }

    private static func parts(_ byte: UInt8) -> Bool {
        byte <= 0x20 || byte >= 0x7F || byte.isAny(of: "\"'`,;:=()[]{}<>|")
    }

    private static func mayBeChosen(_ word: Slice<Text>) -> Bool {
        word.contains(where: \.isUppercase) && word.contains(where: \.isDigit) && word.contains(where: \.isLowercase)
    }
}
