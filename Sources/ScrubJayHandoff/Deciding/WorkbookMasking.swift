import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan
import ScrubJayTrees
import ScrubJayVault

/// Replaces cells of an xlsx file. That takes all its sheets and their shared strings together.
struct WorkbookMasking {
    private let archive: any EditableArchive
    private let meter: Meter
    private var parts: [BytePath: ByteSource] = [:]

    /// Nil for any other archive.
    init?(_ archive: any EditableArchive, meter: Meter) throws {
        guard try archive.lists(Workbook.isSheet) else { return nil }
        self.archive = archive
        self.meter = meter
        _ = try archive.forEach { member in
            guard
                Workbook.isSheet(member.name) || ["xl/worksheets/_rels", "xl/tables"].contains(member.name.parent)
                    || (Workbook.listNames + [Workbook.sharedName]).contains(member.name)
            else { return }
            if let obstacle = member.obstacle { throw ScrubJayError(.damaged, "\(member.name): \(obstacle)") }
            guard member.content.size <= Workbook.partLimit else {
                throw ScrubJayError(
                    .tooLarge, "\(member.name) has over \(Workbook.partLimit >> 20) MiB", hint: "save its sheets as CSV"
                )
            }
            parts[member.name] = member.content
        }
    }

    /// With the cells masked that their columns give away.
    func masked(by masker: Masker) throws -> ByteSource? {
        let (wants, edit) = try masker.cellMasks(start: [])
        return try rewritten(wants: wants, edit: edit)
    }

    /// Nil if `edit` gives no cell.
    func rewritten(wants: (Heading) -> Bool, edit: (TableRow) throws -> [CellEdit]) throws -> ByteSource? {
        var workbook = try Workbook(sharedStrings: parts[Workbook.sharedName]?.bytes())
        let names = try Workbook.sheetNames(in: Workbook.listNames.compactMap { try parts[$0]?.bytes() })
        var new: [BytePath: [UInt8]] = [:]
        for (name, sheet) in parts.sorted(by: { $0.key < $1.key }) where Workbook.isSheet(name) {
            try meter.advance()
            var links = try parts[Workbook.linksName(of: name)]?.bytes()
            new[name] = try workbook.rewritten(
                sheet: sheet.bytes(), named: names[name] ?? [], links: &links, wants: wants, edit: edit)
            if new[name] != nil { new[Workbook.linksName(of: name)] = links }
        }
        guard !new.isEmpty else { return nil }
        for (name, sheet) in parts where Workbook.isSheet(name) {
            new[name] = try workbook.withoutEchoes(sheet: new[name] ?? sheet.bytes()) ?? new[name]
        }
        for (name, table) in parts where name.parent == "xl/tables" {
            new[name] = try Workbook.withoutFilterValues(table.bytes())
        }
        new[Workbook.sharedName] = workbook.sharedStrings
        let spool = Spool()
        try archive.rewrite(to: spool.append, keepingLeftovers: true) { member in
            var edit = MemberEdit()
            edit.content = new[member.name].map(ByteSource.memory)
            return edit
        }
        return try spool.finish()
    }
}
