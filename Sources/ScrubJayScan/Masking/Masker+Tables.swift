import ScrubJayFiles
import ScrubJayFormats

extension Masker {
    /// Masks the cells that their columns give away, in a table of any size. Nil if there is none, or it is no table.
    func masked(table source: ByteSource) throws -> ByteSource? {
        guard var table = try TableText(source, named: path) else { return nil }
        let genre = Genre(path: path, head: try source.read(512, at: 0), provenance: provenance)
        let judge = try CellJudge(Detector(scanner, genre: genre).keys)
        let fit = MaskFit(name: path, start: try table.source.read(1 << 16, at: 0))
        do {
            return try table.rewritten(wants: judge.wants, meter: meter) { row in
                try judge.verdicts(on: row).compactMap { column, value, rule, severity in
                    guard !MaskBook.isMask(value), try isWanted(scanner.match(of: value, by: rule, severity, in: path))
                    else { return nil }
                    let cell = row.cells[column]
                    let form: MaskBook.Form = if case .bare = cell.style { .number } else { fit.form(for: value) }
                    return (cell.range, book.mask(for: value, rule: rule.id, as: form))
                }
            }
        } catch let error as ScrubJayError where [.damaged, .tooLarge].contains(error.code) {
            // The findings stay, and the closing scan names them.
            return nil
        }
    }
}
