import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan
import ScrubJayTrees

/// Marks a file that still holds a copy of a secret which `sanitize` has taken out elsewhere. The value is known only to that
/// run, so without the mark the next one would call the file clean.
///
/// It says nothing of the value, and holds until the file is renamed or edited. What a program does at its work is no edit:
/// adding to a file, or any write to a database.
package enum CopyMark {
    static let attribute: BytePath = "user.scrubjay.copy"

    private static let wayOut: String =
        "give --wipe-findings; or take the copy out by hand, and run 'setfattr -x \(attribute)' on the file"

    static let finding: Finding = Finding(
        path: "", location: "as an earlier run has found", line: nil, rule: DetectionRule.knownValue.id,
        severity: .high,
        fix:
            "it holds a copy of a secret that was taken out elsewhere: \(wayOut)",
        isMaskable: false)

    /// In place an archive is the only copy of its other members, so it is not wiped for its mark.
    static let findingInArchive: Finding = {
        var finding = Self.finding
        finding.isInArchive = true
        finding.fix =
            "a member holds a copy of a secret that was taken out elsewhere: take out the member that the earlier run has named; or leave out all of it, with --output and --wipe-findings"
        return finding
    }()

    package static let obstacle: ScrubJayError = ScrubJayError(
        .conflict, "it holds a copy of a secret that an earlier run has taken out elsewhere",
        hint: wayOut)

    static let historyFix: String =
        "it is in git's history, and only this run or an earlier one has known the value: put that in a file, and give 'scrubjay sanitize --output --mask --find-file FILE'; or have a rule wipe .git"

    /// A rewritten history would lose the mark, and keep the copy.
    package static let obstacleInHistory: ScrubJayError = ScrubJayError(
        .unsupported, "its history holds a copy of a secret that an earlier run has taken out elsewhere",
        hint: "give that value with --find-file, or have a rule wipe the repository's directory")

    package static func set(on file: File, named name: BytePath) throws {
        try file.setAttribute(attribute, to: stamp(of: file, named: name))
    }

    package static func isSet(on file: File, named name: BytePath) throws -> Bool {
        try file.attributeNames().contains(attribute) && holds(for: file, named: name)
    }

    static func holds(for file: File, named name: BytePath) throws -> Bool {
        let mark = try file.attribute(attribute)
        let (old, new) = try (
            mark.lossyText.split(separator: " "), stamp(of: file, named: name).lossyText.split(separator: " ")
        )
        guard old != new, old.count == 4, new.count == 4, old[..<2] == new[..<2] else { return old == new }
        return try Int64(new[2]) ?? 0 > Int64(old[2]) ?? 0 || SQLiteFile.hasMagic(file.read(count: 16, at: 0))
    }

    /// Its version, the length of the name and, for a regular file, the size and the time.
    private static func stamp(of file: File, named name: BytePath) throws -> [UInt8] {
        let status = try file.status()
        let content = status.kind == .regular ? " \(status.size) \(status.stamp.modified)" : ""
        return Array("1 \(name.bytes.count)\(content)".utf8)
    }
}

extension Finding {
    package var isCopyMark: Bool { location == CopyMark.finding.location }
}
