import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// Data that an earlier release has encrypted its own way. `migrate` moves it into one of the other stores.
struct OldSchemeStore: Store {
    func migrating(_ file: some FileFacts, under ruling: Ruling?) throws -> Decision? {
        guard let protecting = ruling.protecting, let ruling, let scheme = protecting.source else { return nil }
        let form = try file.form()
        // An empty file holds nothing under any scheme.
        guard file.size > 0, form == .plain || form.isWrapping else { return nil }
        let reason = "\(ruling.reason); it is decrypted from \(scheme.name.rawValue) first"
        do {
            guard try file.isUnder(scheme) else { return nil }
        } catch let error as ScrubJayError where error.code != .cancelled {
            return Decision(.refuse(.protect, reason: reason, error))
        }
        let protection = form.protection.flatMap { protecting.protection.isWeaker(than: $0) ? $0 : nil }
        let work = Work.reencrypt(scheme, protection ?? protecting.protection, isWrapped: form.isWrapping)
        guard scheme.name != .sqlcipher else {
            return Decision(
                .change(.protect, work, reason: reason, sidecars: .absorbed, obstacle: try file.obstacleToCheckpoint()))
        }
        let obstacle = try form.isWrapping ? nil : file.obstacleToRenaming()
        var decision = Decision(.change(.protect, work, reason: reason, sidecars: .untouched, obstacle: obstacle))
        decision.setsOriginalAside = !scheme.isAuthenticated
        return decision
    }

    /// Such data is under none of the app's keys.
    func depends(_ entry: StoredFile, on keys: KeysInQuestion) -> Bool { false }

    /// The directory would protect it only as it is.
    static func refusal(inTransparentDirectory file: some FileFacts, under ruling: Ruling?) throws -> Decision? {
        guard let scheme = ruling.protecting?.source, try file.form() == .plain, try file.begins(like: scheme),
            Sidecar.mainName(of: file.path) == nil
        else { return nil }
        let error = ScrubJayError(
            .unsupported,
            "\(file.fullPath) cannot be decrypted from \(scheme.name.rawValue) in a transparent directory",
            hint: "migrate without a transparent directory first, and then with it")
        return Decision(.refuse(.protect, reason: "it is under an old scheme", error))
    }
}

extension StoredForm {
    /// Whether it is a protected file, and so may have an old scheme's data in it.
    fileprivate var isWrapping: Bool { if case .protectedFile(_, isOurs: true) = self { true } else { false } }
}

extension ExaminedFile {
    package func begins(like scheme: OldScheme) throws -> Bool {
        try scheme.mayHaveWritten(PlainContent(stored.file()))
    }

    /// While the keys are locked, a plain file is taken to be, and its step finds out.
    package func isUnder(_ scheme: OldScheme) throws -> Bool {
        let isWrapped = try form().isWrapping
        guard let keychain = context.identity?.keychain else { return false }
        let answer = try context.keys.attempt { keys in
            try naming(fullPath) {
                if !isWrapped,
                    try scheme.databaseKey(of: stored.file(), spares: stored.sparePages, with: keychain) != nil
                {
                    return true
                }
                let content: any ReadableContent =
                    try isWrapped ? keys.reader(of: stored.file()) : PlainContent(stored.file())
                let hasMark = try scheme.mayHaveWritten(content)
                if isWrapped, !hasMark { return false }
                let opened = Result { try scheme.plaintext(of: content, with: keychain) }
                if hasMark, !scheme.isAuthenticated {
                    context.openedByOldSchemes[scheme, default: 0] += (try? opened.get()) == nil ? -1 : 1
                }
                _ = try opened.get()
                return true
            }
        }
        if answer == nil, try keychain.items().contains(where: { $0.id == scheme.key }),
            isWrapped || !scheme.isAuthenticated
        {
            throw ScrubJayError(
                .locked,
                "cannot tell whether \(fullPath) is under its old password; once all is migrated, delete the item \(scheme.key)",
                remedy: .unlock)
        }
        return answer ?? !isWrapped
    }
}

extension StoredFile {
    fileprivate func sparePages() throws -> [(number: UInt64, bytes: [UInt8])] {
        try sidecarsOfOldDatabase().flatMap { try Sidecar.pages(in: $0.content(), named: $0.entry.name)?.pages ?? [] }
    }

    /// For a file that only its rule shows to be a database.
    func sidecarsOfOldDatabase() throws -> [StoredFile] { try namedLikeSidecars().filter { try $0.looksLikeSidecar() } }
}
