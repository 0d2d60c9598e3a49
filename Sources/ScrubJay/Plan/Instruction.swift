/// What the executor is to do, and why.
final class Instruction: Sendable {
    enum Work: Sendable {
        case nothing
        case wipe
        case removeDirectory
        /// An own directory that cannot be listed until it has been given permission.
        case wipeUnlisted
        case truncate
        case protect(ProtectionClass)
        case protectDatabase(ProtectionClass)
        case upgrade(from: ProtectionClass, to: ProtectionClass)
        case upgradeDatabase(from: ProtectionClass, to: ProtectionClass)
        case unprotect(ProtectionClass)
        case unprotectDatabase(ProtectionClass)
        /// With an accessibility it lifts; without, it redacts.
        case edit(keys: [String], lifting: Keychain.Accessibility?)
        case putBack([Keychain.Item])
        case rebuild(sql: [String], protection: ProtectionClass?)
        case clearItems(keeping: [Policy.ItemPattern])
        case eraseKeys(KeySet.Purpose)
        case mark
        case fill(mustReachAll: Bool)
        case trim, clearJournal

        /// The device class keys that it needs.
        var keyClasses: [KeyClass] {
            switch self {
            case .protect(.completeUnlessOpen): [.always]
            case .protect(let protection), .protectDatabase(let protection), .unprotect(let protection),
                .unprotectDatabase(let protection), .rebuild(_, let protection?):
                [protection.keyClass]
            case .upgrade(let old, let new), .upgradeDatabase(let old, let new): [old.keyClass, new.keyClass]
            case .edit(_, let accessibility?): [accessibility.keyClass]
            case .putBack(let items): items.map(\.accessibility.keyClass)
            default: []
            }
        }

        /// Whether it writes a copy of the file, and so needs room for one.
        var copies: Bool {
            switch self {
            case .protect, .protectDatabase, .upgrade, .upgradeDatabase, .unprotect, .unprotectDatabase, .edit,
                .putBack, .rebuild:
                true
            default: false
            }
        }
    }

    let action: Plan.Step.Action
    let reason: String
    let work: Work
    /// Whether the step is one unit with the step before it, as a sidecar is with its database.
    let joinsPrevious: Bool
    /// Whatever else tells it from another instruction, for the plan's id.
    let fingerprint: [UInt8]

    init(_ action: Plan.Step.Action, _ work: Work, _ reason: String, joinsPrevious: Bool = false) {
        (self.action, self.work, self.reason, self.joinsPrevious) = (action, work, reason, joinsPrevious)
        var details: [String] = [action.rawValue, reason] + work.keyClasses.map(\.rawValue)
        if case .edit(let keys, let lifting) = work { details += keys + [lifting?.rawValue ?? ""] }
        if case .rebuild(let sql, _) = work { details += sql }
        if case .putBack(let items) = work { details += items.map(\.id.account) }
        fingerprint = details.flatMap { Array($0.utf8).lengthPrefixed }
    }
}
