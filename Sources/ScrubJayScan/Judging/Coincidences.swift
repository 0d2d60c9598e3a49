import ScrubJayFormats

/// Addresses and card numbers have forms that other data takes by chance, so what stands around them decides.
extension DetectionRule {
    private static let cardWords: [String] = ["card", "visa", "amex", "cc_", "ccn", "payment"]

    /// `match` starts at the `@`.
    static func isAddress(_ match: Range<Int>, in text: Text) -> Bool {
        let before = text[..<match.lowerBound].suffix(64)
        let lead = before.reversed().prefix { $0.isAlphanumeric || $0 == UInt8(ascii: "-") }.count
        let isMaskedPassword = before.dropLast(lead).last == UInt8(ascii: ":") && MaskBook.isMask(before.suffix(lead))
        guard !isMaskedPassword else { return false }
        let around = text[max(0, match.lowerBound - 12)..<min(text.count, match.upperBound + 12)]
        guard around.contains(where: { $0 < 9 || $0 > 0x7E }) else { return true }
        // Short addresses turn up in random bytes.
        let localPart = before.reversed().prefix { $0 > 0x20 && $0 < 0x7F }
        return localPart.count >= 2 && match.count >= 8 && !text[match].contains(where: \.isUppercase)
    }

    /// As in `git@example.com:shop.git`.
    static func isGitsAccount(before match: Range<Int>, in text: Text) -> Bool {
        text[..<match.lowerBound].suffix(4).reversed().prefix(while: \.isInName).elementsEqual("tig".utf8)
    }

    /// Whether nearly all the numbers that have the same place in the lines around it are no cards.
    static func isInColumnOfIDs(_ match: Range<Int>, among numbers: [Range<Int>], in text: Text) -> Bool {
        func place(of number: Range<Int>) -> [UInt8] {
            let lead = text.lead(of: number.lowerBound)
            return lead.filter { $0.isAny(of: ",;|\t") }
                + lead.suffix(12).reversed().prefix { !$0.isAny(of: ",;|\t") }.filter(\.isLetter)
        }
        let own = place(of: match)
        let column = numbers.filter { $0.count == match.count && place(of: $0) == own }
        let lead = text.lead(of: match.lowerBound).suffix(40).map(\.lowercased)
        // What a processor gives in a card's place begins as the card does.
        return column.count >= 12 && column.count { Shape(text[$0]).hasCardPrefix } * 5 < column.count * 4
            && column.count { Shape(text[$0]).isCard } * 4 < column.count
            && !cardWords.contains { lead.holds($0.utf8) }
    }

    /// One in ten of all long numbers passes Luhn's test.
    func severity(ofCard match: Range<Int>, in text: Text, key: [UInt8], genre: Genre, isAmongNumbers: Bool)
        -> Severity?
    {
        let context = (key + text[max(0, match.lowerBound - 40)..<match.lowerBound]).map(\.lowercased)
        if Self.cardWords.contains(where: { context.holds($0.utf8) }) {
            return genre.isData || genre == .settings ? severity : .medium
        }
        guard genre.isData, !key.ends(inAnyCase: "id") else { return nil }
        let isInBinary = context.suffix(8).contains { $0 < 9 }
        let mayBeOtherNumber = text[match].allSatisfy(\.isDigit) && (match.count != 16 || isInBinary)
        return mayBeOtherNumber || isAmongNumbers ? .medium : severity
    }
}
