import ScrubJayFormats

/// What tells the words that people write from a secret.
extension Shape {
    private static let scopes: Set<ArraySlice<UInt8>> = Set(words: "var local module data each self this args")
    private static let secrets: Set<ArraySlice<UInt8>> = Set(
        words: "password passwd pass pwd pw secret token key credentials")
    private static let spelledWithDigits: Set<ArraySlice<UInt8>> = Set(words: "neo4j k8s e2e")
    private static let fields: Set<ArraySlice<UInt8>> = Set(words: "value result text id arn")

    /// One word of letters with digits or symbols, as people choose passwords.
    var isChosen: Bool { isMixed && spaces == 0 }
    /// Words joined by underscores or hyphens, as constants in code are.
    var isConstant: Bool { digits + symbols == 0 && has(anyOf: "_-") }
    var isCaption: Bool { spaces > 0 && uppercase > 0 }
    /// Capitalised words, perhaps with dots or brackets between them, as a type or a field is named: `List[V2Secret]`, `Page.NextMarker`.
    var isTypeOrField: Bool {
        let parts = bytes.split { $0.isAny(of: ".[]") }
        let isWords = parts.allSatisfy { part in
            let words = part.dropLast(part.suffix(2).elementsEqual("Id".utf8) ? 2 : 0).split { !$0.isLowercase }
            return part.allSatisfy(\.isAlphanumeric) && part.first?.isUppercase == true
                && part.last?.isLowercase == true
                && words.allSatisfy { $0.count >= 2 } && part.count(where: \.isDigit) <= 1
        }
        return isWords && !parts.isEmpty && (digits == 0 || parts.count > 1)
    }
    /// As a manual names one: `URLParser#toString`.
    var isMethod: Bool {
        let parts = bytes.split(separator: UInt8(ascii: "#"))
        return parts.count == 2 && digits == 0 && symbols == 1 && parts[0].count(where: \.isUppercase) >= 2
            && parts[1].first?.isLowercase == true && parts[1].contains(where: \.isUppercase) && !isNoisy
    }
    /// Whole words with dots or signs between them, as a program names a scheme or a field: `aws.auth#sigv4`, `Jobs[-1].JobId`.
    var isQualifiedName: Bool {
        let parts = bytes.split { $0.isAny(of: ".#[]-") }.filter { !$0.allSatisfy(\.isDigit) }
        return has(anyOf: ".") && parts.count >= 2 && !isRandom && digits <= 1
            && parts.allSatisfy { $0.allSatisfy(\.isAlphanumeric) && $0.first?.isLetter == true }
    }
    /// Three or more capitalised words and perhaps a size, as in `XmlStringMaxLen256`.
    /// Such as `color.brand.600`.
    var isDesignToken: Bool {
        ["color.", "space.", "spacing.", "font.", "size.", "radius.", "shadow.", "border."].contains {
            bytes.starts(with: $0.utf8)
        }
    }

    /// Words as a button has them: with a capital or a letter beyond ASCII, which may be escaped, and nothing odd.
    var mayBeCaption: Bool {
        let text = bytes.withUnsafeBufferPointer(Escaping.backslash.undo)?.bytes ?? bytes
        let words = text.split { $0.isAny(of: " -") }
        return text.allSatisfy { $0.isLetter || $0 >= 0x80 || $0.isAny(of: " -") }
            && words.count <= (spaces > 0 ? 3 : 2)
            && (text.first?.isUppercase == true || text.contains { $0 >= 0x80 })
            && words.allSatisfy {
                ($0.count <= 4 && $0.allSatisfy(\.isUppercase)) || !$0.dropFirst().contains(where: \.isUppercase)
            }
    }

    /// Words in camel case, after a dollar sign or two underscores.
    var isMarkedName: Bool {
        guard
            (bytes.starts(with: "$".utf8) && bytes.dropFirst().first?.isUppercase == true)
                || bytes.starts(with: "__".utf8)
        else { return false }
        let name = bytes.dropFirst().drop { $0 == UInt8(ascii: "_") }
        return uppercase > 0 && name.allSatisfy(\.isAlphanumeric)
            && name.dropFirst().prefix(3).allSatisfy(\.isLowercase)
            && name.split { !$0.isLowercase }.count { $0.count >= 3 } >= 2
    }

    var isLongTypeName: Bool {
        let words = bytes.split { !$0.isLowercase }
        return symbols + spaces == 0 && !isRandom && words.count { $0.count >= 2 } >= 3 && uppercase >= 3
    }
    /// A module, as Python and JavaScript import it.
    var isModulePath: Bool {
        bytes.first == UInt8(ascii: ".") && uppercase + spaces + symbols == 0
            && bytes.dropFirst().contains(UInt8(ascii: "."))
    }
    /// The name of a form's field, such as `password2`.
    var isFieldName: Bool {
        digits == 1 && bytes.last?.isDigit == true
            && ["password", "passwd", "pass", "secret", "token"].contains {
                bytes.dropLast().suffix($0.utf8.count).elementsEqual($0.utf8)
            }
            && uppercase + symbols == 0
    }
    /// A name in code, with the fields that lead to it, whose digits only number it: `neo4j_password`, `random_password.db1.result`.
    var isVariable: Bool {
        let parts = bytes.split(omittingEmptySubsequences: false) { $0 == UInt8(ascii: ".") }
        func namesSecret(_ part: ArraySlice<UInt8>) -> Bool {
            [UInt8].words(of: part).contains { Self.secrets.contains($0.prefix(while: \.isLetter)) }
        }
        let areNames = parts.allSatisfy { part in
            part.first?.isLowercase == true && part.allSatisfy(\.isInName) && !Shape(part).isScrambled
                && [UInt8].words(of: part).allSatisfy {
                    $0.dropLast().allSatisfy(\.isLetter) || Self.spelledWithDigits.contains($0)
                }
        }
        guard areNames, !isRandom || uppercase == 0, let last = parts.last else { return false }
        guard parts.count > 1 else { return namesSecret(last) && has(anyOf: "_") && last.last?.isLetter == true }
        return namesSecret(last) || Self.fields.contains(last) || Self.scopes.contains(parts[0])
            || (has(anyOf: "_") && parts.contains(where: namesSecret))
    }

    /// Such as `id=4f2a` or `SHA256:…`.
    var isLabelled: Bool { bytes.dropLast(2).drop(while: \.isInName).first?.isAny(of: "=:") == true }
    /// As standards name a kind of key or signature: `EcdsaSecp256k1Signature2019`.
    var isSchemesName: Bool {
        ["Verification", "Signature", "Agreement", "WebKey", "PublicKey", "PrivateKey"].contains {
            bytes.holds($0.utf8)
        }
    }
    var isJoinedName: Bool { isResourceName && has(anyOf: "-_./:") }
    var isColour: Bool {
        count == 7 && bytes.first == UInt8(ascii: "#") && bytes.dropFirst().allSatisfy { $0.hexValue != nil }
    }
    /// In German or Finnish, which join it to the word before.
    var isWordForKey: Bool {
        digits + symbols == 0 && uppercase <= 4 && !bytes.dropFirst(8).contains(where: \.isUppercase)
            && ["schlüssel", "geheimnis", "tunnus"].contains(where: bytes.ends(inAnyCase:))
    }
    var isHostsName: Bool {
        uppercase + symbols + spaces == 0 && (digits <= 2 || bytes.count { $0.isAny(of: ".-") } > 1)
            && [".local", ".lan", ".internal", ".com", ".net", ".org"].contains(where: bytes.ends(inAnyCase:))
    }
    var isTestsName: Bool {
        bytes.starts(with: "Test".utf8) && uppercase >= 3 && symbols == 0 && (isWordy || hasKeyWord)
    }
    var isPercentage: Bool { bytes.first?.isDigit == true && bytes.drop(while: \.isDigit).starts(with: "%-".utf8) }
    var isNegativeNumber: Bool { bytes.first == UInt8(ascii: "-") && digits == count - 1 }
    var isSentence: Bool { spaces >= 4 && bytes.first?.isLowercase == false && bytes.last == UInt8(ascii: ".") }
    /// An option, a variable or a redirection of a shell's.
    var isShellSyntax: Bool { bytes.first?.isAny(of: "-$<") != false }

    /// Two capitals and 32 digits, as Twilio names a message or an account.
    var isServicesID: Bool { count == 34 && uppercase == 2 && bytes.prefix(2).allSatisfy(\.isUppercase) }
    var isPublicKeyOrID: Bool { isFingerprint || isUUID || ["pk_", "AAAA"].contains { bytes.starts(with: $0.utf8) } }

    /// Whether a part between hyphens or underscores is a word.
    var hasWord: Bool {
        bytes.split { $0.isAny(of: "-_") }.contains { $0.count >= 4 && $0.dropFirst().allSatisfy(\.isLowercase) }
    }

    var hasGeneratedWord: Bool {
        bytes.split(whereSeparator: \.isSpace).contains { $0.count >= 16 && Shape($0).isRandom }
    }

    var hasOption: Bool {
        digits + symbols + uppercase == 0
            && bytes.split(separator: 0x20).dropFirst().contains { $0.count > 3 && $0.starts(with: "--".utf8) }
    }

    /// Several words, of which one names a file.
    var isCommand: Bool {
        spaces > 0
            && bytes.split(whereSeparator: \.isBlank).contains {
                Shape($0).isFileName && $0.count > 4 && $0.last?.isLetter == true
            }
    }

    /// A translation of a word is capitalised or not in Latin letters, and has no digits.
    var mayBeTranslation: Bool {
        guard digits == 0, bytes.first?.isLowercase == false, !isRandom, !isNoisy else { return false }
        let isOneWord = symbols == 0 && lowercase + uppercase < 20
        return isOneWord || spaces > 0
    }

    /// Whether it ends in words of lower case, as a name does that happens to begin like a token.
    var endsInWords: Bool {
        let end = bytes.suffix(16)
        return end.allSatisfy { $0.isLowercase || $0.isAny(of: "_-.") } && end.contains { !$0.isLetter }
    }

    /// Of the word with which an `Authorization` header begins, and its blank.
    static func lengthOfScheme(_ value: some Collection<UInt8>) -> Int {
        ["Bearer ", "Basic ", "Token "].first { value.starts(with: $0.utf8) }?.utf8.count ?? 0
    }

    func has(anyOf characters: StaticString) -> Bool { bytes.contains { $0.isAny(of: characters) } }
}
