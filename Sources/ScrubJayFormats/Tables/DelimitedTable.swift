import ScrubJayFiles

/// CSV and TSV. The headings are the first row that is not much shorter than the others, since a title may stand above them.
package struct DelimitedTable: TableReader {
    private static let quote: UInt8 = UInt8(ascii: "\"")

    private let name: [UInt8]
    private let separator: UInt8
    private var rowsAbove: Int
    private var heading: Heading?
    private var isWanted: Bool?

    package static func isOne(name: BytePath) -> Bool { ["csv", "tsv"].contains(name.suffixes.last) }

    /// `start` is that of its text.
    package init(named name: [UInt8], start: [UInt8]) {
        let layouts = ",;\t|".utf8.compactMap { separator in
            start.withUnsafeBufferPointer { Self.layout(of: $0, separator: separator) }
        }
        let best = layouts.max { $0.cells < $1.cells }
        self.name = name
        separator = best?.separator ?? UInt8(ascii: ",")
        rowsAbove = best?.rowsAbove ?? 0
    }

    /// A row of data may have a stray separator, so the usual width counts. Nil if no row has one.
    private static func layout(of text: UnsafeBufferPointer<UInt8>, separator: UInt8) -> (
        separator: UInt8, cells: Int, rowsAbove: Int
    )? {
        var offset = 0
        let rows = (0..<10).map { _ in row(in: text, at: &offset, separator: separator, isLast: true) ?? [] }
        let widths = rows.map(\.count)
        // A spreadsheet pads a title with empty cells.
        let filled = rows.map { $0.count { !$0.range.isEmpty } }
        func rank(_ width: Int) -> (Int, Int) { (widths.count { $0 == width }, width) }
        guard let usual = widths.filter({ $0 > 1 }).max(by: { rank($0) < rank($1) }) else { return nil }
        return (separator, usual * rank(usual).0, filled.firstIndex { $0 > 1 && 2 * $0 > filled.max() ?? usual } ?? 0)
    }

    package mutating func read(
        _ text: UnsafeBufferPointer<UInt8>, isLast: Bool, wants: (Heading) -> Bool, visit: (TableRow) throws -> Void
    ) throws -> Int {
        var offset = heading == nil && text.starts(with: [0xEF, 0xBB, 0xBF]) ? 3 : 0
        while isWanted != false, let cells = Self.row(in: text, at: &offset, separator: separator, isLast: isLast) {
            if let heading {
                try visit(TableRow(heading: heading, cells: cells, text: text))
            } else if rowsAbove > 0 {
                rowsAbove -= 1
            } else {
                let found = Heading(table: name, names: cells.map { $0.value(in: text)?.trimmed ?? [] })
                heading = found
                isWanted = wants(found)
            }
        }
        return isWanted == false ? text.count : offset
    }

    /// Nil, with `start` unchanged, unless the text has all of it.
    private static func row(in text: UnsafeBufferPointer<UInt8>, at start: inout Int, separator: UInt8, isLast: Bool)
        -> [TableCell]?
    {
        guard start < text.count else { return nil }
        var cells: [TableCell] = []
        var offset = start
        while true {
            let first = offset
            var closing: Int?
            let opening = text[first...].firstIndex { $0 != 0x20 } ?? text.count
            if opening < text.count, text[opening] == quote {
                closing = text.closingQuote(of: opening, hasEscapes: false)
                guard let closing else { return nil }
                offset = closing + 1
            }
            while offset < text.count, text[offset] != separator, !text[offset].isLineBreak { offset += 1 }
            guard offset + 1 < text.count || isLast else { return nil }
            cells.append(
                closing.map {
                    TableCell(
                        range: opening + 1..<$0, style: .quoted(quote),
                        isPartial: !text[$0 + 1..<offset].allSatisfy(\.isBlank))
                }
                    ?? TableCell(range: first..<offset, style: .plain))
            guard offset < text.count, text[offset] == separator else { break }
            offset += 1
        }
        start = min(text.count, offset + (text[offset...].starts(with: "\r\n".utf8) ? 2 : 1))
        return cells
    }
}

extension UnsafeBufferPointer<UInt8> {
    /// For the quote at `start`. One that is doubled closes nothing.
    func closingQuote(of start: Int, hasEscapes: Bool) -> Int? {
        let quote = self[start]
        var offset = start + 1
        while offset < count {
            let byte = self[offset]
            if byte == quote, offset + 1 == count || self[offset + 1] != quote { return offset }
            offset += byte == quote || (hasEscapes && byte == 0x5C) ? 2 : 1
        }
        return nil
    }
}
