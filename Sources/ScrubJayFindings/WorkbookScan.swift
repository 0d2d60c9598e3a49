import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan
import ScrubJayTrees

/// Reads the sheets among an archive's members as tables, so that a column's heading says what its cells are.
struct WorkbookScan {
    private var shared: Member?
    private var sheets: [Member] = []

    mutating func note(_ member: Member) {
        if member.name == Workbook.sharedName { shared = member }
        if Workbook.isSheet(member.name), sheets.count < 1000 { sheets.append(member) }
    }

    /// Each finding belongs to the member in which the value stands.
    func examine(by scan: ContentScan, at place: ContentPlace, found: (_ index: Int, Examination) -> Void) throws {
        func bytes(of member: Member) throws -> [UInt8] {
            guard member.content.size <= Workbook.partLimit else { throw ScrubJayError(.tooLarge, "it is too large") }
            return try member.content.bytes()
        }
        var workbook: Workbook?
        for sheet in sheets {
            do {
                workbook = try workbook ?? Workbook(sharedStrings: shared.map(bytes))
                let table = try workbook?.csv(ofSheet: bytes(of: sheet)) ?? []
                // What is certain has been found in the members as they stand, unless it goes by its column.
                let findings = try scan.examine(.memory(table), at: place.member("sheet.csv", allowance: nil)).findings
                    .filter { $0.isCertain ? $0.location.contains(" > ") : $0.mayBeSecret }
                found((shared ?? sheet).index, Examination(findings: findings))
            } catch let error as ScrubJayError where error.isAboutContent {
                found(
                    sheet.index, Examination(gaps: [(nil, Gap("it was not read as a table: \(error.message)", .raw))]))
            }
        }
    }
}
