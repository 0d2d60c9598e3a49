import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// Replaces a file with one in which the findings are masked.
final class MaskWriting: FileOperation {
    private let keyPaths: [String]
    private let dialect: Dialect?
    private let columns: [String]

    init(afterRemoving keyPaths: [String], in dialect: Dialect?, columns: [String]) {
        self.columns = columns
        self.keyPaths = keyPaths
        self.dialect = dialect
    }

    func prepare(_ job: Job) throws {
        let source = try job.claimFiles()[0]
        let file = try source.contents()
        let handoff = job.site.handoff
        let meter = job.site.meter
        let masked = try naming(source.path) {
            var rest = try ByteSource(file)
            if !keyPaths.isEmpty {
                rest = .memory(
                    try EditableDocument(file: file, name: job.step.path, dialect: dialect).removing(keyPaths))
            }
            return try handoff?.masked(rest, columns: columns, at: job.step.path, fullPath: source.path, meter: meter)
                ?? rest
        }
        let metadata = try handoff?.masked(FileMetadata(of: file), meter: meter)
        let draft = try job.draft(source.name, like: source, metadata: metadata)
        try masked.forEachPiece { try draft.file.write($0, at: nil) }
        let digest = try SHA256.hash(masked, meter: meter)
        draft.verify = { if try PlainContent($0).digest() != digest { throw ScrubJayError.readBack($0.path) } }
    }
}
