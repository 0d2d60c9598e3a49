import ScrubJayFormats
import ScrubJayScan

/// What a secret is for, as far as its name and value tell. Destroying a credential costs a login. Destroying a key
/// costs all the data that is under it.
enum SecretKind {
    case credential
    case keyOfData
    /// A key, but nothing says of what.
    case someKey

    private static let keyWords: Set<String> = ["key", "keys", "salt", "pepper", "seed", "iv"]
    private static let passwordWords: Set<String> = [
        "password", "passwd", "pass", "pwd", "pw", "passcode", "secret", "pin",
    ]
    private static let alwaysOfData: Set<String> = ["passphrase", "mnemonic", "kek", "dek", "masterkey", "dbkey"]
    private static let cipherWords: Set<String> = [
        "encryption", "encrypt", "encrypted", "enc", "decryption", "decrypt", "cipher", "sqlcipher", "crypt", "crypto",
        "aes", "master", "vault", "keystore", "keychain", "realm", "mmkv", "wallet", "recovery", "wrapping", "seed",
        "pickle", "restic", "borg", "kdbx", "luks", "gpg", "pgp", "zip",
    ]
    private static let storeWords: Set<String> = [
        "sqlite", "storage", "store", "file", "files", "disk", "backup", "archive", "box",
    ]
    /// These may also be a server's.
    private static let databaseWords: Set<String> = ["db", "database", "sql", "data"]
    private static let placeWords: Set<String> = storeWords.union(databaseWords)
    private static let accessWords: Set<String> = [
        "token", "api", "apikey", "access", "auth", "oauth", "session", "cookie", "jwt", "bearer", "client", "consumer",
        "login", "license", "licence",
    ]

    /// `isOnDevice` for an app whose databases are files of its own. A service's database password is a credential.
    /// Without the `value`, a name that says nothing may be that of a key.
    init(keyPath: String, value: [UInt8]?, isOnDevice: Bool) {
        let names = keyPath.split(separator: "/").filter { Int($0) == nil }.suffix(2).map(Self.words)
        let own = names.last ?? []
        let all = Set(names.joined())
        let isKey = !own.isDisjoint(with: Self.keyWords) || own.contains { $0.hasSuffix("key") }
        let isPassword = !own.isDisjoint(with: Self.passwordWords)
        let namesCipher =
            !all.isDisjoint(with: Self.cipherWords) || own.contains { $0.hasPrefix("encryption") }
            || keyPath.lowercased().contains("e2e")
        let namesStore = !all.isDisjoint(with: Self.placeWords)
        let isOfStore = !own.isDisjoint(with: Self.placeWords)
        let isOfCipher = !own.isDisjoint(with: Self.cipherWords)
        if !own.isDisjoint(with: Self.alwaysOfData) || (own.contains("seed") && own.contains("phrase"))
            || Self.holdsKeyOfData(value ?? [], depth: 0)
        {
            self = .keyOfData
        } else if !own.isDisjoint(with: Self.accessWords), !isOfCipher || own.contains("token") {
            self = Self.ofAccess(own, under: all.subtracting(own), isKey: isKey, isPassword: isPassword)
        } else if (isKey && (namesCipher || namesStore)) || (isPassword && (namesCipher || (namesStore && isOnDevice)))
        {
            self = .keyOfData
        } else if isPassword,
            !all.isDisjoint(with: Self.storeWords.union(["repo"]))
                || (isOfStore && keyPath.contains(where: \.isLowercase))
        {
            // `DB_PASSWORD` and `database/password` are how a service names its login to a server.
            self = .someKey
        } else if isKey || value.map(Self.isPrivateKey) ?? !isPassword {
            self = .someKey
        } else {
            self = .credential
        }
    }

    /// For a name with a word such as `session` or `api`, which may still be that of a store's key.
    private static func ofAccess(_ own: Set<String>, under parent: Set<String>, isKey: Bool, isPassword: Bool)
        -> SecretKind
    {
        guard !own.contains("token") else { return own.contains("encryption") ? .someKey : .credential }
        let isOfStore = !own.isDisjoint(with: placeWords)
        if isKey, isOfStore, own.isDisjoint(with: ["access", "api", "apikey"]) {
            return .keyOfData
        }
        let namesPlace =
            isOfStore || !parent.subtracting(["data"]).isDisjoint(with: placeWords.union(cipherWords))
        return (isKey || isPassword) && namesPlace ? .someKey : .credential
    }

    /// Whether settings show that their database is a file, and no server's.
    static func namesDatabaseFile(_ bytes: [UInt8]) -> Bool {
        ["sqlcipher", ".sqlite", ".db\"", ".db'", ".db;", ".db\n", ".db\r"].contains {
            bytes.firstRange(of: $0.utf8) != nil
        }
    }

    /// A value may be a connection string, or a whole document, as when an app saves its state as JSON.
    private static func holdsKeyOfData(_ value: [UInt8], depth: Int) -> Bool {
        guard value.first?.isAny(of: "{[<") == true || value.starts(with: "bplist".utf8) else {
            return namesDatabaseFile(value) && value.lossyText.lowercased().contains("password=")
        }
        // What is no document has no keys.
        guard depth < 4, let root = (try? EditableDocument(value, name: "value"))?.document.root else { return false }
        func holdsKey(_ node: Node, under parent: String) -> Bool {
            node.children.contains { child in
                guard !child.isContainer else { return holdsKey(child, under: child.escapedKey) }
                let kind = SecretKind(keyPath: "\(parent)/\(child.escapedKey)", value: [], isOnDevice: true)
                return kind == .keyOfData || holdsKeyOfData(child.bytes, depth: depth + 1)
            }
        }
        return holdsKey(root, under: "")
    }

    private static func isPrivateKey(_ value: [UInt8]) -> Bool {
        ["PRIVATE KEY", "AGE-SECRET-KEY-"].contains { value.firstRange(of: $0.utf8) != nil }
    }

    private static func words(of name: Substring) -> Set<String> {
        Set(Scanner.words(of: Array(name.utf8)).map { String($0.prefix { !$0.isNumber }) })
    }
}
