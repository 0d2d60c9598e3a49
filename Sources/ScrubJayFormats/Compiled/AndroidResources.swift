import ScrubJayFiles

/// An Android package's `resources.arsc`, which keeps the names of its strings apart from their values.
///
/// It is chunks inside chunks, each with a type, the size of its header, and its size. See ResourceTypes.h in Android's source.
package struct AndroidResources {
    private let bytes: [UInt8]

    package static func hasMagic(_ head: [UInt8]) -> Bool {
        head.starts(with: [2, 0, 12, 0]) && head.dropFirst(12).starts(with: [1, 0])
    }

    /// Each under its name.
    package static func strings(in bytes: [UInt8], limit: Int) -> [Node] {
        let table = AndroidResources(bytes: bytes)
        let packages = table.chunks(in: 0, ofType: 0x200).lazy
        return Array(
            packages.flatMap { package in
                table.chunks(in: package, ofType: 0x201).lazy.flatMap { table.strings(ofType: $0, in: package) }
            }.prefix(limit))
    }

    private func number(at offset: Int, size: Int = 4) -> Int { bytes.littleEndian(at: offset, size: size) }

    private func chunks(in parent: Int, ofType type: Int) -> [Int] {
        let end = min(bytes.count, parent + number(at: parent + 4))
        return sequence(first: parent + number(at: parent + 2, size: 2)) { $0 + max(8, number(at: $0 + 4)) }.prefix {
            $0 < end
        }
        .filter { number(at: $0, size: 2) == type }
    }

    private func strings(ofType chunk: Int, in package: Int) -> [Node] {
        let (values, names) = (12, package + number(at: package + 276))
        let flags = number(at: chunk + 9, size: 1)
        let offsets = chunk + number(at: chunk + 2, size: 2)
        return (0..<min(number(at: chunk + 12), number(at: chunk + 4) / 2, bytes.count)).compactMap { index in
            // A sparse chunk has an id before each offset. In it, and in one with 16 bits, they count in words.
            let offset =
                flags & 3 == 0
                ? number(at: offsets + 4 * index)
                : 4 * number(at: offsets + (flags & 1 == 1 ? 4 * index + 2 : 2 * index), size: 2)
            let entry = chunk + number(at: chunk + 16) + offset
            let isString =
                number(at: entry, size: 2) == 8 && number(at: entry + 2, size: 2) & 9 == 0
                && number(at: entry + 11, size: 1) == 3
            guard isString else { return nil }
            return Node(
                .string, string(number(at: entry + 12), inPool: values),
                key: string(number(at: entry + 4), inPool: names))
        }
    }

    /// Its length comes first, and in UTF-8 twice. One with its highest bit set takes two units.
    private func string(_ index: Int, inPool pool: Int) -> [UInt8] {
        var start = pool + number(at: pool + 20) + number(at: pool + number(at: pool + 2, size: 2) + 4 * index)
        guard number(at: pool + 16) & 0x100 != 0 else {
            return TextEncoding.utf16LittleEndian.decode(
                bytes.dropFirst(start + 2).prefix(2 * min(number(at: start, size: 2), 2048))) ?? []
        }
        for _ in 0..<2 { start += number(at: start, size: 1) < 0x80 ? 1 : 2 }
        return Array(bytes.dropFirst(start).prefix(4096).prefix { $0 != 0 })
    }
}
