import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan
import Testing

@Suite struct KeyPathTests {
    func paths(_ text: String, _ name: BytePath = "c.json", rules: [DetectionRule] = []) throws -> [String] {
        try Scanner(extraRules: rules, knownValues: ValueList())
            .scan(.memory(text.bytes), path: name, limits: .editing, meter: Meter()).keyPaths
    }

    @Test(arguments: [
        ("password", "hunter2"), ("password", "swordfish"), ("password", "XbBpcKeuxbLfzsWsHAUOkwCTdjst"),
        ("api_key", "qTTQB2NutbnexXxewaBwlapkwua6"), ("userPassphrase", "correct horse battery staple"),
        ("DB_PASS", "s3cr3t!"), ("ZPASSWORD", "pä55-x"), ("passwordFieldText", token), ("API_KEY_PROD", token),
        ("client_secret", "plain-words-here"), ("refreshToken", "abcdef"), ("token", "tok-12345"), ("pin", "4821"),
        ("SECRET_KEY_BASE", "9f86d081884c7d659a2feaa0c55ad015"), ("X-API-Key", token), ("PHPSESSID", token),
        ("Authorization", "Bearer " + token), ("url", "postgres://app:hunter2@db/app"), ("note", jwt),
        ("aws_secret_access_key", "/" + token), ("note", "4111-1111-1111-1111"), ("password2", "Tr0ub4dor&3"),
        ("SYNC_PASSWORD", "swordfish"), ("LOAD_BALANCER_PASSWORD", "hunter2"), ("last-sync-pw", "8d1f4c2b7a9e03d6f1"),
        ("PUBLIC_DB_PASSWORD", "hunter2"), ("LABEL_STUDIO_PASSWORD", "Tr0ub4dor&3"), ("PROMPT_LAYER_TOKEN", token),
        ("APNS_PRIVATE_KEY", token), ("PUSH_GATEWAY_TOKEN", token), ("SYNC_REFRESH_TOKEN", token),
        ("SYNC_SESSION_SECRET", token), ("sync_pinecone_api_key", token), ("SSHPASS", token),
        ("NEXUS_CREDS_PSW", "hunter2"),
        ("REGISTRY_CREDS", "deploy:" + token), ("VAULT_SECRET_ID", "841771dc-11c9-bbc7-bcac-6a3945a69cd9"),
        ("SONAR_LOGIN", token), ("TOKEN_FOR_DEPLOY_USER", token), ("SYNC_TOKEN_PASSWORD", token),
        ("BUNDLE_GEMS__SHOP__COM", "8f3a91bc:d27e40a5"), ("OP_SESSION_acme", token),
        ("PASSWORD_FOR_HOST", "Tr0ub4dor&3"), ("MYSQL_PASSWORD_USER", "Tr0ub4dor&3"),
        ("state", #"{\"user\": {\"password\": \"hunter2\"}}"#), ("state", "eyJwYXNzd29yZCI6ICJodW50ZXIyIn0="),
    ])
    func aSecretIsLifted(key: String, value: String) throws {
        #expect(try paths(#"{"a": {"\#(key)": "\#(value)"}, "b": 1}"#) == ["a/\(key)"])
    }

    @Test(arguments: [
        ("password", ""), ("password", "********"), ("password", "${DB_PASSWORD}"), ("password", "<your password>"),
        ("password", "Mot de passe"), ("password", "Enter your password"), ("tokenType", "Bearer"),
        ("passwordFile", "secrets1.txt"), ("token_url", "https://example.com/oauth2"), ("token", "keyword.operator"),
        ("js-tokens", "^4.0.0"), ("PWD", "/home/sam"), ("nextPageToken", token), ("publicKey", token),
        ("secretary", "Sam2000"), ("tokenizer", token), ("author", token), ("bypass", "rule42x"),
        ("sessionID", "0B6F5E0C-7A1D-4E55-9C3B-2F8A61D4E907"), ("user_id", "4111111111111111"),
        ("show_password", "always"), ("forgot_password", "Forgot it?"), ("max_tokens", "16384000"),
        ("hint_password", "Min8chars!"), ("password_for_key_algorithm", "PBKDF2WithHmacSHA256"), ("ChangeToken", token),
        ("fcm_registration_token", token), ("push_token", token), ("publishable_key", token), ("auth_user", token),
        ("tokenExpiry", "2024-02-29T12:00:00Z"), ("email", "sam@example.com"), ("url", "https://user:password@host/"),
    ])
    func whatOnlyLooksLikeASecretStays(key: String, value: String) throws {
        #expect(try paths(#"{"\#(key)": "\#(value)"}"#).isEmpty)
    }

    @Test func aValueIsJudgedByTheKeyThatSaysWhatItIs() throws {
        let text = """
            {"tokens": ["\(token)"], "password": {"value": "hunter2", "updated": "today"},
             "env": [{"name": "API_KEY", "value": "abcdef"}, {"name": "MODE", "value": "abcdef"}],
             "secrets": {"mail": "\(token)", "type": "\(token)"}, "headers": [["X-Auth-Token", "\(token)"]]}
            """
        #expect(try paths(text) == ["tokens/0", "password/value", "env/0/value", "secrets/mail", "headers/0/1"])
    }

    @Test func repeatedKeysGiveOnePathAndNormalFormsGiveTwo() throws {
        #expect(try paths("TOKEN=\(token)\nTOKEN=\(token)\nA=1\n", ".env") == ["TOKEN"])
        #expect(try paths("{\"\u{E9}\": \"\(jwt)\", \"e\u{301}\": \"\(jwt)\"}").count == 2)
        #expect(try paths("root:$y$j9T$\(token):1::\nbin:*:1::\nlp:!:1::\n", "etc/shadow") == ["root"])
    }

    @Test func aPolicyAddsRules() throws {
        let rules = [
            DetectionRule(id: "a", severity: .high, fix: "", pattern: #"ACME-\d+"#, keyPattern: nil),
            DetectionRule(id: "b", severity: .high, fix: "", pattern: nil, keyPattern: "^licenceCode$"),
            DetectionRule(id: "c", severity: .high, fix: "", pattern: "^x", keyPattern: "^k"),
            DetectionRule(id: "d", severity: .medium, fix: "", pattern: "y", keyPattern: nil),
        ]
        let text = #"{"n": "see ACME-1", "licenceCode": 7, "k1": "x", "k2": "y", "m": "x"}"#
        #expect(try paths(text, rules: rules) == ["n", "licenceCode", "k1"])
    }

    @Test(arguments: [("a", "("), ("a", ""), ("a", nil), ("", "x"), ("jwt", "x")] as [(String, String?)])
    func aBadRuleIsRefused(id: String, pattern: String?) {
        let rule = DetectionRule(id: id, severity: .low, fix: "", pattern: pattern, keyPattern: nil)
        #expect(#expect(throws: ScrubJayError.self) { try Scanner.validate(rule) }?.code == .policy)
    }
}
