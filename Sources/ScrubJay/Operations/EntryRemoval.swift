import ScrubJayFormats

/// Takes entries out of a document. With an accessibility it lifts them into the keychain first; without, it redacts.
final class EntryRemoval: FileOperation {
    private let keyPaths: [String]
    private let accessibility: Keychain.Accessibility?

    init(of keyPaths: [String], keepingAs accessibility: Keychain.Accessibility?) {
        self.keyPaths = keyPaths
        self.accessibility = accessibility
    }

    func prepare(_ job: Job) throws {
        let source = try job.claimFiles()[0]
        let document = try EditableDocument(file: source.contents(), name: job.step.path)
        let rest = try naming(source.path) { try document.removing(keyPaths) }
        if let accessibility {
            let entries = try naming(source.path) { try keyPaths.compactMap(document.entry) }
            try LiftedSecrets(keychain: job.site.keys.identity().keychain).store(
                entries, from: job.step.path, as: accessibility)
        }
        try job.rewrite(source, with: rest)
    }
}
