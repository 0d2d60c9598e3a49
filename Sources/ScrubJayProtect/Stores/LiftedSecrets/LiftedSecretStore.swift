import ScrubJayFiles
import ScrubJayFindings
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// Secrets that have left their configuration files for the keychain.
struct LiftedSecretStore: Store {
    func migrating(_ file: some FileFacts, under ruling: Ruling?) throws -> Decision? {
        guard let ruling, case .lift(let selection, let accessibility) = ruling.action else { return nil }
        switch try file.form() {
        case .protectedFile, .misnamedProtectedFile, .protectedDatabase: return nil
        case .foreignAge:
            return Decision(.refuse(.lift, reason: ruling.reason, .cannotEditProtected(file.fullPath, as: .lift)))
        case .plain, .plainDatabase:
            return try Decision(refusingOnError: .lift, ruling) {
                try lift(file, selection, accessibility, by: ruling.rule)
            }
        }
    }

    /// A transparent directory protects its files, so their secrets go back into them.
    func planMigration(in context: PlanningContext, after walk: WalkSummary) throws {
        guard !walk.transparent.isEmpty else { return }
        try PutBackPlanner(context).add(place: { path, _ in
            walk.transparent.first { path.isWithin($0.path) }?.transparency
        })
    }

    func planRevert(in context: PlanningContext, after walk: WalkSummary) throws {
        try PutBackPlanner(context).add(namingDamage: true, place: { _, _ in .outside })
        try context.failForMissingSecrets()
    }

    func planRotation(in context: PlanningContext, after walk: WalkSummary) throws {
        try context.failForMissingSecrets()
    }

    /// Items are under the keychain's key, and under no file key.
    func depends(_ entry: StoredFile, on keys: KeysInQuestion) -> Bool { false }

    func checkRecords(in check: StoreCheck) throws {
        check.report.problems += try LiftNotes(store: check.app).missing().map {
            Problem(path: $0.note.path, error: $0.error)
        }
        check.report.problems += try SecretSource(store: check.app).conflicts()
    }

    private func lift(
        _ file: some FileFacts, _ selection: EntrySelection, _ accessibility: Keychain.Accessibility,
        by rule: Policy.Rule
    ) throws -> Decision {
        let entries = try file.entries(selection)
        let work = Work.lift(keys: entries.keyPaths, accessibility, selection.dialect)
        var decision = Decision(
            entries.keyPaths.isEmpty ? .keep : .change(.lift, work, reason: rule.reason, sidecars: .untouched),
            warnings: entries.warnings(for: file.path, as: .lift))
        if selection.keys == nil, !entries.certainlyLeft.isEmpty {
            decision.warnings = entries.caveats.map { "\(file.path): \($0)" }
            decision.shortfall = ScrubJayError(
                .unsupported,
                "\(file.fullPath) keeps a secret that is no entry's value, and cannot be lifted: \(entries.certainlyLeft.abridged)",
                hint:
                    "take it out by hand, as from a comment; or protect the whole file, or accept the finding in the policy"
            )
        }
        // A key that is neither in the file nor in the keychain is likely a slip in the policy.
        let present = Set(entries.keyPaths.flatMap(\.withEnclosingKeyPaths))
        if selection.keys == nil, !rule.isBuiltIn, present.isEmpty, try !file.wasLifted(nil) {
            decision.warnings.append("nothing in \(file.path) looks like a secret to lift; its rule can name \"keys\"")
        }
        for key in selection.keys ?? [] where try !present.contains(key) && !file.wasLifted(key) {
            decision.warnings.append("\(file.path) has no value at '\(key.printable)' to lift")
        }
        return decision
    }
}
