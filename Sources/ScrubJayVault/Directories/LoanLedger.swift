import ScrubJayFiles

/// Shows, in an app's folder in the home, who has one of its directories' keys on loan.
///
/// Each loan is a read lock on one byte of the folder. A key's state changes only under the folder's `flock`. Whoever
/// wants the key to outlast the loans leaves a file there, which the last borrower takes away in place of the key.
struct LoanLedger: Sendable {
    private let folder: Directory
    private let key: KernelKey

    init(for key: KernelKey, of app: KeyOwner, on device: Device) throws {
        let folder = try device.withHome(.shared) {
            try KeySet.id(.files, of: app, in: $0) == nil ? nil : $0.folder(of: app)
        }
        guard let folder else { throw ScrubJayError.unknownDirectoryKey(of: app) }
        self.folder = folder
        self.key = key
    }

    var forGuard: KeyGuard.Ledger { KeyGuard.Ledger(folder: folder.file, slot: slot, keptName: keptName) }

    /// Each user has a claim of their own on each key.
    private var slot: Int64 { key.id.prefix(3).reduce(Int64(Host.userID)) { $0 << 8 | Int64($1) } }
    private var keptName: BytePath { "kept-\(Host.userID)-\(key.id.prefix(8).hex)".bytePath }

    func exclusively<Value>(_ body: () throws -> Value) throws -> Value {
        _ = try folder.file.lock(.exclusive, wait: true)
        defer { folder.file.unlock() }
        return try body()
    }

    /// Whether this user has a claim on the key that no loan's end takes away.
    func isKeptOpen(on volume: File) throws -> Bool {
        try key.isClaimed(on: volume) && (!isLentToOthers() || isMarkedKept())
    }

    func beginLoan() throws {
        // It is from before the directory was closed.
        if try isMarkedKept() { try folder.remove(keptName) }
        _ = try folder.file.lockRange(.shared, start: slot, length: 1)
    }

    /// Returns whether the key is to go with it.
    func endLoan() throws -> Bool {
        _ = try folder.file.lockRange(nil, start: slot, length: 1)
        guard try !isLentToOthers() else { return false }
        guard try isMarkedKept() else { return true }
        try folder.remove(keptName)
        return false
    }

    /// Keeps those who have the key on loan from taking it away.
    func outlastLoans() throws {
        if try isLentToOthers(), try !isMarkedKept() { _ = try folder.createFile(keptName) }
    }

    /// Returns false if another process already waits to close the directory when an unlock ends.
    func claimTimer() throws -> Bool {
        let timer = slot | 1 << 60
        return try !folder.file.isRangeLocked(start: timer, length: 1)
            && folder.file.lockRange(.shared, start: timer, length: 1)
    }

    private func isLentToOthers() throws -> Bool { try folder.file.isRangeLocked(start: slot, length: 1) }
    func isMarkedKept() throws -> Bool { try folder.status(of: keptName) != nil }
}
