import ScrubJayFormats

/// A name in a text that has a part of a telling key in it. Each reader says what value it would belong to.
struct Mention {
    let text: Text
    let name: Range<Int>
    /// Nil outside source code.
    let language: Language?

    /// Visits the names at the offsets in `stems`.
    static func forEach(in text: Text, near stems: [Int], language: Language?, visit: (Mention) -> Void) {
        var end = 0
        for stem in stems where stem >= end {
            let start = text[end..<stem].lastIndex { !$0.isInName }.map { $0 + 1 } ?? end
            end = max(stem + 1, text[stem...].firstIndex { !$0.isInName } ?? text.count)
            // The one telling word that has a letter beyond ASCII.
            if end < text.count, text[end] == 0xC3, text[end...].starts(with: "ña".utf8) { end += 3 }
            guard end - start <= Pair.longestKey else { continue }
            visit(Mention(text: text, name: start..<end, language: language))
        }
    }

    var bytes: Text { Text(rebasing: text[name]) }
    /// What stands just before and after it, or 0.
    var before: UInt8 { name.lowerBound > 0 ? text[name.lowerBound - 1] : 0 }
    var after: UInt8 { name.upperBound < text.count ? text[name.upperBound] : 0 }
}

/// What may be a secret, and how it came to be taken for one.
struct Candidate {
    var value: Range<Int>
    let setting: Setting
    /// What it is, where the text has it in several literals.
    var joined: [UInt8]?
    /// The key that judges it, if that is not its mention's.
    var key: StaticString?
}

/// One way in which a text ties a value to a name.
protocol MentionReader {
    static func candidates(for mention: Mention) -> [Candidate]
}

extension Slice<Text> {
    /// Whether it is one of these words, which are in lower case.
    func isAny(of words: Set<ArraySlice<UInt8>>) -> Bool { count <= 24 && words.contains(map(\.lowercased)[...]) }
}
