import ScrubJayFormats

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
        "pickle",
    ]
    private static let storeWords: Set<String> = [
        "sqlite", "storage", "store", "file", "files", "disk", "backup", "archive", "box", "repo", "local",
    ]
    /// These may also be a server's.
    private static let databaseWords: Set<String> = ["db", "database", "sql", "data"]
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
        let namesCipher = !all.isDisjoint(with: Self.cipherWords) || own.contains { $0.hasPrefix("encryption") }
        let namesStore = !all.isDisjoint(with: Self.storeWords.union(Self.databaseWords))
        let isOfStore = !own.isDisjoint(with: Self.storeWords.union(Self.databaseWords))
        let isOfCipher = !own.isDisjoint(with: Self.cipherWords)
        if !own.isDisjoint(with: Self.alwaysOfData) || (own.contains("seed") && own.contains("phrase")) {
            self = .keyOfData
        } else if !own.isDisjoint(with: Self.accessWords), !isOfCipher || own.contains("token") {
            let mayOpenData = own.contains("token") ? own.contains("encryption") : isKey && isOfStore
            self = mayOpenData ? .someKey : .credential
        } else if (isKey && (namesCipher || namesStore)) || (isPassword && (namesCipher || (namesStore && isOnDevice)))
        {
            self = .keyOfData
        } else if isPassword,
            !all.isDisjoint(with: Self.storeWords) || (isOfStore && keyPath.contains(where: \.isLowercase))
        {
            // `DB_PASSWORD` and `database/password` are how a service names its login to a server.
            self = .someKey
        } else if isKey || value.map(Self.isPrivateKey) ?? !isPassword {
            self = .someKey
        } else {
            self = .credential
        }
    }

    private static func isPrivateKey(_ value: [UInt8]) -> Bool {
        ["PRIVATE KEY", "AGE-SECRET-KEY-"].contains { value.firstRange(of: $0.utf8) != nil }
    }

    private static func words(of name: Substring) -> Set<String> {
        Set(Scanner.words(of: Array(name.utf8)).map { String($0.prefix { !$0.isNumber }) })
    }
}
