import ScrubJayFiles

/// A cell of a sheet, or a shared string.
struct SheetCell {
    var value: [UInt8] = []
    /// Of its whole element.
    var range: Range<Int> = 0..<0
    /// That of its namespace, with the colon.
    var prefix: Substring = ""
    var attributes: [String: [UInt8]] = [:]
    var sharedIndex: Int?
    /// Where a formula's last result is kept.
    var result: Range<Int>?

    var isNumber: Bool { !value.isEmpty && attributes["t"].map { $0.elementsEqual("n".utf8) } ?? true }

    /// In its place and its style, and without any formula.
    func element(holding new: [UInt8]) -> [UInt8] {
        func text(_ bytes: [UInt8]) -> String { XMLSyntax.spell(Node(.string, bytes)).lossyText }
        let own = ["r", "s"].compactMap { name in attributes[name].map { " \(name)=\"\(text($0))\"" } }.joined()
        let rest =
            isNumber
            ? "><\(prefix)v>\(text(new))</\(prefix)v>"
            : " t=\"inlineStr\"><\(prefix)is><\(prefix)t>\(text(new))</\(prefix)t></\(prefix)is>"
        return Array("<\(prefix)c\(own)\(rest)</\(prefix)c>".utf8)
    }
}

/// Reads a sheet's rows, or the shared strings as one row.
final class CellReader: XMLEvents {
    private static let columnLimit: Int = 16_384

    private static let linkNames: Set<Substring> = ["hyperlink", "Relationship", "filter", "customFilter"]
    private static let formulaNames: Set<Substring> = ["f", "formula", "formula1", "formula2"]

    private(set) var rows: [[SheetCell]] = [[]]
    /// The attributes of the elements that list sheets, by their names without a prefix.
    private(set) var tags: [[String: [UInt8]]] = []
    /// A sheet's links and the values that it is filtered by, or the relationships that they lead to. The value of each is its tag.
    private(set) var links: [SheetCell] = []
    /// The texts of formulas, also those of lists to choose from and of conditional formats, each with the range between its tags.
    private(set) var formulas: [SheetCell] = []
    /// The texts that conditional formats look for, each with the range of its tag.
    private(set) var formats: [SheetCell] = []
    private let shared: [SheetCell]
    /// For each column, the last area in it that one formula has filled.
    private var arrays: [Int: CellArea] = [:]
    private var open: [Substring] = []
    private var cell: SheetCell = SheetCell()
    private var formula: [UInt8] = []
    private var hasFormula: Bool = false
    private var size: Int = 0

    static func read(_ xml: [UInt8], shared: [SheetCell]) throws -> CellReader {
        let reader = CellReader(shared: shared)
        try Expat.parse(xml[...], as: "UTF-8", for: reader)
        return reader
    }

    private init(shared: [SheetCell]) { self.shared = shared }

    func start(_ tag: UnsafePointer<CChar>, attributes: [(name: [UInt8], value: [UInt8])], in parser: Expat) throws {
        let whole = String(cString: tag)
        let name = whole.split(separator: ":").last ?? ""
        open.append(name)
        if name == "row" { rows.append([]) }
        if name == "f" {
            hasFormula = true
            if attributes.contains(where: { $0.value.elementsEqual("array".utf8) }),
                let area = attributes.first(where: { $0.name.elementsEqual("ref".utf8) }).map({ CellArea($0.value) })
            {
                guard area.last.column - area.first.column < 1024 else {
                    throw ScrubJayError(.tooLarge, "one of its formulas fills over 1,024 columns")
                }
                for column in stride(from: area.first.column, through: area.last.column, by: 1) {
                    arrays[column] = area
                }
            }
        }
        if Self.formulaNames.contains(name) {
            formulas.append(SheetCell(range: parser.event.upperBound..<parser.event.upperBound))
        }
        if name == "cfRule", let text = attributes.first(where: { $0.name.elementsEqual("text".utf8) }) {
            formats.append(SheetCell(value: text.value, range: parser.event))
        }
        if name == "v", hasFormula { cell.result = parser.event }
        guard ["c", "si", "sheet"].contains(name) || Self.linkNames.contains(name) else { return }
        let named = Dictionary(
            attributes.map { (String($0.name.lossyText.split(separator: ":").last ?? ""), $0.value) }
        ) { $1 }
        if Self.linkNames.contains(name) {
            links.append(
                SheetCell(
                    value: Array(whole.utf8), range: parser.event, prefix: whole.dropLast(name.count), attributes: named
                ))
        }
        guard name == "c" || name == "si" else { return tags.append(named) }
        // Empty cells are left out, and the letters of `B7` tell the column.
        let place = CellArea(named["r"] ?? [])
        let column = place.first.column
        hasFormula = arrays[column]?.holds(place) == true
        while rows[rows.count - 1].count < min(column - 1, Self.columnLimit) { try add(SheetCell()) }
        cell = SheetCell(range: parser.event, prefix: whole.dropLast(name.count), attributes: named)
    }

    func characters(_ characters: UnsafeRawBufferPointer, in parser: Expat) {
        if open.last == "f" { formula += characters }
        if open.last.map(Self.formulaNames.contains) == true, !formulas.isEmpty {
            formulas[formulas.count - 1].value += characters
        }
        if open.last == "v" || (open.last == "t" && !open.contains("rPh")) { cell.value += characters }
    }

    func end(in parser: Expat) throws {
        if open.last.map(Self.formulaNames.contains) == true, let start = formulas.last?.range.lowerBound {
            formulas[formulas.count - 1].range = start..<max(start, parser.event.lowerBound)
        }
        if open.last.map(Self.linkNames.contains) == true, let start = links.last?.range {
            links[links.count - 1].range = start.lowerBound..<max(start.upperBound, parser.event.upperBound)
        }
        if open.last == "v", let start = cell.result {
            cell.result = start.lowerBound..<max(start.upperBound, parser.event.upperBound)
        }
        guard let name = open.popLast(), name == "c" || name == "si" else { return }
        cell.range = cell.range.lowerBound..<max(cell.range.upperBound, parser.event.upperBound)
        if cell.attributes["t"]?.elementsEqual("s".utf8) == true {
            cell.sharedIndex = Int(cell.value.lossyText)
            cell.value = cell.sharedIndex.flatMap { shared.dropFirst(max(0, $0)).first?.value } ?? []
        }
        // One that has never been worked out counts by its text, unless that only names other cells.
        if cell.value.isEmpty,
            formula.contains(UInt8(ascii: "\"")) || (!formula.isEmpty && !formula.contains(where: \.isLetter))
        {
            (cell.value, cell.attributes["t"]) = (formula, Array("str".utf8))
        }
        (formula, hasFormula) = ([], false)
        try add(cell)
    }

    func interrupt(byEntity: Bool, in parser: Expat) {}

    private func add(_ cell: SheetCell) throws {
        rows[rows.count - 1].append(cell)
        size += 64 + cell.value.count
        if size > 4 * Workbook.partLimit {
            throw ScrubJayError(.tooLarge, "its cells have over \(4 * Workbook.partLimit >> 20) MiB")
        }
    }
}
