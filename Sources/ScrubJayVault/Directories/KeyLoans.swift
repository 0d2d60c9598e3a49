import ScrubJayFiles
import Synchronization

/// Opens transparent directories for as long as it lives, and leaves them as it found them, even if the process is killed.
///
/// Runs that overlap share a loan, and the last to end closes the directory; see `LoanLedger`.
package final class KeyLoans: KeyLender {
    private struct Loan {
        let key: KernelKey
        let volume: File
        let ledger: LoanLedger
        let keyGuard: KeyGuard
    }

    private struct KeyOnVolume: Hashable {
        let key: KernelKey
        let device: UInt64
    }

    /// Gives nil if there is no home.
    package let device: @Sendable () throws -> Device?
    private let loans: Mutex<[KeyOnVolume: Loan]> = Mutex([:])
    private let owner: Mutex<KeyOwner?> = Mutex(nil)
    /// The devices on which all of the owner's keys have been lent.
    private let servedStrays: Mutex<Set<UInt64>> = Mutex([])

    /// `device` is asked only when a transparent directory is met.
    package init(device: @escaping @Sendable () throws -> Device?) { self.device = device }

    deinit {
        for loan in loans.withLock({ $0.values }) {
            // If this fails, the guard tries again as soon as its line closes.
            if (try? Self.end(loan)) != nil { loan.keyGuard.dismiss() }
        }
    }

    /// Names the app whose keys are tried on what has been moved out of a transparent directory.
    package func serve(_ app: KeyOwner) { owner.withLock { $0 = app } }

    package func lendKey(to directory: Directory) throws {
        let (top, outside) = try DirectoryLabel.climb(from: directory)
        guard let label = try DirectoryLabel(on: top) ?? label(ofUnlabelled: top) else { return }
        let place = KeyOnVolume(key: label.key, device: top.status.identity.device)
        let isOpen = try label.key.state(on: top.file) == .present
        guard !isOpen || loans.withLock({ $0[place] == nil }), let device = try device() else { return }
        do {
            let holder =
                try outside ?? (ImageVolume.isMount(top) ? ImageVolume.keyHolder(for: top) : top.openShell("."))
            try lend(label, from: device, on: holder)
        } catch let error as ScrubJayError {
            // One that somebody else keeps open needs no key of ours.
            guard try label.key.state(on: top.file) != .present else { return }
            throw error.about("cannot open \(top.path.isEmpty ? "." : top.path)")
        }
    }

    package func lendKeys(forStrayIn directory: Directory) throws {
        guard let app = owner.withLock({ $0 }), let device = try device() else { return }
        try servedStrays.withLock { served in
            guard !served.contains(directory.status.identity.device) else { return }
            let volume = try directory.openShell(".")
            for label in try DirectoryLabel.allPossible(of: app, on: device) {
                do {
                    try lend(label, from: device, on: volume)
                } catch let error as ScrubJayError where error.code == .locked || error.code == .unknownKey {
                    // If this was the one, the file stays closed, and that is reported.
                }
            }
            served.insert(directory.status.identity.device)
        }
    }

    /// Gives the kernel a key until this object ends. `volume` must not be encrypted, or lend keys.
    package func lend(_ label: DirectoryLabel, from device: Device, on volume: Directory) throws {
        let place = KeyOnVolume(key: label.key, device: volume.status.identity.device)
        let own = loans.withLock { $0[place] }
        let ledger = try own?.ledger ?? LoanLedger(for: label.key, of: label.app, on: device)
        // A directory that stays open anyway must not cost a passcode.
        if try ledger.exclusively({ try ledger.isKeptOpen(on: volume.file) }) { return }
        _ = try device.key(label.protection.keyClass, mayPrompt: label.key.state(on: volume.file) != .present)
        let secret = try label.secret(on: device)
        try ledger.exclusively {
            if try ledger.isKeptOpen(on: volume.file) { return }
            try ledger.beginLoan()
            let keyGuard = try own?.keyGuard ?? KeyGuard(endingLoanOf: label.key, on: volume.file, in: ledger.forGuard)
            loans.withLock { $0[place] = Loan(key: label.key, volume: volume.file, ledger: ledger, keyGuard: keyGuard) }
            _ = try secret.withBytes { try KernelKey(adding: $0, to: volume.file) }
        }
    }

    /// Opens a directory until it is closed, or until the unlock that has opened it ends. `volume` is any on its file system.
    package func keepOpen(_ volume: Directory, label: DirectoryLabel, from device: Device) throws {
        let place = KeyOnVolume(key: label.key, device: volume.status.identity.device)
        let ledger = try LoanLedger(for: label.key, of: label.app, on: device)
        if try ledger.exclusively({ try ledger.isKeptOpen(on: volume.file) }) { return }
        let secret = try naming(volume.path) { try label.secret(on: device) }
        try Self.closeWhenUnlockEnds(volume, label: label, on: device)
        try ledger.exclusively {
            _ = try secret.withBytes { try KernelKey(adding: $0, to: volume.file) }
            try ledger.outlastLoans()
        }
        guard let own = loans.withLock({ $0.removeValue(forKey: place) }) else { return }
        _ = try own.ledger.exclusively(own.ledger.endLoan)
        own.keyGuard.dismiss()
    }

    /// Does nothing unless the directory's class is open only by an unlock with a timeout.
    static func closeWhenUnlockEnds(_ volume: Directory, label: DirectoryLabel, on device: Device) throws {
        guard label.protection == .complete, let entry = try device.classKeys.timedUnlock() else { return }
        let ledger = try LoanLedger(for: label.key, of: label.app, on: device)
        let (top, outside) = try DirectoryLabel.climb(from: volume)
        let plain = top.status.isEncrypted ? outside ?? top : volume
        guard let path = try Volume(of: plain).mountPoint ?? Host.resolve(plain.path), try ledger.claimTimer() else {
            return
        }
        try KeyGuard.remove(label.key, on: path, in: ledger.forGuard, after: entry)
    }

    /// Gives the state that the directory has when this object has ended.
    package func describe(_ label: DirectoryLabel, at path: BytePath, on volume: Directory) throws
        -> TransparentDirectory
    {
        var directory = try label.describe(path, on: volume.file)
        let loan = loans.withLock { $0[KeyOnVolume(key: label.key, device: volume.status.identity.device)] }
        if let loan, try !loan.ledger.isMarkedKept() { directory.state = .closed }
        return directory
    }

    /// It has lost its label, or was moved out of a transparent directory.
    private func label(ofUnlabelled top: Directory) throws -> DirectoryLabel? {
        guard let key = try top.file.encryptionKey(), try key.state(on: top.file) != .present, let device = try device()
        else { return nil }
        let apps = try AppDirectories.all(on: device)
        for app in apps { try app.restoreLabels() }
        if let known = try apps.flatMap({ try $0.labels() }).first(where: { $0.key == key }) { return known }
        return try owner.withLock { $0 }.flatMap { app in
            try DirectoryLabel.allPossible(of: app, on: device).first { $0.key == key }
        }
    }

    private static func end(_ loan: Loan) throws {
        try loan.ledger.exclusively {
            guard try loan.ledger.endLoan() else { return }
            try loan.key.remove(from: loan.volume)
            // A volume's own mount keeps the key of its top directory in use.
            guard try loan.key.state(on: loan.volume) == .stillInUse,
                let volume = try ImageVolume(withTop: loan.volume),
                try ignoring(.busy, in: { try volume.unmount() }) != nil
            else { return }
            try loan.key.remove(from: loan.volume)
            try volume.mount()
        }
    }
}
