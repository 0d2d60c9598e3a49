import ScrubJayFiles
import ScrubJayFormats

/// Decides what to look for elsewhere, once a secret has been taken out of one place.
package enum Following {
    /// A longer value is followed only as it stands.
    private static let longest: Int = 8 << 10
    /// Words with which a default or a test's password begins, and other text too.
    private static let commonStems: Set<ArraySlice<UInt8>> = Set(
        words:
            "password passw passwd pass pwd p admin administrator root test testing testpass testpassword secret user guest demo "
            + "changeme qwerty abc abcd abcde abcdef foo foobar postgres postgresql mysql redis minio oracle rabbitmq elastic "
            + "elasticsearch keycloak token key apikey default example localhost python sha utf base user_ test_ my_password"
    )

    private static let namingWords: Set<ArraySlice<UInt8>> = Set(
        words:
            "local dev devel development prod production stage staging app api web service server client data database main config"
    )

    /// The value, and what it stands for under an escape or in base64. None for one that could occur by chance.
    package static func values(for secret: [UInt8], isKeyBlock: Bool) -> [[UInt8]] {
        // Keys of one kind begin alike, so only all of one tells. Its base64 is one of its spellings.
        let bytes = secret.withUnsafeBufferPointer(Armor.base64.decode) ?? []
        if isKeyBlock || PrivateKeyData.secretPart(of: bytes) != nil { return bytes.count >= 32 ? [bytes] : [] }
        guard !isCertificate(secret), !isCertificate(bytes) else { return [] }
        let value = Array(secret.dropFirst(Shape.lengthOfScheme(secret))).trimmed
        guard value.count <= longest else {
            return couldOccurByChance(value) ? [] : [value, Array(value.prefix(longest))]
        }
        let readings = Spellings.meanings(of: value).flatMap { [$0] + Spellings.meanings(of: $0) }
        var all = [value] + Set(readings).sorted { $0.lexicographicallyPrecedes($1) }
        all = password(in: value) + all.flatMap(pieces) + all
        // PostgreSQL writes any bytes so.
        if value.starts(with: #"\x"#.utf8), let bytes = Radix.hexadecimal.decode(value.dropFirst(2)),
            EncodedRuns.isText(bytes)
        {
            all.append(bytes)
        }
        if let decoded = text(inBase64: value) {
            // Mostly that is a user's name and a password, and the name may stay wherever else the two stand.
            let name = decoded.prefix { $0.isLowercase || $0.isDigit || $0.isAny(of: "_.@") }
            var own = password(in: decoded.trimmed) + pieces(of: decoded.trimmed)
            if case let rest = decoded.trimmed.drop(while: { $0.isInName || $0 == UInt8(ascii: "@") }),
                rest.first == UInt8(ascii: ":"), rest.dropFirst(2).contains(0x20), !rest.contains(where: \.isLineBreak)
            {
                own.append(Array(rest.dropFirst()).trimmed)
            }
            all += own.contains { $0.count + name.count + 1 == decoded.trimmed.count } ? own : own + [decoded.trimmed]
        }
        return all.filter { !couldOccurByChance($0) }
    }

    /// Whether it is the base64 of a password that is not followed as it stands.
    package static func hidesCommonValue(_ secret: [UInt8]) -> Bool {
        guard let decoded = text(inBase64: Array(secret.dropFirst(Shape.lengthOfScheme(secret))).trimmed)?.trimmed
        else { return false }
        let own = decoded.split(separator: UInt8(ascii: ":"), maxSplits: 1).map(Array.init)
        return own.allSatisfy(couldOccurByChance)
    }

    private static func text(inBase64 value: [UInt8]) -> [UInt8]? {
        guard value.count >= 12, let decoded = Base64.decode(value).map(narrowed) else { return nil }
        return EncodedRuns.isText(decoded) && String(validating: decoded, as: UTF8.self) != nil ? decoded : nil
    }

    /// A store of secrets may keep one beside its key, and it stands in many other places.
    static func isCertificate(_ text: [UInt8]) -> Bool {
        text.starts(with: "-----BEGIN CERTIFICATE".utf8) && !text.holds("PRIVATE".utf8)
    }

    /// Windows encodes UTF-16, and in an answer file adds the name of the setting to it.
    private static func narrowed(_ bytes: [UInt8]) -> [UInt8] {
        guard bytes.count(where: { $0 == 0 }) * 3 > bytes.count,
            let text = TextEncoding.utf16LittleEndian.decode(bytes[...])
        else { return bytes }
        let name = ["AdministratorPassword", "Password"].first { text.reversed().starts(with: $0.utf8.reversed()) }
        return text.dropLast(name?.utf8.count ?? 0)
    }

    /// A key is bytes, which the next program may write in other digits. Groups are only there to be read.
    package static func otherForms(of value: [UInt8]) -> [[UInt8]] {
        // Without quotes, the value may have ended at that sign.
        if let sign = value.firstIndex(where: { $0.isAny(of: "&,;<>)]}| ") }), case let start = Array(value[..<sign]),
            case let shape = Shape(start),
            value[sign].isAny(of: "| ")
                ? shape.isStrongPassword && (shape.isRandom || shape.isScrambled) : shape.isMixed || shape.isJumble,
            !couldOccurByChance(start)
        {
            return [start]
        }
        let groups = value.split { $0.isAny(of: " -") }
        let joined = Array(groups.joined())
        let isUUID = Shape(value).isUUID
        if groups.count == 1 || isUUID, joined.count >= 24, joined.count.isMultiple(of: 2),
            joined.allSatisfy({ $0.hexValue != nil })
        {
            let cases = [value.map(\.lowercased), value.map { $0.isLowercase ? $0 - 0x20 : $0 }].filter { $0 != value }
            guard let bytes = Radix.hexadecimal.decode(joined), areOnlyAKeys(bytes) else { return cases }
            let hyphenated = [0..<8, 8..<12, 12..<16, 16..<20, 20..<joined.count].map { joined[$0] }.joined(
                separator: "-".utf8)
            return [bytes] + (isUUID ? cases : joined.count == 32 ? [Array(hyphenated)] : [])
        }
        if groups.count >= 3, joined.count >= 12, joined.allSatisfy(\.isAlphanumeric),
            groups.allSatisfy({ $0.count == groups[0].count })
        {
            return [joined]
        }
        // Any letters and digits could be base64. Those of 256 bits are, even without their padding.
        let isBase64 = value.last == UInt8(ascii: "=") || value.contains { $0.isAny(of: "+/") } || value.count == 43
        guard isBase64, Shape(value).isToken, let bytes = Base64.decode(value), bytes.count >= 15, areOnlyAKeys(bytes)
        else { return [] }
        return [bytes]
    }

    /// Not if they are text, or go in even steps as a test's key does. Programs have tables of those.
    private static func areOnlyAKeys(_ bytes: [UInt8]) -> Bool {
        let steps = Set(zip(bytes, bytes.dropFirst()).prefix(32).map { $1 &- $0 })
        return !EncodedRuns.isText(bytes) && steps.count * 2 > min(bytes.count, 32)
    }

    /// For a value that has a name with its password, which may stand by itself elsewhere.
    private static func password(in value: [UInt8]) -> [[UInt8]] {
        let name = value.prefix { $0.isAlphanumeric || $0.isAny(of: "_.@-") }
        let rest = value[name.endIndex...]
        let word = rest.dropFirst().prefix { !$0.isSpace }
        var parts: [ArraySlice<UInt8>] = []
        if rest.first == UInt8(ascii: ":"), !rest.starts(with: "://".utf8) {
            // Where the password is a dummy, the name is the key.
            parts = [word.count < 4 && Shape(name).isToken ? name : word]
        } else if rest.first == UInt8(ascii: "/"), (3...16).contains(name.count), !Shape(name).isRandom {
            parts = Shape(word).isStrongPassword ? [word] : []
        } else if rest.first?.isAny(of: "[(") == true, rest.last?.isAny(of: "])") == true, name.allSatisfy(\.isLetter) {
            parts = [word.dropLast().trimmingPrefix { $0.isAny(of: "\"'") }.prefix { !$0.isAny(of: "\"'") }]
        }
        for field in value.split(whereSeparator: { $0.isAny(of: ";& ") }) where field.count < value.count {
            guard let sign = field.firstIndex(of: UInt8(ascii: "=")), case let key = Array(field[..<sign]),
                Shape(key).hasKeyWord || key.ends(inAnyCase: "pw") || key.ends(inAnyCase: "pass")
            else { continue }
            parts.append(field[(sign + 1)...])
        }
        return parts.map(Array.init).filter { !couldOccurByChance($0) }
    }

    /// The generated parts of a list or a signed cookie, and a password after the name of its scheme.
    private static func pieces(of value: [UInt8]) -> [[UInt8]] {
        // A key's certificate has some of its lines.
        guard !value.holds("-----BEGIN".utf8) else { return [] }
        let scheme = value.dropFirst().prefix(while: \.isAlphanumeric)
        if value.first == UInt8(ascii: "{"), value[scheme.endIndex...].first == UInt8(ascii: "}"), !scheme.isEmpty {
            return [Array(value[(scheme.endIndex + 1)...])]
        }
        let items = value.split { $0.isSpace || $0.isAny(of: ",;|") }
        let inner = items.filter { !Array($0).holds("://".utf8) }.flatMap { item in
            // A name before a colon may stay, and so may a token's header.
            item.split(separator: UInt8(ascii: ":"), maxSplits: 1).suffix(1).flatMap { $0.split { $0.isAny(of: ":.") } }
                .filter { !$0.starts(with: "eyJ".utf8) && $0.count >= 16 }
        }
        return (items + inner).filter { $0.count < value.count && $0.count >= 16 && Shape($0).isToken }.map(Array.init)
    }

    /// Whether none of its words is one of those from which programs make their names.
    private static func areUnrelatedWords(_ value: [UInt8]) -> Bool {
        ![UInt8].words(of: value[...]).contains {
            $0.count < 3 || commonStems.contains($0) || namingWords.contains($0) || Shape.plainWords.contains($0)
        }
    }

    static func couldOccurByChance(_ value: [UInt8]) -> Bool {
        let shape = Shape(value)
        guard value.count >= 8, Set(value).count >= 5, !shape.isPlaceholder, !shape.isReference else { return true }
        if shape.isRandom || shape.isUUID { return false }
        if shape.isNumber { return value.count < 12 }
        let stem = value.prefix { $0.isLetter || $0 == UInt8(ascii: "_") }
        let rest = value.dropFirst(stem.count)
        let isCounting = "1234567890".utf8.starts(with: rest.filter(\.isDigit)) && rest.count(where: \.isLetter) <= 3
        let isLeet =
            ["passw0rd", "p@ssw0rd", "p@ssword"].contains { value.map(\.lowercased).starts(with: $0.utf8) }
            && value.count <= 11
        if isLeet || (commonStems.contains(stem.map(\.lowercased)[...]) && (rest.count <= 3 || isCounting)) {
            return true
        }
        if shape.isMixed || value.contains(where: { $0 >= 0x80 }) { return false }
        // Of words alone, it takes a phrase. Letters that cannot be spoken are no word.
        let hasClump = value.split { !$0.isLetter || $0.lowercased.isAny(of: "aeiouy") }.contains { $0.count >= 5 }
        let words = value.split { !$0.isLowercase }.count { $0.count >= 3 }
        let isPhrase = value.count >= (words < 3 ? 20 : areUnrelatedWords(value) ? 12 : shape.isJoinedName ? 20 : 16)
        return shape.namesAKey || (!isPhrase && !(hasClump && value.count >= 10) && !shape.isNoisy)
    }
}
