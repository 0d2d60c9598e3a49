import ScrubJayFormats

/// What stands where a secret would, and is none: a placeholder, a reference or a label.
extension Shape {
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

    /// Whether it stands in for a secret, or says where one is kept.
    var isPlaceholder: Bool {
        let lower = bytes.map(\.lowercased)
        guard let first = lower.first, let last = lower.last else { return true }
        if lower.allSatisfy({ $0 == first }) { return !first.isDigit || count > 8 }
        if isNameAndVariable { return true }
        if lower.starts(with: "*sensitive*data*".utf8) { return true }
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

    /// As in `admin:$PW`.
    private var isNameAndVariable: Bool {
        let rest = bytes.drop(while: \.isLowercase)
        return rest.count > 3 && rest.starts(with: ":$".utf8)
            && rest.dropFirst(2).allSatisfy { $0.isUppercase || $0.isAny(of: "_{}") }
    }

    /// Whether it has what hardly anything but a regular expression does.
    var isPattern: Bool {
        if bytes.suffix(2).elementsEqual(")$".utf8), bytes.count(where: { $0 == UInt8(ascii: "|") }) > 1 { return true }
        return symbols > 2
            && [#"\.("#, #"\d\"#, #"\d+"#, #"\d{"#, #"\s*"#, #"\s+"#, "[0-9]", "[a-z", "[A-Z", "(?:"].contains {
                bytes.holds($0.utf8)
            }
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
            "@Microsoft.KeyVault(",
        ]
        .contains(where: { bytes.starts(with: $0.utf8) }) {
            return true
        }
        if namesAsset || isPort || isEntryPoint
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
    var isRoute: Bool {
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
            && (digits == 0 || bytes.holds("cli:".utf8))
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
}
