import ScrubJayFormats

/// Finds the secrets among a command's words: by an option's name in any program, and by the table of `Program`s.
enum CommandWords: MentionReader {
    /// Such an option is a switch, and the next word is something else.
    private static let switches: [String] = [
        "no-", "ask", "use-", "with-", "skip-", "prompt", "show", "print", "gen", "enable", "disable",
    ]

    /// One word after these is a variable with its value.
    private static let exports: [StaticString] = [
        " -e ", "--env ", "--env=", "--build-arg ", "export ", "env ", "set ",
    ]

    static func candidates(for mention: Mention) -> [Candidate] {
        if let value = quotedVariable(mention) { return [Candidate(value: value, setting: .argument(isSure: true))] }
        guard mention.bytes.first == UInt8(ascii: "-"),
            case let name = mention.bytes.drop(while: { $0 == UInt8(ascii: "-") }),
            !switches.contains(where: { name.starts(with: $0.utf8) })
        else { return [] }
        // A style sheet's own properties begin with hyphens too.
        guard !mention.before.isAny(of: "{;") || mention.after != UInt8(ascii: ":") else { return [] }
        let isJoined = mention.after.isAny(of: "=:")
        var words = ShellWords(
            mention.text, after: mention.name.upperBound + (isJoined ? 1 : 0),
            isScript: mention.language?.isShell == true)
        guard let word = words.next(), (word.lowerBound == mention.name.upperBound + 1) || !isJoined else { return [] }
        let value = ShellWords.unquoted(word, in: mention.text)
        // In a help text, an explanation follows after more than one blank.
        guard
            word.lowerBound - mention.name.upperBound < 2 || !mention.after.isBlank
                || mention.text[word.lowerBound - 2].isLineBreak
        else { return [] }
        return [
            Candidate(
                value: value,
                setting: .argument(isSure: isJoined || value != word || endsOptions(&words, in: mention.text)))
        ]
    }

    /// As in `-e "NAME=two words"`, where the quote opens before the name.
    private static func quotedVariable(_ mention: Mention) -> Range<Int>? {
        guard mention.before.isAny(of: "\"'"), mention.after == UInt8(ascii: "="),
            case let lead = Array(mention.text[..<(mention.name.lowerBound - 1)].suffix(12)),
            exports.contains(where: lead.ends(inAnyCase:)), !lead.ends(inAnyCase: "echo -e ")
        else { return nil }
        let value = mention.text[(mention.name.upperBound + 1)...].prefix(256).prefix {
            $0 >= 0x20 && !$0.isAny(of: "\"'`\\")
        }
        return mention.text[value.endIndex...].first == mention.before && value.contains(0x20) ? value.indices : nil
    }

    /// For a program whose name stands in this range.
    static func secrets(of program: Program, named name: Range<Int>, in text: Text, isScript: Bool = false)
        -> [Candidate]
    {
        let end = name.upperBound + (text[name.upperBound...].starts(with: ".exe".utf8) ? 4 : 0)
        guard end < text.count, text[end].isAny(of: " \t\0\"'") else { return [] }
        let words = ShellWords(text, after: end, isScript: isScript).prefix(64).map {
            ShellWords.unquoted($0, in: text)
        }
        guard program.verb.map({ verb in words.contains { text[$0].elementsEqual(verb.utf8) } }) ?? true else {
            return []
        }
        return program.places.compactMap { place in
            value(at: place, among: words, in: text).map {
                let isOperand = if case .operand = place { true } else { false }
                return Candidate(
                    value: ShellWords.unquoted($0, in: text), setting: .argument(isSure: !isOperand), key: "password")
            }
        }
    }

    /// For a text that is one command.
    static func secrets(inCommand text: Text) -> [Candidate] {
        text.split(separator: 0x20).flatMap { word -> [Candidate] in
            let name = word.split(separator: UInt8(ascii: "/")).last ?? word
            let own = Program.byName[Array(name)].map { secrets(of: $0, named: name.indices, in: text) } ?? []
            let isShort = word.startIndex > 0 && word.map(\.lowercased).elementsEqual("-p".utf8)
            return own + [isShort ? secret(afterShortOptionAt: word.startIndex - 1, in: text) : nil].compactMap { $0 }
        }
    }

    /// In any program, `-p` beside a user's name is likely a password.
    static func secret(afterShortOptionAt start: Int, in text: Text) -> Candidate? {
        var words = ShellWords(text, after: start + 3)
        guard let value = words.next().map({ ShellWords.unquoted($0, in: text) }), Shape(text[value]).isStrongPassword
        else { return nil }
        let line = Array(text.lead(of: start) + text[start...].prefix(200).prefix { !$0.isLineBreak })
        guard [" -u", " -U", " --user", " -l ", "login"].contains(where: { line.holds($0.utf8) }) else { return nil }
        return Candidate(value: value, setting: .argument(isSure: false), key: "password")
    }

    /// Whether what follows a value is another option or nothing, and no sentence.
    private static func endsOptions(_ words: inout ShellWords, in text: Text) -> Bool {
        words.next().map { text[ShellWords.unquoted($0, in: text)].first == UInt8(ascii: "-") } ?? true
    }

    private static func value(at place: Program.Place, among words: [Range<Int>], in text: Text) -> Range<Int>? {
        func value(of option: String, mayStandApart: Bool = true) -> Range<Int>? {
            guard let index = words.firstIndex(where: { text[$0].starts(with: option.utf8) }) else {
                guard case .login = place else { return nil }
                // It may be the last of several short ones, as in `-fsu`.
                let last = words.firstIndex {
                    option.utf8.count == 2 && (3...6).contains($0.count) && text[$0].first == option.utf8.first
                        && text[$0].last == option.utf8.last && text[$0].dropFirst().allSatisfy(\.isLetter)
                }
                return last.flatMap { words.dropFirst($0 + 1).first }
            }
            let rest = text[words[index]].dropFirst(option.utf8.count)
            guard rest.isEmpty else { return rest.drop { $0 == UInt8(ascii: "=") }.indices }
            return mayStandApart ? words.dropFirst(index + 1).first : nil
        }
        switch place {
        case .option(let option):
            // A longer option may begin with the same letter.
            return value(of: option).flatMap { words.contains($0) || !text[$0].allSatisfy(\.isLowercase) ? $0 : nil }
        case .joined(let option): return value(of: option, mayStandApart: false)
        case .login(let option, let signs):
            return value(of: option).flatMap { login in
                text[login].firstIndex { $0.isAny(of: signs) }.map {
                    // Its mask must not begin inside a quote that ends in it.
                    text[login].first?.isAny(of: "\"'") == true && text[login].first != text[login].last
                        ? login : $0 + 1..<login.upperBound
                }
            }
        case .operand(let word, let distance):
            let start = word.isEmpty ? 0 : words.firstIndex { text[$0].elementsEqual(word.utf8) }.map { $0 + 1 }
            return start.flatMap {
                words[$0...].filter {
                    text[$0].first?.isAny(of: "-/") == false || word.isEmpty && text[$0].first == UInt8(ascii: "/")
                }.dropFirst(distance - 1).first
            }
        }
    }
}
