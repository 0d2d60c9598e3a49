import ScrubJayFiles

/// The sheets of an xlsx file. Most of their text stands in one shared list, apart from the rows and columns that say what it is.
package struct Workbook {
    package static let sharedName: BytePath = "xl/sharedStrings.xml"
    package static let partLimit: Int64 = 64 << 20

    private let shared: [[UInt8]]

    package static func isSheet(_ name: BytePath) -> Bool {
        name.parent == "xl/worksheets" && name.removing(suffix: ".xml") != nil
    }

    /// - Throws: `damaged` or `unsupported`, as `csv` does.
    package init(sharedStrings: [UInt8]?) throws {
        shared = try sharedStrings.map { try CellReader.read($0, shared: []).joined() }.map(Array.init) ?? []
    }

    /// From the first row that has several cells, since a title may stand above the headings.
    package func csv(ofSheet xml: [UInt8]) throws -> [UInt8] {
        let quote = UInt8(ascii: "\"")
        let rows = try CellReader.read(xml, shared: shared).drop { $0.count { !$0.isEmpty } < 2 }
        return rows.flatMap { row in
            Array(
                row.map { [quote] + $0.replacing([quote], with: [quote, quote]) + [quote] }.joined(separator: ",".utf8))
                + [0x0A]
        }
    }
}

/// Reads a sheet's rows, or the shared strings as one row.
private final class CellReader: XMLEvents {
    private static let columnLimit: Int = 256

    private let shared: [[UInt8]]
    private var rows: [[[UInt8]]] = [[]]
    private var open: [Substring] = []
    private var isShared: Bool = false
    private var text: [UInt8] = []
    private var size: Int = 0

    static func read(_ xml: [UInt8], shared: [[UInt8]]) throws -> [[[UInt8]]] {
        let reader = CellReader(shared: shared)
        try Expat.parse(xml[...], as: "UTF-8", for: reader)
        return reader.rows
    }

    private init(shared: [[UInt8]]) { self.shared = shared }

    func start(_ tag: UnsafePointer<CChar>, attributes: [(name: [UInt8], value: [UInt8])], in parser: Expat) {
        func attribute(_ name: String) -> [UInt8] { attributes.first { $0.name.elementsEqual(name.utf8) }?.value ?? [] }
        open.append(String(cString: tag).split(separator: ":").last ?? "")
        if open.last == "row" { rows.append([]) }
        guard open.last == "c" else { return }
        isShared = attribute("t").elementsEqual("s".utf8)
        // Empty cells are left out, and the letters of `B7` tell the column.
        let column = attribute("r").prefix(3).prefix(while: \.isUppercase).reduce(0) { 26 * $0 + Int($1 - 0x40) }
        while rows[rows.count - 1].count < min(column - 1, Self.columnLimit) { add([]) }
    }

    func characters(_ characters: UnsafeRawBufferPointer, in parser: Expat) {
        if open.last == "v" || (open.last == "t" && !open.contains("rPh")) { text += characters }
    }

    func end(in parser: Expat) throws {
        guard let name = open.popLast(), name == "c" || name == "si" else { return }
        add(isShared ? Int(text.lossyText).flatMap { shared.dropFirst(max(0, $0)).first } ?? [] : text)
        text = []
        if size > 2 * Workbook.partLimit {
            throw ScrubJayError(.tooLarge, "its cells have over \(2 * Workbook.partLimit >> 20) MiB")
        }
    }

    func interrupt(byEntity: Bool, in parser: Expat) {}

    private func add(_ cell: [UInt8]) {
        rows[rows.count - 1].append(cell)
        size += 8 + cell.count
    }
}
