import ScrubJayFiles
import ScrubJayFormats

/// Finds where secrets stand in one text, and has masks put there. In source code only literals and comments change.
struct MaskPlaces {
    /// A value of this length is the same secret wherever it stands in its text.
    static let unmistakable: Int = 12

    private let book: MaskBook
    private let fit: MaskFit
    private let source: SourceText?
    /// Where escapes spell binary data, whose lengths and checksums a mask would break.
    private lazy var frozen: RangeList = text.withUnsafeBufferPointer(EscapedRuns.binary)
    private lazy var mail: RangeList = RangeList(text.withUnsafeBufferPointer(EscapedRuns.quotedPrintable).map(\.range))
    private var frozenRuns: RangeList = RangeList()
    private var edits: TextEdits
    private(set) var changed: [Range<Int>] = []
    var text: [UInt8] { edits.text }

    init(in text: [UInt8], book: MaskBook, fit: MaskFit, language: Language? = nil) {
        self.book = book
        self.fit = fit.within(text)
        source = language.map { SourceText(text, in: $0) }
        edits = TextEdits(in: text)
    }

    /// For a run that holds a secret and cannot be written again. A mask in it would only hide that from the next scan.
    mutating func freeze(_ range: Range<Int>) { frozenRuns.append(range) }

    private mutating func isFrozen(_ range: Range<Int>) -> Bool { frozen.overlaps(range) || frozenRuns.overlaps(range) }

    /// Whether quoted-printable may have cut it out of something longer.
    mutating func isInMail(_ range: Range<Int>) -> Bool { mail.overlaps(range) }

    var keepsLength: Bool { fit.keepsLength }
    var isEmpty: Bool { edits.isEmpty }

    /// The mask is asked for only if it is used, so that masks are numbered in the order of the text.
    mutating func mask(_ range: Range<Int>, holding secret: [UInt8], rule: DetectionRule, isNumber: Bool = false) {
        guard !range.isEmpty, range.upperBound <= text.count, !isFrozen(range) else { return }
        let pieces =
            source != nil || rule.findsKeyBlock || keepsLength
            ? prose(in: range, isKey: rule.findsKeyBlock)
            : text.withUnsafeBufferPointer { Seams.pieces(of: range, in: $0) }
        let isBareNumber =
            isNumber || isNumberInDocument(range) || isNumberInSheet(range) || (pieces.isEmpty && isNumberInCode(range))
        let form =
            isBareNumber
            ? .number : rule.findsKeyBlock ? .plain : fit.form(for: secret, of: rule, at: range, in: text)
        for (index, piece) in (isBareNumber ? [range] : pieces).enumerated() {
            changed.append(piece)
            edits.replace(piece) { [book] _ in index == 0 ? book.mask(for: secret, rule: rule.id, as: form) : [] }
        }
    }

    /// For a run whose decoded content has been masked.
    mutating func replace(_ range: Range<Int>, with bytes: [UInt8]) {
        guard prose(in: range, isKey: false) == [range], !keepsLength || bytes.count == range.count,
            !isFrozen(range)
        else { return }
        changed.append(range)
        edits.replace(range, with: bytes)
    }

    /// Where a secret stands in a part of the text, under up to three layers of escapes.
    func places(of secret: [UInt8], in range: Range<Int>) -> [Range<Int>] {
        func find(in bytes: [UInt8], layers: Int) -> [Range<Int>] {
            let plain = bytes.offsets(of: secret).map { $0..<$0 + secret.count }
            guard plain.isEmpty, layers > 0 else { return plain }
            for escaping in Escaping.traceable {
                guard let undone = bytes.withUnsafeBufferPointer(escaping.undo) else { continue }
                let found = find(in: undone.bytes, layers: layers - 1)
                if !found.isEmpty {
                    return found.map(undone.origin)
                }
            }
            return []
        }
        let range = range.clamped(to: text.indices)
        return find(in: Array(text[range]), layers: 3).map {
            range.lowerBound + $0.lowerBound..<range.lowerBound + $0.upperBound
        }
    }

    func applied() -> [UInt8] { edits.applied() }

    /// The parts of the range that may change. A value may go on from one literal into the next, and only a key may end outside one.
    private func prose(in range: Range<Int>, isKey: Bool) -> [Range<Int>] {
        guard let prose = source?.prose else { return [range] }
        let pieces = prose[prose.partitionPoint { $0.upperBound > range.lowerBound }...].prefix {
            $0.overlaps(range) || $0.isEmpty
        }
        .map { $0.clamped(to: range) }.filter { !$0.isEmpty }
        guard isKey || (pieces.first?.lowerBound == range.lowerBound && pieces.last?.upperBound == range.upperBound)
        else { return [] }
        // No escape is cut in two.
        return pieces.map { piece in
            let start = isEscaped(piece.lowerBound) ? piece.lowerBound + 1 : piece.lowerBound
            return start..<max(start, isEscaped(piece.upperBound) ? piece.upperBound - 1 : piece.upperBound)
        }
    }

    private func isEscaped(_ offset: Int) -> Bool {
        !text[..<offset].reversed().prefix { $0 == UInt8(ascii: "\\") }.count.isMultiple(of: 2)
    }

    private func isNumberInCode(_ range: Range<Int>) -> Bool {
        let neighbours = text[..<range.lowerBound].suffix(1) + text[range.upperBound...].prefix(1)
        return text[range].allSatisfy(\.isDigit) && !neighbours.contains(where: \.isInName)
    }

    private func isNumberInSheet(_ range: Range<Int>) -> Bool {
        text[..<range.lowerBound].suffix(3).elementsEqual("<v>".utf8) && text[range].allSatisfy(\.isDigit)
    }

    private func isNumberInDocument(_ range: Range<Int>) -> Bool {
        guard text[range].allSatisfy({ $0.isDigit || $0.isAny(of: "-.") }),
            text[range.upperBound...].first?.isAny(of: ",}] \r\n") == true
        else { return false }
        let before = text[..<range.lowerBound].suffix(16).reversed().drop(while: \.isBlank)
        return before.starts(with: ":\"".utf8)
            || (fit.hasBareNumbers && text[range].allSatisfy(\.isDigit) && before.first?.isAny(of: ":=-[") == true
                && text[range.lowerBound - 1].isAny(of: " ["))
    }
}

extension [UInt8] {
    func offsets(of part: [UInt8]) -> [Int] {
        offset(of: part, from: 0).map { [Int](sequence(first: $0) { offset(of: part, from: $0 + part.count) }) } ?? []
    }
}
