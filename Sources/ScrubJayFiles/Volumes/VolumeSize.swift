/// The size of a volume's image, and the file system that is made in it.
package struct VolumeSize: Hashable, Sendable, CustomStringConvertible {
    private static let mebibyte: Int64 = 1 << 20
    private static let units: [Character] = ["k", "m", "g", "t"]
    package static let range: ClosedRange<Int64> = 16 << 20...16 << 40

    /// A whole number of MiB.
    package let bytes: Int64

    package init(bytes: Int64) throws {
        guard Self.range.contains(bytes) else {
            throw ScrubJayError(
                .usage, "a volume's size must be from 16M to 16T", hint: "give a size such as 500M or 20G")
        }
        self.init(rounding: bytes)
    }

    private init(rounding bytes: Int64) { self.bytes = (bytes + Self.mebibyte - 1) / Self.mebibyte * Self.mebibyte }

    /// Reads bytes, or a number with K, M, G or T, which count in 1,024s.
    package init(_ text: String) throws {
        let number = text.prefix { $0.isASCII && ($0.isNumber || $0 == ".") }
        let unit = text.dropFirst(number.count).drop { $0 == " " }.lowercased()
        let power: Int? =
            unit.isEmpty || unit == "b"
            ? 0 : Self.units.firstIndex { ["\($0)", "\($0)b", "\($0)i", "\($0)ib"].contains(unit) }.map { $0 + 1 }
        guard let power, let count = Double(number) else {
            throw ScrubJayError(.usage, "that is not a size", hint: "give a size such as 500M or 20G")
        }
        try self.init(bytes: Int64(min(count * Double(Int64(1) << (10 * power)), 0x1p62)))
    }

    /// The first of 16M, 32M, 64M and so on that holds so much.
    package init(holding room: Int64, entries: Int) {
        var size = VolumeSize(rounding: Self.range.lowerBound)
        while size.capacity(entries: entries) < room, size.bytes < Self.range.upperBound {
            size = VolumeSize(rounding: 2 * size.bytes)
        }
        self = size
    }

    package var description: String { bytes % (1 << 30) == 0 ? "\(bytes >> 30)G" : "\(bytes >> 20)M" }

    /// What is left for data, at the least.
    package func capacity(entries: Int) -> Int64 {
        bytes - journal - 256 * inodes(entries: entries) - bytes / 40 - Self.mebibyte
    }

    private var journal: Int64 { min(max(bytes / 32 / Self.mebibyte, 4), 128) * Self.mebibyte }

    private func inodes(entries: Int) -> Int64 {
        max(bytes / (bytes < 1 << 32 ? 8192 : 16384), 2 * Int64(entries) + 64)
    }

    /// Makes the file system in an empty file. With `meta_bg`, no later growth has to move anything.
    package func format(_ image: File, entries: Int) throws {
        // Otherwise btrfs would write each change to new blocks, which are not reserved.
        try ignoring(.unsupported, .invalid) { try image.adopt(.noCopyOnWrite, among: .noCopyOnWrite) }
        try image.allocate(0..<bytes)
        let options = """
            -q -F -t ext4 -b 4096 -I 256 -m 0 -N \(inodes(entries: entries)) -J size=\(journal / Self.mebibyte) \
            -O encrypt,meta_bg,^resize_inode,^inline_data -E nodiscard,lazy_itable_init=1,lazy_journal_init=1
            """
        try Ext4Tool.make.run(options.split(separator: " ").map { String($0).bytePath }, on: image)
        try image.allocateRest(of: 0..<bytes)
        try image.sync()
    }
}
