import ScrubJay

/// A parsed command line. Its words are bytes. No message repeats a value, which may be a misplaced secret.
struct Arguments {
    private(set) var command: Command?
    /// The first word of a two-word command, if the second is missing.
    private(set) var family: String?
    private(set) var operands: [BytePath] = []
    /// The words as they were given.
    private(set) var typed: [BytePath] = []
    /// The process, for the one command that gives it up.
    var process: OwnProcess?
    private var values: [String: [BytePath]] = [:]

    mutating func parse(_ words: [BytePath]) throws {
        typed = words
        var rest = words[...]
        var given: [Flag] = []
        while let word = rest.popFirst() {
            if word == "--" {
                for operand in rest { try take(operand) }
                break
            } else if word.hasPrefix("-"), word != "-" {
                given += try takeFlags(word, from: &rest)
            } else {
                // Otherwise the program's own options would be taken for ours.
                if command?.startsProgram == true, !operands.isEmpty { throw mistake("put -- before the command") }
                try take(word)
            }
        }
        guard let command, !has(.help), !has(.version) else { return }
        if let stray = given.first(where: { flag in !command.flags.contains { $0.name == flag.name } }) {
            throw unknown("--\(stray.name)")
        }
        guard command.operandCount.contains(operands.count) else {
            let count: String = operands.count < command.operandCount.lowerBound ? "too few" : "too many"
            throw ScrubJayError(.usage, "\(count) arguments", hint: "usage: \(command.usage) [OPTIONS]")
        }
    }

    func has(_ flag: Flag) -> Bool { values[flag.name] != nil }
    func all(_ flag: Flag) -> [BytePath] { values[flag.name] ?? [] }
    subscript(flag: Flag) -> BytePath? { values[flag.name]?.first }
    func text(_ flag: Flag) -> String? { self[flag]?.jsonText }
    func choice<Value: RawRepresentable<String>>(_ flag: Flag) -> Value? { text(flag).flatMap(Value.init) }

    func number<Value: FixedWidthInteger>(_ flag: Flag) throws -> Value? {
        try text(flag).map {
            guard let number = Value($0) else { throw mistake("--\(flag.name) needs a whole number in range") }
            return number
        }
    }

    func require(_ flag: Flag) throws -> BytePath {
        guard let value = self[flag] else { throw mistake("--\(flag.name) is needed") }
        return value
    }

    func refuse(_ one: Flag, with other: Flag) throws {
        if has(one), has(other) { throw mistake("--\(one.name) and --\(other.name) do not go together") }
    }

    func mistake(_ cause: Message) -> ScrubJayError {
        ScrubJayError(.usage, cause, hint: "see 'scrubjay \(command.map { "\($0.name) " } ?? "")--help'")
    }

    private mutating func take(_ word: BytePath) throws {
        if let first = command {
            // A command may also be the first word of another.
            guard operands.isEmpty, let longer = Command.all.first(where: { $0.name == "\(first.name) \(word)" }) else {
                return operands.append(word)
            }
            return command = longer
        }
        let name: String = (family.map { "\($0) " } ?? "") + word.description
        command = Command.all.first { $0.name == name }
        if command != nil { return }
        if family == nil, Command.all.contains(where: { $0.name.hasPrefix("\(name) ") }) { return family = name }
        let prefix: String = family.map { "\($0) " } ?? ""
        let names: [String] = Command.all.filter { $0.name.hasPrefix(prefix) }.map {
            String($0.name.dropFirst(prefix.count).prefix { $0 != " " })
        }
        throw ScrubJayError(
            .usage, "there is no command '\(name)'",
            hint: word.description.closest(among: names).map { "did you mean '\(prefix)\($0)'?" }
                ?? "see 'scrubjay \(prefix)--help'")
    }

    /// Takes `--name`, `--name=value`, or a cluster such as `-rfn5`.
    private mutating func takeFlags(_ word: BytePath, from rest: inout ArraySlice<BytePath>) throws -> [Flag] {
        let known: [Flag] = (command?.flags ?? Command.all.flatMap(\.flags)) + [.version]
        if word.hasPrefix("--") {
            let parts: [ArraySlice<UInt8>] = word.bytes.dropFirst(2).split(
                separator: UInt8(ascii: "="), maxSplits: 1, omittingEmptySubsequences: false)
            let name = Array(parts[0]).escaped(forTerminal: true)
            guard let flag = known.first(where: { $0.name == name }) else { throw unknown("--\(name)") }
            try record(flag, attached: parts.count > 1 ? BytePath(bytes: Array(parts[1])) : nil, from: &rest)
            return [flag]
        }
        var letters: ArraySlice<UInt8> = word.bytes.dropFirst()
        var flags: [Flag] = []
        while let letter = letters.popFirst() {
            guard
                let flag: Flag = known.first(where: {
                    $0.short?.asciiValue == (letter == UInt8(ascii: "R") ? UInt8(ascii: "r") : letter)
                })
            else {
                throw unknown("-" + [letter].escaped(forTerminal: true), typed: word.description)
            }
            flags.append(flag)
            try record(
                flag, attached: flag.value == nil || letters.isEmpty ? nil : BytePath(bytes: Array(letters)),
                from: &rest)
            if flag.value != nil { break }
        }
        return flags
    }

    private mutating func record(_ flag: Flag, attached: BytePath?, from rest: inout ArraySlice<BytePath>) throws {
        guard let kind = flag.value else {
            if attached != nil { throw mistake("--\(flag.name) takes no value") }
            return values[flag.name] = []
        }
        // Were the next flag taken for a value that an unset variable left out, `--dry-run` could go missing.
        let isMissing = attached == nil && rest.first?.hasPrefix("--") != false
        guard !isMissing, let value = attached ?? rest.popFirst(),
            !value.isEmpty || ["account", "label"].contains(flag.name)
        else {
            throw mistake("--\(flag.name) needs a value, \(kind)")
        }
        guard flag.choices.isEmpty || flag.choices.contains(value.description) else {
            throw ScrubJayError(
                .usage, "that is not a value for --\(flag.name)",
                hint: value.description.suggestion(among: flag.choices))
        }
        guard
            self[flag] ?? value == value
                || (flag.repeats
                    && (["backup", "restore"].contains(command?.name) || flag.name != "app" && flag.name != "group"))
        else {
            throw mistake("--\(flag.name) is given twice")
        }
        values[flag.name, default: []].append(value)
    }

    private func unknown(_ name: String, typed: String? = nil) -> ScrubJayError {
        let names: [String] = (command?.flags ?? Command.all.flatMap(\.flags)).map(\.name)
        let error: ScrubJayError = mistake("\(command?.name ?? "scrubjay") has no option \(name)")
        let closest: String? = String((typed ?? name).drop { $0 == "-" }).closest(among: names)
        return closest.map { error.recoded(as: .usage, remedy: .text("did you mean '--\($0)'?")) } ?? error
    }
}
