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
        if let values = PackedValues(head: subject.head, size: subject.source.size) {
            try opener.read(values, in: subject.source)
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
        } catch let error as ScrubJayError where error.isAboutContent {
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

    private func read(_ values: PackedValues, in source: ByteSource) throws {
        let search = { try TextSearch(inspection).search(source) }
        // PostgreSQL's own catalogs pack so well that they look like noise, so there only what is unpacked is weighed.
        if values == .postgres { try inspection.account.explaining(search) } else { try search() }
        let wasSkipping = inspection.matches.skipsRepeats
        inspection.matches.skipsRepeats = true
        defer { inspection.matches.skipsRepeats = wasSkipping }
        do {
            try values.forEach(in: source, meter: inspection.meter) { offset, value in
                try inspection.trail.at(.offset(offset)) {
                    try inspection.examine(decoded: value, as: .note("a packed value"))
                }
            }
        } catch let error as ScrubJayError where error.code == .tooLarge {
            inspection.matches.addGap("its packed values were not all read: \(error.message)")
        }
    }
}
