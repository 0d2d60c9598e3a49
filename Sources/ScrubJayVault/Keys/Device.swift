import ScrubJayFiles
import ScrubJayWipe

/// The keys of one home, which plays the part of an iOS device.
///
/// ```swift
/// try Device.initialize(passcode: Passcode("correct horse"))
/// let device = try Device()
/// try device.unlock(passcode: Passcode("correct horse"))
/// ```
///
/// Lock state is shared by all of a user's processes, through the kernel keyring.
public final class Device: Sendable {
    let files: HomeFiles
    let classKeys: ClassKeys
    /// A throwaway device keeps its lock state in memory, and its home goes with it.
    private let isTemporary: Bool

    /// Opens an existing home.
    ///
    /// - Parameters:
    ///   - home: By default `$SCRUBJAY_HOME`, else `$XDG_DATA_HOME/scrubjay`, which must belong to the user.
    ///   - deviceKeyFile: By default `$SCRUBJAY_DEVICE_KEY_FILE` or `$SCRUBJAY_DEVICE_KEY_COMMAND`, else the key in the home.
    ///   - passcode: Unlocks this object alone, without the keyring. It is checked at once.
    /// - Throws: `noHome`, `damaged` or `tooNew`; with a passcode, also `wrongPasscode` or `wrongDeviceKey`.
    public convenience init(
        home: (any PathConvertible)? = nil, deviceKeyFile: (any PathConvertible)? = nil, passcode: Passcode? = nil
    ) throws {
        try self.init(home: home?.bytePath, keySource: deviceKeyFile.map { .file($0.bytePath) }, passcode: passcode)
    }

    /// Opens an existing home whose device key is what a line for `/bin/sh` prints. That runs when a key is first needed.
    ///
    /// - Throws: As ``init(home:deviceKeyFile:passcode:)`` does. Whatever needs a key throws `locked` if the command fails.
    public convenience init(home: (any PathConvertible)? = nil, deviceKeyCommand: String, passcode: Passcode? = nil)
        throws
    {
        try self.init(home: home?.bytePath, keySource: .command(deviceKeyCommand.bytePath), passcode: passcode)
    }

    private convenience init(home: BytePath?, keySource: DeviceKeySource?, passcode: Passcode?) throws {
        let source = passcode.map { passcode in PasscodeSource(comesFirst: true) { passcode } }
        try self.init(home: home, keySource: keySource ?? .standard(), source: source)
        if passcode != nil { _ = try key(.complete) }
    }

    package init(home: BytePath?, keySource: DeviceKeySource, source: PasscodeSource?, isTemporary: Bool = false) throws
    {
        files = try HomeFiles(at: home ?? Self.defaultHome(), keySource: keySource)
        classKeys = ClassKeys(files: files, source: source, usesKeyring: !isTemporary)
        self.isTemporary = isTemporary
        if home == nil { try HomeFiles.requireOwnership(of: directory) }
        _ = try record()
    }

    deinit { if isTemporary { HomeSetup.discard(directory) } }

    // MARK: Making a home

    /// Creates a home. Losing it or its device key loses all that it protects, so make a backup.
    ///
    /// - Parameters:
    ///   - home: As for ``init(home:deviceKeyFile:passcode:)``. It must be new or empty.
    ///   - deviceKeyFile: Keeps the device key outside the home. It is created if it does not exist.
    ///   - passcode: With nil, every class is always available.
    ///   - owner: `USER` or `USER:GROUP`, for root setting up a service's home.
    /// - Returns: False, without a change, if there is a home already.
    /// - Throws: `usage` if the directory holds something else, or the owner is unknown.
    @discardableResult
    public static func initialize(
        home: (any PathConvertible)? = nil, deviceKeyFile: (any PathConvertible)? = nil, passcode: Passcode?,
        owner: String? = nil
    ) throws -> Bool {
        try HomeSetup.initialize(
            home?.bytePath, keySource: deviceKeyFile.map { .file($0.bytePath) } ?? .standard(), passcode: passcode,
            owner: owner)
    }

    /// Creates a home whose device key is what a line for `/bin/sh` prints: at least 16 random bytes, always the same.
    ///
    /// - Throws: `locked` if the command fails; otherwise as ``initialize(home:deviceKeyFile:passcode:owner:)`` does.
    @discardableResult
    public static func initialize(
        home: (any PathConvertible)? = nil, deviceKeyCommand: String, passcode: Passcode?, owner: String? = nil
    ) throws -> Bool {
        try HomeSetup.initialize(
            home?.bytePath, keySource: .command(deviceKeyCommand.bytePath), passcode: passcode, owner: owner)
    }

    /// A device for an app's own tests. It starts unlocked, never touches the keyring, and its home is removed with it.
    ///
    /// - Parameter passcode: With one, the device can be locked.
    public static func temporary(passcode: Passcode? = nil) throws -> Device {
        let name = "scrubjay-\(try [UInt8].random(count: 8).hex)".bytePath
        let directory = try HomeSetup.makeDirectory((Host.variable("TMPDIR") ?? "/tmp").appending(name), owner: nil)
        _ = try HomeSetup.initialize(directory, keySource: .home, passcode: passcode, owner: nil, cost: .trivial)
        let device = try Device(home: directory.path, keySource: .home, source: nil, isTemporary: true)
        if let passcode { try device.unlock(passcode: passcode) }
        return device
    }

    /// The home's path.
    public var home: BytePath { directory.path }

    // MARK: Locking

    /// Whether a passcode is set. Without one, every class is always available.
    public var hasPasscode: Bool { get throws { try record().hasPasscode } }

    /// Which classes this object can open now.
    public var lockState: LockState { get throws { try classKeys.lockState() } }

    /// Unlocks the device for all of this user's processes, and opens the transparent directories that this allows.
    ///
    /// - Parameters:
    ///   - passcode: The home's passcode.
    ///   - timeout: After this long the device locks itself, and closes the `complete` directories. It opens none of those.
    /// - Throws: `wrongPasscode`; or `keyringUnavailable` where the kernel keyring is blocked. There, open the device
    ///   with its passcode.
    public func unlock(passcode: Passcode, timeout: Duration? = nil) throws {
        try classKeys.unlock(passcode: passcode, timeout: timeout)
        try openDirectories(of: timeout == nil ? [.complete, .untilFirstUnlock] : [.untilFirstUnlock])
        for app in try timeout == nil ? [] : AppDirectories.all(on: self) { try app.closeWhenUnlockEnds() }
    }

    /// Locks the device for all of this user's processes, and for this object even if it was given a passcode.
    ///
    /// - Parameter all: Whether `untilFirstUnlock` goes too, as after a reboot.
    /// - Throws: `keyringUnavailable` if the kernel keyring is blocked and may hold an unlock. This object is locked
    ///   all the same. `busy` if a transparent directory of a locked class is in use, and so only half closed.
    public func lock(all: Bool = false) throws {
        let locking = Result { try classKeys.lock(all: all) }
        let classes: [ProtectionClass] = all ? [.complete, .untilFirstUnlock] : [.complete]
        let failures = try hasPasscode ? AppDirectories.all(on: self).flatMap { try $0.close(classes) } : []
        try locking.get()
        try ScrubJayError.throwFirst(of: failures)
    }

    /// The lock state now, and then each change. It looks five times a second, so it can miss a shorter state.
    ///
    /// ```swift
    /// for try await state in device.lockStates() where state == .unlocked { break }
    /// ```
    public func lockStates() -> AsyncThrowingStream<LockState, any Error> {
        AsyncThrowingStream { continuation in
            let watcher = Task {
                var last: LockState?
                do {
                    while true {
                        let now = try lockState
                        if now != last { continuation.yield(now) }
                        last = now
                        try await Task.sleep(for: .milliseconds(200))
                    }
                } catch {
                    continuation.finish(throwing: error is CancellationError ? nil : error)
                }
            }
            continuation.onTermination = { _ in watcher.cancel() }
        }
    }

    /// Sets, changes or removes the passcode. No data is touched, and the old wrapping of the keys is wiped.
    ///
    /// After an interruption exactly one of the two passcodes is in force, and the same call finishes the change.
    ///
    /// - Parameters:
    ///   - old: The present passcode, or nil if there is none.
    ///   - new: Nil removes the passcode, which destroys the items that are `whenPasscodeSetThisDeviceOnly`.
    /// - Returns: What the wipe of the old wrapping reached, or nil if `new` was in force already.
    /// - Throws: `wrongPasscode` if neither is in force.
    @discardableResult
    public func changePasscode(from old: Passcode?, to new: Passcode?) throws -> Assurance? {
        let change = PasscodeChange(old: old, new: new, cost: isTemporary ? .trivial : .standard)
        let assurance = try withHome(.exclusive) { try change.apply(to: files, in: $0) }
        if new == nil { try classKeys.lock(all: true) }
        return assurance
    }

    // MARK: Backing up

    /// Writes one age file with which another home can open the apps' files, and that holds their keychain items.
    ///
    /// ```swift
    /// try device.backup(to: "keys.age", key: .recipients(["age1..."]))
    /// ```
    ///
    /// - Parameters:
    ///   - path: Where to write it.
    ///   - key: What it is encrypted to.
    ///   - apps: The apps to cover. With no apps and no groups, it covers all.
    ///   - groups: The shared groups to cover.
    ///   - replacing: Whether a backup at `path` may be replaced. One that may hold more is kept beside the new one.
    /// - Returns: What it covers. Items that are for this device only are left out.
    /// - Throws: `locked`; `conflict` if `path` is taken, or is another home's backup; `notFound` for an app or group that the home lacks.
    @discardableResult
    public func backup(
        to path: some PathConvertible, key: BackupKey, apps: [String] = [], groups: [String] = [],
        replacing: Bool = false
    ) throws -> BackupSummary {
        try BackupWriter(device: self).write(
            KeyOwner.all(apps: apps, groups: groups), to: path.bytePath, key: key, replacing: replacing)
    }

    /// Adds a backup's keys and items to this home. Repeating it changes nothing.
    ///
    /// - Parameters:
    ///   - path: The backup.
    ///   - key: What opens it.
    ///   - apps: With none of these and no `groups`, it restores all.
    ///   - groups: The shared groups to restore.
    ///   - replacing: Whether the backup's value wins for an item that has another here.
    /// - Returns: What was restored, and the items that kept their other value.
    /// - Throws: Before any change: `locked`, `wrongPasscode`, `notFound` for an app or group that the backup lacks, or
    ///   `conflict` if an app has keys here for another container.
    @discardableResult
    public func restore(
        from path: some PathConvertible, key: RestoreKey, apps: [String] = [], groups: [String] = [],
        replacing: Bool = false
    ) throws -> BackupSummary {
        try BackupRestorer(device: self).restore(
            KeyOwner.all(apps: apps, groups: groups), from: path.bytePath, key: key, replacing: replacing)
    }

    // MARK: Within the package

    package var directory: Directory { files.directory }
    package var keySource: DeviceKeySource { files.deviceKey.source }

    package static func defaultHome() throws -> BytePath {
        if let named = Host.variable("SCRUBJAY_HOME") { return named }
        if let data = Host.variable("XDG_DATA_HOME"), data.isAbsolute { return data.appending("scrubjay") }
        guard let user = Host.variable("HOME") ?? Host.account(String(Host.userID))?.home else {
            throw ScrubJayError(.noHome, "this user has no home directory", remedy: .nameHome)
        }
        return user.appending(".local/share/scrubjay")
    }

    package func withHome<Value>(_ kind: File.LockKind, _ body: (Home) throws -> Value) throws -> Value {
        try Home.locked(directory, kind, body)
    }

    package func openDirectories(of classes: [ProtectionClass]) throws {
        for app in try AppDirectories.all(on: self) { try app.open(classes, through: KeyLoans { self }) }
    }

    package func record() throws -> DeviceRecord { try files.record() }

    /// A device class key. Asks for the passcode if it must and can. The home's lock must not be held.
    package func key(_ keyClass: KeyClass, mayPrompt: Bool = true) throws -> SecretBytes {
        try steadily { _ in try classKeys.key(keyClass, mayPrompt: mayPrompt) }
    }

    /// Runs `read` again if the device's keys were replaced meanwhile, since it may have mixed old and new ones.
    func steadily<Value>(_ read: (DeviceRecord) throws -> Value) throws -> Value {
        while true {
            let before = try record()
            let result = Result { try read(before) }
            if try record().generation == before.generation { return try result.get() }
        }
    }
}
