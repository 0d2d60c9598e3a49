import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees

/// Opens the files of databases whose compression leaves no mark and no noise, and names those that it cannot.
struct StoreOpener: Opener {
    private let inspection: Inspection

    static func open(_ subject: Subject, in inspection: Inspection) throws -> Bool {
        guard subject.source.size > 53, subject.isBinary else { return false }
        let opener = Self(inspection: inspection)
        if let table = try SortedTable(subject.source, meter: inspection.meter) {
            try opener.read(table, in: subject.source)
            return true
        }
        if subject.head.starts(with: "REDIS00".utf8) {
            try opener.read(snapshot: subject.source)
            return true
        }
        if inspection.account.standing == .unexplained, let name = unopenedFormat(of: subject.head) {
            inspection.matches.addGap("\(name) is not opened; it was searched as raw bytes")
        }
        return false
    }

    private static func unopenedFormat(of head: [UInt8]) -> String? {
        if head.starts(with: "PAR1\u{15}".utf8) { return "Parquet" }
        if head.starts(with: "Obj\u{1}".utf8), !head.holds("avro.codec\u{8}null".utf8) { return "Avro" }
        // The second of its incompatible flags.
        return head.starts(with: "LPKSHHRH".utf8) && head[12] & 2 != 0 ? "a journal under lz4" : nil
    }

    private func read(_ table: SortedTable, in source: ByteSource) throws {
        inspection.note(.understood)
        do {
            let rest = try table.forEach { key, value in
                guard inspection.mayExpand(by: key.count + value.count) else {
                    throw ScrubJayError(.tooLarge, "it is too large")
                }
                try inspection.descend(.key(key)) {
                    try TextSearch(inspection).search(key, placing: .nowhere)
                    try ValueWalker(inspection).examine(
                        value: Node(.data, Self.text(of: value)), key: Self.name(in: key), setting: .parsed)
                }
            }
            try inspection.account.explaining { try TextSearch(inspection).search(rest) }
        } catch let error as ScrubJayError where [.damaged, .tooLarge, .unsupported].contains(error.code) {
            inspection.matches.addGap("the table was not read to its end: \(error.message)")
            try TextSearch(inspection).search(source)
        }
    }

    /// Chromium puts a site before a key.
    private static func name(in key: [UInt8]) -> [UInt8] {
        key.lastIndex { $0 < 9 }.map { Array(key[($0 + 1)...]) } ?? key
    }

    /// Chromium puts a 1 before Latin-1, and a 0 before UTF-16.
    private static func text(of value: [UInt8]) -> [UInt8] {
        let isText =
            value.first == 1
            ? !value.dropFirst().contains { $0 < 9 } : value.first == 0 && value.dropFirst(2).first == 0
        return isText && value.count > 4 && value[1] >= 0x20 ? Array(value.dropFirst()) : value
    }

    /// Redis packs each longer string by itself, as a mark, the two sizes and the data. One that unpacks to exactly its size is one.
    private func read(snapshot source: ByteSource) throws {
        try TextSearch(inspection).search(source)
        let wasSkipping = inspection.matches.skipsRepeats
        inspection.matches.skipsRepeats = true
        defer { inspection.matches.skipsRepeats = wasSkipping }
        var done: Int64 = 0
        for start in stride(from: 0, to: source.size, by: Limits.window) {
            let window = try source.read(Limits.window + 16, at: start)
            for mark in window.indices.prefix(Limits.window) where window[mark] == 0xC3 && start + Int64(mark) >= done {
                var rest = window[(mark + 1)...]
                guard let packedSize = Self.size(from: &rest), let size = Self.size(from: &rest), packedSize < size,
                    size <= 128 * packedSize, rest.first ?? 32 < 32, packedSize <= source.size - start,
                    inspection.mayExpand(by: packedSize),
                    let plain = try Block.lzf(
                        source.read(packedSize, at: start + Int64(rest.startIndex))[...], plainSize: size)
                else { continue }
                done = start + Int64(rest.startIndex + packedSize)
                try inspection.trail.at(.offset(start + Int64(mark))) {
                    try inspection.examine(decoded: plain, as: .note("lzf"))
                }
            }
        }
    }

    /// Its first two bits tell whether it has 6 bits, 14 or 32.
    private static func size(from rest: inout ArraySlice<UInt8>) -> Int? {
        guard let first = rest.popFirst(), first <= 0x80 else { return nil }
        let more = [0, 1, 4][Int(first >> 6)]
        defer { rest = rest.dropFirst(more) }
        return rest.prefix(more).reduce(Int(first & 63)) { $0 << 8 | Int($1) }
    }
}
