import ScrubJayFormats

/// The rest of a string in which MySQL has written binary data, with a backslash before a few of its bytes.
struct EscapedBlob {
    private(set) var bytes: [UInt8] = []
    private let start: Int
    /// The places in `bytes` that were escaped.
    private var escapes: [Int] = []

    /// Nil unless a string begins shortly before `start`, and has escapes. `COMPRESS` puts a size first.
    init?(from start: Int, in text: Text) {
        let lead = text[..<start].suffix(10)
        guard zip(lead, lead.dropFirst()).contains(where: { $0.isAny(of: "(, ") && $1 == UInt8(ascii: "'") }) else {
            return nil
        }
        self.start = start
        var rest = text[start...]
        while let byte = rest.popFirst(), byte != UInt8(ascii: "'") {
            // Such a string has none of these as it is.
            guard byte != 0, byte != 0x0A else { return nil }
            if byte == 0x5C { escapes.append(bytes.count) }
            bytes.append(byte == 0x5C ? rest.popFirst()?.unescapedInSQL ?? byte : byte)
        }
        guard !escapes.isEmpty else { return nil }
    }

    /// Where in the text so many of its bytes end.
    func offset(after count: Int) -> Int { start + count + escapes.partitionPoint { $0 >= count } }
}
