/// How a value is judged that a reader of code, commands, tables or sentences has tied to a telling key.
enum ReaderTrials {
    typealias List = [Trial<KeyedValue>]

    static let all: [List] = [literals, lists, arguments, cells, prose, told, setApart, nearby]

    static let literals: List = [
        Trial("a PIN", is: .sureIf { $0.isOwn }, like: example("4821", as: .pin)) {
            $0.isPIN && $0.setting == .literal(.assigned)
        },
        Trial("a type, a field, a module or a public key", is: .nothing, like: example("List[V2Reference]")) {
            ($0.shape.isTypeOrField && !$0.isAssignedJumble) || $0.shape.isModulePath || $0.check == .pin
                || ($0.hasWeakKey && $0.shape.isPublicKeyOrID)
        },
        Trial(
            "generated, as some key", is: .sureIf { $0.isOwn },
            like: example(generated, as: .someKey, key: KeyTraits(isVariable: true))
        ) {
            $0.check == .someKey && ($0.key.isVariable || $0.genre.configures) && ($0.isGenerated || $0.isLongKey)
                && $0.setting != .literal(.passed)
                && ($0.key.isVariable || !$0.shape.hasWord)
        },
        Trial(
            "as long as a cipher's key", is: .sureIf { $0.isWrittenByOwner },
            like: example("STN4FEuLqHy64/lD/whsyw==", as: .someKey)
        ) {
            $0.check == .someKey && $0.isWrittenByOwner && $0.isGenerated && [24, 44].contains($0.shape.count)
                && $0.shape.bytes.last == UInt8(ascii: "=")
        },
        Trial("a weak key", is: .nothing, like: example(chosen, as: .session)) { $0.hasWeakKey },
        Trial(
            "generated, in an expression", is: .sureIf { $0.isOwn && $0.key.isExact },
            like: example(generated, setting: .literal(.passed))
        ) {
            $0.setting == .literal(.passed) && $0.isGenerated && !$0.shape.isUUID && !$0.shape.hasWord
        },
        Trial("a UUID under a clear key", is: .sureIf { $0.isWrittenByOwner }, like: example(uuid, as: .credential)) {
            $0.setting == .literal(.assigned) && $0.isSecretUUID && $0.isWrittenByOwner
        },
        Trial("generated", is: .sureIf { $0.isOwn }, like: example(generated)) {
            $0.setting != .literal(.passed) && ($0.isGenerated || $0.isLongKey) && ($0.key.isExact || !$0.shape.isUUID)
        },
        Trial(
            "code, where it is not assigned", is: .nothing,
            like: example("Latin1_General_CI", setting: .literal(.passed))
        ) {
            ($0.setting != .literal(.assigned) || $0.hasVagueKey) && $0.shape.isCodeLike
        },
        Trial("a strong password", is: .sureIf { $0.isWrittenByOwner }, like: example(chosen)) {
            ($0.shape.isStrongPassword || ($0.shape.isPassphrase && $0.shape.digits > 1))
                && (!$0.hasVagueKey || $0.shape.isUnmistakablePassword)
        },
        Trial(
            "a passphrase that is passed", is: .doubtful,
            like: example("purple-walrus-eats-figs", setting: .literal(.passed))
        ) {
            $0.setting == .literal(.passed) && $0.check == .password && $0.isWrittenByOwner && $0.shape.isPassphrase
                && $0.shape.spaces + $0.shape.digits == 0
        },
        Trial(
            "in an expression, or under a vague key", is: .nothing,
            like: example("summer19", setting: .literal(.passed))
        ) {
            $0.setting == .literal(.passed) || $0.hasVagueKey || !$0.key.isExact
        },
        Trial("a password or a passphrase", is: .sureIf { $0.isWrittenByOwner }, like: example("summer19")) {
            $0.shape.isPassword || $0.shape.isPassphrase || ($0.check == .password && $0.shape.isScrambled)
        },
        Trial("three unrelated words", is: .doubtful, like: example("pickled-comet-ladder")) {
            $0.check == .password && $0.setting == .literal(.assigned) && $0.isWrittenByOwner && $0.shape.spaces == 0
                && $0.shape.isPassphrase(ofAtLeast: 3) && !$0.shape.has(anyOf: ".")
        },
        Trial("words and one digit", is: .doubtful, like: example("nightshift-owl7")) {
            $0.check == .password && $0.setting == .literal(.assigned) && $0.isWrittenByOwner && $0.shape.digits > 0
                && $0.shape.lowercase >= 10 && $0.shape.spaces == 0 && !$0.shape.hasKeyWord
                && $0.shape.bytes.count { $0 == UInt8(ascii: "-") } == 1 && !$0.shape.has(anyOf: "/:=.")
                && $0.shape.symbols == 0
        },
        Trial("a jumble", is: .sure, like: example("osxhigneUipK7q")) { $0.isAssignedJumble },
        Trial("a plain word", is: .sureIf { $0.genre != .code }, like: example("sunshine")) {
            $0.check == .password && $0.setting == .literal(.assigned) && $0.genre.isWritten && $0.shape.isPlainWord
                && !$0.key.isPlural
        },
    ]

    static let lists: List = [
        Trial("generated or chosen", is: .doubtful, like: example(chosen, setting: .listed)) {
            $0.isWrittenByOwner && $0.key.isExact && $0.check != .session && !$0.shape.isAlphabet
                && (($0.isGenerated && $0.shape.count >= 32) || ($0.check == .password && $0.shape.isPassword))
        }
    ]

    static let arguments: List = [
        Trial("a file, an option or a variable", is: .nothing, like: example("--verbose", setting: sure)) {
            $0.shape.isFileName || ($0.shape.isShellSyntax && !$0.shape.isStrongPassword) || !$0.key.isExact
        },
        Trial("a PIN", is: .sureIf { $0.isWrittenByOwner }, like: example("4821", as: .pin, setting: sure)) {
            $0.isPIN
        },
        Trial("generated", is: .sureIf { $0.isOwn }, like: example(generated, setting: sure)) {
            $0.isGenerated && !($0.hasWeakKey && $0.shape.isPublicKeyOrID)
        },
        Trial("a weak key", is: .nothing, like: example(chosen, as: .session, setting: sure)) {
            $0.hasWeakKey || $0.check == .pin
        },
        Trial("a password", is: .sureIf { $0.isWrittenByOwner }, like: example(chosen, setting: sure)) {
            $0.shape.isPassword || ($0.shape.isPassphrase && $0.check == .password)
        },
        Trial(
            "scrambled", is: .sureIf { $0.isWrittenByOwner },
            like: example("xsFDVwPAVIq", setting: sure)
        ) {
            $0.check == .password && ($0.shape.isScrambled || ($0.setting == sure && $0.shape.isUnspeakable))
        },
        Trial("a word where nothing else can stand", is: .sure, like: example("sunshine", setting: sure, in: .data)) {
            $0.check == .password && $0.setting == sure && ($0.genre.isData || $0.genre == .settings)
                && ($0.shape.isPlainWord || $0.shape.isWordWithDigits
                    || ($0.shape.spaces > 0 && $0.shape.count >= 8 && !$0.shape.isSyntax))
        },
    ]

    static let cells: List = [
        Trial("a PIN", is: .doubtful, like: example("4821", as: .pin, setting: .cell)) {
            $0.isPIN && $0.genre.isData && $0.shape.count < 6
        },
        Trial("a weak key", is: .nothing, like: example(generated, as: .someKey, setting: .cell)) {
            $0.check == .someKey || $0.check == .pin || !$0.key.isExact
        },
        Trial("generated", is: .sureIf { $0.isOwn }, like: example(generated, setting: .cell)) {
            $0.isGenerated && !$0.shape.isUUID && !($0.hasWeakKey && $0.shape.isServicesID)
        },
        Trial("a UUID under a clear key", is: .doubtful, like: example(uuid, as: .credential, setting: .cell)) {
            $0.isSecretUUID
        },
        Trial("a password", is: .sureIf { $0.isOwn }, like: example(chosen, setting: .cell)) {
            $0.check == .password
                ? $0.shape.isPassword || $0.shape.isScrambled
                    || $0.shape.isPassphrase(ofAtLeast: $0.shape.spaces == 0 ? 3 : 4)
                : $0.check == .credential && $0.shape.isStrongPassword
        },
    ]

    static let prose: List = [
        Trial("a PIN", is: .doubtful, like: example("4821", as: .pin, setting: near)) {
            $0.isPIN && $0.setting == near
        },
        Trial("an id", is: .nothing, like: example(uuid, setting: near)) {
            $0.shape.isPublicKeyOrID || $0.check == .pin || $0.shape.isLabelled || $0.shape.isPercentage
        },
        Trial("a scheme's name", is: .nothing, like: example("Ed25519VerificationKey2020", as: .looseCredential)) {
            $0.check != .password && ($0.shape.isSchemesName || $0.shape.isTestsName)
        },
        Trial("generated", is: .sureIf { $0.isOwn && $0.setting == near }, like: example(generated, setting: near)) {
            $0.isGenerated && !$0.shape.hasWord && $0.shape.count >= ($0.check == .password ? 12 : 20)
        },
        Trial("scrambled", is: .sureIf { $0.isOwn && $0.genre != .code }, like: example("nwMfAhWxI3", setting: near)) {
            $0.check == .password && $0.shape.isScrambled && $0.genre != .code
        },
        Trial("words and a number, set apart", is: .doubtful, like: example("mana potion 500", setting: near)) {
            $0.check == .password && $0.setting == near && $0.genre != .code && $0.shape.spaces > 0
                && $0.shape.digits > 1 && $0.shape.symbols == 0
                && $0.shape.bytes.first?.isLetter == true && $0.shape.count >= 12 && !$0.shape.isRemark
        },
        Trial("a product, further on", is: .nothing, like: example("Windows2019", setting: .prose(isNear: false))) {
            $0.setting != near && $0.shape.isProduct
        },
        Trial("code", is: .nothing, like: example("PK11_GenerateKey", setting: near)) {
            ($0.shape.isCodeLike && !($0.shape.isWordAndNumber && $0.genre.isData))
                || $0.shape.isMethod
        },
        Trial("a strong password", is: .sureIf { $0.isOwn }, like: example(chosen, setting: near)) {
            $0.shape.isUnmistakablePassword
                || ($0.shape.isStrongPassword && $0.check == .password
                    && ($0.setting == near || $0.genre.isData || $0.shape.isWordAndNumber))
        },
        Trial("a weaker one, straight after its verb", is: .doubtful, like: example("summer19", setting: near)) {
            $0.check == .password && $0.setting == near && $0.genre != .code
                && (($0.shape.isPassword && !($0.shape.uppercase + $0.shape.symbols == 0 && $0.shape.has(anyOf: "-_")))
                    || $0.shape.isPassphrase)
        },
    ]

    static let told: List = [
        Trial("code, or a word about passwords", is: .nothing, like: example("userPassword", setting: .told)) {
            $0.genre == .code || $0.shape.hasKeyWord || $0.shape.isRemark || $0.shape.isFileName
        },
        Trial("a UUID", is: .doubtful, like: example(uuid, setting: .told)) { $0.shape.isUUID },
        Trial("a sentence", is: .doubtful, like: example("the kettle is always on", setting: .told)) {
            $0.shape.isOddSentence
        },
        Trial("words and a number", is: .doubtful, like: example("FellRunner_26.2", setting: .told)) {
            $0.shape.isStrongPassword && $0.shape.digits > 0 && !$0.shape.isNumbered && $0.shape.lowercase >= 6
                && !$0.shape.isProduct
                && $0.shape.bytes.first?.isUppercase == true && !$0.shape.has(anyOf: "()[]{}<>=/")
        },
        Trial("a number among words", is: .doubtful, like: example("tardis1963blue", setting: .told)) {
            $0.shape.isPassword && $0.shape.digits > 1 && $0.shape.lowercase >= 8 && !$0.shape.isProduct
                && !$0.shape.isCodeLike
        },
        Trial("words that are run together", is: .doubtful, like: example("rufusthedog", setting: .told)) {
            $0.shape.isRunTogether
        },
    ]

    static let setApart: List = [
        Trial(
            "letters and digits that are no code", is: .doubtful, like: example("Sw1tch.over.elm", setting: .setApart)
        ) {
            $0.genre != .code && $0.shape.isPassword && $0.shape.digits > 0 && $0.shape.lowercase >= 4
                && $0.shape.count >= 8
                && !$0.shape.hasKeyWord && !$0.shape.isProduct && !$0.shape.has(anyOf: "()[]{}<>=/:,;$")
                && $0.shape.bytes.first?.isAlphanumeric == true && !$0.shape.isVariable && !$0.shape.isNumbered
        }
    ]

    static let nearby: List = [
        Trial(
            "words with digits and signs", is: .sureIf { $0.genre == .code || $0.genre == .settings },
            like: example("Kestrel!902", setting: .nearby)
        ) {
            $0.shape.isUnmistakablePassword && $0.shape.symbols > 0
        },
        Trial("words with digits for letters", is: .doubtful, like: example("Batt3ryLow", setting: .nearby)) {
            $0.shape.isUnmistakablePassword && $0.genre.isData
        },
    ]

    private static let generated: String = "q7ZkP2vXw9LmT4bNc8RdY1sHf6Jg0a"
    private static let uuid: String = "3f2b8c1e-9a47-4d6b-b1c5-7e0f92a4d8c3"
    private static let chosen: String = "Summer2019"
    private static let sure: Setting = .argument(isSure: true)
    private static let near: Setting = .prose(isNear: true)

    private static func example(
        _ value: String, as check: DetectionRule.Check = .password, key: KeyTraits = KeyTraits(),
        setting: Setting = .literal(.assigned), in genre: Genre = .data
    ) -> KeyedValue {
        KeyedValue(shape: Shape(value.utf8), check: check, key: key, setting: setting, genre: genre)
    }
}

extension KeyedValue {
    /// No package manager is known to have put its file there.
    fileprivate var isOwn: Bool { genre != .installed && genre != .samples }
    /// Tests and manuals are full of made-up passwords.
    fileprivate var isWrittenByOwner: Bool { genre.isWritten }
    fileprivate var hasWeakKey: Bool { check == .session || check == .someKey }
    fileprivate var isPIN: Bool { check == .pin && key.isExact && shape.isNumber && (4...8).contains(shape.count) }
    fileprivate var isSecretUUID: Bool { check == .credential && key.isExact && shape.isUUID }
    fileprivate var isGenerated: Bool {
        shape.isToken && !shape.isWordy && !shape.isDottedName && !shape.isAlphabet
            && !shape.bytes.starts(with: "urn:".utf8)
    }
    fileprivate var isAssignedJumble: Bool {
        setting == .literal(.assigned) && key.isExact && isWrittenByOwner
            && (check == .password || check == .credential)
            && shape.isJumble && !shape.isAlphabet
    }
    /// One with punctuation, as Django and WordPress make them.
    fileprivate var isLongKey: Bool {
        shape.isLongNoise && !hasVagueKey && !shape.bytes.starts(with: "\\x".utf8) && !shape.isAlphabet
            && (genre.configures || (check == .credential && shape.spaces == 0))
    }
}

extension Shape {
    /// Lower-case letters that are not themselves a word for a secret.
    fileprivate var isPlainWord: Bool {
        lowercase == count && count >= 6
            && !["pass", "pwd", "secret", "option", "argument", "prompt", "value"].contains { bytes.holds($0.utf8) }
    }

    fileprivate var isWordWithDigits: Bool {
        lowercase + digits == count && lowercase >= 6 && digits > 0 && !hasKeyWord
    }

    /// Capitals alone, as are printed on a device.
    fileprivate var isUnspeakable: Bool {
        uppercase == count && count >= 10 && bytes.count { $0.isAny(of: "AEIOU") } * 5 <= count && !hasKeyWord
    }

    /// A list of the digits of some base.
    fileprivate var isAlphabet: Bool { zip(bytes, bytes.dropFirst()).count { $0 &+ 1 == $1 } * 2 > count }
}
