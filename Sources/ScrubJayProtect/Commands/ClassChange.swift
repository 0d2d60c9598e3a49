import ScrubJayFiles
import ScrubJayTrees
import ScrubJayVault

/// Plans giving one protected file or database another class, with the step that `migrate` has for raising one.
package enum ClassChange {
    package static func plan(_ path: BytePath, to wanted: ProtectionClass, in store: AppStore, meter: Meter) throws
        -> Plan
    {
        let whole = store.root.appending(path)
        try store.main.requireNoAttempt(of: store.identity.app, evenLive: store.container.isRoot)
        let ofDirectory = try store.transparentClass(of: path)
        if let own = ofDirectory, own != wanted {
            throw ScrubJayError(
                .conflict, "\(whole) is in a transparent directory, and so has its class, \(own.rawValue)",
                hint: "give the directory another class in the policy, and migrate")
        }
        let context = try PlanningContext(
            .upgrade, container: store.container, identity: store.identity, options: Plan.Options(), meter: meter)
        guard ofDirectory == nil else { return try context.finish() }
        if let named = try store.namedClass(of: path), wanted.isWeaker(than: named) {
            throw ScrubJayError(
                .conflict,
                "the rule for \(whole) names the class \(named.rawValue), which is stronger than \(wanted.rawValue)",
                hint: "change the rule first")
        }
        let tree = Tree(root: store.container.root)
        guard try store.directory(holding: path) != nil,
            let entry = try tree.entry(at: path) ?? tree.entry(at: path.protectedName), entry.status.kind == .regular
        else {
            throw ScrubJayError(.notFound, "there is no protected file or database \(whole)", hint: "check the path")
        }
        let examiner = try FileExaminer(context)
        let file = ExaminedFile(StoredFile(entry, keys: context.keys), transparency: .outside, examiner: examiner)
        try DecisionRecorder(examiner).record(decide(file, wanted), for: file)
        return try context.finish()
    }

    private static func decide(_ file: ExaminedFile, _ wanted: ProtectionClass) throws -> Decision {
        let reason = "the app asks for another class"
        let form = try file.form()
        if form.isUnderUnknownKey { throw file.unknownKeyError() }
        switch form {
        case .protectedFile(wanted, _), .protectedDatabase(wanted, _): return .keep
        case .protectedFile(let present, _):
            return Decision(
                .change(.upgrade, .upgrade(from: present, to: wanted), reason: reason, sidecars: .untouched))
        case .protectedDatabase where wanted == .completeUnlessOpen:
            throw ScrubJayError(
                .usage, "the live database \(file.fullPath) cannot be complete-unless-open",
                hint: "choose another class")
        case .protectedDatabase(let present, _):
            let work = Work.upgradeDatabase(from: present, to: wanted)
            return Decision(
                .change(.upgrade, work, reason: reason, sidecars: .absorbed, obstacle: try file.obstacleToCheckpoint()))
        case .plain, .plainDatabase, .misnamedProtectedFile, .foreignAge:
            throw ScrubJayError(
                .conflict, "\(file.fullPath) is not protected, and so has no class", hint: "migrate it first")
        }
    }
}
