import ScrubJayFormats

/// Finds the long pieces of known values that programs leave where they wrap or shorten one, or put something between its lines.
struct ValuePieces: Sendable {
    typealias Piece = (offset: Int, value: Int, bytes: [UInt8])

    /// A value as it is written.
    private struct Whole {
        let value: Int
        let text: [UInt8]
        /// What a piece must have a good part of. Certificates repeat the rest of a key.
        let secret: Range<Int>
        let isKey: Bool
        let isGenerated: Bool

        /// The length from which a piece counts although nothing says that it was shortened.
        var telling: Int {
            min(max(isGenerated ? ValuePieces.markSize : ValuePieces.shortest, (text.count + 1) / 2), 32)
        }
    }

    private static let shortest: Int = 12
    private static let markSize: Int = 8
    private static let ellipses: [[UInt8]] = [Array("...".utf8), Array("…".utf8)]

    private var wholes: [Whole] = []
    /// By eight bytes that every piece which counts has among its own, the places at which they stand.
    private var marks: [UInt64: [(whole: Int32, offset: Int32)]] = [:]
    private var filter: HashFilter = HashFilter(words: 1 << 12)

    /// Returns the marks by which its pieces are found.
    mutating func insert(_ bytes: [UInt8], value: Int) -> [[UInt8]] {
        guard let whole = Self.whole(bytes, value: value) else { return [] }
        let last = whole.text.count - Self.markSize
        let offsets =
            stride(from: max(0, whole.secret.lowerBound - 24), to: last, by: whole.telling - Self.markSize + 1) + [last]
        wholes.append(whole)
        return offsets.map { offset in
            let mark = Array(whole.text[offset..<offset + Self.markSize])
            let word: UInt64 = mark.reduce(0) { $0 << 8 | UInt64($1) }
            // A mark that many values share is a part of their format.
            if marks[word, default: []].count < 16 {
                marks[word, default: []].append((Int32(wholes.count - 1), Int32(offset)))
            }
            filter.insert(word)
            return mark
        }
    }

    /// Those that have a mark in `part`.
    func all(in text: Text, around part: Range<Int>) -> [Piece] {
        var pieces: [Piece] = []
        var (word, floor): (UInt64, Int) = (0, 0)
        for index in wholes.isEmpty ? 0..<0 : part {
            word = word &<< 8 | UInt64(text[index])
            guard index >= floor, filter.mayHold(word), case let start = index + 1 - Self.markSize, start >= 0
            else { continue }
            for (number, offset) in marks[word] ?? [] {
                let (whole, offset) = (wholes[Int(number)], Int(offset))
                let before = zip(text[..<start].reversed(), whole.text[..<offset].reversed()).prefix(while: ==).count
                let after = zip(text[start...], whole.text[offset...]).prefix(while: ==).count
                let (own, place) = (offset - before..<offset + after, start - before..<start + after)
                floor = max(floor, place.upperBound)
                guard Self.counts(own, of: whole, at: place, in: text) else { continue }
                pieces.append((place.lowerBound, whole.value, Array(whole.text[own])))
            }
        }
        return pieces
    }

    private static func counts(_ own: Range<Int>, of whole: Whole, at place: Range<Int>, in text: Text) -> Bool {
        guard own.count < whole.text.count, own.clamped(to: whole.secret).count >= min(shortest, whole.telling) else {
            return false
        }
        let (before, after, piece) = (text[..<place.lowerBound], text[place.upperBound...], Array(whole.text[own]))
        let (isStart, isEnd) = (own.lowerBound == 0, own.upperBound == whole.text.count)
        // One that goes on otherwise is another value of the same family, as ids that are counted up are.
        guard isStart || before.last?.isAlphanumeric != true || before.dropLast().last == UInt8(ascii: "\\"),
            isEnd || after.first?.isAlphanumeric != true,
            zip(piece, piece.dropFirst()).count(where: { $0 &+ 1 == $1 }) * 2 < piece.count
        else { return false }
        let isShortened = ellipses.contains {
            (isStart && after.starts(with: $0)) || (isEnd && before.reversed().starts(with: $0.reversed()))
        }
        if isShortened, !whole.isKey, own.count >= shortest {
            // Manuals shorten a token to its provider's prefix.
            return own.count * 2 >= whole.text.count
                ? !Following.couldOccurByChance(piece)
                : piece.split { !$0.isAlphanumeric }.contains { Shape($0).isRandom }
        }
        // A first field is the name of the account or the key.
        let isField = isStart && whole.text[own.upperBound].isAny(of: ":.|_-@")
        return own.count >= whole.telling && !isField && (own.count < shortest ? hasNoWord(piece) : isGenerated(piece))
    }

    /// For a piece that is too short to be known as generated.
    private static func hasNoWord(_ bytes: [UInt8]) -> Bool {
        Shape(bytes).isMixed && bytes.split { !$0.isLowercase }.allSatisfy { $0.count < 4 }
            && bytes.split { !$0.isDigit }.allSatisfy { $0.count < 4 }
            && bytes.contains { $0.isLetter && $0.hexValue == nil }
    }

    private static func isGenerated(_ bytes: [UInt8]) -> Bool {
        let shape = Shape(bytes)
        return shape.isRandom || shape.isNoisy
    }

    /// Nil for one that shares long pieces with harmless text: a URL, or a document in base64.
    private static func whole(_ bytes: [UInt8], value: Int) -> Whole? {
        let decoded = Base64.decode(bytes)
        for key in [bytes, decoded ?? []] {
            guard let secret = PrivateKeyData.secretPart(of: key) else { continue }
            let digits = secret.lowerBound * 4 / 3..<secret.upperBound * 4 / 3
            return Whole(value: value, text: Base64.encode(key), secret: digits, isKey: true, isGenerated: true)
        }
        guard bytes.count >= shortest, bytes.allSatisfy({ $0 > 0x20 && $0 < 0x7F }), !bytes.holds("eyJ".utf8),
            !bytes.holds("://".utf8), decoded.map(EncodedRuns.isText) != true, !bytes.starts(with: "MII".utf8)
        else { return nil }
        return Whole(value: value, text: bytes, secret: bytes.indices, isKey: false, isGenerated: isGenerated(bytes))
    }
}
