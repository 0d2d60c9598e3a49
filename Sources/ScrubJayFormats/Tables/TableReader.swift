import ScrubJayFiles

/// What a table's columns are.
package final class Heading {
    package let table: [UInt8]
    package let names: [[UInt8]]
    /// One word each, in lower case. Empty where that is not known.
    package let types: [[UInt8]]

    package init(table: [UInt8], names: [[UInt8]], types: [[UInt8]] = []) {
        self.table = table
        self.names = names
        self.types = types
    }
}

/// Where a value stands, without its quotes.
package struct TableCell {
    package enum Style {
        /// A number, a keyword or an expression of SQL's.
        case bare
        /// As it is.
        case plain
        /// The quote is doubled in it.
        case quoted(UInt8)
        /// That, and with backslashes.
        case escaped(UInt8)
        /// PostgreSQL's `COPY`.
        case copied

        package var doublesBackslashes: Bool {
            switch self {
            case .escaped, .copied: true
            case .bare, .plain, .quoted: false
            }
        }
    }

    package let range: Range<Int>
    package let style: Style
    /// Whether more of the value stands outside its range.
    package var isPartial: Bool = false

    /// Nil for SQL's null.
    package func value(in text: UnsafeBufferPointer<UInt8>) -> [UInt8]? {
        let raw = Array(UnsafeBufferPointer(rebasing: text[range]))
        switch style {
        case .plain: return raw
        case .bare: return raw.count == 4 && raw.map(\.lowercased).elementsEqual("null".utf8) ? nil : raw
        case .quoted(let quote): return Self.unescaped(raw, signs: (quote, quote))
        case .escaped(let quote): return Self.unescaped(raw, signs: (quote, 0x5C))
        case .copied: return raw == [0x5C, 0x4E] ? nil : Self.unescaped(raw, signs: (0x5C, 0x5C))
        }
    }

    private static func unescaped(_ raw: [UInt8], signs: (UInt8, UInt8)) -> [UInt8] {
        guard raw.contains(where: { $0 == signs.0 || $0 == signs.1 }) else { return raw }
        var rest = raw[...]
        var value: [UInt8] = []
        while let byte = rest.popFirst() {
            let next = byte == signs.0 || byte == signs.1 ? rest.popFirst() : nil
            value.append(next.map { byte == 0x5C ? $0.unescapedInSQL : $0 } ?? byte)
        }
        return value
    }
}

extension UInt8 {
    /// MySQL has two more escapes than C, for the bytes of a blob.
    package var unescapedInSQL: UInt8 { self == UInt8(ascii: "0") ? 0 : self == UInt8(ascii: "Z") ? 0x1A : unescaped }
}

/// The new value of a row's cell, as it is to be written.
package typealias CellEdit = (column: Int, value: [UInt8])

package struct TableRow {
    package let heading: Heading
    package let cells: [TableCell]
    /// The piece of the file in which the cells lie.
    package let text: UnsafeBufferPointer<UInt8>

    package subscript(column: Int) -> [UInt8]? { column < cells.count ? cells[column].value(in: text) : nil }
}

/// Reads the rows of a text of any size, a piece at a time.
package protocol TableReader {
    /// Visits the rows of the tables that are wanted, and returns how much of the text it has used. The rest comes again with the next piece.
    mutating func read(
        _ text: UnsafeBufferPointer<UInt8>, isLast: Bool, wants: (Heading) -> Bool, visit: (TableRow) throws -> Void
    ) throws -> Int
}

extension TableReader {
    package static var rowLimit: Int { 32 << 20 }

    /// `used` gets each piece after its rows.
    ///
    /// - Throws: `too-large` for a row beyond the limit, and `damaged` for a text that ends in the middle of one.
    package mutating func read(
        _ source: ByteSource, wants: (Heading) -> Bool, visit: (TableRow) throws -> Void,
        used: (UnsafeBufferPointer<UInt8>) throws -> Void
    ) throws {
        var offset: Int64 = 0
        var size = 1 << 20
        while offset < source.size {
            let count = try source.read(size, at: offset).withUnsafeBufferPointer { text in
                let isLast = text.count < size || offset + Int64(text.count) == source.size
                let count = try read(text, isLast: isLast, wants: wants, visit: visit)
                if isLast, count < text.count {
                    throw ScrubJayError(.damaged, "it ends in the middle of a row or a statement")
                }
                try used(UnsafeBufferPointer(rebasing: text[..<count]))
                return count
            }
            offset += Int64(count)
            size = count == 0 ? 2 * size : 1 << 20
            guard size <= Self.rowLimit else {
                throw ScrubJayError(.tooLarge, "a row or a statement has over \(Self.rowLimit >> 20) MiB")
            }
        }
    }
}

extension [UInt8] {
    /// For a cell that is an array of PostgreSQL's or strings in JSON, where its values lie. A member of JSON has a colon after a quote.
    package var arrayElements: [Range<Int>]? {
        // A column of JSON may hold one string alone.
        if count > 2, first == UInt8(ascii: "\""), last == first, count(where: { $0 == first }) == 2 {
            return [1..<count - 1]
        }
        if starts(with: "[\"".utf8), suffix(2).elementsEqual("\"]".utf8), !contains(0x5C) {
            let parts = split(separator: UInt8(ascii: "\""), omittingEmptySubsequences: false).dropFirst().dropLast()
            let areStrings = parts.indices.allSatisfy {
                !$0.isMultiple(of: 2) || parts[$0].allSatisfy { $0.isAny(of: ", ") }
            }
            return areStrings
                ? parts.indices.filter { !$0.isMultiple(of: 2) && !parts[$0].isEmpty }.map { parts[$0].indices } : nil
        }
        let isTemplate = starts(with: "{{".utf8) && !contains(UInt8(ascii: ","))
        guard count > 2, first == UInt8(ascii: "{"), last == UInt8(ascii: "}"), !isTemplate,
            zip(self, dropFirst()).allSatisfy({ $0 != UInt8(ascii: "}") || $1.isAny(of: ",}") }),
            offset(of: Array("\":".utf8), from: 0) == nil, offset(of: Array("':".utf8), from: 0) == nil
        else { return nil }
        var elements: [Range<Int>] = []
        var rest = self[...]
        while let start = rest.firstIndex(where: { !$0.isAny(of: "{},") }) {
            guard self[start] == UInt8(ascii: "\"") else {
                let word = self[start...].prefix { !$0.isAny(of: "{},") }
                guard !word.contains(where: \.isSpace) else { return nil }
                if !word.elementsEqual("NULL".utf8) { elements.append(word.indices) }
                rest = self[word.endIndex...]
                continue
            }
            var end = start + 1
            while end < count, self[end] != self[start] { end += self[end] == UInt8(ascii: "\\") ? 2 : 1 }
            guard end < count else { return nil }
            if end > start + 1 { elements.append(start + 1..<end) }
            rest = self[(end + 1)...]
        }
        return elements
    }
}
