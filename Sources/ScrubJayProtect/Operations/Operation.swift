import ScrubJayFiles
import ScrubJayWipe

/// How a kind of work is carried out.
enum Operation {
    case none
    /// Each attempt makes its own, which holds files open for as long as it lives.
    case onFiles(() -> any FileOperation)
    case removeDirectory
    case alone(any LoneOperation)
}

/// Work that replaces or destroys files. It goes through the replacer, in a batch with others.
protocol FileOperation: AnyObject {
    /// Claims the files, and starts the drafts.
    func prepare(_ job: Job) throws
    /// Fills the drafts, and tells each how it is verified. It may run on any thread.
    func write(meter: Meter) throws
    /// Runs once the change is durable.
    func finish(at site: Worksite) throws
}

extension FileOperation {
    func write(meter: Meter) throws {}
    func finish(at site: Worksite) throws {}
}

/// Work that runs by itself, after all earlier steps.
protocol LoneOperation {
    func perform(_ step: Plan.Step, at site: Worksite) throws -> OperationResult
}

/// How a lone operation went.
struct OperationResult {
    enum Result {
        case done(Assurance?)
        case skipped(reason: String)
        /// The step's directory has been emptied, and is to be removed unless it `stays`.
        case emptied(stays: Bool)
    }

    static let done: OperationResult = OperationResult(result: .done(nil))

    let result: Result
    /// Further steps for the report.
    var additions: [Plan.Step] = []
}

extension Work {
    var operation: Operation {
        switch self {
        case .nothing: .none
        case .wipe: .onFiles { Wiping() }
        case .removeDirectory: .removeDirectory
        case .wipeUnlisted: .alone(UnlistedDirectoryWiping())
        case .truncate: .onFiles { Truncation() }
        case .protect(let protection): .onFiles { Encryption(as: protection, isUpgrade: false) }
        case .reencrypt(let scheme, let protection, _) where scheme.name == .sqlcipher:
            .onFiles { DatabaseRewriting(.encrypt(protection), from: scheme) }
        case .reencrypt(let scheme, let protection, let isWrapped):
            .onFiles { Encryption(as: protection, isUpgrade: isWrapped, from: scheme) }
        case .upgrade(_, let protection): .onFiles { Encryption(as: protection, isUpgrade: true) }
        case .unprotect: .onFiles { Decryption() }
        case .unprotectStray(.link): .alone(StrayLinkDecryption())
        case .unprotectStray: .onFiles { StrayDecryption() }
        case .protectDatabase(let protection), .upgradeDatabase(_, let protection):
            .onFiles { DatabaseRewriting(.encrypt(protection)) }
        case .unprotectDatabase: .onFiles { DatabaseRewriting(.decrypt) }
        case .rebuild(let sql, _): .onFiles { DatabaseRewriting(.redact(sql)) }
        case .lift(let keys, let accessibility, let dialect, let held):
            .onFiles { EntryRemoval(of: keys, in: dialect, keepingAs: accessibility, settled: held.settled) }
        case .redact(let keys, let dialect, let protection?):
            .onFiles { Encryption(as: protection, isUpgrade: true, removing: (keys, dialect)) }
        case .redact(let keys, let dialect, nil): .onFiles { EntryRemoval(of: keys, in: dialect, keepingAs: nil) }
        case .mask(let keys, let dialect, let columns):
            .onFiles { MaskWriting(afterRemoving: keys, in: dialect, columns: columns) }
        case .putBack(let items, let settled): .onFiles { EntryRestoration(of: items, settled: settled) }
        case .setAside: .alone(SettingAside())
        case .saveAside(let path, let items, let protection):
            .alone(SavingAside(destination: path, items: items, protection: protection))
        case .convert(let conversion): .alone(Converting(conversion: conversion))
        case .enableEncryption: .alone(EncryptionEnabling())
        case .clearItems(let patterns, _): .alone(ItemClearing(keeping: patterns))
        case .clearDesktopItems(let patterns, _): .alone(DesktopItemClearing(patterns: patterns))
        case .eraseKeys(let purpose): .alone(KeyErasure(purpose: purpose))
        case .makeFileKeys: .alone(FileKeyMaking())
        case .makeDeviceKeys: .alone(DeviceKeyMaking())
        case .rotateItems(let owner): .alone(ItemRotation(owner: owner))
        case .eraseOldKeys: .alone(OldKeyErasure())
        case .mark: .alone(Marking())
        case .remember(let policy): .alone(PolicyRemembering(policy: policy))
        case .fill(let mustReachAll): .alone(Filling(mustReachAll: mustReachAll))
        case .trim: .alone(Trimming())
        case .clearJournal: .alone(JournalClearing())
        }
    }
}
