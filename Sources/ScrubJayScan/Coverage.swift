import ScrubJayFiles

/// How many bytes of each kind something holds. Every byte is of one kind.
@frozen public struct Coverage: Sendable, Equatable, BitwiseCopyable {
    /// How far a scan could see into some bytes.
    public enum Kind: String, CaseIterable, Sendable {
        /// Read by their format's reader.
        case understood
        /// Text or plain binary data, searched as bytes. Compressed streams in it were found and opened.
        case searched
        /// They have the checksum that their package manager recorded.
        case vouched
        /// Pictures, sound, video and fonts, of which only the metadata is searched.
        case media
        /// They look compressed or encrypted, and nothing explains them.
        case opaque

        fileprivate var index: Int {
            switch self {
            case .understood: 0
            case .searched: 1
            case .vouched: 2
            case .media: 3
            case .opaque: 4
            }
        }
    }

    private var counts: SIMD8<Int64> = .zero

    package init() {}

    /// `opaque` of the bytes are that, whatever the rest are.
    package init(_ size: Int64, of kind: Kind, opaque: Int64 = 0) {
        self[.opaque] = min(size, opaque)
        self[kind] += size - self[.opaque]
    }

    /// The number of bytes of that kind.
    public private(set) subscript(kind: Kind) -> Int64 {
        get { counts[kind.index] }
        set { counts[kind.index] = newValue }
    }

    /// The number of all bytes.
    public var total: Int64 { Kind.allCases.reduce(0) { $0.addingClamped(self[$1]) } }

    package mutating func add(_ other: Coverage) {
        for index in 0..<5 { counts[index] = counts[index].addingClamped(other.counts[index]) }
    }

    /// Takes out a part, and counts as many bytes as vouched.
    package mutating func vouch(for part: Coverage) {
        counts &-= part.counts
        self[.vouched] += part.total
    }

    /// That of an archive of this size whose members have this one. Its own headers are understood, and compressed bytes are
    /// shared out in proportion.
    package func packed(into size: Int64) -> Coverage {
        var packed = Coverage()
        let scale = min(1, Double(size) / Double(max(1, total)))
        for kind in Kind.allCases.reversed() where kind != .understood {
            packed[kind] = min(size - packed.total, Int64(min(Double(self[kind]) * scale, 0x1p62).rounded(.up)))
        }
        packed[.understood] = size - packed.total
        return packed
    }
}
