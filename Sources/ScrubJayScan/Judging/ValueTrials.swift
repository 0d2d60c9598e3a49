import ScrubJayFormats

/// How a value is judged that stands under a telling key. `KeyedValue.trials` chooses the list.
enum ValueTrials {
    typealias List = [Trial<KeyedValue>]

    static let all: [List] = [
        pins, keyVariables, withoutSign, inCode, cookies, underLongerKey, passwords, credentials, inText,
    ]

    static let pins: List = [
        Trial("among words", is: .nothing, like: example("4821", setting: unsigned)) { $0.isUnsigned },
        Trial("a short number", is: .sure, like: example("4821")) {
            $0.key.isExact && $0.genre.isData && $0.shape.isNumber && $0.shape.count <= 8
        },
    ]

    /// Under a name that only says that it is some key.
    static let keyVariables: List = [
        Trial("short, but scrambled", is: .doubtful, like: example("q7ZkP2vXw9LmT4bNc8", in: .configuration)) {
            $0.shape.count < 24 && $0.genre == .configuration && $0.shape.isToken && $0.shape.isScrambled
                && !$0.shape.has(anyOf: "-_.")
        },
        Trial("short", is: .nothing, like: example("q7ZkP2vXw9LmT4bNc8")) { $0.shape.count < 24 },
        Trial("not generated", is: .nothing, like: example("the-name-of-the-primary-column")) {
            !$0.shape.isToken && !($0.shape.isLongNoise && $0.genre.configures)
        },
        Trial("public", is: .nothing, like: example("pk_" + generated)) { $0.shape.isPublicKeyOrID },
        Trial("in configuration", is: .sure, like: example(generated, in: .configuration)) {
            // A cache's key is words and a digest.
            $0.genre.configures && !$0.shape.hasWord
        },
        Trial("a variable in data", is: .sure, like: example(generated, key: variable)) {
            $0.genre.isData && $0.key.isVariable
        },
        Trial("a variable in code", is: .doubtful, like: example(generated, key: variable, in: .code)) {
            $0.genre == .code && $0.key.isVariable
        },
    ]

    /// With nothing but blanks between the key and the value.
    static let withoutSign: List = [
        Trial("a weak key", is: .nothing, like: example(generated, as: .session)) { $0.hasWeakKey },
        Trial("the next field's name", is: .nothing, like: example("password2", in: .code)) {
            $0.shape.isFieldName && !$0.genre.isData
        },
        Trial("a word of code", is: .nothing, like: example(generated, in: .code)) {
            !$0.isQuoted && !$0.genre.isData && $0.genre != .settings
        },
        Trial("generated", is: .sureIf { $0.isSureIfGenerated }, like: example(generated)) {
            $0.shape.isToken || ($0.isQuoted && $0.shape.isLongNoise)
        },
        Trial("no password's key", is: .nothing, like: example(chosen, as: .credential)) {
            $0.check != .password && !($0.check == .credential && $0.isQuoted)
        },
        Trial("short, or several words", is: .nothing, like: example("is set")) {
            $0.shape.spaces > 0 || $0.shape.count < 6
        },
        Trial("a name or a call", is: .nothing, like: example("db_password")) {
            $0.shape.isFileName || $0.shape.namesAKey || (!$0.isQuoted && $0.shape.has(anyOf: "("))
        },
        Trial("chosen by a person", is: .sureIf { $0.genre.configures && !$0.isLoose }, like: example(chosen)) {
            $0.shape.isMixed && $0.shape.digits > 0 && $0.shape.count >= 8 && !$0.shape.isJoinedName
        },
        Trial(
            "a line of configuration", is: .doubtful, like: example("sunshine", setting: unsigned, in: .configuration)
        ) {
            $0.genre.configures && $0.check == .password && $0.setting == .unsigned(isQuoted: $0.isQuoted, .plain)
        },
    ]

    static let inCode: List = [
        Trial("a weak key", is: .nothing, like: example(generated, as: .session)) { $0.hasWeakKey },
        Trial("a type, a field or a module", is: .nothing, like: example("List[V2Reference]", as: .credential)) {
            $0.check != .password && ($0.shape.isTypeOrField || $0.shape.isModulePath)
        },
        Trial("generated, without quotes", is: .doubtful, like: example(generated, setting: bare)) {
            $0.isInText && !$0.isQuoted && $0.shape.isToken
        },
        Trial("an expression", is: .nothing, like: example("request.form", setting: bare)) {
            $0.isInText && !$0.isQuoted
        },
        Trial("generated", is: .sureIf { !$0.hasVagueKey && $0.genre.isOwnCode }, like: example(generated)) {
            $0.shape.isToken
                || ($0.check == .credential && $0.shape.isNoisy && $0.shape.count >= 32 && $0.shape.symbols > 1)
        },
        Trial("short, or under a vague key", is: .nothing, like: example("abc12")) {
            $0.hasVagueKey || $0.shape.count < 6
        },
        Trial("chosen, in somebody else's code", is: .doubtful, like: example(chosen, in: .installed)) {
            !$0.isOwnLiteral && $0.shape.isChosen
        },
        Trial("no literal of its owner's", is: .nothing, like: example("settings.auth.backend")) { !$0.isOwnLiteral },
        Trial("a constant or a caption", is: .nothing, like: example("Try again", setting: quoted, in: .code)) {
            !$0.shape.isChosen && ($0.shape.isConstant || $0.shape.isCaption)
        },
        Trial("a setting", is: .sure, like: example(chosen, setting: quoted, in: .settings)) {
            $0.genre == .settings && (($0.shape.isChosen && $0.shape.count >= 8) || $0.isLowerCasePassword)
        },
        Trial("any other literal", is: .doubtful, like: example(chosen, setting: quoted, in: .code)),
    ]

    static let cookies: List = [
        Trial("long enough", is: .sure, like: example(generated)) {
            $0.shape.count >= 8 && ($0.key.isExact || $0.shape.isRandom)
        }
    ]

    /// Under a key that goes on after the telling word, such as `password_old`.
    static let underLongerKey: List = [
        Trial("several words", is: .nothing, like: example("at least 8")) { $0.shape.spaces > 0 },
        Trial("a host's name", is: .nothing, like: example("dc02.corp.local")) { $0.shape.isHostsName },
        Trial("a type's name", is: .nothing, like: example("XmlStringMaxLen256")) { $0.shape.isLongTypeName },
        Trial("chosen by a person", is: .sureIf { !$0.shape.isUUID }, like: example(chosen)) {
            $0.check == .password
                && ($0.shape.isPassword || ($0.shape.isMixed && $0.shape.count >= 6 && !$0.shape.hasOnlyTermDigits))
        },
        Trial("generated", is: .sureIf { !$0.shape.isUUID }, like: example(generated, as: .credential)) {
            $0.check != .password && $0.check != .session && $0.shape.count >= 16 && $0.shape.isRandom
        },
    ]

    static let passwords: List = [
        Trial("a remark", is: .nothing, like: example("ask Maria")) { $0.shape.isRemark && !$0.genre.configures },
        Trial("a sentence", is: .doubtful, like: example("It is kept in the vault.")) { $0.shape.isSentence },
        Trial("a command with an option", is: .nothing, like: example("push --force")) { $0.shape.hasOption },
        Trial("a command", is: .doubtful, like: example("cat vault.txt")) { $0.shape.isCommand },
        Trial("a translation of the word", is: .doubtful, like: example("Kennwort")) { $0.shape.mayBeTranslation },
        Trial("anything else", is: .sure, like: example("sunshine")),
    ]

    /// Keys, tokens and sessions.
    static let credentials: List = [
        Trial("words, of which one is generated", is: .sure, like: example("hmac " + generated)) {
            $0.shape.spaces > 0 && $0.shape.hasGeneratedWord
        },
        Trial("words", is: .nothing, like: example("ask ops")) { $0.shape.spaces > 0 },
        Trial("a caption", is: .nothing, like: example("API-Schlüssel", as: .credential)) { $0.shape.isWordForKey },
        // Programs make keys and tokens of ASCII.
        Trial("a translation", is: .doubtful, like: example("Ключ")) {
            $0.shape.digits + $0.shape.symbols == 0 && $0.shape.bytes.contains { $0 >= 0x80 }
        },
        Trial("a field's name", is: .nothing, like: example("Page.NextMarker", as: .looseCredential)) {
            $0.hasVagueKey
                && ($0.shape.isTypeOrField || $0.shape.isQualifiedName
                    || $0.shape.isDesignToken)
        },
        Trial("a header's name", is: .nothing, like: example("X-Billing-Key", as: .credential)) {
            $0.shape.bytes.starts(with: "X-".utf8) && $0.shape.isConstant && $0.shape.lowercase > 0
        },
        Trial("a variable, or a private name", is: .nothing, like: example("__stringMin24Pattern", as: .credential)) {
            $0.shape.isMarkedName && ($0.shape.bytes.first != UInt8(ascii: "$") || ($0.isInText && !$0.isQuoted))
        },
        Trial("a colour", is: .nothing, like: example("#5c6370", as: .credential)) { $0.shape.isColour },
        Trial("a test's name", is: .nothing, like: example("TestRefresh_Expired401", as: .looseCredential)) {
            $0.hasVagueKey && $0.shape.isTestsName
        },
        Trial("a negative number", is: .nothing, like: example("-123456789")) { $0.shape.isNegativeNumber },
        Trial("under a clear key", is: .sure, like: example("sunshine", as: .credential)) {
            $0.check == .credential && $0.shape.count >= ($0.shape.isNumber ? 8 : 6)
        },
        Trial("short", is: .nothing, like: example("abc123", as: .looseCredential)) {
            $0.shape.count < ($0.check == .session || $0.shape.isNumber ? 16 : 8)
        },
        Trial("one of Twilio's ids", is: .nothing, like: example("SMe89dfcae2f276c670955f583c49ba048", as: .session)) {
            $0.check == .session && $0.shape.isServicesID
        },
        Trial("a UUID for a session", is: .doubtful, like: example(uuid, as: .session)) {
            $0.check == .session && $0.shape.isUUID
        },
        Trial("generated", is: .sure, like: example(generated, as: .session)) { $0.shape.isRandom },
        Trial("a session's name", is: .nothing, like: example("morning-session-2", as: .session)) {
            $0.check == .session
        },
        Trial("with digits", is: .sure, like: example("sunshine1", as: .looseCredential)) { $0.shape.digits > 0 },
        Trial("long", is: .doubtful, like: example("sunshineandmoonlight", as: .looseCredential)) {
            $0.shape.count >= 16
        },
    ]

    /// For what a search of text has found in data, after its own list. This one can only lower that rating.
    static let inText: List = [
        Trial("an expression", is: .nothing, like: example("read(user)", setting: bare)) {
            !$0.isQuoted && $0.shape.has(anyOf: "([{") && !$0.shape.isRandom
        },
        Trial("a variable", is: .nothing, like: example("module.ec2.password", setting: bare)) {
            !$0.isQuoted && $0.shape.isVariable
        },
        Trial("generated", is: .sure, like: example(generated, setting: bare)) {
            $0.shape.isToken || ($0.isPlainlyPasswords && $0.shape.isScrambled)
        },
        Trial("a longer key, or words without quotes", is: .nothing, like: example("not valid", setting: bare)) {
            !$0.key.isExact || ($0.shape.spaces > 0 && !$0.isQuoted)
        },
        Trial("chosen by a person", is: .sureIf { !$0.isLoose }, like: example(chosen, setting: bare)) {
            $0.hasVagueKey ? $0.shape.isPassword && $0.shape.count >= 12 : $0.shape.isChosen && $0.shape.count >= 6
        },
        Trial("a jumble", is: .sure, like: example("gltcmphzbojvp", setting: bare)) {
            $0.isPlainlyPasswords && $0.shape.isJumble
        },
        Trial("no password in quotes", is: .nothing, like: example("sunshine", setting: bare)) {
            $0.check != .password || !$0.isQuoted
        },
        Trial(
            "in configuration", is: .sureIf { !$0.isLoose },
            like: example("sunshine", setting: quoted, in: .configuration)
        ) {
            $0.genre == .configuration && !$0.shape.namesAKey && $0.shape.count >= 6
        },
        Trial("any other, outside a comment", is: .doubtful, like: example("sunshine", setting: quoted)) {
            !$0.isLoose
        },
    ]

    private static let generated: String = "q7ZkP2vXw9LmT4bNc8RdY1sHf6Jg0a"
    private static let chosen: String = "Summer2019"
    private static let uuid: String = "3f2b8c1e-9a47-4d6b-b1c5-7e0f92a4d8c3"
    private static let variable: KeyTraits = KeyTraits(isVariable: true)
    private static let bare: Setting = .text(isQuoted: false, isDoubtful: false)
    private static let quoted: Setting = .text(isQuoted: true, isDoubtful: false)
    private static let unsigned: Setting = .unsigned(isQuoted: false, .plain)

    private static func example(
        _ value: String, as check: DetectionRule.Check = .password, key: KeyTraits = KeyTraits(),
        setting: Setting = .parsed, in genre: Genre = .data
    ) -> KeyedValue {
        KeyedValue(shape: Shape(value.utf8), check: check, key: key, setting: setting, genre: genre)
    }
}

extension KeyedValue {
    /// Too weak where no format's reader has paired the two in data.
    fileprivate var hasWeakKey: Bool { !key.isExact || check == .session }

    fileprivate var isPlainlyPasswords: Bool { check == .password && key.isExact && !isLoose }
    fileprivate var isSureIfGenerated: Bool { !isLoose && (genre.configures || (genre == .code && !hasVagueKey)) }

    /// Whether the owner of the code has written it as a value, and not as the name of something.
    fileprivate var isOwnLiteral: Bool {
        // What a reader of settings makes of source code may be an expression.
        let isLiteral = isInText ? !isLoose : shape.isChosen && shape.digits > 0
        return isLiteral && genre.isWritten && !shape.namesAKey && !shape.isFileName && !shape.isDottedName
    }

    fileprivate var isLowerCasePassword: Bool {
        check == .password && shape.uppercase + shape.spaces == 0 && !key.isPlural
    }
}
