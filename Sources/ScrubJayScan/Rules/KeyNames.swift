/// The rules that go by a value's key. Where several match, the gravest is reported, and of those the first.
extension DetectionRule {
    /// Every key that a built-in rule matches holds one of these. Those at the end mark a neighbour, a JSON web key and a cookie.
    static let keyStems: [String] = [
        "pass", "kennwort", "wachtwoord", "senha", "contrase", "pw", "psk", "pin", "cvv", "cvc", "mnemonic", "seed",
        "token", "key", "secret", "auth", "credential", "creds", "psw", "hmac", "sonar", "bundle_", "recovery_c",
        "recoveryc", "backup_c", "backupc",
        "jwt", "bearer", "cookie", "sess", "sid", "remember", "salt", "pepper", "_pat", "samlresponse", "sensitive",
        "secure", "masked", "noecho", "concealed", "kty", "httponly",
    ]
    static let shortStems: Set<String> = ["pw", "pin", "sid", "_pat"]

    /// A key with one of these mostly speaks of a secret, as `show_password` does. `LABEL_STUDIO_PASSWORD` holds one, so its value decides.
    static let wordsAboutSecrets: Set<ArraySlice<UInt8>> = Set(
        words: "is has show hide use enable allow min max num forgot enter invalid wrong hint label prompt btn change "
            + "add remove drop rename attr attribute")

    static let keyNames: [DetectionRule] = [
        DetectionRule(
            "password", .high, .password, fix: keychainFix,
            key: named(
                "pass_?(?:word|phrase|code)|passwd|passwort|kennwort|wachtwoord|senha|contrase[n_]a|mot_?de_?passe|authtok(?!en)|requirepass|masterauth|authentication_string|(?<![a-z])(?:pwd|psk|pswd?)|^pw$|(?<=_)(?:pass|pw)|mnemonic|seed_phrase|(?:wpa2?|wep|wi_?fi|wlan)_key"
            )
        ),
        DetectionRule("pin", .high, .pin, fix: keychainFix, key: named("(?<![a-z])z?(?:pin(?:_?code)?|cv[vc])")),
        DetectionRule(
            "credential", .high, .credential, fix: keychainFix,
            key: named(
                "(?:access|refresh|auth|api|bearer|session|(?<![a-z])id|login|user|bot|private|security)_?token"
                    + "|(?:api|secret|private|access|account|auth|encryption|signing|master|pre_?shared|decryption|validation|apim_subscription|functions)_?key"
                    + "|secret|saml_?response|(?:recovery|backup)_?code"
                    + "|(?<![a-z])authorization")),
        DetectionRule(
            "token", .high, .looseCredential, fix: keychainFix,
            key: named(
                "token|pepper$|credential|(?<![a-z])creds|(?<=_)pat$|(?<![a-z])(?:o?auth(?!_events)|jwt|bearer|pass|cookie|app_key|client_key)"
            )
        ),
        DetectionRule(
            "session", .high, .session, fix: keychainFix,
            key: named("sess(?:ion)?(?:_?(?:id|key))?|(?<![a-z])(?:sid|remember_me)")),
        DetectionRule(
            "service-password", .high, .looseCredential, fix: keychainFix,
            key:
                "(?:smtp|ftp|imap|mail|db|sql|ldap|admin|root|user|control|store|key|bind|proxy|auth|ssh|dn)(?:pass|pw)$"
                + "|^(?:npm_auth_ident|sonar_login|op_session_.+|bundle_.+_(?:com|org|net|io))$|(?:vault|role)_(?:.+_)?secret_id$"
        ),
        DetectionRule(
            "key-variable", .high, .someKey, fix: keychainFix,
            key:
                "^(?!.*(?:pub|gpg|pgp|cache|site|host|idempoten|partition|object|project_key|s3_))(?:.+_)?(?:keys?|salt|hmac)$"
        ),
        // Stores such as Realm and deleted rows put only a length or a type between a key and its value.
        DetectionRule(
            "stored-credential", .high, .random, fix: keychainFix,
            literals: "Password|password|Secret|secret|Token|token|api_K|api_k|apiK|apik",
            pattern: #"(?:[Pp]assword|[Ss]ecret|[Tt]oken|api_?[Kk]ey)[\x00-\x08\x0E-\x1F\x80-\xFF]{1,4}+"#
                + #"([\w+/=.~-]{16,2000})"#),
    ]

    /// Matches a key with one of `words` in it, unless the rest of the key says that its value is something else.
    /// The match reaches the end of the key if that word is what the value is.
    private static func named(_ words: String) -> String {
        // Such a token is a place in a list, or a device's address.
        let marker: String =
            "(?:page|load|change|continuation|sync|cursor|push|fcm|apns|cancellation)_"
            + "(?:(?:notifications?|device|reg|registration|state|start|next)_)?(?=token|sess|sid|cookie|pin)(?!.*(?:pass|pw))"
        let before: String =
            "(?:(?:public|publishable)_(?!.*(?:pass|pw))|\(marker)|(?:next|client_request|idempotency)_(?=token$)|(?:hint|label|prompt|btn|min|num)_(?=pass))"
            + "(?!.*(?:secret|api_?key|(?:access|auth)_token))"
        let owner = "s?_for_(?:[^_]+|.+_(?:user|host))$|(?<=password|pass)_user$"
        let after: String =
            "type|kind|length|len|size|count|url|uri|endpoint|host|domain|name|username|user|email|file|path|dir|id"
            + "|label|title|hint|prompt|placeholder|message|msg|error|description|policy|regex|pattern|shape$|format|mode"
            + "|method|algorithm|alg|provider|scope|scopes|header|prefix|suffix|expires|expiry|expiration|ttl|timeout"
            + "|address|addr|symbol|last|forgot|at|date|time|timestamp|version|enabled|required|command|cmd|helper|arn|ref|env|var|class|sha[0-9]*|md5|checksum|digest"
            + "|encryption$|encoding|history|age|attempts|changed|updated|rotated|rotation|storage|source|backend|location|characters|chars$|charset|alphabet|keyboards|hasher|complexity|scheme|encoder|strength|algo$|column$|validators?"
        let same = "s|value|text|string|str|field|data|hash|key|base|b64|base64|plain|v?[0-9]+"
        return "(?:\(words))(?=s?(?:_|[0-9]|$)|\(same))(?!(?!\(owner)).*_(?:\(after))(?:_|$))"
            + "(?:(?:_?(?:\(same)))*+$)?|(?<![a-z])\(before)(*COMMIT)(*FAIL)"
    }
}
