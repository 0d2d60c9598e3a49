import ScrubJayFormats
import ScrubJayTrees
import Testing

@testable import ScrubJay
@testable import ScrubJayHandoff
@testable import ScrubJayProtect

/// A file that exists only as answers.
private struct Facts: FileFacts, FindingFacts {
    var path: BytePath = "f"
    var size: Int64 = 4096
    var transparency = Transparency.outside
    var stored = StoredForm.plain
    var hasTwin = false
    var nameIsTaken = false
    var hasDeletedRows = false
    var isLinked = false
    var unreadableRows: String?
    var secrets: [String] = []
    var secretsLeft: [String] = []
    /// The edits after which findings remain, and whether a mask takes them out.
    var leakyAfter: [Edit?] = []
    var isMaskable = false
    var mayBeOurs = false
    var isClean = false

    var fullPath: BytePath { path }
    func form() -> StoredForm { stored }
    func isUnderNewKeys() -> Bool { false }
    func begins(like scheme: OldScheme) -> Bool { false }
    func isUnder(_ scheme: OldScheme) -> Bool { false }
    func classOfFile() -> ProtectionClass? { if case .protectedFile(let own, _) = stored { own } else { nil } }
    func hasProtectedTwin() -> Bool { hasTwin }
    func obstacleToRenaming() -> ScrubJayError? { nameIsTaken ? .clash(path, path) : nil }
    func unknownKeyError() -> ScrubJayError { .unknownKey(path, "app") }
    func mayHoldDeletedRows() -> Bool { hasDeletedRows }
    func damageToHeader() -> ScrubJayError? { nil }
    func damage() -> ScrubJayError? { nil }
    func isRedacted(by sql: [String]) -> Bool { isClean }
    func obstacleToCheckpoint() -> ScrubJayError? { isLinked ? ScrubJayError(.hardLink, "linked") : nil }
    var obstacleToEditing: ScrubJayError? { nil }
    func requireRebuildable() throws {
        if let obstacle = obstacleToCheckpoint() { throw obstacle }
        if let unreadableRows { throw ScrubJayError.cannotRebuild(path, unreadableRows) }
    }
    func obstacleToConverting() -> String? { unreadableRows }
    func keyPaths(_ selection: EntrySelection) -> [String] { secrets.filter { selection.keys?.contains($0) != false } }
    func entries(_ selection: EntrySelection) -> Entries {
        Entries(keyPaths: keyPaths(selection), secretsLeft: secretsLeft)
    }
    func namesDatabaseFile() -> Bool { false }
    func value(at keyPath: String) -> [UInt8]? { [] }
    func role() -> FileRole { FileRole(of: path) }
    func masking(after earlier: Edit?, columns: [String]) -> Edit? {
        isMaskable ? .masking(afterRemoving: [], nil) : nil
    }
    func canLoseMembers() -> Bool { false }
    func isMarked() -> Bool { false }
    func isOutdatedBytecode(orHasSecret: Bool) -> Bool { false }
    func wasLifted(_ keyPath: String?) -> Bool { false }
    func remain(after edit: Edit?) -> Bool { leakyAfter.contains(edit) }
}

private enum Expected: Equatable {
    case keep, keepWithKeys, skip
    case fail(ScrubJayError.Code)
    case work(Work)
}

private let plain = Facts()
private let database = Facts(stored: .plainDatabase)
private let config = Facts(secrets: ["a", "b"])
private func file(_ protection: ProtectionClass, isOurs: Bool = true) -> Facts {
    Facts(path: "f.age", stored: .protectedFile(protection, isOurs: isOurs))
}
private func database(_ protection: ProtectionClass, isOurs: Bool = true) -> Facts {
    Facts(stored: .protectedDatabase(protection, isOurs: isOurs))
}

/// A command's decision, which needs no disk.
private protocol Decider {
    var consultedRules: [Plan.Command] { get }
    func ruling(from rules: MatchedRules) -> Ruling?
    func rulingInTransparentDirectory(from rules: MatchedRules) -> Ruling?
    func decide(_ file: Facts, _ ruling: Ruling?) throws -> Decision
}

extension MigrateCommand: Decider {}
extension UpgradeCommand: Decider {}
extension RevertCommand: Decider {}
extension PurgeCommand: Decider {}
extension LogoutCommand: Decider {}
extension ResetCommand: Decider {}

extension Sanitizer: Decider {
    fileprivate var consultedRules: [Plan.Command] { [.sanitize] }
    fileprivate func ruling(from rules: MatchedRules) -> Ruling? { rules.first(for: .sanitize) }
    fileprivate func rulingInTransparentDirectory(from rules: MatchedRules) -> Ruling? { ruling(from: rules) }
    fileprivate func decide(_ file: Facts, _ ruling: Ruling?) throws -> Decision {
        try Decision(fate(of: file, with: file, under: ruling), for: file)
    }
}

private func migrating(_ adjust: (inout Plan.MigrateOptions) -> Void) -> MigrateCommand {
    var command = MigrateCommand()
    adjust(&command.options)
    return command
}

private func decision(_ command: some Decider, rule: String, _ file: Facts) throws -> Decision {
    let policy = try Policy(json: #"{"version": 1, "rules": [\#(rule.isEmpty ? "" : #"{"match": "f", \#(rule)}"#)]}"#)
    let rules = try RuleMatcher(policy, commands: command.consultedRules).match("f", isDirectory: false)
    let isOutside = file.transparency == .outside
    return try command.decide(
        file, isOutside ? command.ruling(from: rules) : command.rulingInTransparentDirectory(from: rules))
}

private func check(_ command: some Decider, _ table: [(rule: String, Facts, Expected)]) throws {
    for (rule, file, expected) in table {
        let found: Expected =
            switch try decision(command, rule: rule, file).outcome {
            case .keep: .keep
            case .keepWithKeys: .keepWithKeys
            case .skip: .skip
            case .refuse(_, _, let error), .change(_, _, _, _, let error?): .fail(error.code)
            case .change(_, let work, _, _, nil): .work(work)
            }
        #expect(found == expected, "\(rule) on \(file)")
    }
}

@Suite struct DecisionTests {
    @Test func migrate() throws {
        let protect = #""migrate": "protect""#
        func protecting(as name: String) -> String { #""migrate": "protect", "class": "\#(name)""# }
        try check(
            MigrateCommand(),
            [
                ("", plain, .keep),
                (#""migrate": "keep""#, file(.completeUnlessOpen), .keep),
                (#""migrate": "wipe""#, plain, .work(.wipe)),
                (#""migrate": "truncate""#, plain, .work(.truncate)),
                (#""migrate": "truncate""#, Facts(size: 0), .keep),
                (#""migrate": "truncate""#, file(.complete), .fail(.unsupported)),
                (protect, plain, .work(.protect(.complete))),
                (protect, Facts(nameIsTaken: true), .fail(.conflict)),
                (protect, Facts(stored: .foreignAge), .skip),
                (protect, file(.complete), .keep),
                (protect, file(.complete, isOurs: false), .fail(.unknownKey)),
                (protect, file(.untilFirstUnlock), .keep),
                ("", file(.completeUnlessOpen), .work(.upgrade(from: .completeUnlessOpen, to: .complete))),
                (
                    protecting(as: "complete"), file(.untilFirstUnlock),
                    .work(.upgrade(from: .untilFirstUnlock, to: .complete))
                ),
                (protecting(as: "none"), file(.complete), .keep),
                (protect, database, .work(.protectDatabase(.complete))),
                (protecting(as: "complete-unless-open"), database, .work(.protect(.completeUnlessOpen))),
                (protect + #", "rebuild": false"#, database, .work(.protect(.complete))),
                (protect, Facts(stored: .plainDatabase, unreadableRows: "damaged"), .work(.protect(.complete))),
                (protect, Facts(stored: .plainDatabase, isLinked: true), .work(.protect(.complete))),
                (protect, database(.complete, isOurs: false), .fail(.unknownKey)),
                (
                    protecting(as: "complete"), database(.alwaysAvailable),
                    .work(.upgradeDatabase(from: .alwaysAvailable, to: .complete))
                ),
                (#""migrate": "lift""#, config, .work(.lift(keys: ["a", "b"], .whenUnlocked))),
                (#""migrate": "lift", "keys": ["b"]"#, config, .work(.lift(keys: ["b"], .whenUnlocked))),
                (#""migrate": "lift""#, plain, .keep),
                (#""migrate": "redact""#, config, .work(.redact(keys: ["a", "b"]))),
                (#""migrate": "redact""#, database, .fail(.unsupported)),
            ])
        try check(
            migrating { $0.keepsCaches = true },
            [(#""migrate": "wipe", "purge": "wipe""#, plain, .keep), (#""migrate": "wipe""#, plain, .work(.wipe))])
    }

    @Test func inATransparentDirectoryFilesAreOrdinary() throws {
        let protected = Facts(path: "f.age", transparency: .pending, stored: .protectedFile(.complete, isOurs: true))
        let inside = Facts(transparency: .inside, secrets: ["a"])
        try check(
            MigrateCommand(),
            [
                (#""migrate": "protect""#, inside, .keep),
                (#""migrate": "lift""#, inside, .keep),
                (#""migrate": "wipe""#, protected, .work(.wipe)),
                ("", protected, .work(.unprotect(.complete))),
            ])
        #expect(throws: ScrubJayError.self) {
            try decision(MigrateCommand(), rule: #""migrate": "protect", "transparent": true"#, plain)
        }
        try check(
            ResetCommand(), [(#""reset": "keep""#, inside, .keep), (#""migrate": "lift""#, inside, .work(.wipe))])
    }

    @Test func theContainersClass() {
        let table: [(any ContainerCommand, ProtectionClass?, DirectoryWish)] = [
            (MigrateCommand(), nil, .leave),
            (MigrateCommand(), .complete, .become(.complete)),
            (migrating { $0.isTransparent = true }, nil, .become(.untilFirstUnlock)),
            (migrating { $0.isTransparent = true }, .complete, .become(.complete)),
            (
                migrating { ($0.isTransparent, $0.protection) = (true, .alwaysAvailable) }, .complete,
                .become(.alwaysAvailable)
            ),
            (RevertCommand(), .complete, .become(nil)),
            (PurgeCommand(), .complete, .leave),
        ]
        for (command, present, wish) in table {
            #expect(command.wish(forDirectory: present, isContainer: true, nil) == wish)
        }
    }

    @Test func liftWarnsOfWhatItLeavesAndOfWhatIsMissing() throws {
        let file = Facts(secrets: ["a"], secretsLeft: ["line 3"])
        let warnings = try decision(MigrateCommand(), rule: #""migrate": "lift", "keys": ["a", "c"]"#, file).warnings
        #expect(
            warnings == [
                "f keeps what may be a secret, which lift does not take out: line 3 (in the edited file)",
                "f has no value at 'c' to lift",
            ])
    }

    @Test func upgrade() throws {
        let raised = Expected.work(.upgrade(from: .completeUnlessOpen, to: .complete))
        try check(
            UpgradeCommand(),
            [
                ("", file(.completeUnlessOpen), raised),
                (#""migrate": "wipe""#, file(.completeUnlessOpen), raised),
                (#""migrate": "wipe""#, plain, .keep),
                (#""migrate": "protect""#, plain, .keep),
                (#""migrate": "keep""#, file(.completeUnlessOpen), .keep),
                (#""migrate": "protect", "class": "complete-unless-open""#, file(.completeUnlessOpen), .keep),
            ])
    }

    @Test func revert() throws {
        try check(
            RevertCommand(),
            [
                (#""migrate": "wipe""#, plain, .keep),
                ("", Facts(stored: .foreignAge), .keep),
                (#""migrate": "keep""#, file(.alwaysAvailable), .work(.unprotect(.alwaysAvailable))),
                ("", file(.alwaysAvailable, isOurs: false), .fail(.unknownKey)),
                ("", database(.complete), .work(.unprotectDatabase(.complete))),
                ("", database(.complete, isOurs: false), .fail(.unknownKey)),
            ])
    }

    @Test func purgeAndLogoutFollowOnlyTheirOwnRules() throws {
        try check(PurgeCommand(), [(#""purge": "wipe""#, plain, .work(.wipe)), (#""logout": "wipe""#, plain, .keep)])
        try check(
            LogoutCommand(),
            [
                (#""purge": "wipe""#, plain, .keep),
                (#""logout": "wipe""#, file(.complete), .work(.wipe)),
                (#""logout": "redact""#, file(.complete, isOurs: false), .fail(.unsupported)),
                (
                    #""logout": "redact", "sql": ["X"]"#, database(.alwaysAvailable),
                    .work(.rebuild(sql: ["X"], protection: .alwaysAvailable))
                ),
                (#""logout": "redact", "sql": ["X"]"#, plain, .fail(.unsupported)),
            ])
    }

    @Test func reset() throws {
        try check(
            ResetCommand(),
            [
                ("", plain, .keep),
                ("", file(.complete), .work(.wipe)),
                ("", file(.complete, isOurs: false), .keep),
                (#""migrate": "protect""#, plain, .work(.wipe)),
                (#""migrate": "lift""#, config, .work(.redact(keys: ["a", "b"]))),
                (#""migrate": "protect", "reset": "keep""#, plain, .keep),
                (#""migrate": "protect", "reset": "keep""#, file(.complete), .keepWithKeys),
            ])
    }

    @Test func sanitize() throws {
        let leaky = Facts(leakyAfter: [nil])
        let rebuild = Expected.work(.rebuild(sql: [], protection: nil))
        try check(
            Sanitizer(),
            [
                ("", leaky, .keep),
                ("", database, .keep),
                ("", Facts(stored: .plainDatabase, hasDeletedRows: true), rebuild),
                ("", Facts(stored: .plainDatabase, unreadableRows: "damaged"), .fail(.unsupported)),
                (#""sanitize": "keep", "rebuild": false"#, Facts(stored: .plainDatabase, hasDeletedRows: true), .keep),
            ])
        try check(
            Sanitizer(wipesFindings: true),
            [
                ("", plain, .keep),
                ("", leaky, .work(.wipe)),
                (#""sanitize": "keep""#, leaky, .keep),
                (#""sanitize": "redact""#, Facts(stored: .foreignAge), .fail(.unsupported)),
                ("", Facts(stored: .plainDatabase, hasDeletedRows: true, leakyAfter: [nil]), rebuild),
                ("", Facts(stored: .plainDatabase, leakyAfter: [nil]), .work(.wipe)),
                (#""sanitize": "redact""#, config, .work(.redact(keys: ["a", "b"]))),
                (
                    #""sanitize": "redact""#, Facts(secrets: ["a"], leakyAfter: [.removing(keyPaths: ["a"], nil)]),
                    .work(.wipe)
                ),
            ])
        let maskable = Facts(leakyAfter: [nil], isMaskable: true)
        try check(
            Sanitizer(masks: true, wipesFindings: true),
            [
                ("", maskable, .work(.mask(keys: []))),
                ("", leaky, .work(.wipe)),
                (#""sanitize": "keep""#, maskable, .keep),
                (#""sanitize": "redact", "sql": ["X"]"#, maskable, .fail(.unsupported)),
            ])
    }

    @Test(arguments: [("data", false, true), ("tmp", false, false), ("data", true, nil)] as [(String, Bool, Bool?)])
    func firstRunCountsAllButCachesAsData(name: String, isDirectory: Bool, expected: Bool?) throws {
        let policy = try Policy(json: #"{"version": 1, "rules": [{"match": "tmp", "purge": "wipe"}]}"#)
        let rules = try RuleMatcher(policy, commands: [.purge, .reset]).match(name.bytePath, isDirectory: isDirectory)
        #expect(FirstRunCommand.isData(rules, isDirectory: isDirectory, isMountPoint: false) == expected)
        #expect(FirstRunCommand.isData(rules, isDirectory: true, isMountPoint: true) == true)
    }

    @Test func wipe() {
        let unlistable = WipeCommand.Facts(kind: .directory, isOwnAndUnlistable: true)
        let table: [(WipeCommand, WipeCommand.Facts, WipeCommand.Treatment)] = [
            (.init(), .init(), .destroy),
            (.init(), .init(kind: .link), .destroy),
            (.init(keepsFiles: true), .init(kind: .link), .skipWithoutContent),
            (.init(), unlistable, .enter),
            (.init(forces: true), unlistable, .unlockAndEmpty),
            (.init(forces: true), .init(kind: .directory, isMountPoint: true), .refuseMountPoint),
            (.init(forces: true), .init(holdsKeys: true), .refuseKeys),
        ]
        for (command, facts, fate) in table { #expect(command.decide(facts) == fate, "\(command) on \(facts)") }
    }

    @Test func wipeFreeSpace() {
        let table: [(WipeFreeSpaceCommand.Facts, String)] = [
            (.init(), "fill clear-journal trim"),
            (.init(journal: .absent, takesDiscards: false), "fill -clear-journal -trim"),
            (.init(isRoot: false, journal: .needsRoot), "fill #fill #clear-journal #trim"),
            (
                .init(isExt: false, journal: .outOfReach("xfs"), spaceOutOfReach: "a reserve"),
                "fill !clear-journal !fill trim"
            ),
        ]
        for (facts, expected) in table {
            let parts = WipeFreeSpaceCommand.decide(facts).map {
                switch $0 {
                case .perform(let action, _, _): action.rawValue
                case .omit(let action, _): "-" + action.rawValue
                case .outOfReach(let action, _): "!" + action.rawValue
                case .needsRoot(let action, _): "#" + action.rawValue
                }
            }
            #expect(parts.joined(separator: " ") == expected)
        }
    }
}
