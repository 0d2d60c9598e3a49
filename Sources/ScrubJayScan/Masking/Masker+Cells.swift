import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

extension Masker {
    /// The statements that mask a database's cells. They hold the new values only, where a row has an id.
    package func statements(for database: ByteSource) throws -> [String] {
        var cells: [(place: String, node: Node, targets: [Target])] = []
        for target in try targets(in: database) {
            guard case .cell(let table, let row, let node) = target.spot.anchor, !table.starts(with: "sqlite_".utf8)
            else { continue }
            let column = Self.quoted(node.key)
            let place =
                "\(Self.quoted(table)) SET \(column) = \0 WHERE "
                + (row.map { "_rowid_ = \($0)" } ?? "CAST(\(column) AS BLOB) = x'\(node.bytes.hex)'")
            if cells.last?.place != place { cells.append((place, node, [])) }
            cells[cells.count - 1].targets.append(target)
        }
        // A constraint may ask for a value's very length, or for an e-mail address.
        var masker = self
        let start = try database.read(1 << 16, at: 0).map(\.lowercased)
        masker.fit.countsBytes = start.holds("length(".utf8)
        masker.fit.fillsCells =
            ["%@", "_@", "*@", "?@", "'@'"].contains { start.holds($0.utf8) } && start.holds("check".utf8)
        // A full-text index keeps the words of deleted rows, and any statement has it rebuilt.
        let isInIndex =
            start.holds("using fts".utf8)
            && !["content=''", #"content="""#].contains { start.filter { !$0.isSpace }.holds($0.utf8) }
            && cells.contains { $0.node.kind == .data }
        return try (isInIndex ? ["SELECT 1"] : [])
            + cells.compactMap { place, node, targets in
                guard let value = try masker.masked(value: node, for: targets) else { return nil }
                guard value.kind != .integer else {
                    return "UPDATE " + place.replacing("\0", with: value.bytes.lossyText)
                }
                guard value.kind == .data || String(validating: value.bytes, as: UTF8.self) != nil else {
                    return "UPDATE " + place.replacing("\0", with: "CAST(x'\(value.bytes.hex)' AS TEXT)")
                }
                // Text goes in as characters, since the database may keep it in UTF-16.
                let literal =
                    value.kind == .data
                    ? "x'\(value.bytes.hex)'"
                    : value.bytes.lossyText.sqlText.replacing("\0", with: "' || char(0) || '")
                return "UPDATE " + place.replacing("\0", with: literal)
            }
    }

    package static func quoted(_ name: [UInt8]) -> String {
        name.filter { $0 != 0 }.lossyText.sqlName
    }
}
