/// What a step does, with all that its operation needs to know.
enum Work: Hashable, Sendable {
    /// For a step that only names what is left alone.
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
    case lift(keys: [String], Keychain.Accessibility)
    case redact(keys: [String])
    case putBack([LiftedItem])
    case rebuild(sql: [String], protection: ProtectionClass?)
    case convert(Conversion)
    case clearItems(keeping: [Policy.ItemPattern])
    case eraseKeys(KeySet.Purpose)
    case mark
    case fill(mustReachAll: Bool)
    case trim
    case clearJournal

    /// What plans and reports need to know of a kind of work.
    struct Traits {
        /// Whether it writes a copy of the file, and so needs room for one.
        var copies: Bool = false
        /// The device's class keys that it needs.
        var keyClasses: [KeyClass] = []
        /// The class that it gives.
        var protection: ProtectionClass?
        /// The entries that it moves.
        var keyPaths: [String] = []
        /// Whatever else tells it from similar work, for the plan's id.
        var details: [String] = []
        /// The size of what it works on, if that is more than one file.
        var bytes: Int64 = 0
    }

    var traits: Traits {
        switch self {
        case .protect(let protection), .protectDatabase(let protection):
            // Writing a complete-unless-open file takes only the public half of its key.
            let keyClass = protection == .completeUnlessOpen ? .always : protection.keyClass
            return Traits(copies: true, keyClasses: [keyClass], protection: protection)
        case .upgrade(let old, let new), .upgradeDatabase(let old, let new):
            return Traits(copies: true, keyClasses: [old.keyClass, new.keyClass], protection: new)
        case .unprotect(let protection), .unprotectDatabase(let protection):
            return Traits(copies: true, keyClasses: [protection.keyClass])
        case .lift(let keys, let accessibility):
            return Traits(
                copies: true, keyClasses: [accessibility.keyClass], keyPaths: keys, details: [accessibility.rawValue])
        case .redact(let keys): return Traits(copies: true, keyPaths: keys, details: [""])
        case .putBack(let items):
            return Traits(copies: true, keyClasses: items.map(\.keyClass), keyPaths: items.map(\.id.account))
        case .rebuild(let sql, let protection):
            return Traits(copies: true, keyClasses: protection.map { [$0.keyClass] } ?? [], details: sql)
        case .convert(let conversion):
            let classes =
                conversion.way == .recordOnly ? [] : [conversion.old, conversion.new].compactMap { $0?.keyClass }
            return Traits(keyClasses: classes, protection: conversion.new, bytes: conversion.bytes)
        case .nothing, .wipe, .removeDirectory, .wipeUnlisted, .truncate, .clearItems, .eraseKeys, .mark, .fill, .trim,
            .clearJournal:
            return Traits()
        }
    }
}

/// A keychain item that `migrate` took out of a file.
struct LiftedItem: Hashable, Sendable {
    let id: Keychain.ItemID
    let keyClass: KeyClass
}
