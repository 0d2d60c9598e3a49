import ScrubJayFormats

/// The list of contents in `pg_dump`'s own formats. The rows lie apart from it, where nothing says what their columns are.
enum PackedDump {
    private static let longestStatement: Int = 1 << 18

    /// Names a gap if one of those columns is for secrets, or may be.
    static func examine(_ source: ByteSource, head: [UInt8], in inspection: Inspection) throws {
        guard head.starts(with: "PGDMP".utf8), case let text = try source.read(64 << 20, at: 0),
            text.holds("TABLE DATA".utf8)
        else { return }
        let judge = CellJudge(inspection.detector.keys)
        let tables = ["COPY ", "CREATE TABLE ", "CREATE UNLOGGED TABLE "].flatMap { headings(after: $0, in: text) }
        guard tables.isEmpty || tables.contains(where: { judge.wants($0) && judge.hasTellingColumns }) else { return }
        inspection.matches.addGap(
            "it \(tables.isEmpty ? "may have" : "has") columns for secrets, which are read only in a plain dump; "
                + "'pg_restore -f' makes one")
    }

    /// The length of the list's next field ends a statement, since it has a zero in it.
    private static func headings(after opening: String, in text: [UInt8]) -> [Heading] {
        var headings: [Heading] = []
        var end = 0
        for start in text.offsets(of: Array(opening.utf8)) where start >= end {
            let statement = text[start...].prefix(longestStatement).prefix { $0 >= 9 }
            end = statement.endIndex
            var dump = SQLDump(start: [])
            // What is no statement says nothing of any column.
            try? dump.read(
                .memory(Array(statement) + "\\.\n".utf8),
                wants: { heading in
                    headings.append(heading)
                    return false
                }, visit: { _ in }, used: { _ in })
            headings += dump.schema.tables
        }
        return headings
    }
}
