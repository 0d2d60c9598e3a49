import Glibc
import ScrubJayFiles
import ScrubJayWipe
import Synchronization

/// The keys of one home, which plays the part of an iOS device.
///
/// Lock state is shared by all of a user's processes, through the kernel keyring.
public final class Device: Sendable {
    /// Where a passcode comes from, for a device that is unlocked for this process alone.
    package struct PasscodeSource: Sendable {
        /// Whether it is used, and so checked, even when the keyring has the keys.
        let comesFirst: Bool
        /// Whether reading it asks a person.
        let prompts: Bool
        let read: @Sendable () throws -> Passcode

        package init(comesFirst: Bool, prompts: Bool = false, read: @escaping @Sendable () throws -> Passcode) {
            self.comesFirst = comesFirst
            self.prompts = prompts
            self.read = read
        }
    }

    struct State {
        var record: (value: DeviceRecord, stamp: FileStamp)?
        var deviceKey: SecretBytes?
        var source: PasscodeSource?
        /// Keys that this process holds itself, and the generation of the record that they came from.
        var held: [KeyClass: SecretBytes] = [:]
        var generation: String = ""
        var expiry: ContinuousClock.Instant?
    }

    /// The home's path.
    public var home: BytePath { directory.path }

    package let directory: Directory
    package let deviceKeyFile: BytePath?
    /// A throwaway device keeps its lock state in memory, and its home goes with it.
    let isTemporary: Bool
    let state: Mutex<State>

    /// Opens an existing home.
    ///
    /// - Parameters:
    ///   - home: By default `$SCRUBJAY_HOME`, else `$XDG_DATA_HOME/scrubjay`, which must belong to the user.
    ///   - deviceKeyFile: By default `$SCRUBJAY_DEVICE_KEY_FILE`, else the key in the home.
    ///   - passcode: Unlocks this object alone, without the keyring. It is checked at once.
    public convenience init(
        home: (any PathConvertible)? = nil, deviceKeyFile: (any PathConvertible)? = nil, passcode: Passcode? = nil
    ) throws {
        let source: PasscodeSource? = passcode.map { passcode in PasscodeSource(comesFirst: true) { passcode } }
        try self.init(home: home?.bytePath, deviceKeyFile: deviceKeyFile?.bytePath, source: source)
        if passcode != nil { _ = try key(.complete) }
    }

    package init(home: BytePath?, deviceKeyFile: BytePath?, source: PasscodeSource?, isTemporary: Bool = false) throws {
        let path: BytePath = try home ?? Self.defaultHome()
        guard let opened: Directory = try ignoring(ENOENT, ENOTDIR, in: { try Directory(root: path) }) else {
            throw Self.noHome(path)
        }
        if home == nil { try Self.requireOwnership(of: opened) }
        (directory, self.isTemporary) = (opened, isTemporary)
        state = Mutex(State(source: source))
        self.deviceKeyFile = isTemporary ? nil : deviceKeyFile ?? Self.defaultDeviceKeyFile
        _ = try record()
    }

    deinit { if isTemporary { Self.discard(directory) } }

    /// Whether a passcode is set. Without one, every class is always available.
    public var hasPasscode: Bool { get throws { try record().hasPasscode } }

    package static var defaultDeviceKeyFile: BytePath? { Host.variable("SCRUBJAY_DEVICE_KEY_FILE") }

    package static func defaultHome() throws -> BytePath {
        if let named: BytePath = Host.variable("SCRUBJAY_HOME") { return named }
        if let data: BytePath = Host.variable("XDG_DATA_HOME"), data.isAbsolute { return data.appending("scrubjay") }
        guard let user: BytePath = Host.variable("HOME") ?? Host.account(String(Host.userID))?.home else {
            throw ScrubJayError(.noHome, "this user has no home directory", hint: "set SCRUBJAY_HOME, or give --home")
        }
        return user.appending(".local/share/scrubjay")
    }

    package func withHome<Value>(_ kind: File.LockKind, _ body: (Home) throws -> Value) throws -> Value {
        try Home.locked(directory, kind, body)
    }

    /// The device record as it is now. Takes the home's lock if the record has changed.
    package func record() throws -> DeviceRecord {
        if let (value, stamp) = state.withLock({ $0.record }), let now = try directory.status(of: Home.recordName),
            stamp.matches(now)
        {
            return value
        }
        let (value, stamp): (DeviceRecord, FileStamp) = try withHome(.shared, readRecord)
        state.withLock { $0.record = (value, stamp) }
        return value
    }

    func readRecord(in home: Home) throws -> (DeviceRecord, FileStamp) {
        guard let status: FileStatus = try directory.status(of: Home.recordName),
            let record: Record = try Record(DeviceRecord.kind, name: Home.recordName, in: directory)
        else { throw Self.noHome(self.home) }
        return (try naming(recordPath) { try DeviceRecord(record) }, status.stamp)
    }

    var recordPath: BytePath { home.appending(Home.recordName) }

    func deviceKey(for record: DeviceRecord) throws -> SecretBytes {
        if let key: SecretBytes = state.withLock({ $0.deviceKey }) { return key }
        let path: BytePath = deviceKeyFile ?? home.appending(Home.deviceKeyName)
        let hint: String =
            record.deviceKeyPath.map { "give --device-key-file; this home was made with \($0)" }
            ?? "use the \(Home.deviceKeyName) that this home was made with"
        let file: File? = try ignoring(ENOENT) {
            try deviceKeyFile.map { try File(userPath: $0) } ?? directory.openFile(Home.deviceKeyName)
        }
        guard let file else { throw ScrubJayError(.wrongDeviceKey, "there is no device key at \(path)", hint: hint) }
        guard let key: SecretBytes = try DeviceKey.read(file), try record.accepts(deviceKey: key) else {
            throw ScrubJayError(.wrongDeviceKey, "\(path) is not the device key of the home \(home)", hint: hint)
        }
        state.withLock { $0.deviceKey = key }
        return key
    }

    static func requireOwnership(of directory: Directory) throws {
        guard !directory.status.isOwnedByUser else { return }
        throw ScrubJayError(
            .noHome, "the home \(directory.path) belongs to user \(directory.status.owner.user), not to you",
            hint: "to work in another user's home, name it with --home")
    }

    private static func noHome(_ path: BytePath) -> ScrubJayError {
        ScrubJayError(
            .noHome, "there is no scrubjay home at \(path)",
            hint: "check --home and SCRUBJAY_HOME, or make one with 'scrubjay init'")
    }
}
