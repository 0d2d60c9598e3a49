import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// Takes entries out of a document. With an accessibility it lifts them into the keychain first; without, it redacts.
final class EntryRemoval: FileOperation {
    private let keyPaths: [String]
    private let dialect: Dialect?
    private let accessibility: Keychain.Accessibility?
    /// Those for which the keychain has another value, and whose loser has been set aside.
    private let settled: [String]

    init(
        of keyPaths: [String], in dialect: Dialect?, keepingAs accessibility: Keychain.Accessibility?,
        settled: [String] = []
    ) {
        self.keyPaths = keyPaths
        self.dialect = dialect
        self.accessibility = accessibility
        self.settled = settled
    }

    func prepare(_ job: Job) throws {
        let source = try job.claimFiles()[0]
        let document = try EditableDocument(file: source.contents(), name: job.step.path, dialect: dialect)
        guard let accessibility else {
            return try job.rewrite(source, with: naming(source.path) { try document.removing(keyPaths) })
        }
        let (entries, rest) = try naming(source.path) { try document.lifting(keyPaths) }
        let losing = Set(job.site.options.rollback.conflictWinner == .protected ? settled : [])
        try LiftedSecrets(keychain: job.site.keys.identity().keychain).store(
            entries.filter { !losing.contains($0.keyPath) }, from: job.site.container().shown(job.step.path),
            as: accessibility, replacing: settled,
            isShared: job.site.isCopy)
        try job.rewrite(source, with: rest)
    }
}
