import ScrubJayFiles
import ScrubJayScan

/// Marks a file that still holds a copy of a secret which `sanitize` has taken out elsewhere. The value is known only to that
/// run, so without the mark the next one would call the file clean.
///
/// It says nothing of the value, and holds until the file is written or renamed.
package enum CopyMark {
    static let attribute: BytePath = "user.scrubjay.copy"

    static let finding: Finding = Finding(
        path: "", location: "as an earlier run has found", line: nil, rule: DetectionRule.knownValue.id,
        severity: .high,
        fix:
            "it holds a copy of a secret that was taken out elsewhere: give --wipe-findings, or edit or remove it by hand",
        isMaskable: false)

    package static let obstacle: ScrubJayError = ScrubJayError(
        .conflict, "it holds a copy of a secret that an earlier run has taken out elsewhere",
        hint: "give --wipe-findings, or edit or remove it by hand")

    package static func set(on file: File, named name: BytePath) throws {
        try file.setAttribute(attribute, to: stamp(of: file, named: name))
    }

    package static func isSet(on file: File, named name: BytePath) throws -> Bool {
        try file.attributeNames().contains(attribute) && holds(for: file, named: name)
    }

    static func holds(for file: File, named name: BytePath) throws -> Bool {
        try file.attribute(attribute) == stamp(of: file, named: name)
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
