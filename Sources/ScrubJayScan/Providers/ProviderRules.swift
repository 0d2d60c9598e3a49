/// The rules for providers' tokens. Most come from the table in `Providers`.
extension DetectionRule {
    static let providers: [DetectionRule] = spelledOut + prefixed + outlined + marked

    /// Tokens whose form is more than a prefix and a random rest.
    private static let spelledOut: [DetectionRule] = [
        // A primer of DNA, or binary data in base 64, may begin like the rarer two.
        (
            "aws-access-key", "AKIA|ASIA|ABIA|ACCA",
            #"A(?:[KS]IA|(?:BIA|CCA)(?![ACGTUN]{16}|\w{0,13}AAA))(?<![A-Za-z0-9]....)[A-Z2-7]{16}(?![A-Za-z0-9])"#
        ),
        (
            "github-token", "ghp_|gho_|ghu_|ghs_|ghr_|github_pat_",
            #"g(?:h[pousr]_[A-Za-z0-9]{36,255}|ithub_pat_\w{50,255})"#
        ),
        (
            "gitlab-token", "glpat-",
            #"glpat-[\w-]{20,300}(?:(?:\.[0-9a-z]{2})?\.[0-9a-z]{9}\b)?"#
        ),
        ("slack-token", "xox", #"xox(?:e\.xox)?[abceprs]-\d[A-Za-z0-9-]{18,500}"#),
        ("slack-webhook", "hooks.slack.com", #"hooks\.slack\.com/services/T\w{6,20}/B\w{6,20}/(\w{20,60})"#),
        ("stripe-key", "k_live_", #"k_live_(?<=[sr].{7})[A-Za-z0-9]{16,250}"#),
        ("google-api-key", "AIza", #"AIza(?<![A-Za-z0-9+/]....)[\w-]{35}(?![A-Za-z0-9+/])"#),
        ("google-oauth-token", "ya29.", #"ya29\.[\w.-]{30,2000}"#),
        ("google-client-secret", "GOCSPX-", #"GOCSPX-[\w-]{28}"#),
        (
            "ai-api-key", "sk-",
            #"sk-(?<![A-Za-z0-9]...)(?:(?:ant|proj|svcacct|admin)-[\w-]{40,250}"#
                + #"|[\w-]{16,160}?T3BlbkFJ[\w-]{16,160}|[A-Za-z0-9]{48}\b)"#
        ),
        ("sendgrid-key", "SG.", #"SG\.[\w-]{22}\.[\w-]{43}"#),
        ("npm-token", "npm_", #"npm_[A-Za-z0-9]{36}\b"#),
        ("pypi-token", "pypi-AgE", #"pypi-AgE[\w-]{50,2000}"#),
        ("hugging-face-token", "hf_", #"hf_(?<![A-Za-z0-9_]...)[A-Za-z0-9]{34}\b"#),
        ("digitalocean-token", "_v1_", #"_v1_(?<=do[opr]....)[a-f0-9]{64}"#),
        ("shopify-token", "shpat_|shpca_|shppa_|shpss_", #"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}"#),
        ("vault-token", "hvs.|hvb.|hvr.", #"hv[sbr]\.[\w-]{24,2000}"#),
        ("age-identity", "AGE-SECRET-KEY-", #"AGE-SECRET-KEY-(?:PQ-)?1[A-Z0-9]{58}"#),
        ("1password-secret-key", "A3-", #"A3-(?<![\w-]...)[A-Z0-9]{6}-[A-Z0-9]{6}-?[A-Z0-9]{5}(?:-[A-Z0-9]{5}){3}\b"#),
        ("alibaba-access-key", "LTAI", #"LTAI(?<![\w+/]....)(?![A-Z]+\b)[A-Za-z0-9]{12,22}(?![\w+/])"#),
        ("amazon-oauth-token", "Atza|Atzr", #"Atz[ar](?:\||%7C)([\w-]{100,2048})"#),
        ("azure-sas-signature", "sig=", #"sig=(?<=[?&;]sig=|u0026sig=)((?:[A-Za-z0-9+/]|%2[BFbf]){43}(?:=|%3[Dd]))"#),
        // Binary data in base 64 has this prefix and Square's too, and gives itself away by further runs of A.
        ("facebook-token", "EAA", #"EAA(?<![\w+/-]...)(?!\w{5,600}?AAAA)[A-Za-z0-9]{90,600}+(?![\w+/=-])"#),
        (
            "google-chat-webhook", "chat.googleapis.com/v1/spaces/",
            #"chat\.googleapis\.com/v1/spaces/[\w-]{6,40}/messages\?[^\s"']{0,200}?token=([\w%-]{30,100})"#
        ),
        ("google-refresh-token", "1//0", #"1//0(?<![\w+/]....)[\w-]{40,500}+(?![+/=])"#),
        ("mailgun-key", "key-", #"key-(?<![\w./-]....)[0-9a-f]{32}(?![\w-])"#),
        ("mollie-key", "live_", #"live_(?<![\w-].....)(?=[A-Za-z]{0,29}\d)[A-Za-z0-9]{30}\b"#),
        (
            "nats-seed", "SUA|SAA|SOA",
            #"S[UAO]A(?<![\w+/]...)(?=[A-Z]{0,54}\d)(?!\w{0,50}AAAA)[A-P][A-Z2-7]{54}(?![\w+/=])"#
        ),
        ("notion-legacy-secret", "secret_", #"secret_(?<![\w-].{7})(?=[A-Za-z]{0,42}\d)[A-Za-z0-9]{43}\b"#),
        ("omise-secret-key", "skey_", #"skey_(?<!\w.....)(?:test_)?\d[a-z0-9]{18}\b"#),
        ("otp-secret", "otpauth://", #"otpauth://[ht]otp/[^\s"']{0,300}?[?&;]secret=([A-Za-z2-7]{16,128})"#),
        ("rancher-token", "token-|kubeconfig-u", #"(?:token-[a-z0-9]{5}|kubeconfig-u[\w.-]{5,40}):([b-z2-9]{54})\b"#),
        (
            "roblox-cookie", "WARNING:-DO-NOT-SHARE-THIS.",
            #"WARNING:-DO-NOT-SHARE-THIS\.[\w.-]{0,150}\|_([\w.-]{100,3000})"#
        ),
        (
            "square-access-token", "EAAA|EQAA",
            #"E[AQ]AA(?<![\w+/-]....)(?<![\w+/]{64}\n....|[\w+/]{64}\r\n....)(?![\w-]{0,57}AAA)"#
                + #"[\w-]{60}(?![\w+/=-]|\r?\n[\w+/]{64})"#
        ),
    ].map { provider($0, $1, $2, check: .token) }

    private static let prefixed: [DetectionRule] = Providers.all.map { id, prefixes, rest in
        let quoted = prefixes.split(separator: "|").map { #"\Q\#($0)\E"# }.joined(separator: "|")
        return provider(id, prefixes, "(?<![A-Za-z0-9])(?:\(quoted))(\(rest))", check: .randomToken)
    }

    /// Tokens whose prefix is too common to be a literal, with the outlines of their first 16 bytes.
    private static let outlined: [DetectionRule] = [
        ("airtable-token", "pat?????????????", #"pat(?<![A-Za-z0-9]...)([A-Za-z0-9]{14}\.[0-9a-f]{64})"#),
        // The first part is a number in base 64.
        (
            "discord-bot-token",
            ["MT", "Mj", "Mz", "ND", "NT", "Nj", "Nz", "OD", "OT"].map { $0 + "??A???A???A???" }.joined(separator: "|"),
            #"(?<![\w-])([A-Za-z0-9]{23,27}\.[\w-]{6}\.[\w-]{27,40})(?![\w-])"#
        ),
        ("twilio-key", "SK??????????????", #"SK(?<![A-Za-z0-9]..)([0-9a-f]{32})\b"#),
        (
            "vault-legacy-token", "s.??????????????",
            #"s\.(?<![\w.$&*-]..)(?=[A-Za-z]{0,23}\d)([A-Za-z0-9]{24})(?![\w(\[])"#
        ),
    ].map { (id: String, outlines: String, pattern: String) in
        provider(id, "", pattern, check: .randomToken, outlines: outlines)
    }

    /// Tokens with a mark in the middle or at the end. The pattern begins `offset` bytes before the mark.
    private static let marks: [(id: String, marks: String, offset: Int, pattern: String)] = [
        azure("azure-api-management-key", "APIM", offset: 76),
        azure("azure-batch-key", "+ABa", offset: 76),
        azure("azure-container-registry-key", "+ACR", offset: 42),
        azure("azure-cosmos-db-key", "ACDb", offset: 76),
        ("azure-devops-token", "AZDO", 76, #"(?<![A-Za-z0-9])([A-Za-z0-9]{84})(?![A-Za-z0-9+/])"#),
        ("azure-entra-secret", "7Q~|8Q~", 3, #"(?<![A-Za-z0-9])([\w.~-]{37,40})(?![A-Za-z0-9])"#),
        azure("azure-event-grid-key", "AZEG", offset: 33),
        azure("azure-event-hubs-key", "+AEh", offset: 33),
        ("azure-functions-key", "AzFu", 44, #"(?<![\w-])([\w-]{54}(?![\w-])={0,2})"#),
        azure("azure-iot-key", "AIoT", offset: 33),
        azure("azure-machine-learning-key", "+AMC", offset: 76),
        azure("azure-redis-key", "AzCa", offset: 33),
        azure("azure-relay-key", "+ARm", offset: 33),
        azure("azure-search-key", "AzSe", offset: 42),
        azure("azure-service-bus-key", "+ASb", offset: 33),
        ("azure-service-key", "JQQJ9", 52, #"([A-Za-z0-9]{84}(?:[A-Za-z0-9]{2}==)?)"#),
        azure("azure-storage-key", "+ASt", offset: 76),
        ("firebase-server-key", ":APA91b", 11, #"(AAAA[\w-]{7}:[\w-]{100,250})"#),
        ("k3s-token", "::server:|::node:", 67, #"K10[0-9a-f]{64}::[a-z]{4,6}:([^\s"'\\]{8,200})"#),
        (
            "mailchimp-key", "-us1|-us2|-us3|-us4|-us5|-us6|-us7|-us8|-us9", 32,
            #"(?<![A-Za-z0-9])([0-9a-f]{32}-us\d\d?)(?![\w-])"#
        ),
        ("new-relic-license-key", "NRAL", 36, #"(?<![A-Za-z0-9])([a-z0-9]{32}[0-9a-fF]{4}NRAL)\b"#),
        ("salesforce-access-token", "!AQ|!AR", 15, #"00D[A-Za-z0-9]{12}!([\w.]{80,200})"#),
        ("sentry-dsn-secret", "@sentry.|@app.getsentry.", 65, #"[0-9a-f]{32}:([0-9a-f]{32})@"#),
        ("telegram-bot-token", ":AA", 6, #"\d{6}:([\w-]{34,36})(?![\w+/=-])"#),
        ("terraform-cloud-token", ".atlasv1.", 14, #"([A-Za-z0-9]{14}\.atlasv1\.[\w-]{50,120})"#),
    ]

    /// A match must begin at its literal. This one looks back by the offset, and from there ahead over the whole token.
    private static let marked: [DetectionRule] = marks.map { id, marks, offset, pattern in
        provider(id, marks, "(?<=(?=\(pattern)).{\(offset)}).", check: .token)
    }

    /// A key in base 64 that ends in a mark of four characters and a checksum of six.
    private static func azure(_ id: String, _ mark: String, offset: Int) -> (String, String, Int, String) {
        (id, mark, offset, "(?<![A-Za-z0-9+/])([A-Za-z0-9+/]{\(offset + 10)}(?![A-Za-z0-9+/])={0,2})")
    }

    private static func provider(
        _ id: String, _ literals: String, _ pattern: String, check: Check, outlines: String = ""
    ) -> DetectionRule {
        var rule = DetectionRule(
            id, .high, check, fix: "revoke it, and keep the new one in the keychain", literals: literals,
            outlines: outlines, pattern: pattern)
        rule.isProviders = true
        rule.checksum = Checksum(rule: id)
        rule.findsSession = id != "age-identity" && id != "google-api-key"
        return rule
    }
}
