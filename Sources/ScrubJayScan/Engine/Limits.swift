/// The bounds on a scan's memory and time. What lies beyond one is searched as raw bytes, or skipped, and is a gap.
package struct Limits: Equatable, Sendable {
    package static let scanning: Limits = Limits()
    /// For a file that is about to be edited, and so is in memory already. Every entry with a secret must be found.
    package static let editing: Limits = Limits(
        documentBytes: 16 << 20, unmarkedText: 16 << 20, parsedBytes: 32 << 20, parsedValues: 1_100_000,
        findingsPerRule: 1 << 30)

    /// For a file whose findings are to be masked.
    static let masking: Limits = Limits(findingsPerRule: 1 << 30, keepsValues: true)

    /// Documents over this size are parsed one at a time.
    static let largeDocument: Int = 1 << 19
    /// Formats and encodings inside one another.
    static let nesting: Int = 12
    static let gaps: Int = 20
    /// Raw bytes are searched in windows. No match is longer than their overlap.
    static let window: Int = 1 << 20
    static let overlap: Int = 1 << 15

    /// The size of one document.
    var documentBytes: Int = 8 << 20
    /// A larger text is parsed only if its name or a bracket says that it is a document.
    var unmarkedText: Int = largeDocument
    /// Bytes held for parsing, and values in the trees made from them, over all levels of nesting together.
    var parsedBytes: Int = 16 << 20
    var parsedValues: Int = 100_000
    var findingsPerRule: Int = 1000
    /// Whether each match keeps its `Spot`, and none is dropped as a repeat.
    var keepsValues: Bool = false

    /// All that may be decoded out of a file.
    static func expansion(ofSize size: Int64) -> Int64 { (64 << 20) + 100 * min(size, 1 << 50) }
}
