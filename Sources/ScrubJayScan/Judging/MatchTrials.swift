import ScrubJayFiles
import ScrubJayFormats

/// What a rule's pattern has matched.
struct MatchedValue: Sendable {
    /// The part that is the secret.
    let shape: Shape
    /// All of the match, of which `prefixLength` bytes come before the secret.
    let whole: [UInt8]
    let prefixLength: Int
    let checksum: Checksum?
    let genre: Genre

    /// Code and documentation are full of examples.
    var isInOwnData: Bool {
        genre.isData || genre == .settings || (genre == .code && shape.isPassword && shape.count >= 8)
    }
    var isNoSample: Bool { genre != .samples }
    var isBasicAuthorization: Bool { whole.dropFirst().starts(with: "asic".utf8) }
}

/// How the match of a pattern is judged. A rule's `check` chooses the list.
enum MatchTrials {
    typealias List = [Trial<MatchedValue>]

    static let all: [List] = [
        tokens, prefixedTokens, examples, urlPasswords, arguments, statements, authorizations, random,
    ]

    /// A form that nothing else has.
    static let tokens: List = [
        placeholder, rightChecksum,
        Trial("a name", is: .nothing, like: example("glpat-for-the-build-server")) { $0.shape.endsInWords },
        Trial("anything else", is: .sureIf { $0.isNoSample }, like: example(generated)),
    ]

    /// After a prefix that names in code have too.
    static let prefixedTokens: List = [
        placeholder, rightChecksum,
        Trial(
            "a wrong checksum", is: .doubtful,
            like: example("nbp_\(generated)000000", checksum: .base62(randomCount: 30))
        ) {
            $0.checksum?.holds(for: $0.whole) == false
        },
        Trial("a long prefix", is: .sureIf { $0.isNoSample }, like: example("Abcdefghij", after: "wandb_v1_")) {
            $0.prefixLength >= 8 && !$0.shape.isResourceName
        },
        Trial("generated", is: .sureIf { $0.isNoSample }, like: example(generated)) {
            $0.shape.isRandom || $0.shape.digits * 5 > $0.shape.count
                || ($0.shape.count >= 20 && !$0.shape.isWordy && !$0.shape.hasWord)
        },
        Trial("in data, with words by chance", is: .sure, like: example("qOta2HBP_GwAXa-szgyo")) {
            let isMixed = $0.shape.uppercase >= 3 && $0.shape.lowercase >= 3 && !$0.shape.isWordy
            let isOneRun = $0.shape.count >= 24 && $0.shape.digits > 0 && !$0.shape.has(anyOf: "-_.")
            return $0.genre.isData && $0.shape.count >= 16 && (isMixed || isOneRun)
        },
    ]

    /// A form of which software carries many examples.
    static let examples: List = [placeholder, Trial("anything else", is: inOwnData, like: example(generated))]

    static let urlPasswords: List = [
        placeholder,
        Trial("binary data", is: .nothing, like: example(bytes: [0x61, 0xFF, 0x62])) {
            String(validating: $0.whole, as: UTF8.self) == nil
        },
        Trial("generated, in its owner's code", is: .sure, like: example(generated, in: .code)) {
            $0.shape.isRandom && $0.shape.count >= 16 && $0.genre.isOwnCode
        },
        Trial("anything else", is: inOwnData, like: example("sunshine")),
    ]

    /// A word of a command, which may as well be something else.
    static let arguments: List = [
        placeholder, noValue,
        Trial("generated", is: inOwnData, like: example(generated)) { $0.shape.isRandom },
        Trial("chosen by a person", is: inOwnData, like: example("Summer19")) {
            $0.shape.isChosen && $0.shape.count >= 6 && ($0.shape.digits > 0 || $0.shape.isNoisy)
        },
        Trial("a passphrase", is: inOwnData, like: example("tidal-gravel-onion-fjord")) {
            $0.shape.isPassphrase && $0.shape.spaces == 0
        },
        Trial("words, of which one is a strong password", is: inOwnData, like: example("my Summer2019")) {
            $0.shape.spaces <= 4
                && $0.shape.bytes.split(whereSeparator: \.isSpace).contains { Shape($0).isStrongPassword }
        },
    ]

    /// A word where nothing but a password can stand.
    static let statements: List = [
        placeholder, noValue,
        Trial("in somebody else's file", is: .nothing, like: example("sunshine", in: .installed)) {
            !$0.genre.isWritten
        },
        Trial("a label or a name", is: .nothing, like: example("db_password")) {
            $0.shape.isLabel || $0.shape.namesAKey
        },
        Trial("anything else", is: inOwnData, like: example("sunshine")),
    ]

    static let authorizations: List = [
        Trial("a user and a password", is: inOwnData, like: example("YW5uOnN1bnNoaW5l", after: "Basic ")) {
            guard $0.isBasicAuthorization, let pair = Base64.decode($0.shape.bytes) else { return false }
            return pair.dropFirst().contains(UInt8(ascii: ":")) && pair.allSatisfy { $0 >= 0x20 }
                && String(validating: pair, as: UTF8.self) != nil
        },
        Trial("a word after Basic", is: .nothing, like: example("authentication", after: "Basic ")) {
            $0.isBasicAuthorization
        },
        placeholder,
        Trial("a token", is: inOwnData, like: example(generated, after: "Bearer ")) {
            $0.shape.isRandom || ($0.shape.isMixed && $0.shape.count >= 12)
        },
    ]

    static let random: List = [
        placeholder,
        Trial("generated, in data", is: .sure, like: example(generated)) { $0.genre.isData && $0.shape.isRandom },
    ]

    private static let generated: String = "q7ZkP2vXw9LmT4bNc8RdY1sHf6Jg0a"
    private static let inOwnData: Trial<MatchedValue>.Rating = .sureIf { $0.isInOwnData }

    private static let placeholder: Trial<MatchedValue> = Trial(
        "a placeholder", is: .nothing, like: example("changeme")
    ) {
        $0.shape.isPlaceholder
    }

    private static let rightChecksum: Trial<MatchedValue> = Trial(
        "the right checksum", is: .sure, like: example("nbp_\(generated)0470sd", checksum: .base62(randomCount: 30))
    ) { $0.checksum?.holds(for: $0.whole) == true }

    private static let noValue: Trial<MatchedValue> = Trial(
        "a file or an option", is: .nothing, like: example("--verbose")
    ) {
        $0.shape.isReference || $0.shape.isFileName || $0.shape.isShellSyntax
    }

    private static func example(
        _ secret: String, after prefix: String = "", checksum: Checksum? = nil, in genre: Genre = .data
    )
        -> MatchedValue
    {
        MatchedValue(
            shape: Shape(secret.utf8), whole: Array((prefix + secret).utf8), prefixLength: prefix.utf8.count,
            checksum: checksum, genre: genre)
    }

    private static func example(bytes: [UInt8]) -> MatchedValue {
        MatchedValue(shape: Shape(bytes), whole: bytes, prefixLength: 0, checksum: nil, genre: .data)
    }
}

extension DetectionRule {
    /// The severity of what this rule's pattern matched, or nil if it is nothing.
    ///
    /// `isAmongNumbers` if most of the text's long numbers cannot be cards.
    func severity(
        ofMatch whole: Range<Int>, secret: Range<Int>, in text: Text, key: [UInt8], genre: Genre, isAmongNumbers: Bool
    ) -> Severity? {
        let trials: MatchTrials.List
        switch check {
        case .none: return severity
        case .assertion:
            let isSecret =
                text.offset(of: "SAML:2.0:assertion", from: 0) != nil && text.offset(of: "Assertion", from: 0) != nil
            return isSecret && genre.isData && !MaskBook.isMask(text[secret]) ? severity : nil
        case .version6:
            return InternetAddress.version6(Array(text[whole])).map(StandIns.isHarmless) == false ? severity : nil
        case .email:
            // SSH names its algorithms so.
            let isAlgorithm = ["@openssh.com", "@libssh.org"].contains {
                text[whole].reversed().starts(with: $0.utf8.reversed())
            }
            let isRemote =
                text[whole.upperBound...].first == UInt8(ascii: ":") && Self.isGitsAccount(before: whole, in: text)
            return Self.isAddress(whole, in: text) && !isAlgorithm && !isRemote ? severity : nil
        case .card: return severity(ofCard: whole, in: text, key: key, genre: genre, isAmongNumbers: isAmongNumbers)
        case .token: trials = MatchTrials.tokens
        case .randomToken: trials = MatchTrials.prefixedTokens
        case .urlPassword: trials = MatchTrials.urlPasswords
        case .argument: trials = MatchTrials.arguments
        case .statement: trials = MatchTrials.statements
        case .authorization: trials = MatchTrials.authorizations
        case .random: trials = MatchTrials.random
        case .example, .password, .pin, .credential, .looseCredential, .session, .someKey: trials = MatchTrials.examples
        }
        let value = MatchedValue(
            shape: Shape(text[secret]), whole: Array(text[whole]), prefixLength: secret.lowerBound - whole.lowerBound,
            checksum: checksum, genre: genre)
        return trials.severity(of: value, ifSure: severity)
    }
}
