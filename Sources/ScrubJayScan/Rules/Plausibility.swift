import ScrubJayFormats

/// How sure it is that a value belongs to its key.
enum Setting: Equatable, Sendable {
    /// A format's reader said so.
    case parsed
    case cookie
    /// They stand side by side in a text. That is doubtful in a comment, and with only a colon between them.
    case text(isQuoted: Bool, isDoubtful: Bool)
    /// The same, with no sign between them.
    case unsigned(isQuoted: Bool, Standing)

    enum Standing {
        /// The two are a line of their own, or the value is in quotes.
        case plain
        case amongWords
        case doubtful
    }
}

/// What a key says beyond the rule that it matches.
struct KeyTraits {
    /// Whether it ends in the word that matched.
    var isExact: Bool = true
    /// Whether its value is as often the name of a secret that is kept elsewhere.
    var mayName: Bool = false
    /// Whether it is spelled like a variable of the environment.
    var isVariable: Bool = false
    /// Whether it ends in `pass`, which only in configuration is sure to mean a password.
    var isPass: Bool = false
    var isPlural: Bool = false
    /// Whether it names a token or a cookie, and not the secret that a server signs those with.
    var namesSession: Bool = false
}

extension DetectionRule {
    /// The severity of what this rule's pattern matched, or nil if it is nothing.
    ///
    /// `isAmongNumbers` if most of the text's long numbers cannot be cards.
    func severity(
        ofMatch whole: Range<Int>, secret: Range<Int>, in text: Text, key: [UInt8], genre: Genre, isAmongNumbers: Bool
    ) -> Severity? {
        if check == .none { return severity }
        if check == .email {
            // Short addresses turn up in random bytes.
            let local: Int = text[..<whole.lowerBound].suffix(64).reversed().prefix { $0 > 0x20 && $0 < 0x7F }.count
            let around: Slice<Text> = text[max(0, whole.lowerBound - 12)..<min(text.count, whole.upperBound + 12)]
            let isBinary = around.contains { $0 < 9 || $0 > 0x7E }
            return !isBinary || (local >= 2 && whole.count >= 8 && !text[whole].contains(where: \.isUppercase))
                ? severity : nil
        }
        let shape = Shape(text[secret])
        let usual: Severity = genre.isData || genre == .settings ? severity : .medium
        if let isSound = checksum?.holds(for: Array(text[whole])), !shape.isPlaceholder {
            // A made-up token under a released rule stays what it was.
            if isSound || yields { return isSound ? severity : .medium }
        }
        switch check {
        case .randomToken:
            let isSure = secret.lowerBound - whole.lowerBound >= 8 && !shape.isResourceName
            return shape.isPlaceholder || !(isSure || shape.isRandom || shape.digits * 5 > shape.count)
                ? nil : genre == .samples ? .medium : severity
        case .argument:
            guard !shape.isPlaceholder, !shape.isReference, !shape.isFileName,
                shape.bytes.first?.isAny(of: "-$<") == false,
                (shape.isMixed && shape.count >= 6 && shape.spaces == 0 && (shape.digits > 0 || shape.isNoisy))
                    || shape.isRandom
            else { return nil }
            return usual
        case .token:
            return shape.isPlaceholder || shape.bytes.suffix(16).isOneWord
                ? nil : genre == .samples ? .medium : severity
        case .urlPassword:
            guard !shape.isPlaceholder, String(validating: text[whole], as: UTF8.self) != nil else { return nil }
            return shape.isRandom && shape.count >= 16 && genre.isOwnCode ? severity : usual
        case .authorization:
            if text[whole.lowerBound + 1] == UInt8(ascii: "a") {
                let pair: [UInt8] = Base64.decode(shape.bytes) ?? []
                return pair.dropFirst().contains(UInt8(ascii: ":")) && pair.allSatisfy { $0 >= 0x20 && $0 < 0x7F }
                    ? usual : nil
            }
            return !shape.isPlaceholder && (shape.isRandom || (shape.isMixed && shape.count >= 12)) ? usual : nil
        case .statement:
            guard genre.isWritten, !shape.isPlaceholder, !shape.isReference, !shape.isFileName, !shape.isLabel,
                !shape.namesAKey, shape.bytes.first?.isAny(of: "-$<") == false
            else { return nil }
            return usual
        case .random: return genre.isData && shape.isRandom && !shape.isPlaceholder ? severity : nil
        case .card:
            let context: [UInt8] = (key + text[max(0, whole.lowerBound - 40)..<whole.lowerBound]).map(\.lowercased)
            if ["card", "visa", "amex", "cc_", "ccn", "payment"].contains(where: { context.holds($0.utf8) }) {
                return usual
            }
            // One in ten of all long numbers passes Luhn's test.
            guard genre.isData, !context.prefix(key.count).reversed().starts(with: "di".utf8) else { return nil }
            let isInBinary = context.suffix(8).contains { $0 < 9 }
            return shape.isNumber && (shape.count != 16 || isInBinary) || isAmongNumbers ? .medium : severity
        case .example, .none, .email, .password, .pin, .credential, .looseCredential, .session, .someKey:
            return shape.isPlaceholder ? nil : usual
        }
    }

    /// The severity of a value under a key that this rule matched.
    func severity(ofValue value: Text, under key: KeyTraits, setting: Setting, genre: Genre) -> Severity? {
        let scheme: String? = ["Bearer ", "Basic ", "Token "].first { value.starts(with: $0.utf8) }
        guard value.count >= (check == .someKey ? 24 : 3) else { return nil }
        let shape = Shape(value.dropFirst(scheme?.utf8.count ?? 0))
        guard shape.count >= 3, !shape.isReference, !shape.isLabel, !shape.isPlaceholder else { return nil }
        if check == .pin {
            if case .unsigned = setting { return nil }
            return key.isExact && genre.isData && shape.isNumber && shape.count <= 8 ? severity : nil
        }
        guard shape.count >= 4 else { return nil }
        if check == .someKey {
            let isPublic =
                shape.isFingerprint || shape.isUUID || ["pk_", "AAAA"].contains { shape.bytes.starts(with: $0.utf8) }
            guard shape.isToken || (shape.isLongNoise && genre.configures), shape.count >= 24, !isPublic else {
                return nil
            }
            // A cache's key is words and a digest.
            let hasWord = shape.bytes.split { $0.isAny(of: "-_") }.contains {
                $0.count >= 4 && $0.dropFirst().allSatisfy(\.isLowercase)
            }
            return (genre.configures && !hasWord) || (genre.isData && key.isVariable)
                ? severity : genre == .code && key.isVariable ? .medium : nil
        }
        let check: Check = key.isPass && genre.configures ? .password : check
        if case .unsigned(let isQuoted, let standing) = setting {
            guard key.isExact, check != .session, isQuoted || genre.isData || genre == .settings else { return nil }
            return Self.severity(ofUnsigned: shape, check: check, isQuoted: isQuoted, standing: standing, genre: genre)
        }
        guard genre.isData else {
            return key.isExact && check != .session
                ? severity(inCode: shape, check: check, isPlural: key.isPlural, setting: setting, genre: genre) : nil
        }
        let parsed = parsedSeverity(of: shape, check: check, isExact: key.isExact)
        guard case .text(let isQuoted, let isDoubtful) = setting else {
            if case .cookie = setting { return shape.count >= 8 && (key.isExact || shape.isRandom) ? severity : nil }
            return parsed
        }
        guard isQuoted || !shape.bytes.contains(where: { $0.isAny(of: "([{") }) || shape.isRandom, let parsed else {
            return nil
        }
        if shape.isToken { return parsed }
        guard key.isExact, shape.spaces == 0 || isQuoted else { return nil }
        if shape.count >= 6, shape.isMixed, shape.spaces == 0, check != .looseCredential || shape.count >= 12 {
            return isDoubtful ? .medium : parsed
        }
        guard check == .password, isQuoted else { return nil }
        guard genre == .configuration, !shape.namesAKey, shape.count >= 6 else { return isDoubtful ? nil : .medium }
        return isDoubtful ? .medium : parsed
    }

    private func severity(inCode shape: Shape, check: Check, isPlural: Bool, setting: Setting, genre: Genre)
        -> Severity?
    {
        // What a reader of settings makes of source code may be an expression.
        var isLiteral = shape.isMixed && shape.spaces == 0 && shape.digits > 0
        if case .text(let isQuoted, let isDoubtful) = setting {
            guard isQuoted else { return shape.isToken ? .medium : nil }
            isLiteral = !isDoubtful
        }
        if shape.isToken || (shape.isNoisy && shape.count >= 32 && shape.symbols > 1 && check == .credential) {
            return check == .looseCredential || !genre.isOwnCode ? .medium : severity
        }
        guard check != .looseCredential, shape.count >= 6 else { return nil }
        let isMixed = shape.isMixed && shape.spaces == 0
        guard isLiteral, genre.isWritten, !shape.namesAKey, !shape.isFileName, !shape.isDottedName else {
            return isMixed ? .medium : nil
        }
        // Constants in code are words joined by underscores.
        let isConstant = shape.digits + shape.symbols == 0 && shape.bytes.contains { $0.isAny(of: "_-") }
        guard isMixed || (!isConstant && (shape.spaces == 0 || shape.uppercase == 0)) else { return nil }
        let isSure =
            (isMixed && shape.count >= 8) || (check == .password && shape.uppercase + shape.spaces == 0 && !isPlural)
        return genre == .settings && isSure ? severity : .medium
    }

    private static func severity(
        ofUnsigned shape: Shape, check: Check, isQuoted: Bool, standing: Setting.Standing, genre: Genre
    ) -> Severity? {
        let isGenerated = shape.isToken || (isQuoted && shape.isLongNoise)
        if isGenerated {
            let isSure = genre.configures || (genre == .code && check != .looseCredential)
            return isSure && standing != .doubtful ? .high : .medium
        }
        guard check == .password || (check == .credential && isQuoted), shape.spaces == 0, shape.count >= 6,
            !shape.isFileName, !shape.namesAKey, isQuoted || !shape.bytes.contains(UInt8(ascii: "("))
        else { return nil }
        let isName = shape.isResourceName && shape.bytes.contains { $0.isAny(of: "-_./:") }
        if !isName, shape.isMixed, shape.digits > 0, shape.count >= 8 {
            return genre.configures && standing != .doubtful ? .high : .medium
        }
        return genre.configures && standing == .plain && check == .password ? .medium : nil
    }

    private func parsedSeverity(of shape: Shape, check: Check, isExact: Bool) -> Severity? {
        guard isExact else {
            let isSecret: Bool =
                check == .password
                ? shape.isMixed && shape.count >= 6 : shape.count >= 16 && check != .session
            guard isSecret, shape.spaces == 0, shape.isRandom || check == .password else { return nil }
            return shape.isUUID ? .medium : severity
        }
        if check == .password {
            // A translation of the word "password" is capitalised or not in Latin letters, and has no digits.
            let mayBeLabel = shape.digits == 0 && !shape.isRandom && shape.bytes.first?.isLowercase == false
            let isWord = shape.symbols == 0 && (shape.count < 20 || shape.lowercase + shape.uppercase < 20)
            let isSentence =
                shape.spaces >= 4 && shape.bytes.first?.isLowercase == false && shape.bytes.last == UInt8(ascii: ".")
            let isCommand =
                shape.spaces > 0
                && shape.bytes.split(whereSeparator: \.isBlank).contains {
                    Shape($0).isFileName && $0.count > 4 && $0.last?.isLetter == true
                }
            return isSentence || isCommand || (mayBeLabel && (isWord || shape.spaces > 0) && !shape.isNoisy)
                ? .medium : severity
        }
        guard shape.spaces == 0 else {
            return shape.bytes.split(whereSeparator: \.isSpace).contains { $0.count >= 16 && Shape($0).isRandom }
                ? severity : nil
        }
        // Programs make keys and tokens of ASCII, so this is a translation.
        if shape.digits + shape.symbols == 0, shape.bytes.contains(where: { $0 >= 0x80 }) { return .medium }
        if shape.bytes.first == UInt8(ascii: "-"), shape.digits == shape.count - 1 { return nil }
        if check == .credential { return shape.count >= 6 && (!shape.isNumber || shape.count >= 8) ? severity : nil }
        guard shape.count >= (check == .session || shape.isNumber ? 16 : 8) else { return nil }
        if check == .session { return shape.isUUID ? .medium : shape.isRandom ? severity : nil }
        return shape.isRandom || shape.digits > 0 ? severity : shape.count >= 16 ? .medium : nil
    }
}

extension ArraySlice<UInt8> {
    /// Whether this is lower-case words, as in a name that happens to begin like a token.
    fileprivate var isOneWord: Bool {
        allSatisfy { $0.isLowercase || $0.isAny(of: "_-.") } && contains { !$0.isLetter }
    }
}
