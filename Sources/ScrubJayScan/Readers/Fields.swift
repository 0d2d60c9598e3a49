import ScrubJayFiles
import ScrubJayFormats

/// A value of a file that has no keys, where the file's name or first line says what it is.
struct Field {
    /// Nil for a password's hash.
    let key: [UInt8]?
    let value: [UInt8]
    let line: Int
}

/// The files that keep a password at a fixed place in each line.
enum PasswordList {
    /// `host:port:database:user:password`
    case postgres
    /// `user:hash:…`
    case accounts
    /// `client server password addresses`
    case ppp
    /// `"user" "password"`
    case pgbouncer
    /// Lines that end in `user:password`, or a line of each.
    case logins
    /// A code in each line.
    case codes
    /// The secret of one-time passwords, some settings and the codes for an emergency.
    case authenticator

    private static let loginWords: Set<ArraySlice<UInt8>> = Set(
        words:
            "pass passwd password passwords creds credentials secrets auth login logins psk pskfile pwfile users htusers"
    )

    init?(name: [UInt8]) {
        let name = name.map(\.lowercased)
        func isAny(of names: String...) -> Bool { names.contains { name.elementsEqual($0.utf8) } }
        if name.ends(inAnyCase: "pgpass") || name.ends(inAnyCase: "pgpass.conf") {
            self = .postgres
        } else if isAny(of: "passwd", "passwd-") || name.ends(inAnyCase: "htpasswd") || name.ends(inAnyCase: ".passwd")
        {
            self = .accounts
        } else if name.ends(inAnyCase: "ap-secrets") {
            self = .ppp
        } else if isAny(of: "userlist.txt") {
            self = .pgbouncer
        } else if isAny(of: ".google_authenticator") {
            self = .authenticator
        } else if name.ends(inAnyCase: ".txt"), case let letters = name.filter(\.isAlphanumeric),
            ["recoverycode", "backupcode", "2facode"].contains(where: { letters.holds($0.utf8) })
        {
            self = .codes
        } else if !name.dropFirst().contains(UInt8(ascii: ".")) || name.ends(inAnyCase: ".txt")
            || name.ends(inAnyCase: ".secrets"),
            name.split(whereSeparator: { !$0.isLetter }).contains(where: Self.loginWords.contains)
        {
            self = .logins
        } else {
            return nil
        }
    }

    func fields(in text: [UInt8]) -> [Field] {
        let lines = text.withUnixLineEnds.split(separator: 0x0A, omittingEmptySubsequences: false)
        let password = Array("password".utf8)
        let full = lines.filter { !$0.isEmpty }
        if self == .logins, full.count == 2, lines[1] == full[1],
            !full.joined().contains(where: { $0.isAny(of: " \t:=") })
        {
            return Shape(full[1]).isMixed ? [Field(key: password, value: Array(full[1]), line: 2)] : []
        }
        return lines.enumerated().compactMap { index, line in
            guard line.first != UInt8(ascii: "#"), let value = secret(in: line) else { return nil }
            let isQuoted = value.count > 2 && value.first == UInt8(ascii: "\"") && value.last == value.first
            return Field(
                key: self == .accounts ? nil : password, value: Array(isQuoted ? value.dropFirst().dropLast() : value),
                line: index + 1)
        }
    }

    private func secret(in line: ArraySlice<UInt8>) -> ArraySlice<UInt8>? {
        let words = line.split(whereSeparator: \.isBlank)
        let parts = (self == .logins ? words.last ?? [] : line).split(
            separator: UInt8(ascii: ":"), maxSplits: 4, omittingEmptySubsequences: false)
        switch self {
        case .postgres: return parts.count == 5 ? parts[4] : nil
        // No hash is shorter than one of DES.
        case .accounts:
            return parts.count >= 2 && parts[1].count >= 13 && !parts[1].contains(where: \.isBlank) ? parts[1] : nil
        case .ppp: return words.count >= 3 ? words[2] : nil
        case .pgbouncer: return words.count == 2 && line.first == UInt8(ascii: "\"") ? words[1] : nil
        case .authenticator: return words.count == 1 && line.count >= 8 ? words[0] : nil
        case .codes:
            // A line may be numbered, and a code be in groups.
            let code = words.drop { $0.count < 4 }
            guard let first = code.first, let last = code.last, case let shape = Shape(code.joined()),
                (8...64).contains(shape.count), shape.digits > 0, shape.symbols == 0, !shape.has(anyOf: ":/"),
                shape.lowercase == 0 || (code.count == 1 && !shape.has(anyOf: "."))
            else { return nil }
            return line[first.startIndex..<last.endIndex]
        case .logins:
            // strongSwan and Libreswan put the kind of secret between a colon and the value.
            if words.count >= 3, words[words.count - 3].last == UInt8(ascii: ":"),
                words.last?.first == UInt8(ascii: "\""),
                words[words.count - 2].allSatisfy(\.isUppercase)
            {
                return words.last
            }
            // A place, perhaps a user, and the password.
            if (2...3).contains(words.count), parts.count == 1, case let shape = Shape(parts[0]),
                shape.isStrongPassword, shape.digits > 0,
                !parts[0].contains(where: { $0.isAny(of: "=/.") })
            {
                return parts[0]
            }
            let isLogin =
                words.count <= 2 && parts.count == 2 && !parts[0].isEmpty
                && !parts[0].contains { $0.isAny(of: "=\"'{") }
            return isLogin && parts[1].count >= 6 && !parts[1].starts(with: "//".utf8) ? parts[1] : nil
        }
    }
}

extension Field {
    /// A file that is one word has its own name for a key, as Docker's and Kubernetes' secrets do.
    init?(lone word: [UInt8], in path: BytePath) {
        guard word.count >= 8, !word.contains(where: { $0.isSpace || $0.isAny(of: "\"{<") }),
            !word.dropLast(2).contains(UInt8(ascii: "="))
        else { return nil }
        let isInSecrets =
            Self.isInSecrets(path) && !path.name.bytes.contains(UInt8(ascii: ".")) && Shape(word).isRandom
        let key = isInSecrets ? Array("secret".utf8) : (path.removing(suffix: ".txt") ?? path).name.bytes
        self.init(key: key, value: word, line: 1)
    }

    /// As Docker and Kubernetes mount them.
    static func isInSecrets(_ path: BytePath) -> Bool { path.parent.name == "secrets" || path.parent.name == "secret" }
}
