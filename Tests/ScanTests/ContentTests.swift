import Foundation
import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan
import ScrubJayTestSupport
import Testing

@Suite struct ContentTests {
    static let long = token + token + token
    static let lines: [(rule: String, text: String)] = [
        ("private-key", "-----BEGIN " + "RSA PRIVATE KEY-----\\n" + long), ("jwt", jwt),
        ("url-credentials", "GET https://sam:hunter2@db.example.org/x"),
        ("authorization-header", "-H 'bearer \(token)'"),
        ("authorization-header", "Authorization: Basic c2FtOmh1bnRlcjI="),
        ("card-number", "paid 5500-0000-0000-0004 12/30"),
        ("card-number", "4111111111111111"), ("card-number", "amex 378282246310005"),
        ("aws-access-key", "AKIA" + "Q7ZKP2VXW4LMT4BN"), ("github-token", "ghp_" + long.prefix(36)),
        ("gitlab-token", "glpat-" + token), ("slack-token", "xoxb-" + "1234567890-" + token),
        ("slack-webhook", "https://hooks.slack.com/" + "services/T0123ABCD/B0123ABCD/" + token),
        ("stripe-key", "sk_live_" + token), ("google-api-key", "AIza" + long.prefix(35)),
        ("google-oauth-token", "ya29." + long), ("google-client-secret", "GOCSPX-" + token),
        ("ai-api-key", "sk-proj-" + long), ("sendgrid-key", "SG.\(token.prefix(22)).\(long.prefix(43))"),
        ("npm-token", "npm_" + long.prefix(36)), ("pypi-token", "pypi-AgE" + long),
        ("hugging-face-token", "hf_" + long.filter(\.isLetter).prefix(34)),
        ("digitalocean-token", "dop_v1_" + long.bytes.hex.prefix(64)),
        ("shopify-token", "shpat_" + long.bytes.hex.prefix(32)),
        ("vault-token", "hvs." + token), ("age-identity", "AGE-SECRET-KEY-1" + long.uppercased().prefix(58)),
        ("password-hash", "sam $6$salt$" + long), ("password", "  db_password: hunter2"),
        ("password", "POST /login?user=sam&password=hunter2&x=1"), ("password", "<password>hunter2</password>"),
        ("password", "body user%3Dsam%26password%3Dhunter2"), ("credential", #"got "{\"api_key\":\"\#(token)\"}""#),
        ("credential", "<key>secret</key> <string>\(token)</string>"),
        ("session", "Set-Cookie: a=b; sessionid=\(token); Secure"),
    ]

    @Test(arguments: lines)
    func eachRuleFindsItsSecretOnceHoweverTheTextWasSaved(rule: String, text: String) throws {
        for encoding in TextEncoding.allCases {
            for saved in ["a log\n\n\(text)\n", "\u{FEFF}a log\r\n\r\n\(text)", "a log\r\r\(text)\r"] {
                let matches = try scan(encoding.encode(saved.bytes)).matches.filter { $0.severity == .high }
                #expect(matches.map(\.rule.id) == [rule] && matches.map(\.line) == [3])
            }
        }
    }

    @Test(arguments: [
        "order 4111111111111112", "pi is 3.4111111111111111", "1000 4111 1111 1111 1111 2000",
        "reset your password: see below",
        "Basic understanding of Bearer authentication", "-----BEGIN " + "PRIVATE KEY-----\n...",
        "password = getPassword()",
        "url https://user:${PASSWORD}@host/", "AKIAIOSFODNN7" + "EXAMPLE", "if token == other_token2", "icon@2x.png",
        "Token::parse2(x)", "id 0B6F5E0C-7A1D-4E55-9C3B-2F8A61D4E907", "a commit 9f86d081884c7d659a2feaa0c55ad015",
    ])
    func whatOnlyLooksSensitiveIsNoFinding(text: String) throws {
        #expect(try scan("a log\n\(text)\n".bytes).matches.isEmpty)
    }

    @Test func personalDataAndExamplesRankLower() throws {
        let matches = try scan("sam@mail.example.org has 078-05-1120".bytes).matches
        #expect(matches.map { "\($0.rule.id) \($0.severity)" } == ["email-address low", "national-id medium"])
        #expect(try scan("NI number JG 12 34 56 C".bytes).matches.map(\.rule.id) == ["national-id"])
        #expect(try scan("#!/bin/sh\nrun\nexport API_KEY=\(token)\n".bytes).high == ["credential at line 3"])
        let text = "connect(password='hunter2')\napi_key = '\(token)'\n".bytes
        #expect(try scan(text, "notes").matches.map(\.severity) == [.high, .high])
        #expect(try scan(text, "app.py").matches.map(\.severity) == [.high, .high])
        #expect(try scan(text, "usr/lib/python3/a.py").matches.map(\.severity) == [.medium, .medium])
    }

    @Test func nestedFormatsAreOpenedAndNamed() throws {
        let inner = try plist(["a": Data(compressed(#"{"password": "hunter2"}"#.bytes, gzip: false))])
        let wrapped = Data(inner).base64EncodedString(options: .lineLength64Characters)
        let outer = compressed(try plist(["__hhaa__": "\r\n\r\n" + wrapped], .xml))
        #expect(try scan(outer).high == ["password at gzip > __hhaa__ > base64 > a > zlib > password"])
        #expect(try scan([0, 1, 2] + inner + [7, 0]).high == ["password at offset 3 > a > zlib > password"])
        #expect(
            try scan([0] + compressed("x\n".bytes) + compressed(jwt.bytes)).high == ["jwt at offset 1 > gzip > line 2"])
    }

    @Test(arguments: [PropertyListSerialization.PropertyListFormat.binary, .xml])
    func aKeyedArchiveIsLiftedAsTheValueThatHoldsIt(format: PropertyListSerialization.PropertyListFormat) throws {
        let archiver = NSKeyedArchiver(requiringSecureCoding: false)
        archiver.outputFormat = format
        archiver.encode(
            NSDictionary(dictionary: ["password": NSMutableString(string: "hunter2"), "name": "sam2000"]),
            forKey: "root")
        let preferences = try plist(["user": archiver.encodedData, "theme": "dark"])
        #expect(
            try scan(preferences).high.map { $0.contains("user > $objects/") && $0.contains("(password)") } == [true])
        #expect(try scan(preferences, "a.plist").keyPaths == ["user"])
    }

    @Test func binaryStoresAreSearchedAsRawBytes() throws {
        #expect(
            try scan([9, 0, 0, 0, 8] + "password".bytes + [8, 7] + "hunter2".bytes + [0, 0]).high == [
                "password at offset 15"
            ])
        #expect(
            try scan([0, 0] + "authToken".bytes + [1, 0x9C] + token.bytes + [0]).high == [
                "stored-credential at offset 13"
            ])
        var generator = SeededGenerator(seed: 1)
        for encoding in [TextEncoding.utf16LittleEndian, .utf16BigEndian] {
            for count in 600..<620 {
                let text = encoding.encode("\npassword=hunter2".bytes)
                let found = try scan(generator.bytes(count) + text + [1, 1]).high
                #expect(found.count == 1, "\(encoding) \(count) \(found)")
            }
        }
        #expect(try scan(generator.bytes(200_000)).matches.isEmpty)
    }

    @Test func commentsAndDamagedFilesAreSearchedToo() throws {
        #expect(try scan("A=1\n# was \(jwt)\nB=2\n".bytes, ".env").high == ["jwt at line 2"])
        for (bytes, name) in [
            (#"{"password": "hunter2", "#.bytes, "a.json"), (Array(try plist(["a": jwt]).dropLast(9)), "a"),
        ] {
            let result = try scan(bytes, name.bytePath)
            #expect(result.high.count == 1 && result.gaps.count == 1)
        }
        #expect(try scan("hsqs".bytes).gaps == ["squashfs is not opened; it was searched as raw bytes"])
    }

    @Test func aLocationNeverHoldsASecret() throws {
        let text = """
            {"\(jwt)": {"password": "a1b2c3"}, "sam@mail.example.org": {"pin": "4821"}, "my-hunter2": {"password": "hunter2"},
             "opensesame": {"x\\u001b": {"password": "d4e5f6"}}}
            """
        let locations = try scan(text.bytes, known: ["opensesame"]).matches.map(\.location).filter {
            !$0.hasPrefix("line")
        }
        #expect(locations == ["***/password", "***/pin", "***/password", "***/x\\x1b/password"])
    }

    @Test func nothingIsMissedOrRepeatedAtTheEdgeOfAWindow() throws {
        let scratch = try Scratch()
        var bytes = [UInt8](repeating: 0x20, count: 3 << 19)
        let offsets = [(1 << 20) - (1 << 15) - 20, (1 << 20) - 20, bytes.count - jwt.count]
        for offset in offsets { bytes.replaceSubrange(offset - 1..<offset + jwt.count, with: ("\n" + jwt).bytes) }
        try scratch.write("log", bytes)
        let meter = Meter()
        let result = try Scanner(extraRules: [], knownValues: ValueList())
            .scan(ByteSource(File(userPath: scratch.path("log").bytePath)), path: "log", meter: meter)
        #expect(result.matches.map(\.line) == [2, 3, 4])
        #expect(meter.completed == bytes.count)
    }

    @Test func onlyTheDataOfASparseFileIsRead() throws {
        let scratch = try Scratch()
        try scratch.write("sparse", [])
        try File(userPath: scratch.path("sparse").bytePath, writable: true).write(jwt.bytes, at: 1 << 36)
        #expect(try scan(path: scratch.path("sparse")).high == ["jwt at offset \(1 << 36)"])
    }

    @Test func limitsAreGaps() throws {
        let deep = (0..<20).reduce(jwt.bytes) { bytes, _ in compressed(bytes) }
        #expect(try scan(deep).gaps.map { $0.hasSuffix("nested more than 12 formats deep") } == [true])
        let many = try scan((0..<1100).map { "user\($0)@mail.example.org\n" }.joined().bytes + jwt.bytes)
        #expect(many.matches.count == 1001 && many.high.count == 1 && many.gaps.count == 1)
    }

    @Test func aCancelledScanStops() throws {
        let meter = Meter()
        meter.cancel()
        let error = #expect(throws: ScrubJayError.self) {
            try Scanner(extraRules: [], knownValues: ValueList()).scan(
                .memory([1]), path: "a", meter: meter)
        }
        #expect(error?.code == .cancelled)
    }

    @Test(.enabled(if: Shared.isPresent, "needs ../shared"))
    func theSamplesHoldNothingHighButTheAgeVectorsAndAPhonesBackup() throws {
        let names = try FileManager.default.subpathsOfDirectory(atPath: Shared.samples.path)
            .filter { $0.contains("/") && !$0.hasPrefix("age-vectors") && !$0.hasPrefix("mvt") }
        for url in names.map({ Shared.samples.appending(path: $0) })
        where try File(userPath: url.bytePath).status().kind == .regular {
            let result = try scan(path: url.path)
            #expect(result.high.isEmpty && result.gaps.isEmpty, "\(url.path)")
        }
    }

    @Test(.enabled(if: Shared.isPresent, "needs ../shared"))
    func allFourteenSecretsOfALegacyContainerAreFoundAndNothingInItsDecoys() throws {
        struct Answers: Decodable {
            let secrets: [[String: String]]
            let decoys: [String]
        }
        let (scratch, process, pipe) = (try Scratch(), Process(), Pipe())
        process.executableURL = Shared.folder.appending(path: "tools/make-container")
        (process.arguments, process.standardOutput) = ([scratch.path("c"), "--seed", "7"], pipe)
        try process.run()
        let answers = try JSONDecoder().decode(Answers.self, from: pipe.fileHandleForReading.readDataToEndOfFile())
        #expect(answers.secrets.count == 14)
        for (path, secrets) in Dictionary(grouping: answers.secrets, by: { $0["path"] ?? "" }) {
            let files = ["", "-wal"].map { scratch.path("c/" + path + $0) }.filter(FileManager.default.fileExists)
            #expect(try files.flatMap { try scan(path: $0).high }.count == secrets.count, "\(path)")
            for value in secrets.compactMap({ $0["value"] }) {
                let found = try files.flatMap { try scan(path: $0, known: [value]).high }
                #expect(found.count { $0.hasPrefix("known-value") } == 1, "\(path)")
            }
        }
        for path in answers.decoys { #expect(try scan(path: scratch.path("c/" + path)).matches.isEmpty, "\(path)") }
    }
}
