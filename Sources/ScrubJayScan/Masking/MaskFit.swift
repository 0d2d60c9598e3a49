import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees

/// What one text asks of the masks in it, so that its reader still takes it.
struct MaskFit {

    /// Its columns have types and widths.
    private let isSQL: Bool
    /// Whether a mask in SQL is as long as its value, and that for an e-mail address is one too.
    var fillsCells: Bool = false
    /// A number after a key's sign has no quotes.
    let hasBareNumbers: Bool
    /// It gives the length of each string as that is written, as Redis's log and MessagePack do.
    var countsBytes: Bool
    private var isOfPHP: Bool = false
    /// It is binary data under escapes, whose lengths leave those out.
    private var isEscapedBinary: Bool = false
    /// A Kubernetes Secret, or YAML with binary values.
    private var needsBase64: Bool = false

    /// `start` is that of the whole file.
    init(name: BytePath, start: [UInt8]) {
        isSQL = SQLDump.isOne(name: name, start: start)
        hasBareNumbers = ["yaml", "yml", "toml"].contains(name.suffixes.last ?? "")
        countsBytes = StoredLengths.areThroughout(start) || Self.isBinary(start)
    }

    /// Binary formats begin with a kind or a length, and may have nothing but text after that.
    private static func isBinary(_ start: [UInt8]) -> Bool {
        Block.snappy(start) != nil || start.prefix(8).contains { $0 < 0x20 && !$0.isSpace && $0 != 0x1B }
            || (0x80..<0xC2).contains(start.first ?? 0)
    }

    /// One escape may lie over another.
    private static func isEscapedBinary(_ text: [UInt8], layers: Int) -> Bool {
        [Armor.percent, .quotedPrintable].compactMap { text.withUnsafeBufferPointer($0.decode) }.contains {
            (text.prefix(2).contains { $0.isAny(of: "%=") } ? isBinary($0) : Block.snappy($0) != nil)
                || (layers > 1 && $0.count < text.count && isEscapedBinary($0, layers: layers - 1))
        }
    }

    /// For a part of that file, or a value in it.
    func within(_ text: [UInt8]) -> MaskFit {
        func holds(_ part: String) -> Bool { text.offset(of: Array(part.utf8), from: 0) != nil }
        var fit = self
        fit.isOfPHP = isOfPHP || StoredLengths.areOfPHP(in: text)
        // Words that each end in a zero have no lengths.
        let hasControls = text.contains { $0 < 0x20 && !$0.isSpace && $0 != 0x1B && ($0 != 0 || text.last != 0) }
        fit.isEscapedBinary = text.count < 512 && Self.isEscapedBinary(text, layers: 3)
        fit.countsBytes = countsBytes || hasControls || Block.snappy(text) != nil
        let hasData = !holds("stringData") || [" data:", "\ndata:", "\"data\""].contains(where: holds)
        fit.needsBase64 = holds("apiVersion") && holds("Secret") && hasData || holds("!!binary")
        return fit
    }

    var keepsLength: Bool { countsBytes || isOfPHP || isEscapedBinary }

    /// For a secret that this range spells, perhaps with escapes.
    func form(for secret: [UInt8], of rule: DetectionRule, at range: Range<Int>, in text: [UInt8]) -> MaskBook.Form {
        if !keepsLength, let form = form(ofPlaceOrNetwork: secret, of: rule, at: range, in: text) { return form }
        // Redis takes nothing but a hash there.
        if rule.id == "login-hash", secret.allSatisfy({ $0.hexValue != nil }) {
            return .hexadecimal(secret.count / 2, isExact: true)
        }
        if isEscapedBinary { return .exactly(secret.count) }
        if isOfPHP, !countsBytes { return .exactly(StoredLengths.lengthToPHP(of: range, in: text, holding: secret)) }
        return countsBytes ? .exactly(range.count) : form(for: secret, after: text[..<range.lowerBound])
    }

    private func form(ofPlaceOrNetwork secret: [UInt8], of rule: DetectionRule, at range: Range<Int>, in text: [UInt8])
        -> MaskBook.Form?
    {
        if rule.id == "place", secret.contains(UInt8(ascii: ",")) {
            let isInList = text[..<range.lowerBound].suffix(64).last { !$0.isSpace }?.isAny(of: "[{") == true
            return isSQL || isInList ? .coordinates : nil
        }
        guard isSQL, rule.id == "ip-address", text[range.upperBound...].first == UInt8(ascii: "/") else { return nil }
        return Int(Array(text[range.upperBound...].dropFirst().prefix(3).prefix(while: \.isDigit)).lossyText).map {
            .network($0)
        }
    }

    /// `before` is what stands before the secret. Protocol buffers put its length there.
    func form(for secret: [UInt8], after before: ArraySlice<UInt8> = []) -> MaskBook.Form {
        let isCounted =
            (before.last.map(Int.init) == secret.count
                && before.dropLast().last.map { $0 & 7 == 2 && $0 < 0x20 } == true)
        if fillsCells, secret.contains(UInt8(ascii: "@")) { return .filling(secret.count) }
        if keepsLength || isCounted { return .exactly(secret.count) }
        if isSQL {
            let isBytes = ["x'", "0x", #"\x"#].contains { before.suffix(2).map(\.lowercased).elementsEqual($0.utf8) }
            if isBytes, secret.allSatisfy({ $0.hexValue != nil }) { return form(forDigitsOfBytes: secret) }
            if Shape(secret).isUUID { return .uuid }
            if secret.count == 41, secret.first == UInt8(ascii: "*") { return .starredHash }
            return secret.isDecimal ? .number : fillsCells ? .filling(secret.count) : .atMost(secret.count)
        }
        return isBase64(secret) ? .base64 : Self.endsInEscapedBinary(before) ? .exactly(secret.count) : .plain
    }

    func form(forDigitsOfBytes digits: [UInt8]) -> MaskBook.Form { .hexadecimal(digits.count / 2, isExact: fillsCells) }

    /// Whether a word of the line begins with an escape for a byte that is no text, as a quoted length or kind does.
    private static func endsInEscapedBinary(_ text: ArraySlice<UInt8>) -> Bool {
        let line = Array(text.suffix(256).reversed().prefix { !$0.isLineBreak }.reversed())
        return line.split(separator: 0x20).contains { word in
            let start = Array(word.prefix(12))
            // After a letter it is a setting, unless it is how Snappy begins a long literal.
            let isSetting = start.first?.isLetter == true && !start.dropFirst(2).starts(with: "F0".utf8)
            guard !isSetting, let sign = start.prefix(2).first(where: { $0.isAny(of: "%=") }) else { return false }
            let armor: Armor = sign == UInt8(ascii: "%") ? .percent : .quotedPrintable
            return start.withUnsafeBufferPointer(armor.decode).map(EncodedRuns.isText) == false
        }
    }

    /// Many a password could be read as base64. It counts as that if it is padded, or holds text.
    private func isBase64(_ secret: [UInt8]) -> Bool {
        let digits = needsBase64 ? secret.filter { !$0.isSpace } : secret
        guard digits.count >= 8, digits.count.isMultiple(of: 4),
            !digits.contains(where: { $0.isSpace || $0.isAny(of: "-_") }),
            let decoded = Base64.decode(digits)
        else { return false }
        return needsBase64 || digits.last == UInt8(ascii: "=")
            || (digits.count >= 12 && decoded.allSatisfy { (0x20..<0x7F).contains($0) || $0.isLineBreak })
    }
}
