/// The rules that every scan applies. Where two match the same bytes, the earlier one is reported.
///
/// A pattern's first group, if it has one, is the secret. A rule costs nothing until one of its literals turns up.
extension DetectionRule {
    static let builtIn: [DetectionRule] =
        providerTokens + shapes + names + personalData + (moreProviderTokens + statements + moreNames).map(\.yielding)
        + [knownValue, unencryptedStore]

    package static let knownValue: DetectionRule = DetectionRule(
        "known-value", .high, .none, fix: "remove the value, or protect or wipe the file")
    static let unencryptedStore: DetectionRule = DetectionRule(
        "unencrypted-store", .low, .none, fix: "protect the database with 'scrubjay migrate'")
    static let passwordHash: DetectionRule = DetectionRule(
        "password-hash", .high, .example, fix: "replace the hash with *, or protect the file",
        literals: "$1$|$5$|$6$|$7$|$2a|$2b|$2x|$2y|$gy|$y$|$apr1|$argon2",
        pattern: #"\$(?:[1567]|2[abxy]|g?y|apr1|argon2(?:id?|d))\$(?:[\w./=,+]{1,90}\$){1,3}[\w./+]{22,200}"#)
    static let privateKey: DetectionRule = DetectionRule(
        "private-key", .high, .token, fix: "replace the key, and protect or wipe the file",
        literals: "-----BEGIN |PuTTY-User-Key-File-",
        pattern: #"(?:-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"#
            + #"(?:(?:[\s"',]|\\{1,2}[rn]|[A-Z][\w-]{2,20}: [^\r\n\\]{1,100}){0,100}+"#
            // Docker's log has each line in a record of JSON.
            + #"|(?:\\[rn]){0,2}"[^\n]{0,300}+\n[^\n]{0,300}?"(?=(?:[A-Za-z0-9+/]|\\/){64,76}[\\"])"#
            // A log or a comment puts something before each line.
            + #"|\r?\n[^\n]{0,200}?[ \t|>#](?=[A-Za-z0-9+/]{64,76}\r?\n))"#
            + #"|PuTTY-User-Key-File-\d:[\s\S]{0,3000}?Private-Lines: \d+\s+)((?:[A-Za-z0-9+/]|\\/){40,100})"#)

    /// Every key that a built-in rule matches holds one of these. The last two mark a JSON web key and a cookie.
    static let keyStems: [String] = [
        "pass", "pw", "psk", "pin", "cvv", "cvc", "mnemonic", "seed", "token", "key", "secret", "auth", "credential",
        "jwt", "bearer", "cookie", "sess", "sid", "remember", "salt", "pepper", "kty", "httponly",
    ]

    static let keychainFix: String = "move it to the keychain with 'scrubjay migrate', or wipe the file"

    private static let providerTokens: [DetectionRule] = [
        ("aws-access-key", "AKIA|ASIA", #"A[KS]IA(?<![A-Za-z0-9]....)[A-Z2-7]{16}(?![A-Za-z0-9])"#),
        (
            "github-token", "ghp_|gho_|ghu_|ghs_|ghr_|github_pat_",
            #"g(?:h[pousr]_[A-Za-z0-9]{36,255}|ithub_pat_\w{50,255})"#
        ),
        (
            "gitlab-token", "glpat-",
            #"glpat-[\w-]{20,300}(?:(?:\.[0-9a-z]{2})?\.[0-9a-z]{9}\b)?"#
        ),
        ("slack-token", "xox", #"xox[abeprs]-\d[A-Za-z0-9-]{18,250}"#),
        ("slack-webhook", "hooks.slack.com", #"hooks\.slack\.com/services/T\w{6,20}/B\w{6,20}/(\w{20,60})"#),
        ("stripe-key", "k_live_", #"k_live_(?<=[sr].{7})[A-Za-z0-9]{16,250}"#),
        ("google-api-key", "AIza", #"AIza(?<![A-Za-z0-9+/]....)[\w-]{35}(?![A-Za-z0-9+/])"#),
        ("google-oauth-token", "ya29.", #"ya29\.[\w.-]{30,2000}"#),
        ("google-client-secret", "GOCSPX-", #"GOCSPX-[\w-]{28}"#),
        ("ai-api-key", "sk-", #"sk-(?<![A-Za-z0-9]...)(?:(?:ant|proj|svcacct)-[\w-]{40,250}|[A-Za-z0-9]{48}\b)"#),
        ("sendgrid-key", "SG.", #"SG\.[\w-]{22}\.[\w-]{43}"#),
        ("npm-token", "npm_", #"npm_[A-Za-z0-9]{36}\b"#),
        ("pypi-token", "pypi-AgE", #"pypi-AgE[\w-]{50,2000}"#),
        ("hugging-face-token", "hf_", #"hf_(?<![A-Za-z0-9_]...)[A-Za-z]{34}\b"#),
        ("digitalocean-token", "_v1_", #"_v1_(?<=do[opr]....)[a-f0-9]{64}"#),
        ("shopify-token", "shpat_|shpca_|shppa_|shpss_", #"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}"#),
        ("vault-token", "hvs.|hvb.", #"hv[sb]\.[\w-]{24,500}"#),
        ("age-identity", "AGE-SECRET-KEY-1", #"AGE-SECRET-KEY-1[A-Z0-9]{58}"#),
    ].map { provider($0, $1, $2, check: .token) }

    private static let moreProviderTokens: [DetectionRule] = Providers.all.map { id, prefixes, rest in
        let quoted = prefixes.split(separator: "|").map { #"\Q\#($0)\E"# }.joined(separator: "|")
        return provider(id, prefixes, "(?<![A-Za-z0-9])(?:\(quoted))(\(rest))", check: .randomToken)
    }

    private static func provider(_ id: String, _ literals: String, _ pattern: String, check: Check) -> DetectionRule {
        var rule = DetectionRule(
            id, .high, check, fix: "revoke it, and keep the new one in the keychain", literals: literals,
            pattern: pattern)
        rule.checksum = Checksum(rule: id)
        rule.findsSession = id != "age-identity" && id != "google-api-key"
        return rule
    }

    private static let shapes: [DetectionRule] = [
        privateKey,
        DetectionRule(
            "jwt", .high, .example, fix: keychainFix, literals: "eyJ",
            pattern: #"eyJ[\w-]{10,2000}+\.(?:ey[\w-]{2,12000}+\.[\w-]{16,2000}|[\w-]{0,2000}+(?:\.[\w-]{12,}+){3})"#
        ).forSessions,
        DetectionRule(
            "url-credentials", .high, .urlPassword, fix: "take the password out of the URL, and change it",
            literals: #"://|:\/|:/\"#,
            pattern:
                #":\\?/\\?/(?!git@)[^\x00-\x20\x7F/:"'<>\\]{0,100}+:(?![^@]{1,2}@[\w.:-]{1,256}+(?![\w!$%*+=^~@]))"#
                // The last @ before the host ends the password.
                + #"([^\x00-\x20\x7F/@"<>\\]{1,256}+(?:@[^\x00-\x20\x7F/@"<>\\?,;'&|]{1,128}+(?=@)){0,4}+)@[\w\[${]"#),
        DetectionRule(
            "authorization-header", .high, .authorization, fix: keychainFix, literals: "Bearer |bearer |Basic |basic ",
            pattern: #"[Bb](?:earer|asic) ([\w+/.~-]{8,4000}+=*)"#
        ).forSessions,
        passwordHash,
        // A line of the file in which curl, wget and Python keep cookies.
        DetectionRule(
            "cookie-jar", .high, .random, fix: "end that session, and protect or wipe the file",
            literals: "\tTRUE\t|\tFALSE\t", pattern: #"\t(?:TRUE|FALSE)\t\d{0,19}\t[^\t\n]{1,200}\t"?([^\s"]{16,4000})"#
        ).forSessions,
    ]

    private static let moreNames: [DetectionRule] = [
        DetectionRule(
            "service-password", .high, .looseCredential, fix: keychainFix,
            key:
                "(?:smtp|ftp|imap|mail|db|sql|ldap|admin|root|user|control|store|key|bind|proxy|auth)(?:pass|pw)$|^npm_auth_ident$"
        ),
        DetectionRule(
            "key-variable", .high, .someKey, fix: keychainFix,
            key: "^(?!.*(?:pub|gpg|pgp|cache|site|host|idempoten|partition|object|s3_))(?:.+_)?(?:keys?|salt|pepper)$"
        ),
    ]

    private static let names: [DetectionRule] = [
        DetectionRule(
            "password", .high, .password, fix: keychainFix,
            key: named(
                "pass_?(?:word|phrase|code)|passwd|requirepass|masterauth|(?<![a-z])(?:pwd|psk)|(?<=_)(?:pass|pw)|mnemonic|seed_phrase"
            )
        ),
        DetectionRule("pin", .high, .pin, fix: keychainFix, key: named("(?<![a-z])z?(?:pin(?:_?code)?|cv[vc])")),
        DetectionRule(
            "credential", .high, .credential, fix: keychainFix,
            key: named(
                "(?:access|refresh|auth|api|bearer|session|(?<![a-z])id|login|user|bot|private|security)_?token"
                    + "|(?:api|secret|private|access|account|auth|encryption|signing|master|pre_?shared|decryption|validation)_?key"
                    + "|secret"
                    + "|(?<![a-z])authorization")),
        DetectionRule(
            "token", .high, .looseCredential, fix: keychainFix,
            key: named("token|credential|(?<![a-z])(?:o?auth(?!_events)|jwt|bearer|pass|cookie|app_key|client_key)")),
        DetectionRule(
            "session", .high, .session, fix: keychainFix,
            key: named("sess(?:ion)?(?:_?(?:id|key))?|(?<![a-z])(?:sid|remember_me)")),
        // Stores such as Realm and deleted rows put only a length or a type between a key and its value.
        DetectionRule(
            "stored-credential", .high, .random, fix: keychainFix,
            literals: "Password|password|Secret|secret|Token|token|api_K|api_k|apiK|apik",
            pattern: #"(?:[Pp]assword|[Ss]ecret|[Tt]oken|api_?[Kk]ey)[\x00-\x08\x0E-\x1F\x80-\xFF]{1,4}+"#
                + #"([\w+/=.~-]{16,2000})"#),
    ]

    private static let personalData: [DetectionRule] = [
        DetectionRule(
            "card-number", .high, .card, fix: "do not store card numbers; protect or wipe the file",
            outlines: "00000000000000|0000 0000 0000|0000-0000-0000|0000 000000 000|0000-000000-000",
            pattern: #"[2-6]\d{3}(?<![\w.+/%#-]....)"#
                + #"(?:\d{10,12}|(?<!\d ....)(?:([ -])\d{4}\1\d{4}\1\d{4}|([ -])\d{6}\2\d{4,5})(?![ -]\d{4}))"#
                + #"(?![\w-]|\.\d)"#),
        DetectionRule(
            "national-id", .medium, .none, fix: "protect or wipe the file",
            outlines: "-00-0000|AA000000A|AA 00 00 00 A",
            pattern: #"-(?<=\b\d{3}-)(?<!000-|666-|9\d\d-|[-.]....)(?!00)\d\d-(?!0000)\d{4}(?![\w-])"#
                + #"|[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z](?<![\w+/#-]..|BG|GB|KN|NK|NT|TN|ZZ|[A-F]{2})"#
                + #"(?:\d{6}|(?: \d\d){3} )[A-D](?![\w+/-])"#),
        DetectionRule(
            "email-address", .low, .email, fix: "protect or wipe the file if the address is a user's",
            outlines: "@????",
            pattern: #"@(?<=[\w.+-]@)(?!\dx\.)(?:[A-Za-z0-9][A-Za-z0-9-]{0,62}+\.){1,5}"#
                + #"(?i:com|org|net|edu|gov|info|biz|app|dev|[a-z]{2})(?![\w(-])"#),
    ]

    /// Matches a key with one of `words` in it, unless the rest of the key says that its value is something else.
    /// The match reaches the end of the key if that word is what the value is.
    private static func named(_ words: String) -> String {
        let before: String =
            "is|has|show|hide|use|enable|allow|min|max|num|forgot|enter|invalid|wrong|public|publishable|page"
            + "|continuation|sync|change|cursor|push|fcm|apns|cancellation"
        let after: String =
            "type|kind|length|len|size|count|url|uri|endpoint|host|domain|name|username|user|email|file|path|dir|id"
            + "|label|title|hint|prompt|placeholder|message|msg|error|description|policy|regex|pattern|format|mode"
            + "|method|algorithm|alg|provider|scope|scopes|header|prefix|suffix|expires|expiry|expiration|ttl|timeout"
            + "|at|date|time|timestamp|version|enabled|required|command|cmd|helper|arn|ref|env|var|class|sha|digest"
            + "|characters|keyboards|hasher|complexity|scheme|encoder|strength|validators?"
        let same = "s|value|text|string|str|field|data|hash|key|base|b64|base64|plain|v?[0-9]+"
        return "(?:\(words))(?=s?(?:_|[0-9]|$)|\(same))(?!.*_(?:\(after))(?:_|$))(?:(?:_?(?:\(same)))*+$)?"
            + "|(?<![a-z])(?:\(before))_(?!.*(?:secret|api_?key|(?:access|auth)_token))(*COMMIT)(*FAIL)"
    }
}
