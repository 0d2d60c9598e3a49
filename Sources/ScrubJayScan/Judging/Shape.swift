import ScrubJayFormats

/// What a value looks like, which is how a secret is told from a label, a placeholder or a piece of code.
struct Shape {
    private static let endingLikeKey: [String] = ["monkey", "donkey", "turkey", "hockey", "whiskey", "mickey"]
    let bytes: [UInt8]
    private(set) var digits: Int = 0
    private(set) var lowercase: Int = 0
    private(set) var uppercase: Int = 0
    private(set) var spaces: Int = 0
    /// Punctuation that neither names nor the usual encodings of tokens have.
    private(set) var symbols: Int = 0
    /// Runs of digits, and words as camel case divides them.
    private var segments: Int = 0
    /// How often a byte is of another kind than the one before it.
    private var turns: Int = 0

    /// Only the start of a long value counts.
    init(_ value: some Sequence<UInt8>) {
        bytes = Array(value.prefix(256)).trimmed
        var previous: UInt8 = 0
        for (index, byte) in bytes.enumerated() {
            if byte.isDigit {
                digits += 1
                if !previous.isDigit { segments += 1 }
            } else if byte.isLowercase {
                lowercase += 1
                if !previous.isLetter || (previous.isUppercase && index > 1 && bytes[index - 2].isUppercase) {
                    segments += 1
                }
            } else if byte.isUppercase {
                uppercase += 1
                if !previous.isUppercase { segments += 1 }
            } else if byte.isSpace {
                spaces += 1
            } else if byte < 0x80, !byte.isAny(of: "_-+/=.:~|") {
                symbols += 1
            }
            if index > 0,
                byte.isDigit != previous.isDigit || byte.isLowercase != previous.isLowercase
                    || byte.isUppercase != previous.isUppercase
            {
                turns += 1
            }
            previous = byte
        }
    }

    var count: Int { bytes.count }
    var isNumber: Bool { digits == count }
    /// Letters with digits or symbols, as people choose passwords.
    var isMixed: Bool { lowercase + uppercase > 0 && digits + symbols > 0 }
    var isUUID: Bool { count == 36 && bytes.split(separator: UInt8(ascii: "-")).map(\.count) == [8, 4, 4, 4, 12] }

    /// Whether it is drawn from letters, digits and punctuation alike, as generated passwords are.
    var isNoisy: Bool { count >= 10 && spaces == 0 && turns * 10 > count * (count < 32 ? 5 : 4) }

    /// Whether it could be the id of a PGP key.
    var isFingerprint: Bool {
        (count == 16 || count == 40) && lowercase == 0 && bytes.allSatisfy { $0.hexValue != nil }
    }

    /// Whether it is a long key with punctuation, as WordPress makes them.
    var isLongNoise: Bool { count >= 32 && symbols > 2 && spaces < 4 && digits > 0 && turns * 10 > count * 4 }

    var isToken: Bool { count >= 16 && symbols == 0 && isRandom }

    /// Whether it is itself a name for a secret, such as `db_password`.
    var namesAKey: Bool {
        digits + symbols == 0 && spells(anyOf: ["passw", "token", "secret", "key", "auth"])
            && (bytes.contains { $0.isAny(of: "_-. ") } || (uppercase > 0 && lowercase > 0))
    }

    /// In any case. Some words only end like "key".
    func spells(anyOf words: [String]) -> Bool {
        let lower = bytes.map(\.lowercased)
        return words.contains { word in
            lower.holds(word.utf8) && (word != "key" || !Self.endingLikeKey.contains { lower.holds($0.utf8) })
        }
    }

    /// Whether it is words in lower case, as Kubernetes and Docker name their secrets.
    var isResourceName: Bool {
        uppercase == 0 && symbols == 0 && !isRandom && (digits == 0 || bytes.contains { $0.isAny(of: "-_") })
    }

    /// Whether it is such a name with several parts, as a module has.
    var isDottedName: Bool { isResourceName && bytes.count { $0 == UInt8(ascii: ".") } >= 2 }

    /// Whether it is such a name with a suffix.
    var isFileName: Bool {
        isResourceName
            && bytes.lastIndex(of: UInt8(ascii: ".")).map { bytes[($0 + 1)...].allSatisfy(\.isLetter) } == true
    }

    /// Whether a program made it: it changes between cases and digits far more often than words do.
    var isRandom: Bool {
        let characters = digits + lowercase + uppercase
        guard characters >= 10, spaces == 0 else { return false }
        let runs: [ArraySlice<UInt8>] = bytes.split { !$0.isAlphanumeric }
        let inWords: Int = bytes.split { !$0.isLowercase }.reduce(0) { $0 + ($1.count >= 4 ? $1.count + 1 : 0) }
        if uppercase > 0, inWords * 3 > characters * 2 { return false }
        let changes = segments - runs.count
        let longest: Int = runs.map(\.count).max() ?? 0
        if digits > 0, lowercase > 0, uppercase > 0, longest >= 20 { return changes * 4 > characters || digits > 3 }
        if digits > 1, lowercase == 0 || uppercase == 0, longest >= 20 { return changes * 8 > characters }
        return changes * 10 > characters * 3
    }

    var isCard: Bool { hasCardPrefix && passesLuhn }

    private var passesLuhn: Bool {
        let sum: Int = bytes.filter(\.isDigit).reversed().enumerated().reduce(0) { sum, pair in
            let digit = Int(pair.element - UInt8(ascii: "0")) * (1 + pair.offset % 2)
            return sum + digit / 10 + digit % 10
        }
        return sum.isMultiple(of: 10)
    }

    /// Whether a card network issues numbers of this length with these first digits.
    var hasCardPrefix: Bool {
        let prefix: Int = bytes.prefix(4).reduce(0) { $0 * 10 + Int($1 & 15) }
        let ranges: [ClosedRange<Int>] =
            switch digits {
            case 14: [3000...3059, 3600...3699, 3800...3899]
            case 15: [3400...3499, 3700...3799]
            case 16: [2221...2720, 3528...3589, 4000...4999, 5100...5599, 6011...6011, 6200...6299, 6440...6599]
            default: []
            }
        return ranges.contains { $0.contains(prefix) }
    }
}

extension [UInt8] {
    /// The suffix is in lower case.
    func ends(inAnyCase suffix: StaticString) -> Bool {
        suffix.withUTF8Buffer { suffix in
            count >= suffix.count
                && suffix.indices.allSatisfy { self[count - suffix.count + $0].lowercased == suffix[$0] }
        }
    }

    func holds(_ part: some Collection<UInt8>) -> Bool { offset(of: part) != nil }

    func offset(of part: some Collection<UInt8>) -> Int? {
        guard let first = part.first else { return 0 }
        return withUnsafeBufferPointer { text in
            text.indices.first { text[$0] == first && text[$0...].starts(with: part) }
        }
    }

    /// Those of a name, in lower case.
    static func words(of name: ArraySlice<UInt8>) -> [ArraySlice<UInt8>] {
        name.withUnsafeBufferPointer { [UInt8](wordsOf: $0) }.split(separator: UInt8(ascii: "_"))
    }

    /// The key as lower-case words joined by underscores: `APIKey` and `api-key` both give `api_key`.
    init(wordsOf key: Text) {
        self.init(unsafeUninitializedCapacity: 2 * key.count) { words, count in
            var index = 0
            while index < key.count {
                let byte = key[index]
                let startsWord: Bool =
                    byte.isUppercase && index > 0
                    && (key[index - 1].isLowercase || (index + 1 < key.count && key[index + 1].isLowercase))
                if startsWord || !byte.isAlphanumeric, count > 0, words[count - 1] != UInt8(ascii: "_") {
                    words[count] = UInt8(ascii: "_")
                    count += 1
                }
                if byte.isAlphanumeric {
                    words[count] = byte.lowercased
                    count += 1
                }
                index += 1
            }
            if count > 0, words[count - 1] == UInt8(ascii: "_") { count -= 1 }
        }
    }
}
