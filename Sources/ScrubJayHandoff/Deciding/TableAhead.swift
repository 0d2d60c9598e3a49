import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees
import Synchronization

/// Gives one large table its stand-ins, and has the result scanned, on another core while the survey reads that table. The result
/// is of use unless the table turns out to hold a secret.
final class TableAhead: Sendable {
    private static let smallest: Int64 = 16 << 20

    /// They count only once the result is taken.
    private let notes: RunNotes = RunNotes()
    private let ready: Mutex<(stamp: FileStamp, columns: [String], content: ByteSource)?> = Mutex(nil)

    /// The tree and its rules serve the other thread alone. Whatever goes wrong there is met again when the file's turn comes.
    func prepare<Tree: ScannedTree>(
        in tree: Tree, rules: TreeRules, masking: Masking, during survey: () throws -> Void
    ) throws where Tree.Source == StoredFile {
        guard rules.namesColumns else { return try survey() }
        var masking = masking
        masking.notes = notes
        let other = Pipeline<Void>(capacity: 1) { _ in }
        try other.add { [self, masking] in
            var first: (file: StoredFile, columns: [String])?
            try tree.forEachEntry { entry in
                guard first == nil, case .file(let file) = entry, file.size >= Self.smallest else { return }
                let columns = try rules.ruling(for: file.path, modified: file.modified).columns
                if !columns.isEmpty { first = (file, columns) }
            }
            guard let (file, columns) = first,
                let content = try ColumnMasking(columns, masking: masking).masked(file.content(), named: file.path)
            else { return }
            ready.withLock { $0 = (file.entry.status.stamp, columns, content) }
            _ = try tree.vantage(of: file).examine(content)
        }
        try survey()
        try other.finish()
    }

    /// Nil unless it is of this very file, as that still is.
    func take(for file: some TreeFile, columns: [String], notingIn all: RunNotes) -> ByteSource? {
        guard let stamp = (file as? StoredFile)?.entry.status.stamp else { return nil }
        let content = ready.withLock { $0?.stamp == stamp && $0?.columns == columns ? $0.take()?.content : nil }
        if content != nil { all.add(usedColumns: notes.usedColumns) }
        return content
    }
}
