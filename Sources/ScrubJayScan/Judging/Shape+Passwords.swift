import ScrubJayFormats

/// What tells a password that a person has chosen from a name, a format or a term.
extension Shape {
    /// The letters of terms that have digits in them, such as `sha256` and `oauth2`.
    private static let terms: Set<ArraySlice<UInt8>> = Set(
        words:
            "sha md utf base oauth aes des rsa ed ecdsa hs rs es ps pkcs x pbkdf argon tls tlsv ssl sslv http ipv v s ec ucs "
            + "latin iso cp win int uint float python py k p secp nistp chacha poly blake crc sqlite mp h i l rfc krb ntlmv "
            + "gost sm rc ripemd curve fido u otp e log pop smb socks db web node worker eth wpa ikev amd arm user test neo"
    )
    private static let keyWords: [String] = ["passw", "pwd", "token", "secret", "key", "auth", "credential"]
    /// No passphrase has these. Names and messages do.
    static let plainWords: Set<ArraySlice<UInt8>> = Set(
        words:
            "the of is to for not no or be in on as by if this must error invalid required missing failed expired get set "
            + "new old name type id code value string file user reset change enter please")

    private static let complaints: Set<ArraySlice<UInt8>> = Set(words: "is must cannot does doesn should")
    private static let pointers: Set<ArraySlice<UInt8>> = Set(
        words: "can was has ask in see same not too via use stored no none kept held own sent")
    private static let products: Set<ArraySlice<UInt8>> = Set(
        words:
            "windows office server ubuntu debian fedora python microsoft exchange postgres oracle rock ticket issue room version "
            + "release sprint phase dynamics java node android chrome firefox fail route host user floor form "
            + "acrobat reader excel word outlook visio winzip winrar autocad photoshop matlab")

    private static let fillers: Set<ArraySlice<UInt8>> = Set(words: "the of is to for in on by")
    /// Those of the long English words that may follow "is".
    private static let endings: Set<ArraySlice<UInt8>> = Set(
        words:
            "ed ing ly ble ive ory ary ent ant al ous ic ect ion ions ess ure ate ete own ten den text ght ough ever ere ful "
            + "case ard ise ore oken osen ong ank ort ity ience ance ence ism ware ult ope day")
    private static let beginnings: Set<ArraySlice<UInt8>> = Set(words: "un non in re dis over under some any every")

    private var words: [ArraySlice<UInt8>] { bytes.split { !$0.isAlphanumeric } }

    var hasKeyWord: Bool { spells(anyOf: Self.keyWords) }

    /// Whether each of its digits belongs to a term or numbers a name, as in `aes-256-gcm` and `new_password2`.
    var hasOnlyTermDigits: Bool {
        let words = words
        let isName = (words.count > 1 && (uppercase == 0 || lowercase == 0)) || hasKeyWord
        return words.indices.allSatisfy { index in
            let word = words[index]
            guard let digit = word.firstIndex(where: \.isDigit) else { return true }
            let number = word[digit...].prefix(while: \.isDigit)
            let lead = digit == word.startIndex ? words[max(0, index - 1)] : word[..<digit]
            let lastWord = lead.suffix(
                from: lead.dropFirst().indices.last { lead[$0].isUppercase && lead[$0 - 1].isLowercase }
                    ?? lead.startIndex)
            if [lastWord, lead].contains(where: {
                Self.terms.contains($0.prefix(while: \.isLetter).map(\.lowercased)[...])
            }) {
                return word.count(where: \.isDigit) <= 6
            }
            return isName && number.count == 1 && number.endIndex == word.endIndex
        }
    }

    /// A format, a pattern, a call, markup or an address.
    var isSyntax: Bool {
        let isPattern = ["a-z", "A-Z", "0-9"].contains { bytes.holds($0.utf8) } && has(anyOf: "[")
        let marks = [
            "%s", "%d", "%v", "%q", "%w", "{}", "{0", "()", "\\n", "\\d", "\\w", "\\s", "\\x", "\\u", "://", "</", "::",
            "[]", "->", ".*", "=%",
        ]
        let isEnclosed = [("(", ")"), ("[", "]"), ("{", "}"), ("<", ">")].contains {
            (opening: Unicode.Scalar, closing: Unicode.Scalar) in
            bytes.last == UInt8(ascii: closing) && bytes.contains(UInt8(ascii: opening))
        }
        let isAddress =
            has(anyOf: "@") && symbols == 1 && words.count > 2 && words.last?.allSatisfy(\.isLowercase) == true
            && has(anyOf: ".")
        return isPattern
            || (marks.contains { bytes.holds($0.utf8) } || isEnclosed || isAddress)
                && !(isNoisy && digits > 1 && uppercase > 1 && lowercase > 1)
    }

    /// Whether it has the punctuation of code or of a path in it, or is a name with underscores.
    var isCodeLike: Bool {
        let isJoined =
            (has(anyOf: "_.") && !has(anyOf: "!@$&^") && !(isRandom && symbols > 0) && words.count > 2)
            || (symbols == 0 && has(anyOf: "_") && words.last?.allSatisfy(\.isDigit) == false && !isToken)
        return has(anyOf: "()[]{}<>=,;:\"'\\/|") || bytes.first?.isAny(of: "*#%$@&") == true
            || (isJoined && !isDressedUp && !isScrambled && !beginsDressedUp)
    }

    /// Whether its first word is capitalised and has a digit for a letter, as in `Sp4rkPlug_x7`.
    private var beginsDressedUp: Bool {
        guard let first = words.first, first.first?.isUppercase == true, words.count == 2, !hasKeyWord else {
            return false
        }
        return !Shape(first).hasOnlyTermDigits
            && zip(first, first.dropFirst().indices.dropLast()).contains {
                $0.isLowercase && first[$1].isAny(of: "0134") && first[$1 + 1].isLowercase
            }
    }

    /// A capitalised word, another, and a digit at the end or for a letter: `Quarry_willow9`, `C0m3t_Maple`.
    var isDressedUp: Bool {
        guard words.count == 2, bytes.first?.isUppercase == true, !hasKeyWord, !hasOnlyTermDigits,
            words.allSatisfy({ $0.count >= 4 && !$0.dropFirst().contains(where: \.isUppercase) })
        else { return false }
        return bytes.last?.isDigit == true
            || zip(words[0], words[0].dropFirst()).contains { $0.isAny(of: "0134") && $1.isLowercase }
    }

    /// One word with digits or symbols in it that is no name, term or syntax.
    var isPassword: Bool {
        guard (6...128).contains(count), spaces == 0, isMixed, !isUUID, !isSyntax,
            !isShellSyntax || isNoisy || digits > 0,
            !bytes.contains(where: { $0 < 0x20 }), bytes.first != UInt8(ascii: "\\")
        else { return false }
        if hasKeyWord, uppercase == 0, digits <= 1 { return false }
        if isRandom, count >= 12, !hasWord || symbols > 0 { return true }
        let isPlace =
            has(anyOf: "./:") && uppercase + symbols == 0 || isFileName || bytes.last?.isAny(of: ":=/") == true
        let isTicket =
            lowercase + symbols == 0 && words.count > 1
            && words.allSatisfy { $0.allSatisfy(\.isDigit) || $0.allSatisfy(\.isLetter) }
        // Punctuation at the end of a word is that of a sentence.
        let hasOwnSymbols =
            bytes.dropFirst().dropLast().contains { $0.isAny(of: "!@#$%^&*?") } || (symbols > 0 && digits > 0)
        return !isPlace && !isTicket && !isTypeOrField && (hasOwnSymbols || (digits > 0 && !hasOnlyTermDigits))
    }

    /// The same, with three of the four kinds of character that password rules ask for.
    var isStrongPassword: Bool {
        count >= 8 && [lowercase, uppercase, digits, symbols].count { $0 > 0 } >= 3 && isPassword
    }

    /// Words that a person has dressed up to pass such rules. No name, id or path looks like that.
    var isUnmistakablePassword: Bool {
        let hasSign = symbols <= 3 && bytes.dropFirst().contains { $0.isAny(of: "!@#$%&*") }
        let hasDigitForLetter = zip(bytes, zip(bytes.dropFirst(), bytes.dropFirst(2))).contains {
            $0.isLetter && $1.0.isAny(of: "0134") && $1.1.isLowercase
        }
        let hasSyllable = bytes.split { !$0.isLowercase }.contains {
            $0.count >= 3 && $0.contains { $0.isAny(of: "aeiouy") }
        }
        let isFromWords =
            hasSyllable && lowercase > uppercase && !has(anyOf: ".?") && !isCodeLike
            && bytes.count { $0 == UInt8(ascii: "_") } < 2
        return isFromWords && isStrongPassword
            && (hasSign && !bytes.holds("%2".utf8) && !bytes.holds("%3".utf8)
                || hasDigitForLetter && (!isRandom || count < 12) && !hasOnlyTermDigits && digits <= 4)
    }

    /// Capitals and small letters by chance, as a short generated password has them.
    var isScrambled: Bool {
        let runs = bytes.split { !$0.isLowercase }
        let hasSyllables = runs.contains { $0.count >= 4 && $0.count { $0.isAny(of: "aeiou") } * 3 >= $0.count }
        return (8...24).contains(count) && spaces == 0 && uppercase * 5 >= count && runs.count >= 2 && !hasSyllables
            && !isWordy && !namesAKey && !bytes.starts(with: "KeePass".utf8) && !isSyntax && !has(anyOf: "/:\\")
            && (!has(anyOf: ".") || words.allSatisfy { $0.contains(where: \.isUppercase) && $0.count > 2 })
            && runs.count { $0.count <= 2 } * 2 >= runs.count
    }

    /// Letters and digits that spell no name. A generated value may have too few turns to be known as random.
    var isJumble: Bool {
        count >= 10 && spaces + symbols == 0 && !has(anyOf: "/.:=") && !isNumber && !isUUID && (digits > 0 || !isWordy)
            && !hasKeyWord
            && !(has(anyOf: "-_") && (hasWord || min(lowercase, uppercase, digits) == 0)) && !isSpelled
    }

    /// Words, acronyms and terms, such as `bcryptHash`, `PKCS12Store` or `AES256GCM`.
    private var isSpelled: Bool {
        guard digits == 0 || hasOnlyTermDigits else { return false }
        if ["128", "256", "384", "512", "1024", "2048", "4096", "25519"].contains(where: { bytes.holds($0.utf8) }) {
            return true
        }
        let runs = bytes.split { !$0.isLowercase }
        let areSyllables = runs.allSatisfy { run in
            run.count >= 3
                && bytes[max(0, run.startIndex - 1)..<run.endIndex].contains { $0.lowercased.isAny(of: "aeiouy") }
        }
        let rarity = bytes.count { $0.lowercased.isAny(of: "jkqvxz") } + bytes.count { $0.lowercased.isAny(of: "jqz") }
        return !runs.isEmpty && areSyllables && rarity <= 1 && (uppercase > 0 || digits > 0)
    }

    /// A capitalised word or a few, and a number: `Lighthouse_92`.
    var isWordAndNumber: Bool {
        let letters = bytes.prefix { $0.isLetter || $0.isAny(of: "-_.") }
        let number = bytes[letters.endIndex...].prefix(while: \.isDigit)
        let first = bytes.dropFirst().prefix(while: \.isLowercase)
        return bytes.first?.isUppercase == true && first.count >= 3 && (2...4).contains(number.count) && uppercase <= 3
            && bytes[number.endIndex...].allSatisfy { $0.isAny(of: "!?#*$@") } && !hasKeyWord && !isProduct
            && !hasOnlyTermDigits
    }

    /// One capitalised word with digits for letters, then a sign and a number: `M4rl1n_04`.
    var isSpelledWithDigits: Bool {
        guard words.count == 2, uppercase == 1, bytes.first?.isUppercase == true, let word = words.first,
            word.count >= 5,
            (2...4).contains(words[1].count), words[1].allSatisfy(\.isDigit), !hasKeyWord, !hasOnlyTermDigits
        else { return false }
        return word.dropFirst().allSatisfy { $0.isLowercase || $0.isAny(of: "01345") }
            && zip(word, word.dropFirst()).contains { $0.isDigit && $1.isLowercase }
    }

    /// A ticket or a version, such as `Bug#4711` or `Pinentry-gtk-2`.
    var isNumbered: Bool {
        let name = bytes.prefix(while: \.isLetter)
        let isTicket = bytes[name.endIndex...].first == UInt8(ascii: "#") && (name.count <= 3 || Shape(name).isProduct)
        return isTicket || (digits == 1 && symbols == 0 && words.last?.count == 1)
    }

    var isProduct: Bool {
        symbols == 0 && Self.products.contains(bytes.prefix(while: \.isLetter).map(\.lowercased)[...])
    }

    /// What somebody writes in a password's place: "ask Maria", "is too short".
    var isRemark: Bool {
        guard spaces > 0, let first = words.first?.map(\.lowercased)[...] else { return false }
        let isShort = words.count <= 3 && (digits == 0 || hasKeyWord)
        return Self.complaints.contains(first)
            || (isShort && (Self.pointers.contains(first) || bytes.last == UInt8(ascii: "?")))
    }

    /// Several words that have nothing to do with one another.
    var isPassphrase: Bool { isPassphrase(ofAtLeast: digits > 0 ? 3 : 4) }

    func isPassphrase(ofAtLeast least: Int) -> Bool {
        let words = words.map { $0.map(\.lowercased)[...] }
        return count >= 16 && symbols == 0 && uppercase <= words.count && words.count >= least
            && words.count <= 8
            && words.allSatisfy { $0.count >= 3 && $0.allSatisfy(\.isLetter) || $0.allSatisfy(\.isDigit) }
            && !has(anyOf: "/:=_") && !hasKeyWord && !isFileName && !words.contains(where: Self.plainWords.contains)
    }

    /// A short sentence that is no message, and says nothing about a secret.
    var isOddSentence: Bool {
        let words = words.map { $0.map(\.lowercased)[...] }
        return (4...8).contains(words.count) && count >= 16 && spaces == words.count - 1 && !hasKeyWord && !isRemark
            && !words.contains {
                !Self.fillers.contains($0) && (Self.plainWords.contains($0) || Self.pointers.contains($0))
            }
    }

    /// Words without blanks that are no name of a program's, and not one word that says how a password is.
    var isRunTogether: Bool {
        guard (9...32).contains(count), spaces + symbols == 0, !has(anyOf: "/.:="), lowercase >= 6,
            ![UInt8].words(of: bytes[...]).contains(where: Self.plainWords.contains)
        else { return false }
        let hasAcronym = zip(bytes, bytes.dropFirst()).contains { $0.isUppercase && $1.isUppercase }
        let isSeveralWords = uppercase >= 3 && !has(anyOf: "-_")
        guard !hasAcronym,
            isSeveralWords || !Self.endings.contains(where: { bytes.reversed().starts(with: $0.reversed()) })
        else { return false }
        guard digits == 0, !bytes.dropFirst().contains(where: \.isUppercase) else {
            return digits == 0 || !hasOnlyTermDigits
        }
        return !has(anyOf: "-_")
            && !Self.beginnings.contains { bytes.starts(with: $0) { $0.lowercased == $1 } }
    }

    /// Whether it is made of words, as a long name is, and not by chance.
    var isWordy: Bool {
        let letters = lowercase + uppercase
        let inWords: Int = bytes.split { !$0.isLowercase }.reduce(0) { $0 + ($1.count >= 3 ? $1.count + 1 : 0) }
        let isSpoken = bytes.count { $0.lowercased.isAny(of: "aeiou") } * 4 >= letters
        return isSpoken && digits * 6 <= count && (lowercase == 0 || inWords * 4 >= letters * 3)
    }
}
