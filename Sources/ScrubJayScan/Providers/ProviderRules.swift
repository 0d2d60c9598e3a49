/// The rules for providers' tokens. Most come from the table in `Providers`.
extension DetectionRule {
    static let providers: [DetectionRule] = spelledOut + prefixed

    /// Tokens whose form is more than a prefix and a random rest.
    private static let spelledOut: [DetectionRule] = [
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

    private static let prefixed: [DetectionRule] = Providers.all.map { id, prefixes, rest in
        let quoted = prefixes.split(separator: "|").map { #"\Q\#($0)\E"# }.joined(separator: "|")
        return provider(id, prefixes, "(?<![A-Za-z0-9])(?:\(quoted))(\(rest))", check: .randomToken)
    }

    private static func provider(_ id: String, _ literals: String, _ pattern: String, check: Check) -> DetectionRule {
        var rule = DetectionRule(
            id, .high, check, fix: "revoke it, and keep the new one in the keychain", literals: literals,
            pattern: pattern)
        rule.isProviders = true
        rule.checksum = Checksum(rule: id)
        rule.findsSession = id != "age-identity" && id != "google-api-key"
        return rule
    }
}
