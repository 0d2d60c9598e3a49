import ScrubJayFiles
import ScrubJayFormats

/// Finds where a message names a commit or a tag, by its id or the start of that.
struct GitMentions {
    private static let shortest: Int = 7

    /// By their first 28 bits.
    private let ids: [UInt32: [ObjectID]]

    init(of ids: some Sequence<ObjectID>) { self.ids = Dictionary(grouping: ids) { Self.key(of: $0.hex[...]) } }

    func all(in message: ArraySlice<UInt8>) -> [(range: Range<Int>, id: ObjectID)] {
        message.split { !$0.isAlphanumeric }.compactMap { word in
            // `git describe` puts a `g` before an id.
            let digits = word.dropFirst(word.first == UInt8(ascii: "g") ? 1 : 0)
            guard digits.count >= Self.shortest, digits.allSatisfy({ $0.hexValue != nil }),
                let named = ids[Self.key(of: digits)]?.filter({ $0.hex.starts(with: digits.map(\.lowercased)) }),
                named.count == 1
            else { return nil }
            return (digits.indices, named[0])
        }
    }

    private static func key(of digits: ArraySlice<UInt8>) -> UInt32 {
        digits.prefix(shortest).reduce(0) { $0 << 4 | UInt32($1.hexValue ?? 0) }
    }
}
