import ScrubJayFiles

/// The sheets of an xlsx file. Most of their text stands in one shared list, apart from the rows and columns that say what it is.
package struct Workbook {
    package static let sharedName: BytePath = "xl/sharedStrings.xml"
    /// The list of the sheets' names, and the one that says which member each is.
    package static let listNames: [BytePath] = ["xl/workbook.xml", "xl/_rels/workbook.xml.rels"]
    package static let partLimit: Int64 = 64 << 20

    private let sharedText: [UInt8]
    private let shared: [SheetCell]
    /// By their indices: the shared strings of the cells that have been replaced, and of those that stay.
    private var replaced: Set<Int> = []
    private var kept: Set<Int> = []
    private var replacedWords: Set<[UInt8]> = []
    /// What has taken the place of each text.
    private var standIns: [[UInt8]: [UInt8]] = [:]

    package static func isSheet(_ name: BytePath) -> Bool {
        name.parent == "xl/worksheets" && name.removing(suffix: ".xml") != nil
    }

    package static func holdsCopies(_ name: BytePath) -> Bool {
        name.parent == "xl/charts" || name.parent == "xl/pivotCache"
    }

    /// The member that says where a sheet's links lead.
    package static func linksName(of sheet: BytePath) -> BytePath {
        sheet.parent.appending("_rels").appending(sheet.name.adding(suffix: ".rels"))
    }

    /// By the names of their members, from the texts of `listNames`.
    package static func sheetNames(in lists: [[UInt8]]) throws -> [BytePath: [UInt8]] {
        let tags = try lists.flatMap { try CellReader.read($0, shared: []).tags }
        let targets = Dictionary(tags.compactMap { tag in tag["Id"].map { ($0, tag["Target"] ?? []) } }) { $1 }
        let names = tags.compactMap { tag in
            tag["id"].flatMap { targets[$0] }.map {
                (BytePath("xl/worksheets").appending(BytePath(bytes: $0).name), tag["name"] ?? [])
            }
        }
        return Dictionary(names) { $1 }
    }

    /// - Throws: `damaged` or `unsupported`, as the others do.
    package init(sharedStrings: [UInt8]?) throws {
        sharedText = sharedStrings ?? []
        shared = try sharedStrings.map { try Array(CellReader.read($0, shared: []).rows.joined()) } ?? []
    }

    package func csv(ofSheet xml: [UInt8]) throws -> [UInt8] {
        let quote = UInt8(ascii: "\"")
        return try Self.table(CellReader.read(xml, shared: shared).rows).flatMap { row in
            Array(
                row.map { [quote] + $0.value.replacing([quote], with: [quote, quote]) + [quote] }.joined(
                    separator: ",".utf8)) + [0x0A]
        }
    }

    /// The sheet with the cells that `edit` gives. Nil if it gives none. Every sheet must come by before `sharedStrings` is asked for.
    ///
    /// A link repeats its cell, so that of a changed cell goes, also from `links`.
    package mutating func rewritten(
        sheet xml: [UInt8], named name: [UInt8], links: inout [UInt8]?, wants: (Heading) -> Bool,
        edit: (TableRow) throws -> [CellEdit]
    ) throws -> [UInt8]? {
        let reader = try CellReader.read(xml, shared: shared)
        let all = reader.rows
        let rows = Self.table(all)
        let heading = Heading(table: name, names: rows.first?.map(\.value.trimmed) ?? [])
        var edits = TextEdits(in: xml)
        var changed: Set<Int> = []
        for row in wants(heading) ? rows.dropFirst() : [] {
            var end = 0
            let cells = row.map { cell in
                end += cell.value.count
                return TableCell(range: end - cell.value.count..<end, style: cell.isNumber ? .bare : .plain)
            }
            for (column, value) in try row.flatMap(\.value).withUnsafeBufferPointer({
                try edit(TableRow(heading: heading, cells: cells, text: $0))
            })
            where changed.insert(row[column].range.lowerBound).inserted {
                edits.replace(row[column].range, with: row[column].element(holding: value))
                let words = Self.words(of: row[column].value)
                replacedWords.formUnion(words + [Array(words.joined())])
                // A short text in a formula is as likely something else, such as a column's letter.
                if !row[column].isNumber, row[column].value.count >= 4 {
                    standIns[row[column].value.trimmed] = value.trimmed
                }
            }
        }
        for cell in all.joined() {
            guard let index = cell.sharedIndex else { continue }
            if changed.contains(cell.range.lowerBound) { replaced.insert(index) } else { kept.insert(index) }
        }
        let places = Set(
            all.joined().filter { changed.contains($0.range.lowerBound) }.compactMap { $0.attributes["r"] })
        var ids: Set<[UInt8]> = []
        for link in reader.links {
            guard let place = link.attributes["ref"]?.prefix(while: \.isAlphanumeric), places.contains(Array(place))
            else { continue }
            edits.replace(
                link.range, with: "<\(link.prefix)hyperlink ref=\"".utf8 + Array(place) + "\" location=\"A1\"/>".utf8)
            ids.insert(link.attributes["id"] ?? [])
        }
        if !ids.isEmpty { links = try links.map { try Self.text($0, without: ids) } }
        return try edits.isEmpty ? nil : Self.withoutFilterValues(edits.applied())
    }

    /// Once every sheet has come by: one whose formulas quote no replaced cell, and have no result that repeats a word of one. Nil
    /// if it is so already.
    ///
    /// A program works the results out again when it opens the file.
    package func withoutEchoes(sheet xml: [UInt8]) throws -> [UInt8]? {
        guard ["<f", ":f"].contains(where: { xml.offset(of: Array($0.utf8), from: 0) != nil }) else { return nil }
        var edits = TextEdits(in: xml)
        let reader = try CellReader.read(xml, shared: [])
        for cell in reader.rows.joined() {
            guard let result = cell.result else { continue }
            // A formula may put a letter straight before a number.
            let numbers = cell.value.split { !$0.isDigit }.filter { $0.count >= 4 }.map(Array.init)
            if (Self.words(of: cell.value) + numbers).contains(where: replacedWords.contains) {
                edits.replace(result, with: [])
            }
        }
        for formula in reader.formulas {
            let new = withStandIns(formula.value)
            if new != formula.value { edits.replace(formula.range, with: XMLSyntax.spell(Node(.string, new))) }
        }
        for format in reader.formats {
            let opening = Array(" text=\"".utf8)
            guard let new = standIns[format.value.trimmed],
                let start = Array(xml[format.range]).offset(of: opening, from: 0)
            else { continue }
            let text = xml[format.range].dropFirst(start + opening.count).prefix { $0 != UInt8(ascii: "\"") }
            edits.replace(text.indices, with: XMLSyntax.spell(Node(.string, new)))
        }
        return edits.isEmpty ? nil : edits.applied()
    }

    /// A text in quotes is one value, or a list of them to choose from.
    private func withStandIns(_ formula: [UInt8]) -> [UInt8] {
        let (quote, comma) = (UInt8(ascii: "\""), UInt8(ascii: ","))
        var edits = TextEdits(in: formula)
        var end = -1
        while let opening = formula[(end + 1)...].firstIndex(of: quote),
            let closing = formula[(opening + 1)...].firstIndex(of: quote)
        {
            end = closing
            // A quote in it is doubled.
            while formula[end...].starts(with: [quote, quote]), let next = formula[(end + 2)...].firstIndex(of: quote) {
                end = next
            }
            let text = formula[opening + 1..<end]
            let isOne = standIns[Array(text).replacing([quote, quote], with: [quote]).trimmed] != nil
            for item in isOne ? [text] : text.split(separator: comma) {
                guard let new = standIns[Array(item).replacing([quote, quote], with: [quote]).trimmed] else { continue }
                edits.replace(item.indices, with: new)
            }
        }
        return edits.applied()
    }

    private static func words(of value: [UInt8]) -> [[UInt8]] {
        value.split { !$0.isAlphanumeric && $0 < 0x80 }.map { $0.map(\.lowercased) }
    }

    /// For a sheet or a table. A filter repeats the cells that it shows.
    package static func withoutFilterValues(_ xml: [UInt8]) throws -> [UInt8] {
        guard
            xml.offset(of: Array("ilter val".utf8), from: 0) ?? xml.offset(of: Array("Filter op".utf8), from: 0) != nil
        else { return xml }
        var edits = TextEdits(in: xml)
        for link in try CellReader.read(xml, shared: []).links where link.attributes["val"] != nil {
            edits.replace(link.range, with: "<".utf8 + link.value + " val=\"\"/>".utf8)
        }
        return edits.applied()
    }

    private static func text(_ links: [UInt8], without ids: Set<[UInt8]>) throws -> [UInt8] {
        var edits = TextEdits(in: links)
        for link in try CellReader.read(links, shared: []).links where link.attributes["Id"].map(ids.contains) == true {
            edits.replace(link.range, with: [])
        }
        return edits.applied()
    }

    /// With those emptied that only replaced cells have used. Nil if there are none.
    package var sharedStrings: [UInt8]? {
        var edits = TextEdits(in: sharedText)
        for index in replaced.subtracting(kept) where shared.indices.contains(index) {
            let prefix = shared[index].prefix
            edits.replace(shared[index].range, with: Array("<\(prefix)si><\(prefix)t/></\(prefix)si>".utf8))
        }
        return edits.isEmpty ? nil : edits.applied()
    }

    /// From the first row that has several cells, since a title may stand above the headings.
    private static func table(_ rows: [[SheetCell]]) -> ArraySlice<[SheetCell]> {
        let counts = rows.map { $0.count { !$0.value.isEmpty } }
        return rows[(counts.firstIndex { $0 > 1 } ?? counts.firstIndex { $0 > 0 } ?? 0)...]
    }
}
