import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats

/// What `sanitize` brings to a plan: the masks that its steps write, and the closing scan with its receipt.
package protocol HandoffWork: Sendable {
    var rules: ScanRules { get }

    /// Nil if nothing can be masked.
    func masked(_ content: ByteSource, columns: [String], at path: BytePath, fullPath: BytePath, meter: Meter) throws
        -> ByteSource?
    func masked(_ metadata: FileMetadata, meter: Meter) throws -> FileMetadata?
    /// Comes before the first step.
    func begin(in root: Directory)
    /// The changes are made by now, so a failure becomes part of the report.
    func complete(_ report: inout Report, in root: Directory, meter: Meter)
}
