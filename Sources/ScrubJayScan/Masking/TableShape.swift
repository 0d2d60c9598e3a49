import ScrubJayFiles
import ScrubJayFormats

/// What no mask may change in a table or a dump: how many cells each row has, and how many values the JSON in a cell.
struct TableShape: Equatable {
    private var counts: [Int] = []

    /// Nil for a text that is none, or cannot be read to its end.
    init?(of text: [UInt8], named name: BytePath) {
        func add(_ row: TableRow) {
            counts += [row.cells.count, row.cells.count(where: \.isPartial)]
            for (column, cell) in row.cells.enumerated() where row.text[cell.range].first?.isAny(of: "{[") == true {
                guard let json = row[column].flatMap({ try? Document($0, hint: .json, nodeLimit: 1 << 16) }),
                    json.format == .json, let root = json.root
                else { continue }
                counts.append(root.weight)
            }
        }
        guard var table = try? TableText(.memory(text), named: name),
            (try? table.reader.read(table.source, wants: { _ in true }, visit: add, used: { _ in })) != nil
        else { return nil }
    }
}
