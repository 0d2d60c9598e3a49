import ScrubJayFormats

/// Finds the literals in calls that take a secret, although no word in them says so.
enum Calls {
    static let names: [String] = [
        "connect(", "connection(", "login(", "logon", "authenticate(", "authentication(", "mysqli(", "pdo(",
        "sequelize(", "bind_s(", "ldap_bind(", ".bind(", "hmac", "jwt.", "fernet(", "aes.new(", "wifi.begin(",
        "client(",
        "signedstring(", "cookieparser(", "ftp(", "newcipher(", "cipheriv(", "encrypt(", "decrypt(", "keyspec(",
        "cookiestore(", "key.from", "passphrase(", "auth(", "credential(", "client.new(", "sql.newinstance(",
        "ials.basic(", "ials::new(", "certificate2(", "twilio.init(",
    ]
    /// Where some of those take the password, counted from 0.
    private static let places: [(call: StaticString, argument: Int)] = [
        ("wifi.begin", 1), ("dbi->connect", 2), ("getconnection", 2), ("mysqli", 2), ("mysqli_connect", 2),
        ("mysql_connect", 2), ("real_connect", 3), (" pdo", 2), ("sql.newinstance", 2), (".login", 1),
        ("ials.basic", 1),
        ("ials::new", 1), ("workcredential", 1), ("certificate2", 1), ("basicauth", 1), ("basic_auth", 1),
        ("simple_bind_s", 1), ("twilio.init", 1),
        ("jwt.sign", 1), ("jwt.verify", 1), ("jwt.encode", 1), ("jwt.decode", 1),
    ]

    /// For one of the `names` that begins here.
    static func arguments(ofOneAt start: Int, in text: Text, language: Language?) -> [Candidate] {
        let end = text[start...].prefix(40).firstIndex { !$0.isInName && $0 != UInt8(ascii: ":") } ?? start
        var cursor = CodeCursor(text, at: end, in: language)
        guard cursor.byte == UInt8(ascii: "(") else { return [] }
        let name = Array(text[..<end].suffix(16))
        let place = places.first { name.ends(inAnyCase: $0.call) }?.argument
        let literals = cursor.literalsOfExpression()
        return literals.filter { !$0.isPartial && !$0.isNamed(in: text) }.map { literal in
            Candidate(
                value: literal.range,
                setting: .literal(place != nil && literal.argument == place ? .assigned : .passed),
                joined: literal.joined, key: "password")
        }
    }
}
