import FoundationEssentials
import ScrubJayFiles
import ScrubJayVault

/// A rule of a policy that is written in Swift. It means what the same words do in a policy's file.
public struct PolicyRule: Sendable {
    /// What a command does to the files that a rule matches.
    public struct Action: Sendable {
        fileprivate let word: String
        fileprivate var arguments: [String: PolicyValue?] = [:]

        /// Leaves them, whatever later rules say.
        public static let keep: Action = Action(word: "keep")
        /// Destroys them.
        public static let wipe: Action = Action(word: "wipe")
        /// Destroys their content, and leaves them empty.
        public static let truncate: Action = Action(word: "truncate")
        /// Encrypts them, as `complete`.
        public static let protect: Action = Action(word: "protect")
        /// Moves the secrets that the scanner finds in them to the keychain.
        public static let lift: Action = Action(word: "lift")

        /// Encrypts them, one by one or as a transparent directory. `from` says how an earlier release has encrypted them.
        public static func protect(
            _ protection: ProtectionClass? = nil, transparent: Bool = false, from scheme: Scheme? = nil
        ) -> Action {
            Action(
                word: "protect",
                arguments: [
                    "class": protection?.rawValue.value, "transparent": transparent ? .yes : nil, "from": scheme?.value,
                ])
        }

        /// Moves these entries to the keychain.
        public static func lift(keys: [String]? = nil, accessible: Keychain.Accessibility? = nil) -> Action {
            Action(word: "lift", arguments: ["keys": keys?.value, "accessible": accessible?.rawValue.value])
        }

        /// Takes these entries out of a document, or runs these statements on a database.
        public static func redact(keys: [String]? = nil, sql: [String]? = nil) -> Action {
            Action(word: "redact", arguments: ["keys": keys?.value, "sql": sql?.value])
        }

        /// Replaces the findings in them with masks, and all of these columns.
        public static func mask(columns: [String]? = nil) -> Action {
            Action(word: "mask", arguments: ["columns": columns?.value])
        }
    }

    /// An earlier release's encryption. `key` names the keychain item with its password, as `SERVICE:ACCOUNT`.
    public struct Scheme: Sendable {
        /// How `openssl enc` has derived its key: with `-pbkdf2`, or else with the digest of `-md`.
        public enum Derivation: String, Sendable {
            /// The options `-pbkdf2` and `-iter`.
            case pbkdf2
            /// The default since OpenSSL 1.1.
            case sha256
            /// The default before it.
            case md5
        }

        fileprivate let value: PolicyValue

        private init(_ format: String, _ key: String, _ more: [String: PolicyValue?] = [:]) {
            value = .object(more.merging(["format": format.value, "key": key.value]) { $1 })
        }

        /// RNCryptor, version 3.
        public static func rncryptor(key: String) -> Scheme { Scheme("rncryptor", key) }

        /// What `openssl enc -aes-256-cbc` writes.
        public static func openssl(key: String, kdf: Derivation, iterations: Int? = nil) -> Scheme {
            Scheme("openssl", key, ["kdf": kdf.rawValue.value, "iterations": iterations.map(PolicyValue.number)])
        }

        /// A SQLCipher database of version 3 or 4, under a passphrase.
        public static func sqlcipher(key: String, version: Int, iterations: Int? = nil, pageSize: Int? = nil) -> Scheme
        {
            let numbers = ["version": version, "iterations": iterations, "pageSize": pageSize]
            return Scheme("sqlcipher", key, numbers.mapValues { $0.map(PolicyValue.number) })
        }
    }

    fileprivate let globs: [String]
    /// The rules of a file that say the same. Each action with arguments has its own, since a rule's actions share them.
    fileprivate let parts: [PolicyValue]

    /// Makes a rule for the files that any of these globs match, in the container or in the root of this name.
    public init(
        _ globs: String..., root: String? = nil, migrate: Action? = nil, purge: Action? = nil, logout: Action? = nil,
        reset: Action? = nil, sanitize: Action? = nil, olderThan age: Duration? = nil
    ) {
        self.globs = globs
        let common: [String: PolicyValue?] = [
            "match": globs.value, "root": root?.value, "olderThan": age.map { "\($0.components.seconds)s".value },
        ]
        let actions = ["migrate": migrate, "purge": purge, "logout": logout, "reset": reset, "sanitize": sanitize]
            .compactMapValues { $0 }
        let plain = actions.filter(\.value.arguments.isEmpty).mapValues { Optional($0.word.value) }
        let others = actions.filter { !$0.value.arguments.isEmpty }.sorted { $0.key < $1.key }
            .map { $1.arguments.merging([$0: $1.word.value]) { $1 } }
        parts = ((plain.isEmpty && !others.isEmpty ? [] : [plain]) + others).map { .object($0.merging(common) { $1 }) }
    }
}

extension Policy {
    /// Makes a policy from Swift values. Each parameter is the key of the same name in a policy's file.
    ///
    /// ```swift
    /// let policy = try Policy(rules: [
    ///     PolicyRule("notes", migrate: .protect(.untilFirstUnlock)),
    ///     PolicyRule("accounts/{account}", logout: .wipe),
    /// ])
    /// ```
    ///
    /// - Throws: `policy` for any mistake, with the rule's globs.
    public init(
        app: String? = nil, extends profile: Profile? = nil, roots: [String: String] = [:],
        secretService: [[String: String]] = [], rules: [PolicyRule]
    ) throws {
        func text(with rules: [PolicyRule]) throws -> [UInt8] {
            let encoder = JSONEncoder()
            encoder.outputFormatting = [.sortedKeys, .withoutEscapingSlashes]
            let policy = PolicyValue.object([
                "version": .number(1), "app": app?.value, "extends": profile?.rawValue.value,
                "roots": .object(roots.mapValues(\.value)), "rules": .list(rules.flatMap(\.parts)),
                "secretService": .list(secretService.map { .object($0.mapValues(\.value)) }),
            ])
            return try Array(encoder.encode(policy))
        }
        _ = try Policy(parsing: text(with: []), name: "the policy")
        for rule in rules {
            _ = try Policy(
                parsing: text(with: [rule]), name: "the rule for \(rule.globs.joined(separator: ", ").printable)")
        }
        try self.init(parsing: text(with: rules), name: "the policy")
    }
}

/// A policy that is written in Swift becomes JSON too, so that it has the same reader, and the home can remember it.
private enum PolicyValue: Encodable, Sendable {
    case yes
    case number(Int)
    case text(String)
    case list([PolicyValue])
    case object([String: PolicyValue?])

    func encode(to encoder: any Encoder) throws {
        switch self {
        case .yes: try true.encode(to: encoder)
        case .number(let number): try number.encode(to: encoder)
        case .text(let text): try text.encode(to: encoder)
        case .list(let values): try values.encode(to: encoder)
        case .object(let members): try members.compactMapValues { $0 }.encode(to: encoder)
        }
    }
}

extension String {
    fileprivate var value: PolicyValue { .text(self) }
}

extension [String] {
    fileprivate var value: PolicyValue { .list(map(\.value)) }
}
