import ScrubJayFiles
import ScrubJayFormats

/// Reads a text again after masks were put into it. All but the masked values must be as it was.
struct EditCheck {
    let name: BytePath
    let language: Language?

    /// `changed` are the ranges of `old` that were replaced. A text that no reader takes has nothing to lose.
    func passes(_ new: [UInt8], after old: [UInt8], changed: [Range<Int>]) -> Bool {
        if let language {
            // A number is the one thing outside a literal that a mask may replace.
            return SourceText(old, in: language).code(in: old).filter { !$0.isDigit }
                == SourceText(new, in: language).code(in: new).filter { !$0.isDigit }
        }
        if let shape = TableShape(of: old, named: name) { return shape == TableShape(of: new, named: name) }
        guard Self.keepsJSONLines(new, after: old) else { return false }
        guard let before = read(old), let root = before.root else { return true }
        // Without a name that says so, lines with equals signs may be anything.
        guard !before.format.isDialect || Dialect(name: name) != nil else { return true }
        guard let after = read(new)?.root else { return false }
        return Self.agree(root, after, outside: RangeList(changed))
    }

    /// A log may have a document in each line.
    private static func keepsJSONLines(_ new: [UInt8], after old: [UInt8]) -> Bool {
        func isJSON(_ line: ArraySlice<UInt8>) -> Bool {
            (try? Document(Array(line), hint: .json, nodeLimit: 1 << 16))?.format == .json
        }
        let (before, after) = (old.split(whereSeparator: \.isLineBreak), new.split(whereSeparator: \.isLineBreak))
        return before.count != after.count
            || zip(before, after).allSatisfy { $0.first != UInt8(ascii: "{") || $0 == $1 || isJSON($1) || !isJSON($0) }
    }

    private func read(_ text: [UInt8]) -> Document? { try? Reading(text, name: name, dialect: nil).document }

    private static func agree(_ old: Node, _ new: Node, outside changed: RangeList) -> Bool {
        guard old.kind == new.kind, old.children.count == new.children.count else { return false }
        // An alias has its value from elsewhere.
        let hasSameValue =
            old.bytes == new.bytes || changed.overlaps(old.valueRange) || new.bytes.holds(MaskBook.prefix)
        guard hasSameValue, old.key == new.key || changed.overlaps(old.span) else { return false }
        return zip(old.children, new.children).allSatisfy { agree($0, $1, outside: changed) }
    }
}
