import ScrubJayFiles
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayVault

/// What a step does, with all that its operation needs to know.
package enum Work: Hashable, Sendable {
    /// For a step that only names what is left alone.
    case nothing
    case wipe
    case removeDirectory
    /// An own directory that cannot be listed until it has been given permission.
    case wipeUnlisted
    case truncate
    case protect(ProtectionClass)
    case protectDatabase(ProtectionClass)
    /// Decrypts a file or database from an old scheme, and protects that. With `isWrapped`, it lies in a protected file.
    case reencrypt(OldScheme, ProtectionClass, isWrapped: Bool)
    case upgrade(from: ProtectionClass, to: ProtectionClass)
    case upgradeDatabase(from: ProtectionClass, to: ProtectionClass)
    case unprotect(ProtectionClass)
    case unprotectDatabase(ProtectionClass)
    /// Replaces a file or link that was moved out of a transparent directory with a plain one.
    case unprotectStray(FileKind)
    case lift(keys: [String], Keychain.Accessibility, Dialect? = nil, held: HeldKeys = HeldKeys())
    /// `protection` is the class of a protected file, which keeps it.
    case redact(keys: [String], Dialect? = nil, protection: ProtectionClass? = nil)
    /// Takes out the entries at `keys`, if any, and masks the findings in the rest.
    case mask(keys: [String], Dialect? = nil, columns: [String] = [])
    /// `settled` are the key paths that are in conflict, and whose loser has been set aside.
    case putBack([LiftedItem], settled: [String] = [])
    case setAside(to: BytePath)
    /// Keeps a copy of the step's file, or with `items` the values of those, which is encrypted if it has a class.
    case saveAside(to: BytePath, items: [LiftedItem]?, ProtectionClass?)
    case rebuild(sql: [String], protection: ProtectionClass?)
    case convert(Conversion)
    case enableEncryption
    case clearItems(keeping: [Policy.ItemPattern], names: [String])
    /// Deletes the items with these attributes from the desktop's keyring.
    case clearDesktopItems([[String: String]], names: [String])
    case eraseKeys(KeySet.Purpose)
    case makeFileKeys
    case makeDeviceKeys
    case rotateItems(KeyOwner)
    /// Erases the app's old file keys, if nothing needs them any more.
    case eraseOldKeys
    case mark
    /// Keeps the policy in the home, and marks the container if it is new.
    case remember(RememberedPolicy)
    case fill(mustReachAll: Bool)
    case trim
    case clearJournal

    /// What plans and reports need to know of a kind of work.
    struct Traits {
        static let unprotected: String = "unprotected"

        /// Whether it writes a copy of the file, and so needs room for one.
        var copies: Bool = false
        /// The device's class keys that it needs.
        var keyClasses: [KeyClass] = []
        /// The class that it gives.
        var protection: ProtectionClass?
        /// What its subject was before, in the words of the JSON member `was`, from which the step can be undone.
        var was: String?
        var destination: BytePath?
        /// The entries that it moves.
        var keyPaths: [String] = []
        /// Those of them that the keychain has already.
        var heldKeyPaths: [String] = []
        /// Whatever else tells it from similar work, for the plan's id.
        var details: [String] = []
        /// The size of what it works on, if that is more than one file.
        var bytes: Int64 = 0
    }

    /// Whether it gives a file the name of a protected one.
    var renames: Bool {
        if case .reencrypt(let scheme, _, isWrapped: false) = self { return scheme.name != .sqlcipher }
        return if case .protect = self { true } else { false }
    }

    /// Whether its steps depend on nothing but their own files, so that many can go ahead while the next are claimed.
    var goesInWaves: Bool { if case .protect = self { true } else { self == .wipe } }

    /// Whether two names of one file get the same copy from it, which can then have both names too.
    var givesLinkableCopy: Bool {
        switch self {
        case .protect, .protectDatabase, .reencrypt, .upgrade, .upgradeDatabase, .unprotect, .unprotectDatabase,
            .unprotectStray:
            true
        case .nothing, .wipe, .removeDirectory, .wipeUnlisted, .truncate, .lift, .redact, .mask, .putBack, .setAside,
            .saveAside, .rebuild, .convert, .enableEncryption, .clearItems, .clearDesktopItems, .eraseKeys,
            .makeFileKeys, .makeDeviceKeys,
            .rotateItems,
            .eraseOldKeys, .mark, .remember, .fill, .trim, .clearJournal:
            false
        }
    }

    var traits: Traits {
        switch self {
        case .protect(let protection), .protectDatabase(let protection):
            // Writing a complete-unless-open file takes only the public half of its key.
            let keyClass = protection == .completeUnlessOpen ? .always : protection.keyClass
            return Traits(copies: true, keyClasses: [keyClass], protection: protection)
        case .reencrypt(let scheme, let protection, let isWrapped):
            var traits = Work.protect(protection).traits
            if isWrapped { traits.keyClasses.append(protection.keyClass) }
            traits.details = ["\(scheme.format)", "\(scheme.key)"]
            return traits
        case .upgrade(let old, let new), .upgradeDatabase(let old, let new):
            return Traits(copies: true, keyClasses: [old.keyClass, new.keyClass], protection: new, was: old.rawValue)
        case .unprotect(let protection), .unprotectDatabase(let protection):
            return Traits(copies: true, keyClasses: [protection.keyClass], was: protection.rawValue)
        case .lift(let keys, let accessibility, let dialect, let held):
            return Traits(
                copies: true, keyClasses: [accessibility.keyClass], keyPaths: keys, heldKeyPaths: held.all,
                details: [accessibility.rawValue] + [dialect?.rawValue].compactMap { $0 } + held.settled)
        case .redact(let keys, let dialect, let protection):
            let classes = protection.map { [$0.keyClass] } ?? []
            return Traits(
                copies: true, keyClasses: classes, keyPaths: keys, details: [dialect?.rawValue].compactMap { $0 })
        case .mask(let keys, let dialect, let columns):
            return Traits(copies: true, keyPaths: keys, details: [dialect?.rawValue].compactMap { $0 } + columns)
        case .putBack(let items, let settled):
            return Traits(
                copies: true, keyClasses: items.map(\.accessibility.keyClass), was: items.first?.accessibility.rawValue,
                keyPaths: items.map(\.id.account), details: settled)
        case .setAside(let path): return Traits(destination: path, details: [path.jsonText])
        case .saveAside(let path, let items, let protection):
            return Traits(
                keyClasses: items?.map(\.accessibility.keyClass) ?? [], protection: protection, destination: path,
                keyPaths: items?.map(\.id.account) ?? [], details: [path.jsonText])
        case .remember(let policy): return Traits(details: [policy.note.id])
        case .unprotectStray(let kind): return Traits(copies: kind == .regular)
        case .clearItems(_, let names), .clearDesktopItems(_, let names): return Traits(keyPaths: names)
        case .rebuild(let sql, let protection):
            return Traits(copies: true, keyClasses: protection.map { [$0.keyClass] } ?? [], details: sql)
        case .convert(let conversion):
            let classes =
                conversion.way == .recordOnly ? [] : [conversion.old, conversion.new].compactMap { $0?.keyClass }
            let copiesTree = conversion.way == .wholeCopy || conversion.way == .batches
            return Traits(
                keyClasses: classes, protection: conversion.new,
                was: copiesTree ? conversion.old?.rawValue ?? Traits.unprotected : nil, bytes: conversion.bytes)
        case .nothing, .wipe, .removeDirectory, .wipeUnlisted, .truncate, .eraseKeys, .makeFileKeys, .makeDeviceKeys,
            .rotateItems, .eraseOldKeys, .mark, .enableEncryption, .fill, .trim,
            .clearJournal:
            return Traits()
        }
    }
}

/// A keychain item that `migrate` took out of a file.
package struct LiftedItem: Hashable, Sendable {
    package let id: Keychain.ItemID
    let accessibility: Keychain.Accessibility
    /// Whether it stays in the keychain when its value goes back into the file.
    var stays: Bool = false
}

/// The key paths of a lift for which the keychain has an item already.
package struct HeldKeys: Hashable, Sendable {
    var all: [String] = []
    /// Those with another value, whose loser has been set aside.
    var settled: [String] = []
}
