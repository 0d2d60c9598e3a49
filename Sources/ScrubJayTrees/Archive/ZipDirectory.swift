import ScrubJayFiles
import ScrubJayFormats

/// The list at the end of a zip file. It says where each member lies, and so also what lies between them.
struct ZipDirectory {
    struct ListedFile {
        /// As it stands in the list.
        let record: [UInt8]
        let size: Int
        let packedSize: Int
        let offset: Int
        /// Its place in the list, from 0.
        let index: Int

        var name: ArraySlice<UInt8> { record[46..<46 + record.littleEndian(at: 28, size: 2)] }
        var flags: Int { record.littleEndian(at: 8, size: 2) }
        var method: Int { record.littleEndian(at: 10, size: 2) }
        /// For one whose numbers fit their fields: the record with them there, although it may have had them in 64 bits.
        var narrowRecord: [UInt8] {
            guard let wide = record.extraField(1) else { return record }
            var narrow = record
            narrow.removeSubrange(wide.lowerBound - 4..<wide.upperBound)
            narrow.put(littleEndian: record.littleEndian(at: 30, size: 2) - wide.count - 4, at: 30, size: 2)
            narrow.put(littleEndian: packedSize, at: 20, size: 4)
            narrow.put(littleEndian: size, at: 24, size: 4)
            narrow.put(littleEndian: 0, at: 34, size: 2)
            return narrow
        }
        var isLink: Bool { record[5] == 3 && record.littleEndian(at: 40, size: 2) >> 12 == 0o12 }

        /// In seconds since 1970. The usual field names no time zone, and is taken for UTC.
        var modified: Int {
            if let stamp = record.extraField(0x5455), stamp.count >= 5, record[stamp.lowerBound] & 1 == 1 {
                return record.littleEndian(at: stamp.lowerBound + 1, size: 4)
            }
            let time = UInt16(record.littleEndian(at: 12, size: 2))
            let date = UInt16(record.littleEndian(at: 14, size: 2))
            let fields = [1980 + date >> 9, date >> 5 & 15, date & 31, time >> 11, time >> 5 & 63, 2 * (time & 31)]
            return CalendarTime.secondsSince1970(fields) ?? .max
        }
    }

    static let endMagic: [UInt8] = [0x50, 0x4B, 5, 6]
    private static let sizeLimit: Int = 64 << 20

    private let source: ByteSource
    private let size: Int
    /// How many entries it claims to have.
    let count: Int
    let start: Int
    /// What the offsets count from: more than 0 where a program has been put before the archive.
    let base: Int
    let comment: [UInt8]
    /// What follows the comment.
    let trailer: [UInt8]

    init(_ source: ByteSource) throws {
        let tailStart = max(0, source.size - (1 << 16) - 22)
        let tail = try source.read(Int(source.size - tailStart), at: tailStart)
        guard
            let place = tail.indices.dropLast(21).last(where: {
                tail[$0] == 0x50 && tail[$0...].starts(with: Self.endMagic)
            })
        else {
            throw ScrubJayError.damagedArchive
        }
        comment = Array(tail[(place + 22)...].prefix(tail.littleEndian(at: place + 20, size: 2)))
        trailer = Array(tail[(place + 22 + comment.count)...])
        var count = tail.littleEndian(at: place + 10, size: 2)
        var size = tail.littleEndian(at: place + 12, size: 4)
        var offset = tail.littleEndian(at: place + 16, size: 4)
        var end = Int(tailStart) + place
        if end >= 76, case let wide = try source.read(76, at: Int64(end - 76)), wide.starts(with: [0x50, 0x4B, 6, 6]) {
            count = wide.littleEndian(at: 32, size: 8)
            size = wide.littleEndian(at: 40, size: 8)
            offset = wide.littleEndian(at: 48, size: 8)
            end -= 76
        }
        guard size <= end, offset <= end - size else { throw ScrubJayError.damagedArchive }
        guard size <= Self.sizeLimit else {
            throw ScrubJayError(.tooLarge, "its list of members is over \(Self.sizeLimit >> 20) MiB")
        }
        start = end - size
        base = start - offset
        self.source = source
        self.size = size
        self.count = count
    }

    /// Gives the entries in the order of the list, and then nil.
    func entries() -> () throws -> ListedFile? {
        let next = source.slice(Int64(start)..<Int64(start + size)).pieces()
        var window: ArraySlice<UInt8> = []
        var index = 0
        func fill(to length: Int) throws {
            while window.count < length, let piece = try next() { window = (Array(window) + piece)[...] }
        }
        return {
            try fill(to: 46)
            guard !window.isEmpty else { return nil }
            let fixed = Array(window.prefix(46))
            let length = [28, 30, 32].reduce(46) { $0 + fixed.littleEndian(at: $1, size: 2) }
            try fill(to: length)
            guard fixed.starts(with: [0x50, 0x4B, 1, 2]), length <= window.count else {
                throw ScrubJayError.damagedArchive
            }
            defer {
                window = window.dropFirst(length)
                index += 1
            }
            return try entry(Array(window.prefix(length)), index: index)
        }
    }

    /// Visits the entries in the order of their data. Only a list in another order is held in memory for that.
    func forEachByOffset(_ visit: (ListedFile) throws -> Void) throws {
        let next = entries()
        guard try !isInOrder() else {
            while let entry = try next() { try visit(entry) }
            return
        }
        var all: [ListedFile] = []
        while let entry = try next() { all.append(entry) }
        try all.sorted { $0.offset < $1.offset }.forEach(visit)
    }

    private func isInOrder() throws -> Bool {
        let next = entries()
        var last = 0
        while let entry = try next() {
            guard entry.offset >= last else { return false }
            last = entry.offset
        }
        return true
    }

    /// The records that end a list of `count` entries, `size` bytes and that offset.
    static func end(count: Int, size: Int, offset: Int, comment: [UInt8]) -> [UInt8] {
        func record(_ magic: UInt8, _ second: UInt8, _ fields: [(value: Int, size: Int)]) -> [UInt8] {
            fields.reduce(into: [0x50, 0x4B, magic, second]) { bytes, field in
                bytes += repeatElement(0, count: field.size)
                bytes.put(littleEndian: field.value, at: bytes.count - field.size, size: field.size)
            }
        }
        let wide: [UInt8] =
            record(6, 6, [(44, 8), (45, 2), (45, 2), (0, 8), (count, 8), (count, 8), (size, 8), (offset, 8)])
            + record(6, 7, [(0, 4), (offset + size, 8), (1, 4)])
        let short = min(count, 0xFFFF)
        return (count >= 0xFFFF ? wide : [])
            + record(5, 6, [(0, 4), (short, 2), (short, 2), (size, 4), (offset, 4), (comment.count, 2)]) + comment
    }

    private func entry(_ record: [UInt8], index: Int) throws -> ListedFile {
        var numbers = [24, 20, 42].map { record.littleEndian(at: $0, size: 4) }
        var wide = record.extraField(1) ?? 0..<0
        for field in numbers.indices where numbers[field] == 0xFFFF_FFFF && wide.count >= 8 {
            numbers[field] = record.littleEndian(at: wide.lowerBound, size: 8)
            wide = wide.dropFirst(8)
        }
        guard numbers[1] <= start, numbers[2] <= start - base else { throw ScrubJayError.damagedArchive }
        return ListedFile(
            record: record, size: numbers[0], packedSize: numbers[1], offset: base + numbers[2], index: index)
    }
}

extension [UInt8] {
    /// In an entry's record, where the data of the extra field with this id lies.
    fileprivate func extraField(_ id: Int) -> Range<Int>? {
        var place = 46 + littleEndian(at: 28, size: 2)
        let end = place + littleEndian(at: 30, size: 2)
        while place + 4 <= end {
            let data = place + 4..<Swift.min(end, place + 4 + littleEndian(at: place + 2, size: 2))
            if littleEndian(at: place, size: 2) == id { return data }
            place = data.upperBound
        }
        return nil
    }
}
