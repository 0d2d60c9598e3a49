import ScrubJayFormats

/// Keys, tickets and signatures that let their holder in, and have no name beside them.
extension DetectionRule {
    static let keyMaterial: [DetectionRule] = [
        // A private key or a store of them in base64, without PEM's lines around it.
        DetectionRule(
            "encoded-key", .high, .token, fix: keyFix,
            literals:
                "MII|MHcCAQEE|MHQCAQEE|MIGHAgEA|MIGTAgEA|MIGEAgEA|MIG2AgEA|MIHuAgEA|MIGkAgEB|MIHcAgEB|MC4CAQAw|MEcCAQAw|"
                + "b3BlbnNzaC1rZXkt|/u3+7QAAAA|zs7OzgAAAA",
            pattern:
                #"(?<![\w+/])(?:MII[\w+/]{2}[AQgw]IBA(?:DA[NL]BgkqhkiG9w0BAQ|AK[BC]|zCC)|MH[cQ]CAQEE|MI[GH]\wAgEAMB[AM]G|MI[GH]\wAgEBB[DE]"#
                + #"|M(?:C4|Ec)CAQAwBQYDK2V"#
                + #"|b3BlbnNzaC1rZXktdjEA|(?:/u3\+7Q|zs7Ozg)AAAA[EI]AAAA[\w+/]AAAAAQ)"#
                + #"(?:[\w+/]|\\/){30}(?:[\w+/]++|\\/|(?:\r?\n[ \t]{0,40}|\\n)(?=[\w+/]{40}|[\w+/]{2,}={0,2}(?:[\r\n"']|$)))*+={0,2}"#
        ),
        // As `openssl pkey -text` prints one. Its primes give the rest away, so all goes.
        DetectionRule(
            "encoded-key", .high, .token, fix: keyFix, literals: "privateExponent:|\npriv:",
            pattern:
                #"(?:privateExponent|\npriv):\s{1,9}((?:[0-9a-f]{2}:\s*+|[0-9a-f]{2}\s++(?:prime|exponent|coefficient)\d?:\s*+)++[0-9a-f]{2})"#
        ),
        // The secret numbers of an RSA key in .NET's XML, a keytab as `klist -K` prints it, and the accounts of a Hardhat project.
        DetectionRule(
            "encoded-key", .high, .token, fix: keyFix,
            literals: "</Exponent>|</Modulus>|</D>|<D>|</P>|</Q>|</DP>|</DQ>|</InverseQ>|)  (0x|accounts: [|accounts:[",
            pattern:
                #"(?|</\w{1,8}>\s{0,40}<(?:Q|D[PQ]?|InverseQ|P(?=>[^<]{80,700}</P>\s{0,40}<Q>))>([\w+/]{80,1400}={0,2})(?=</)|<D>([\w+/]{80,1400}={0,2})(?=</D>\s{0,40}<DP>)"#
                + #"|(?<=-96|-128|-192|mac|sha1)\)  \(0x([0-9a-f]{32,64})\)|accounts: ?\[\s{0,40}["'](0x[0-9a-fA-F]{64})["'])"#
        ),
        // GnuPG's agent keeps a key as an S-expression, which it wraps anywhere. Older versions write it in binary.
        DetectionRule(
            "gnupg-key", .high, .example, fix: keyFix, literals: "(private-key|protected-private-key|:private-key(",
            pattern:
                #"(?|\(private-key\s[^#]{0,80}?(?:\(\s*[np]|\(\s*q\s+#[0-9A-F\s]++#\s*\)\s*\(\s*d)\s+#([0-9A-F\s]{40,}+(?:#\s*\)\s*\(\s*[a-z]\s+#[0-9A-F\s]++)*+)#"#
                + #"|protected-private-key\s[\s\S]{0,3000}?\(\s*protected\s[\s\S]{0,200}?\)\s*#([0-9A-F\s]{80,}+)#"#
                + #"|(?::private-key|protected-private-key)\(3:[a-z]{3}\([\s\S]{0,3000}?\((?:1:[dx]\d{2,4}:|9:protected\d\d:)([\s\S]{32}))"#
        ),
        // In a query or a path these words name a key, or a token that lets somebody in once.
        DetectionRule(
            "url-token", .high, .random, fix: "revoke it, and keep it out of logs",
            literals:
                "?key=|&key=|appid=|?code=|&code=|reset/|password/|verify/|-email/|confirm/|invite/|activate/|magic/|-link/",
            pattern:
                #"(?:[?&](?:key|code)=|(?<=[?&])appid=|(?:(?<=[/_-])(?:reset|verify|confirm|invite|activate|magic)|(?<=reset[_-])password"#
                + #"|(?<=verify|confirm)-email|(?<=magic)-link)/(?:[\w-]{1,12}/)?)(?![0-9a-f]{8}-[0-9a-f]{4}-)(?![0-9a-f]{24}\b)([\w-]{24,200}+)(?![%+=.]\w)"#
        ),
        DetectionRule(
            "signed-url", .high, .token, fix: "let it expire or revoke its key, and keep it out of logs",
            literals: "sig=|Signature=|signature=",
            pattern: #"(?<=[?&;]|\\u0026|Amz-|Goog-|amz-|goog-)(?:sig|[Ss]ignature)=([\w+/~.%-]{26,1000}+=*)"#
        ).forSessions,
        // Flask, Django and devpi put a time and a signature after what they sign.
        DetectionRule(
            "signed-token", .high, .random, fix: "end that session, and protect or wipe the file",
            literals: "eyJ|.eJw|.eJx|.eJy|.eJz|].Z|].a|].b|}.Z|}.a|}.b",
            pattern:
                #"(?:(?<![\w-])\.?e[\w-]{8,4000}+|[\]}])(?:\.[Zab][\w-]{4}[AQgw]\.|:[12]\w{5}:)([\w-]{43}|[\w-]{27})(?![\w-])"#
        ).forSessions,
        // A new node joins a cluster of Kubernetes with it.
        DetectionRule(
            "bootstrap-token", .high, .example, fix: "delete it with 'kubeadm token delete'", literals: "--token",
            pattern: #"--token[ =]["']?(?!abcdef\.0123)([a-z0-9]{6}\.[a-z0-9]{16})(?![\w.-])"#),
        DetectionRule(
            "saml-assertion", .high, .assertion, fix: "end that session, and protect or wipe the file",
            literals: "SignatureValue>",
            pattern: #"SignatureValue>\s{0,40}([\w+/=\s&#;]{40,4000}+)<"#
        ).forSessions,
        DetectionRule(
            "tls-session-key", .high, .token, fix: "wipe the file; it opens recorded traffic",
            literals: "CLIENT_RANDOM |_SECRET |_SECRET_0 ",
            pattern: #"\w+ [0-9a-f]{64} ([0-9a-f]{64,96})\b"#),
        DetectionRule(
            "recovery-key", .high, .token, fix: keyFix, outlines: "000000-000000-00",
            pattern: #"(?<![\w-])\d{6}(?:-\d{6}){7}(?![\w-])"#),
        DetectionRule(
            "recovery-key", .high, .example, fix: keyFix,
            literals: "ecovery phrase|ecovery words|eed phrase|eed words|nemonic",
            pattern:
                #"[^\n:=]{0,80}[:=\n]\s{0,8}["']?((?:(?!the |and |for |you )[a-z]{3,8} ){11}(?:(?:[a-z]{3,8} ){12})?[a-z]{3,8})(?! ?[a-z])"#
        ),
        DetectionRule(
            "ceph-key", .high, .token, fix: keyFix, literals: "AQA|AQB|AQC|AQD",
            pattern: #"(?<![\w+/])AQ[A-D][\w+/]{10}[BRhx]AA[\w+/]{22}=="#),
    ]
    static let keyStore: DetectionRule = DetectionRule("key-store", .high, .none, fix: keyFix)

    static let keyFix: String = "replace the key, and protect or wipe the file"
}
