import ScrubJayFormats

/// What a value looks like, which is how a secret is told from a label, a placeholder or a piece of code.
struct Shape {
    private static let endingLikeKey: [String] = ["monkey", "donkey", "turkey", "hockey", "whiskey", "mickey"]
    private static let stockWords: Set<String> = [
        "null", "none", "nil", "true", "false", "yes", "no", "undefined", "empty", "unset", "default", "unknown",
        "string", "hidden", "required", "optional", "enabled", "disabled", "todo", "n/a", "password", "passwd", "pass",
        "passphrase", "secret", "token", "bearer", "basic", "apikey", "api_key", "not set", "(null)", "off", "auto",
        "always", "never", "on_create", "integer", "boolean", "number", "object", "varchar(255)", "varchar2", "hashed",
        "encrypted", "invalid", "confirmed", "nullable", "warn", "error", "value",
        "1password", "passwort", "kennwort", "wachtwoord", "senha", "contraseña", "mot de passe", "salasana",
        "lösenord", "пароль", "Пароль", "şifre", "Şifre", "hasło", "jelszó", "adgangskode",
        // The example in the openssl.cnf that every system has.
        "pass:insta",
        // YAML's tags.
        "!!binary", "!!str",
        // What stands in a password's place after a token.
        "x-oauth-basic",
    ]
    private static let assetSuffixes: [String] = [
        ".js", ".mjs", ".jsx", ".ts", ".tsx", ".vue", ".css", ".scss", ".map", ".html", ".php", ".py", ".rb", ".png",
        ".svg",
    ]
    private static let masks: [[UInt8]] = ["...", "***", "•••"].map { Array($0.utf8) }
    private static let substitutions: [(opening: String, closing: String)] = [
        ("${", "}"), ("{{", "}}"), ("$(", ")"), ("%(", ")"), ("#{", "}"),
    ]
    private static let standIns: [[UInt8]] = [
        "your", "changeme", "change_me", "change-me", "replace", "placeholder", "redacted", "filtered", "no_log_param",
    ].map { Array($0.utf8) }
    /// How sops, Jasypt, Spring and Ansible begin a value that they have encrypted.
    private static let sealedPrefixes: [String] = ["ENC[", "ENC(", "{cipher}", "$ANSIBLE_VAULT;"]

    let bytes: [UInt8]
    private(set) var digits: Int = 0
    private(set) var lowercase: Int = 0
    private(set) var uppercase: Int = 0
    private(set) var spaces: Int = 0
    /// Punctuation that neither names nor the usual encodings of tokens have.
    private(set) var symbols: Int = 0
    /// Runs of digits, and words as camel case divides them.
    private var segments: Int = 0
    /// How often a byte is of another kind than the one before it.
    private var turns: Int = 0

    /// Only the start of a long value counts.
    init(_ value: some Sequence<UInt8>) {
        bytes = Array(value.prefix(256)).trimmed
        var previous: UInt8 = 0
        for (index, byte) in bytes.enumerated() {
            if byte.isDigit {
                digits += 1
                if !previous.isDigit { segments += 1 }
            } else if byte.isLowercase {
                lowercase += 1
                if !previous.isLetter || (previous.isUppercase && index > 1 && bytes[index - 2].isUppercase) {
                    segments += 1
                }
            } else if byte.isUppercase {
                uppercase += 1
                if !previous.isUppercase { segments += 1 }
            } else if byte.isSpace {
                spaces += 1
            } else if byte < 0x80, !byte.isAny(of: "_-+/=.:~|") {
                symbols += 1
            }
            if index > 0,
                byte.isDigit != previous.isDigit || byte.isLowercase != previous.isLowercase
                    || byte.isUppercase != previous.isUppercase
            {
                turns += 1
            }
            previous = byte
        }
    }

    var count: Int { bytes.count }
    var isNumber: Bool { digits == count }
    /// Letters with digits or symbols, as people choose passwords.
    var isMixed: Bool { lowercase + uppercase > 0 && digits + symbols > 0 }
    var isUUID: Bool { count == 36 && bytes.split(separator: UInt8(ascii: "-")).map(\.count) == [8, 4, 4, 4, 12] }

    /// Whether it is drawn from letters, digits and punctuation alike, as generated passwords are.
    var isNoisy: Bool { count >= 10 && spaces == 0 && turns * 10 > count * (count < 32 ? 5 : 4) }

    /// Whether it could be the id of a PGP key.
    var isFingerprint: Bool {
        (count == 16 || count == 40) && lowercase == 0 && bytes.allSatisfy { $0.hexValue != nil }
    }

    /// Whether it is a long key with punctuation, as WordPress makes them.
    var isLongNoise: Bool { count >= 32 && symbols > 2 && spaces < 4 && digits > 0 && turns * 10 > count * 4 }

    var isToken: Bool { count >= 16 && symbols == 0 && isRandom }

    /// Whether it is itself a name for a secret, such as `db_password`.
    var namesAKey: Bool {
        digits + symbols == 0 && spells(anyOf: ["passw", "token", "secret", "key", "auth"])
            && (bytes.contains { $0.isAny(of: "_-. ") } || (uppercase > 0 && lowercase > 0))
    }

    /// In any case. Some words only end like "key".
    func spells(anyOf words: [String]) -> Bool {
        let lower = bytes.map(\.lowercased)
        return words.contains { word in
            lower.holds(word.utf8) && (word != "key" || !Self.endingLikeKey.contains { lower.holds($0.utf8) })
        }
    }

    /// Whether it is words in lower case, as Kubernetes and Docker name their secrets.
    var isResourceName: Bool {
        uppercase == 0 && symbols == 0 && !isRandom && (digits == 0 || bytes.contains { $0.isAny(of: "-_") })
    }

    /// Whether it is such a name with several parts, as a module has.
    var isDottedName: Bool { isResourceName && bytes.count { $0 == UInt8(ascii: ".") } >= 2 }

    /// Whether it is such a name with a suffix.
    var isFileName: Bool {
        isResourceName
            && bytes.lastIndex(of: UInt8(ascii: ".")).map { bytes[($0 + 1)...].allSatisfy(\.isLetter) } == true
    }

    /// Whether a program made it: it changes between cases and digits far more often than words do.
    var isRandom: Bool {
        let characters = digits + lowercase + uppercase
        guard characters >= 10, spaces == 0 else { return false }
        let runs: [ArraySlice<UInt8>] = bytes.split { !$0.isAlphanumeric }
        let inWords: Int = bytes.split { !$0.isLowercase }.reduce(0) { $0 + ($1.count >= 4 ? $1.count + 1 : 0) }
        if uppercase > 0, inWords * 3 > characters * 2 { return false }
        let changes = segments - runs.count
        let longest: Int = runs.map(\.count).max() ?? 0
        if digits > 0, lowercase > 0, uppercase > 0, longest >= 20 { return changes * 4 > characters || digits > 3 }
        if digits > 1, lowercase == 0 || uppercase == 0, longest >= 20 { return changes * 8 > characters }
        return changes * 10 > characters * 3
    }

    /// Whether it stands in for a secret, or says where one is kept.
    var isPlaceholder: Bool {
        let lower = bytes.map(\.lowercased)
        guard let first = lower.first, let last = lower.last else { return true }
        if lower.allSatisfy({ $0 == first }) { return !first.isDigit || count > 8 }
        if lower.holds("example".utf8) || lower.holds("xxxxxx".utf8) { return true }
        // What is cut short to be shown.
        if count < 48, lower.suffix(3).elementsEqual("...".utf8), symbols == 0 { return true }
        if MaskBook.isMask(bytes) || MaskBook.occurs(in: bytes) || isSealed { return true }
        if Self.sealedPrefixes.contains(where: { bytes.starts(with: $0.utf8) }) { return true }
        let isEnclosed = (first == UInt8(ascii: "<") && last == UInt8(ascii: ">")) || lower.starts(with: "${".utf8)
        if isEnclosed, !isNoisy || (lower.starts(with: "${".utf8) && lower.contains(UInt8(ascii: "}"))) { return true }
        // A long word of mixed case holds a few letters like "your" by chance now and then.
        if isRandom || isNoisy
            || (count >= 20 && digits + lowercase + uppercase == count && min(lowercase, uppercase) * 8 > count)
        {
            return false
        }
        if Self.stockWords.contains(Array(lower.prefix { $0 != UInt8(ascii: "|") }).lossyText)
            || Self.masks.contains(where: lower.holds) || hasSubstitution
        {
            return true
        }
        // Nobody adds both digits and punctuation to a word that only stands in.
        if digits == 0 || symbols == 0, Self.standIns.contains(where: lower.holds) { return true }
        // A generated one has three of these by chance now and then.
        if digits == 0 || (symbols == 0 && min(lowercase, uppercase) == 0), lower.holds("xxx".utf8) { return true }
        // The name of a variable.
        if lowercase + digits + symbols == 0,
            ["_KEY", "_TOKEN", "_SECRET", "_PASSWORD"].contains(where: { bytes.suffix($0.count).elementsEqual($0.utf8) }
            )
        {
            return true
        }
        if bytes.starts(with: "$$(".utf8) { return true }
        if first == UInt8(ascii: "$"), last == UInt8(ascii: "}") { return true }
        if first.isAny(of: "[{%@(") && last.isAny(of: "]}%@)") { return true }
        if first.isAny(of: "$%"), symbols == 1,
            digits == 0 || lowercase == 0 || Shape(bytes.dropFirst()).isVariable
        {
            return true
        }
        return false
    }

    /// What Sealed Secrets and Amazon's KMS write, in base64. It is made to be shared.
    private var isSealed: Bool {
        count >= 200 && symbols == 0
            && ["AgA", "AgB", "AgC", "AgD", "AQA", "AQB", "AQC", "AQD", "AQICAH"].contains {
                bytes.starts(with: $0.utf8)
            }
    }

    /// One that is not closed counts in a value with no other symbols, since a search of raw text cuts it short.
    private var hasSubstitution: Bool {
        Self.substitutions.contains { opening, closing in
            guard let start = bytes.offset(of: opening.utf8) else { return false }
            let rest = Array(bytes[(start + opening.utf8.count)...])
            return symbols <= 2 || bytes.starts(with: opening.utf8)
                || (rest.first.map { $0.isLetter || $0.isAny(of: " ._") } == true && rest.holds(closing.utf8))
        }
    }

    /// Whether it is a path, an address, a digest, a version or a date.
    var isReference: Bool {
        guard let first = bytes.first else { return false }
        if [
            "http://", "https://", "file:", "./", "../", "~/", "arn:", "sha512-", "sha384-", "sha256-", "sha1-",
            // How npm names a package's source.
            "workspace:", "github:", "npm:", "link:", "git+", "catalog:",
            // How programs name a variable, or a place in a vault.
            "op://", "ref+vault://", "ref+awssecrets://", "os.environ", "process.env.", "import.meta.env.",
        ]
        .contains(where: { bytes.starts(with: $0.utf8) }) {
            return true
        }
        if namesAsset || isPort || isEntryPoint || isRoute
            || (["var.", "local."].contains { bytes.starts(with: $0.utf8) } && isVariable)
        {
            return true
        }
        // systemd gives a credential's name and its file.
        if bytes.drop(while: \.isInName).starts(with: ":/".utf8), !has(anyOf: "@"), !isRandom, symbols == 0,
            uppercase == 0
        {
            return true
        }
        if first == UInt8(ascii: "/") || bytes.dropFirst().starts(with: ":\\".utf8) {
            let isOdd = (isNoisy && symbols > 1) || bytes.contains { $0.isAny(of: ";|<>\"`^!&?") }
            return !isOdd && (!isRandom || bytes.contains(UInt8(ascii: ".")))
        }
        let rest: ArraySlice<UInt8> = bytes.drop { $0.isAny(of: "^~>=<v ") }
        let number: ArraySlice<UInt8> = rest.prefix(while: \.isDigit)
        let next: [UInt8] = Array(rest.dropFirst(number.count).prefix(4))
        guard (1...4).contains(number.count), next.count >= 2, next[1].isDigit else { return false }
        return next[0] == UInt8(ascii: ".")
            ? (count < 30 || [".deb", ".rpm", ".gz", ".xz"].contains { bytes.suffix($0.count).elementsEqual($0.utf8) })
                && uppercase == 0
            : number.count == 4 && next[0] == UInt8(ascii: "-") && next.last == UInt8(ascii: "-")
    }

    /// As `/etc/services` has it.
    private var isPort: Bool {
        digits > 0 && ["/tcp", "/udp"].contains { bytes.dropFirst(digits).elementsEqual($0.utf8) }
    }

    private static let entryWords: Set<ArraySlice<UInt8>> = Set(
        words: "main cli run app cmd command commands script scripts console plugin plugins backend backends")

    private static let actions: Set<ArraySlice<UInt8>> = Set(words: "index show new create edit update destroy reset")

    /// A controller of Rails' and its action.
    private var isRoute: Bool {
        guard symbols == 1, digits + spaces + uppercase == 0, let sign = bytes.firstIndex(of: UInt8(ascii: "#")) else {
            return false
        }
        return Self.actions.contains(bytes[(sign + 1)...])
    }

    /// A module of Python's and a function in it.
    private var isEntryPoint: Bool {
        guard digits <= 1, symbols + spaces + uppercase == 0, let colon = bytes.firstIndex(of: UInt8(ascii: ":")) else {
            return false
        }
        return bytes[..<colon].contains(UInt8(ascii: "."))
            && bytes[(colon + 1)...].allSatisfy { $0.isAlphanumeric || $0 == UInt8(ascii: "_") }
            && (hasKeyWord || bytes.split { $0.isAny(of: ".:_") }.contains(where: Self.entryWords.contains))
    }

    /// Whether it is the relative path of a script, a page or a picture.
    private var namesAsset: Bool {
        symbols + spaces == 0 && bytes.suffix(6).contains(UInt8(ascii: "."))
            && (has(anyOf: "/") || hasKeyWord || (digits == 0 && (uppercase == 0 || isWordy)))
            && Self.assetSuffixes.contains { bytes.suffix($0.utf8.count).elementsEqual($0.utf8) }
    }

    /// Whether it is a few words about a credential, such as a prompt.
    var isLabel: Bool {
        let lower = bytes.map(\.lowercased)
        if ["パスワード", "密码", "密碼", "비밀번호"].contains(where: { bytes.starts(with: $0.utf8) }) { return digits == 0 }
        if bytes.starts(with: #"\u"#.utf8), bytes.count(where: { $0 == 0x5C }) * 6 == count { return true }
        return digits == 0 && (spaces > 0 || bytes.contains(UInt8(ascii: ".")))
            && [
                "password", "passphrase", "passcode", "token", "secret", "passwort", "mot de passe", "contraseña",
                "wachtwoord", "salasana", "lösenord",
            ]
            .contains { lower.holds($0.utf8) }
    }

    var isCard: Bool { hasCardPrefix && passesLuhn }

    private var passesLuhn: Bool {
        let sum: Int = bytes.filter(\.isDigit).reversed().enumerated().reduce(0) { sum, pair in
            let digit = Int(pair.element - UInt8(ascii: "0")) * (1 + pair.offset % 2)
            return sum + digit / 10 + digit % 10
        }
        return sum.isMultiple(of: 10)
    }

    /// Whether a card network issues numbers of this length with these first digits.
    private var hasCardPrefix: Bool {
        let prefix: Int = bytes.prefix(4).reduce(0) { $0 * 10 + Int($1 & 15) }
        let ranges: [ClosedRange<Int>] =
            switch digits {
            case 14: [3000...3059, 3600...3699, 3800...3899]
            case 15: [3400...3499, 3700...3799]
            case 16: [2221...2720, 3528...3589, 4000...4999, 5100...5599, 6011...6011, 6200...6299, 6440...6599]
            default: []
            }
        return ranges.contains { $0.contains(prefix) }
    }
}

extension [UInt8] {
    /// The suffix is in lower case.
    func ends(inAnyCase suffix: StaticString) -> Bool {
        suffix.withUTF8Buffer { suffix in
            count >= suffix.count
                && suffix.indices.allSatisfy { self[count - suffix.count + $0].lowercased == suffix[$0] }
        }
    }

    func holds(_ part: some Collection<UInt8>) -> Bool { offset(of: part) != nil }

    func offset(of part: some Collection<UInt8>) -> Int? {
        guard let first = part.first else { return 0 }
        return withUnsafeBufferPointer { text in
            text.indices.first { text[$0] == first && text[$0...].starts(with: part) }
        }
    }

    /// Those of a name, in lower case.
    static func words(of name: ArraySlice<UInt8>) -> [ArraySlice<UInt8>] {
        name.withUnsafeBufferPointer { [UInt8](wordsOf: $0) }.split(separator: UInt8(ascii: "_"))
    }

    /// The key as lower-case words joined by underscores: `APIKey` and `api-key` both give `api_key`.
    init(wordsOf key: Text) {
        self.init(unsafeUninitializedCapacity: 2 * key.count) { words, count in
            var index = 0
            while index < key.count {
                let byte = key[index]
                let startsWord: Bool =
                    byte.isUppercase && index > 0
                    && (key[index - 1].isLowercase || (index + 1 < key.count && key[index + 1].isLowercase))
                if startsWord || !byte.isAlphanumeric, count > 0, words[count - 1] != UInt8(ascii: "_") {
                    words[count] = UInt8(ascii: "_")
                    count += 1
                }
                if byte.isAlphanumeric {
                    words[count] = byte.lowercased
                    count += 1
                }
                index += 1
            }
            if count > 0, words[count - 1] == UInt8(ascii: "_") { count -= 1 }
        }
    }
}
