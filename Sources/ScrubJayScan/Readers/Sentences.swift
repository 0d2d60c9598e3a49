import ScrubJayFormats

/// Finds the words that look like a password, a token or a PIN, in and just after a sentence that speaks of one. People put
/// such a sentence in any order, so it goes by the words' shapes, and not by their places.
enum Sentences {
    private enum Subject {
        /// A sentence in any language that is about a password.
        case password
        /// Only in one that a person has written in English.
        case access, token, pin
    }

    /// A line with one of these is about a password, and so are the lines that answer it.
    static let subjects: [String] =
        LoginLines.wordsInCode + [
            "passw", " pw ", "senha", "contrase", "kennwort", "wachtwoord", "密码", "密碼", "パスワード", "비밀번호", "ароль",
        ]
    /// Of the words that are neither among those nor in any key.
    static let stems: [String] =
        ["combination", "m code", "r code", "e code", "s code", "y code", "community s", "to open"] + ways
    /// What one does with a password.
    private static let ways: [String] = [
        "to get in", "open it with", "opens with", "logging in", "signing in", "log on", "sign on", "logged in",
        "signed in",
    ]

    /// The `subjects` and the `ways`, by their first bytes.
    private static let phrases: [[(bytes: [UInt8], subject: Subject)]] = (0...UInt8.max).map { first in
        (subjects.map { (Array($0.utf8), Subject.password) } + ways.map { (Array($0.utf8), .access) })
            .filter { $0.0.first == first }
    }
    private static let byWord: [ArraySlice<UInt8>: Subject] = [
        (
            Subject.access,
            "pw pwd passphrase login logins logon creds credentials authenticate authenticates unlock unlocks wifi wi-fi "
                + "admin"
        ),
        (.token, "token secret key"), (.pin, "pin passcode combination"),
    ].reduce(into: [:]) { all, row in for word in Set(words: row.1) { all[word] = row.0 } }
    /// The code of one of these is a PIN.
    private static let locks: Set<ArraySlice<UInt8>> = Set(
        words: "alarm door gate safe keysafe lockbox padlock locker garage access entry")
    /// Only straight before "code" are these about a lock.
    private static let purposes: Set<ArraySlice<UInt8>> = Set(words: "access entry")
    private static let owners: Set<ArraySlice<UInt8>> = Set(words: "my your our his her sim card")
    /// People write these, and logs hardly do.
    private static let smallWords: Set<ArraySlice<UInt8>> = Set(
        words: "the a it it's its you your i i'm me my we our is and so if that as with when them they he she")
    /// What follows one of these names a person or a place.
    private static let leads: Set<ArraySlice<UInt8>> = Set(words: "for by from on of at the a and my")
    private static let examples: Set<ArraySlice<UInt8>> = Set(words: "as like e.g. example")
    /// Only after one of these is a number a PIN.
    private static let links: Set<ArraySlice<UInt8>> = Set(words: "is to in with type enter use now it's")
    private static let reach: Int = 160

    /// The offsets are in order.
    static func candidates(in text: Text, around offsets: [Int]) -> [Candidate] {
        var candidates: [Candidate] = []
        var ends: [Subject: Int] = [:]
        for offset in offsets {
            guard let subject = subject(at: offset, in: text), offset >= ends[subject] ?? 0 else { continue }
            let rest = text[offset...].prefix(reach).prefix { !$0.isLineBreak }
            let line = text[max(ends[subject] ?? 0, text.lead(of: offset).startIndex)..<rest.endIndex]
            ends[subject] = max(offset + 1, rest.endIndex)
            let lower = line.map(\.lowercased)
            let asks = line.last == UInt8(ascii: "?") || ["what's the", "whats the"].contains { lower.holds($0.utf8) }
            guard
                text[offset] >= 0x80
                    || (line.count(where: \.isBlank) >= 4
                        && (asks
                            || !line.dropFirst(24).contains(UInt8(ascii: "<")) && !line.contains { $0.isAny(of: "={") }))
            else { continue }
            let later = text.passage(from: rest.endIndex, reach: reach)
                .split(maxSplits: 2, whereSeparator: \.isLineBreak).prefix(2)
            // A number or a hash in the next lines is mostly another matter.
            let end = subject == .password || subject == .access || asks ? later.last?.endIndex : nil
            let passage = text[line.startIndex..<(end ?? line.endIndex)]
            let answerEnd = asks ? later.first?.endIndex : nil
            let takesWord = ["what", "send me", "tell me", "give me"].contains { lower.holds($0.utf8) }
            candidates += values(in: passage, about: subject, answerEnd: answerEnd, takesWord: takesWord)
        }
        return candidates
    }

    private static func subject(at offset: Int, in text: Text) -> Subject? {
        if let (phrase, subject) = phrases[Int(text[offset].lowercased)].first(where: {
            text[offset...].starts(with: $0.bytes) { $0.lowercased == $1 }
        }) {
            let neighbours = [text[..<offset].last, text[(offset + phrase.count)...].first]
            return subject == .access && neighbours.contains { $0?.isInName == true } ? nil : subject
        }
        // Programs are named there too, but those are used, and not needed.
        if text[offset...].starts(with: "to open".utf8) {
            return Array(text.lead(of: offset)).holds(" need ".utf8) ? .access : nil
        }
        let (before, after) = (text[..<offset].suffix(12), text[offset...].prefix(16))
        let start = before.lastIndex { !$0.isInName }.map { $0 + 1 } ?? before.startIndex
        let word = text[start..<after.prefix { $0.isLetter || $0 == UInt8(ascii: "-") }.endIndex]
        guard start == 0 || text[start - 1].isSpace, text[word.endIndex...].first?.isAny(of: "_=(/") != true else {
            return nil
        }
        if text[word.endIndex...].starts(with: " code".utf8) {
            let next = text[word.endIndex...].prefix(40).split(whereSeparator: \.isSpace).dropFirst()
            let isOfLock =
                next.first?.isAny(of: Prose.prepositions) == true
                && next.prefix(4).contains { $0.isAny(of: locks) && !$0.isAny(of: purposes) }
            return word.isAny(of: locks) || isOfLock ? .pin : nil
        }
        if word.map(\.lowercased).elementsEqual("community".utf8) {
            return text[word.endIndex...].starts(with: " string".utf8) ? .access : nil
        }
        guard let subject = byWord[word.map(\.lowercased)[...]] else { return nil }
        let earlier = text[..<start].suffix(16).split(whereSeparator: \.isSpace).last
        switch subject {
        case .token: return earlier?.isAny(of: Prose.harmless) == true ? nil : subject
        case .pin:
            // Versions are pinned, and things combined.
            let isVerb = word.elementsEqual("pin".utf8) && earlier?.isAny(of: owners) != true
            let next = text[word.endIndex...].prefix(24).split(whereSeparator: \.isSpace)
            let isOfOthers = next.first?.elementsEqual("of".utf8) == true && !next.contains { $0.isAny(of: locks) }
            return isVerb || isOfOthers ? nil : subject
        case .password, .access: return subject
        }
    }

    /// With `takesWord`, a question asks for the password itself, and so a plain word may answer it.
    private static func values(in passage: Slice<Text>, about subject: Subject, answerEnd: Int?, takesWord: Bool)
        -> [Candidate]
    {
        guard answerEnd != nil || passage.contains(where: { $0.isDigit || $0.isAny(of: "!@#$%&*") }) else { return [] }
        let words = passage.split(whereSeparator: LoginLines.parts)
        lazy var isByPerson: Bool =
            words.count { $0.isAny(of: smallWords) } >= 2
            || (subject == .password && passage.count { $0 >= 0x80 } >= 15)
        return zip([passage.prefix(0)] + words, words).compactMap { previous, whole in
            let word = whole.dropLast(whole.last == UInt8(ascii: ".") ? 1 : 0)
            let isAnswer = whole.endIndex == answerEnd && passage.base[whole.startIndex - 2].isAny(of: ":>")
            guard word.count >= 4, word.dropFirst().contains(where: { !$0.isLowercase }) else {
                return isAnswer && takesWord && subject == .password
                    ? Candidate(value: word.indices, setting: .told, key: "password") : nil
            }
            let shape = Shape(word)
            func candidate(_ key: StaticString, isNear: Bool = false) -> Candidate {
                Candidate(value: word.indices, setting: .prose(isNear: isNear), key: key)
            }
            if shape.isNumber {
                let isYear = word.count == 4 && ["19", "20"].contains { word.starts(with: $0.utf8) }
                let isLinked = previous.isAny(of: links) || byWord[previous.map(\.lowercased)[...]] == .pin
                return subject == .pin && !isYear && (isAnswer || (isLinked && (isByPerson || answerEnd != nil)))
                    ? candidate("pin", isNear: true) : nil
            }
            if isAnswer, subject != .token, word.count >= 8 { return candidate("password", isNear: true) }
            let isExample =
                previous.isAny(of: examples) && (previous.count != 2 || Array(passage).holds("such as".utf8))
            guard !isExample, !previous.isAny(of: leads), !previous.isAny(of: Prose.labels) else { return nil }
            let isPlace = previous.count == 2 && previous.isAny(of: links)
            if subject == .password, word.count >= 8, (!isPlace && isDressedUp(shape)) || shape.isSpelledWithDigits {
                return candidate("password")
            }
            if subject == .password, word.count >= 8, shape.isPassword, followsAsianVerb(word) {
                return candidate("password", isNear: true)
            }
            if subject == .token, word.count >= 24 {
                // A change is named by its commit.
                let isHash = [40, 64].contains(word.count) && word.allSatisfy { $0.hexValue != nil }
                return !isHash && shape.isToken && isByPerson ? candidate("token") : nil
            }
            let followsName = previous.elementsEqual("/".utf8)
            return isChosen(shape, isSure: subject == .password || subject == .access) && (followsName || isByPerson)
                ? candidate("password") : nil
        }
    }

    /// Japanese and Chinese have no blanks around their word for "is".
    private static func followsAsianVerb(_ word: Slice<Text>) -> Bool {
        let before = word.base[..<word.startIndex].suffix(8).reversed().drop(while: \.isBlank)
        return ["は", "是", "为"].contains { before.starts(with: $0.utf8.reversed()) }
    }

    private static func isDressedUp(_ word: Shape) -> Bool {
        word.isWordAndNumber || word.isDressedUp || (word.isScrambled && word.symbols > 0)
    }

    /// A key may be anything, so beside one only a word counts that nobody would take for a name.
    private static func isChosen(_ word: Shape, isSure: Bool) -> Bool {
        guard word.isStrongPassword, word.count <= 32, word.digits > 0, !word.hasKeyWord, !word.isNumbered else {
            return false
        }
        let hasAllKinds =
            word.lowercase >= 4 && word.uppercase > 0 && !word.has(anyOf: "/._")
            && (word.has(anyOf: "-") || word.bytes.dropLast(4).contains(where: \.isDigit)
                || word.bytes.last?.isLetter == true)
        return word.isUnmistakablePassword || (word.isScrambled && word.digits > 1)
            || (isSure && (isDressedUp(word) || hasAllKinds))
    }
}
