import ScrubJayFormats

/// Reads sentences such as "the password for the router is …" and "use … as the token".
enum Prose: MentionReader {
    /// One that `isTold` is said to be the password, in so many words.
    private typealias Offer = (value: Range<Int>, isNear: Bool, isTold: Bool)

    /// Of the words that no key has.
    static let stems: [String] = ["creds", "login"]

    private static let keys: [ArraySlice<UInt8>: StaticString] = [
        (
            "password" as StaticString,
            "password passwords passwd passphrase passcode pass pw pwd psk passwort kennwort passe contraseña senha wachtwoord secret"
        ), ("pin", "pin"), ("token", "token key apikey api-key api_key cookie"),
        ("credential", "creds credentials login logins"),
    ].reduce(into: [:]) { all, row in for word in Set(words: row.1) { all[word] = row.0 } }
    private static let links: Set<ArraySlice<UInt8>> = Set(
        words:
            "is was are be now still currently to = - -- -> => / → – — is: it's its use try enter type with using ist lautet est es é just of"
    )
    private static let verbs: Set<ArraySlice<UInt8>> = Set(words: "is ist lautet est es é")
    /// What follows one of these is no secret, whatever else the sentence is about.
    static let labels: Set<ArraySlice<UInt8>> = Set(
        words:
            "user username account id name host server ticket ref reference request error code file path url email sent "
            + "fingerprint hash sha1 sha256 sha512 sha-1 sha-256 sha-512 md5 checksum commit version algorithm session trace client ssid network policy type"
    )
    /// A key or token of these kinds is made to be shown.
    static let harmless: Set<ArraySlice<UInt8>> = Set(
        words:
            "public host gpg pgp ssh cache idempotency primary foreign partition object routing publishable site kms page "
            + "continuation sort row s3 issue project signing kernel")
    /// The key of one of these is a password.
    static let networks: Set<ArraySlice<UInt8>> = Set(words: "wifi wi-fi wlan wireless wpa wpa2 wpa3 wep ssid network")
    static let prepositions: Set<ArraySlice<UInt8>> = Set(words: "for of on to de du del für")
    private static let commands: Set<ArraySlice<UInt8>> = Set(words: "get describe delete edit patch")
    private static let secretsOwners: Set<ArraySlice<UInt8>> = Set(words: "client api app webhook")
    /// What stands between words: in a mail's reply, around a French quote, and before bold RTF.
    private static let marks: [String] = [">", "«", "»", #"\b"#]
    /// A sentence may end in one of these after its value.
    private static let afterthoughts: Set<ArraySlice<UInt8>> = Set(words: "now now. btw thanks")
    private static let fillers: Set<ArraySlice<UInt8>> = Set(
        words:
            "the your my a our their his her new temporary temp admin root wifi api access pre-shared shared secret db database"
    )

    static func candidates(for mention: Mention) -> [Candidate] {
        let text = mention.text
        guard mention.name.count <= 12, mention.before <= 0x20 || mention.before.isAny(of: "(*\"'/:>") else {
            return []
        }
        // The end of a path says nothing of the next line.
        guard mention.before != UInt8(ascii: "/") || !mention.after.isLineBreak else { return [] }
        let word = mention.bytes.dropLast(mention.bytes.last == UInt8(ascii: ".") ? 1 : 0)
        let lead = text.lead(of: mention.name.lowerBound)
        // Code speaks of keys and tokens all the time.
        guard mention.language?.isShell != false || (lead.isComment && word.first?.isAny(of: "pPcClL") == true),
            !isVerb(mention, after: lead)
        else { return [] }
        guard var key = keys[word.map(\.lowercased)[...]] else { return [] }
        let earlier = lead.split(whereSeparator: \.isBlank)
        if Array(word).ends(inAnyCase: "key"), earlier.suffix(12).contains(where: { $0.isAny(of: networks) }) {
            key = "password"
        }
        guard earlier.last?.isAny(of: harmless) != true else { return [] }
        // After one of kubectl's verbs, a secret's name follows.
        guard !word.elementsEqual("secret".utf8) || earlier.last?.isAny(of: commands) != true else { return [] }
        let later = word.count < mention.name.count ? [] : values(after: mention.name.upperBound, in: text)
        let offers = later + value(before: earlier[...])
        // A secret is as often something that is kept, and a pass something that is shown.
        let isPassword =
            key.description == "password"
            && (word.first?.lowercased != UInt8(ascii: "s") || earlier.last?.isAny(of: secretsOwners) == true)
        let told = offers.filter { $0.isTold && isPassword }.map {
            Candidate(value: $0.value, setting: .told, key: key)
        }
        let marked = offers.filter { isPassword && isSetApart($0.value, in: text) }.map {
            Candidate(value: $0.value, setting: .setApart, key: key)
        }
        return offers.map {
            // A login is written as a name, a slash and a password.
            let followsName =
                text[..<$0.value.lowerBound].suffix(3).elementsEqual(" / ".utf8)
                && word.first?.isAny(of: "cClL") == true
            return Candidate(
                value: withoutUser($0.value, in: text), setting: .prose(isNear: $0.isNear),
                key: followsName ? "password" : key)
        } + told + marked
    }

    private static func isSetApart(_ value: Range<Int>, in text: Text) -> Bool {
        text[..<value.lowerBound].last.map { $0.isAny(of: "`*\"'=") && $0 == text[value.upperBound...].first } == true
    }

    private static func withoutUser(_ value: Range<Int>, in text: Text) -> Range<Int> {
        let name = text[value].prefix(while: \.isLowercase)
        let rest = text[value].dropFirst(name.count + 1)
        guard name.count >= 2, text[value].dropFirst(name.count).first == UInt8(ascii: ":"), !name.isAny(of: labels),
            Shape(rest).isUnmistakablePassword
        else { return value }
        return rest.indices
    }

    /// "Pass" is one, unless a user is named before it or a value follows.
    private static func isVerb(_ mention: Mention, after lead: Slice<Text>) -> Bool {
        guard mention.name.count == 4, Array(mention.bytes).ends(inAnyCase: "pass") else { return false }
        let leadsToValue = [":", " is "].contains { mention.text[mention.name.upperBound...].starts(with: $0.utf8) }
        // In capitals it is FTP's command, or with a colon a test's result.
        if mention.bytes.last?.isUppercase == true { return leadsToValue }
        // A note has it before one word, on a line of their own. So has the log of a test, but without such signs.
        let rest = mention.text[mention.name.upperBound...].prefix(64).prefix { !$0.isLineBreak }
        if lead.isEmpty, mention.language == nil, rest.count(where: \.isBlank) == 1,
            rest.contains(where: { $0.isAny(of: "!@#$%^&*?") })
        {
            return false
        }
        return
            !(leadsToValue || lead.split(whereSeparator: \.isBlank).last?.isAny(of: fillers) == true
            || lead.map(\.lowercased).holds("user".utf8))
    }

    /// Those words of the rest of the sentence that a link leads to. It may go on in the next line that has text.
    private static func values(after start: Int, in text: Text) -> [Offer] {
        let rest = text.passage(from: start, reach: 320)
        let words = rest.drop { !$0.isSpace }.split(whereSeparator: \.isSpace).filter { word in
            !marks.contains { word.elementsEqual($0.utf8) }
        }
        .prefix(16)
        var values: [Offer] = []
        var previous = rest.prefix { !$0.isSpace }
        guard previous.count <= 4 else { return [] }
        var beforeThat = previous
        for (index, word) in words.enumerated() where word.endIndex < start + 320 {
            let isAfterColon = previous.contains(UInt8(ascii: ":")) && previous.last?.isAny(of: ":*") == true
            // The next line begins with a label of its own.
            if index == 0, word.last == UInt8(ascii: ":"), text[previous.endIndex..<word.startIndex].contains(0x0A),
                !Shape(word.dropLast()).isRandom
            {
                break
            }
            // A quote that ends its line has closed the text that speaks of it.
            if index == 0, previous.count == 1, previous.last?.isAny(of: "\"'") == true,
                text[previous.endIndex].isLineBreak
            {
                break
            }
            let isLinked =
                index == 0 || isAfterColon || (index == 1 && isLeader(previous))
                || previous.drop { $0 == UInt8(ascii: "(") }.isAny(of: links)
            let label = isAfterColon ? previous.dropLast() : beforeThat
            // A later line that names a secret of its own is read for that one.
            if isAfterColon, index > 0, keys[label.map(\.lowercased)[...]] != nil,
                text[start..<label.startIndex].contains(0x0A)
            {
                break
            }
            // In "the password of that account is", the verb belongs to the password.
            let isOwnVerb =
                index > 2
                && (previous.isAny(of: verbs) || (previous.elementsEqual("now".utf8) && beforeThat.isAny(of: verbs)))
                && words.first?.isAny(of: prepositions) == true
            if text[previous.endIndex..<word.startIndex].count(where: { $0 == 0x0A })
                > (isLinked && index > 0 || isAfterColon ? 2 : 1)
            {
                break
            }
            let isTold = (index == 1 && previous.isAny(of: verbs)) || isOwnVerb
            if isLinked, let phrase = phrase(from: word.startIndex, in: rest) {
                return values + [(phrase, true, isTold)]
            }
            // So does the colon in "the key for your account:".
            let isOwnColon = isAfterColon && index > 2 && words.first?.isAny(of: prepositions) == true
            if isAfterColon, case let line = rest[word.startIndex...].prefix(while: { !$0.isLineBreak }),
                index == 0 || previous.elementsEqual("is:".utf8) || (isOwnColon && isInGroupsOfFour(line)),
                line.allSatisfy({ $0.isLowercase || $0 == 0x20 }), Shape(line).isPassphrase
            {
                return [(line.indices, true, false)]
            }
            if isLinked,
                !label.isAny(of: labels) || isOwnVerb
                    || (isOwnColon && label.elementsEqual("account".utf8) && text.lead(of: word.startIndex).isEmpty)
            {
                // A plain word is mostly the start of what is said about it, and only English ones are known by their form.
                let isLast =
                    previous.elementsEqual("is".utf8)
                    && (word.last?.isAny(of: ".,") == true || text[word.endIndex...].first?.isLineBreak != false
                        || rest[word.endIndex...].dropFirst().prefix { !$0.isLineBreak }.isAny(of: afterthoughts))
                let isOdd = word.dropFirst().contains { $0.isUppercase || $0.isDigit }
                values.append((bare(word), index <= 2 || previous.isAny(of: verbs), isTold && (isLast || isOdd)))
            }
            guard
                word.last?.isAny(of: ".?") != true || word.count <= 4 && word.dropFirst().first?.isUppercase != true
                    || isLeader(word)
            else { break }
            (beforeThat, previous) = (previous, word)
        }
        return values
    }

    /// The dots between a label and its value.
    private static func isLeader(_ word: Slice<Text>) -> Bool {
        word.count >= 2 && word.allSatisfy { $0 == UInt8(ascii: ".") }
    }

    /// As Google makes a password for an app.
    private static func isInGroupsOfFour(_ line: Slice<Text>) -> Bool {
        line.split(separator: 0x20).map(\.count) == [4, 4, 4, 4]
    }

    /// Several words in quotes or in bold.
    private static func phrase(from start: Int, in text: Slice<Text>) -> Range<Int>? {
        let mark = text[start...].prefix(2).prefix { $0.isAny(of: "\"'`*") }
        let inside = text[mark.endIndex...].prefix { $0 != mark.last && !$0.isLineBreak }
        return !mark.isEmpty && inside.contains(0x20) && text[inside.endIndex...].first == mark.last
            ? inside.indices : nil
    }

    private static func value(before words: ArraySlice<Slice<Text>>) -> [Offer] {
        let rest = words.reversed().drop { $0.isAny(of: fillers) }
        if rest.first?.elementsEqual("as".utf8) == true, let last = rest.dropFirst().first, let quote = last.last,
            quote.isAny(of: "\"'`"), let first = rest.dropFirst(2).prefix(8).first(where: { $0.first == quote })
        {
            return [(first.startIndex + 1..<last.endIndex - 1, true, true)]
        }
        guard let link = rest.first, ["as", "is", "for"].contains(where: { link.elementsEqual($0.utf8) }),
            let word = rest.dropFirst().first
        else { return [] }
        return [
            (
                bare(word), false,
                link.elementsEqual("is".utf8)
                    && (word.contains(UInt8(ascii: "_"))
                        || (word.contains(UInt8(ascii: "-")) && word.contains(where: \.isDigit)))
                    && word.first?.isUppercase == true
            )
        ]
    }

    /// Without the quotes and the punctuation of its sentence.
    private static func bare(_ word: Slice<Text>) -> Range<Int> {
        if word.starts(with: "<code>".utf8) { return word.dropFirst(6).prefix { $0 != UInt8(ascii: "<") }.indices }
        if word.starts(with: #"\text"#.utf8), let opening = word.prefix(8).firstIndex(of: UInt8(ascii: "{")) {
            return word[opening...].dropFirst().prefix { $0 != UInt8(ascii: "}") }.indices
        }
        // Bold text ends so in RTF, and a paragraph in HTML.
        if let end = Text(rebasing: word).offset(of: #"\b0"#, from: 0)
            ?? Text(rebasing: word).offset(of: "</p>", from: 0), end > 0
        {
            return bare(word.prefix(end))
        }
        // Markup writes a quote so.
        let quote = "&quot;".utf8
        let inside = word.dropFirst(word.starts(with: quote) ? quote.count : 0)
        var rest = inside.prefix(Text(rebasing: inside).offset(of: "&quot;", from: 0) ?? inside.count)
        for _ in 0..<3 {
            rest = rest.dropLast(rest.reversed().prefix { $0.isAny(of: ".,;:") }.count)
            if rest.last == UInt8(ascii: "?"), rest.dropLast().allSatisfy(\.isLetter) { rest = rest.dropLast() }
            if rest.last == UInt8(ascii: ")"), !rest.dropFirst().contains(UInt8(ascii: "(")) { rest = rest.dropLast() }
            if rest.starts(with: "{{".utf8), rest.last == UInt8(ascii: "}") {
                return rest.dropFirst(2).dropLast(2).indices
            }
            if rest.first == UInt8(ascii: "(") { rest = rest.dropFirst() }
            if rest.count > 6, rest.first == 0xE2, rest.dropLast(2).last == 0xE2 {
                return rest.dropFirst(3).dropLast(3).indices
            }
            while rest.count > 2, rest.first == rest.last, rest.first?.isAny(of: "`*\"'=") == true {
                rest = rest.dropFirst().dropLast()
                if rest.first != rest.last { return rest.indices }
            }
        }
        return rest.dropLast(rest.last?.isAny(of: "\"'") == true ? 1 : 0).indices
    }
}
