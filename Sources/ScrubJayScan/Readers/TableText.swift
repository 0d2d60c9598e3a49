import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// A file that is a table or a dump of tables, with the reader for it.
package struct TableText {
    /// As UTF-8.
    package let source: ByteSource
    package var reader: any TableReader
    /// What follows it, if it is written again.
    package var ending: [UInt8] = []
    private let encoding: TextEncoding
    private let mark: [UInt8]

    /// Nil for any other file.
    package init?(_ file: ByteSource, named path: BytePath) throws {
        let head = try file.read(path.suffixes.last == "sql" || file.size > 1 << 16 ? 1 << 16 : 1 << 12, at: 0)
        let (encoding, markLength) = TextEncoding.detect(head)
        guard
            let start = encoding.decode(
                head.dropFirst(markLength).dropLast((head.count - markLength) % encoding.unitSize))
        else { return nil }
        if DelimitedTable.isOne(name: path) {
            reader = DelimitedTable(named: Array(path.name.bytes.prefix { $0 != UInt8(ascii: ".") }), start: start)
        } else if SQLDump.isOne(name: path, start: start) {
            reader = SQLDump(start: start)
        } else {
            return nil
        }
        self.encoding = encoding
        mark = Array(head.prefix(markLength))
        let text = file.slice(Int64(markLength)..<file.size)
        guard encoding != .utf8 else {
            source = text
            return
        }
        guard text.size <= 256 << 20, let narrow = try encoding.decode(text.bytes()[...]) else { return nil }
        source = .memory(narrow)
    }

    /// Its reader once that has seen all of the schema. Nil if it is no dump.
    func wholeDump(meter: Meter) throws -> SQLDump? {
        guard var dump = reader as? SQLDump else { return nil }
        try dump.read(source, wants: { _ in false }, visit: { _ in }, used: { _ in try meter.advance() })
        return dump
    }

    /// Writes it again, with the values that `edit` gives for some cells of a row. Those are written as they are. Nil if it gives none.
    package mutating func rewritten(
        wants: (Heading) -> Bool, meter: Meter, edit: (TableRow) throws -> [CellEdit]
    ) throws -> ByteSource? {
        var spool: Spool?
        var done: Int64 = 0
        var piece: TextEdits?
        let (source, encoding, mark) = (source, encoding, mark)
        try reader.read(source, wants: wants) { row in
            for (column, value) in try edit(row) {
                if piece == nil { piece = TextEdits(in: Array(row.text)) }
                piece?.replace(row.cells[column].range, with: value)
            }
        } used: { text in
            try meter.advance()
            defer { done += Int64(text.count) }
            if spool == nil, piece != nil {
                spool = Spool()
                try spool?.append(mark)
                try source.slice(0..<done).forEachPiece { try spool?.append(encoding.encode($0)) }
            }
            try spool?.append(encoding.encode(piece.take()?.applied(before: text.count) ?? Array(text)))
        }
        if !ending.isEmpty { try spool?.append(encoding.encode([0x0A] + ending)) }
        return try spool?.finish()
    }
}
