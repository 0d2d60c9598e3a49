/// The rules that every scan applies. Where two match the same bytes, the earlier one is reported.
///
/// A pattern's first group, if it has one, is the secret. A rule costs nothing until one of its literals turns up.
extension DetectionRule {
    static let builtIn: [DetectionRule] =
        providers + shapes + keyMaterial + statements + keyNames + personalData + [
            commandPassword, keyStore, knownValue, unencryptedStore,
        ]

    package static let knownValue: DetectionRule = DetectionRule(
        "known-value", .high, .none, fix: "remove the value, or protect or wipe the file")
    static let unencryptedStore: DetectionRule = DetectionRule(
        "unencrypted-store", .low, .none, fix: "protect the database with 'scrubjay migrate'")
    static let passwordHash: DetectionRule = DetectionRule(
        "password-hash", .high, .example, fix: "replace the hash with *, or protect the file",
        literals: "$1$|$5$|$6$|$7$|$2a|$2b|$2x|$2y|$gy|$y$|$apr1|$argon2",
        // Java names its inner classes so too.
        pattern:
            #"\$(?:[1567](?!\$\d\$|[\w$]{1,200}\.class)|2[abxy]|g?y|apr1|argon2(?:id?|d))\$(?:[\w./=,+]{1,90}\$){1,3}[\w./+]{22,200}"#
    )
    static let privateKey: DetectionRule = DetectionRule(
        "private-key", .high, .token, fix: keyFix,
        literals: "-----BEGIN |PuTTY-User-Key-File-",
        pattern: #"(?:-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"#
            + #"(?:(?:[\s"',]|\\{1,2}[rn]|[A-Z][\w-]{2,20}: [^\r\n\\]{1,100}){0,100}+"#
            // A log, a comment or a patch puts something around each line, and headers or other lines may come first.
            + #"|(?:[^\n]{0,40}?|(?:(?![^\n]{0,300}?-----(?:END|BEGIN))[^\n]{0,300}+\n){1,12}?[^\n]{0,300}?)"#
            + #"(?<![\w+/])(?![0-9a-f]{64})(?=(?:[A-Za-z0-9+/]|\\/){64,77}(?![\w+/])))"#
            + #"|PuTTY-User-Key-File-\d:[\s\S]{0,3000}?Private-Lines: \d+\s+)((?:[A-Za-z0-9+/]|\\/){40,100})"#)

    static let keychainFix: String = "move it to the keychain with 'scrubjay migrate', or wipe the file"

    private static let shapes: [DetectionRule] = [
        privateKey,
        DetectionRule(
            "jwt", .high, .example, fix: keychainFix, literals: "eyJ",
            pattern: #"eyJ[\w-]{10,2000}+\.(?:ey[\w-]{2,12000}+\.[\w-]{16,2000}|[\w-]{0,2000}+(?:\.[\w-]{12,}+){3})"#
        ).forSessions,
        // A password with both a slash and an @, before a database's host.
        DetectionRule(
            "url-credentials", .high, .urlPassword, fix: "take the password out of the URL, and change it",
            literals: "://",
            pattern:
                #"(?<=sql|postgres|psycopg2|asyncpg|db|srv|redis|rediss|amqp|amqps)://[\w.-]{0,100}:(?!\d{1,5}/)(?=[^\s@/]*+(?:/[^\s@]*+@|@[\w-]*+/))"#
                + #"([^\x00-\x20\x7F@"'<>\\?,;]{1,64}+@[^\x00-\x20\x7F@"'<>\\?,;=:]{1,64}+)@[\w.-]{2,200}+(?::\d|/)"#),
        DetectionRule(
            "url-credentials", .high, .urlPassword, fix: "take the password out of the URL, and change it",
            literals: #"://|:\/|:/\"#,
            pattern:
                #":\\?/\\?/(?!git@)[^\x00-\x20\x7F/:"'<>\\]{0,100}+:(?![^@]{1,2}@[\w.:-]{1,256}+(?![\w!$%*+=^~@]))"#
                // The last @ before the host ends the password.
                + #"([^\x00-\x20\x7F/@"<>\\]{1,256}+(?:@[^\x00-\x20\x7F/@"<>\\?,;'&|]{1,128}+(?=@)){0,4}+)@[\w\[${]"#),
        // A token may stand in the user's place. Sentry's key, before a project's number, is public.
        DetectionRule(
            "url-credentials", .high, .random, fix: "take the token out of the URL, and change it", literals: "://",
            pattern:
                #"(?<=http|https)://([\w-]{20,200}+)(?::(?:x-oauth-basic|api_token|[xX])?)?@[\w.:-]{2,200}+(?!(?:/sentry)?/\d++(?![\w.-]))"#
        ),
        // A database's driver also takes a password that has a slash in it.
        DetectionRule(
            "url-credentials", .high, .urlPassword, fix: "take the password out of the URL, and change it",
            literals: "://",
            pattern:
                #"(?<!http|https|file)://[\w.-]{0,100}:(?!\d{1,5}/|/)([^\x00-\x20\x7F@"'<>\\]{8,128})@[\w.-]{2,200}(?:[:/?\s"']|$)"#
        ),
        DetectionRule(
            "authorization-header", .high, .authorization, fix: keychainFix, literals: "Bearer |bearer |Basic |basic ",
            // Salesforce, Laravel and a token that is percent-encoded have further signs.
            pattern:
                #"[Bb](?:earer|asic) (?:["'] ?[+.&] ?["'])?((?:\d{1,9}\||00D\w{12,15}!)?[\w+/.~-]{8,4000}+"#
                + #"(?:%(?:2[BF]|3D)[\w+/.~-]{0,4000}+){0,32}+=*)"#
        ).forSessions,
        passwordHash,
        // A line of the file in which curl, wget and Python keep cookies.
        DetectionRule(
            "cookie-jar", .high, .random, fix: "end that session, and protect or wipe the file",
            literals: "\tTRUE\t|\tFALSE\t", pattern: #"\t(?:TRUE|FALSE)\t\d{0,19}\t[^\t\n]{1,200}\t"?([^\s"]{16,4000})"#
        ).forSessions,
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
                + #"(?i:com|org|net|edu|gov|info|biz|app|dev|(?!xx)[a-z]{2})(?![\w(-])"#),
    ]
}
