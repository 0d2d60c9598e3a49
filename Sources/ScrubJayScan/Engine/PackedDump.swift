import ScrubJayFormats

/// The list of contents in `pg_dump`'s own formats. The rows lie apart from it, where nothing says what their columns are.
enum PackedDump {
    /// Names a gap if one of those columns is for secrets.
    static func examine(_ source: ByteSource, head: [UInt8], in inspection: Inspection) throws {
        guard head.starts(with: "PGDMP".utf8), case let text = try source.read(64 << 20, at: 0) else { return }
        let judge = CellJudge(inspection.detector.keys)
        for start in text.offsets(of: Array("COPY ".utf8)) {
            let line = text[start...].prefix(1 << 17).prefix { $0 >= 0x20 }
            guard line.reversed().starts(with: " FROM stdin;".utf8.reversed()) else { continue }
            var dump = SQLDump(start: [])
            var isTelling = false
            // A line that is no statement says nothing of any column.
            try? dump.read(
                .memory(Array(line) + "\n\\.\n".utf8),
                wants: { heading in
                    isTelling = judge.wants(heading) && judge.hasTellingColumns
                    return false
                }, visit: { _ in }, used: { _ in })
            guard isTelling else { continue }
            return inspection.matches.addGap(
                "it has columns for secrets, which are read only in a plain dump; 'pg_restore -f' makes one")
        }
    }
}
