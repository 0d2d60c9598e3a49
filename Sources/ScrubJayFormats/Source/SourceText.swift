import ScrubJayFiles

/// Source code, parted into its code and the insides of its literals and comments.
package struct SourceText {
    package enum Part: Sendable {
        case code, literal, comment
    }

    /// In order. What a literal interpolates is code, and parts it.
    package private(set) var prose: [Range<Int>] = []
    private var areComments: [Bool] = []

    package init(_ text: [UInt8], in language: Language) {
        self = text.withUnsafeBufferPointer { SourceText($0, in: language) }
    }

    package init(_ text: UnsafeBufferPointer<UInt8>, in language: Language) {
        guard !language.isShell else {
            prose = [text.indices]
            areComments = [false]
            return
        }
        var lexer = Lexer(text, in: language)
        var offset = 0
        while offset < text.count {
            guard let quoted = lexer.quoted(at: offset) else {
                offset = lexer.endOfPattern(at: offset) ?? offset + 1
                continue
            }
            prose += quoted.pieces
            areComments += repeatElement(quoted.isComment, count: quoted.pieces.count)
            offset = quoted.end
        }
    }

    package func part(at offset: Int) -> Part {
        let index = prose.partitionPoint { $0.upperBound > offset }
        guard index < prose.count, prose[index].contains(offset) else { return .code }
        return areComments[index] ? .comment : .literal
    }

    /// All of its text but the prose, with a zero for each piece of that. An edit of literals and comments leaves it the same.
    package func code(in text: [UInt8]) -> [UInt8] {
        let ends = [0] + prose.map(\.upperBound)
        return zip(ends, prose.map(\.lowerBound) + [text.count]).flatMap { text[$0..<$1] + [0] }
    }
}
