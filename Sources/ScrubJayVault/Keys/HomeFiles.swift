import ScrubJayFiles
import Synchronization

/// One home's device record and device key, each read once for as long as it holds.
final class HomeFiles: Sendable {
    let directory: Directory
    /// Nil for the key in the home.
    let deviceKeyFile: BytePath?
    private let cachedRecord: Mutex<(value: DeviceRecord, stamp: FileStamp)?> = Mutex(nil)
    private let cachedKey: Mutex<SecretBytes?> = Mutex(nil)

    init(at path: BytePath, deviceKeyFile: BytePath?) throws {
        guard let opened = try ignoring(.noSuchEntry, .notADirectory, in: { try Directory(root: path) }) else {
            throw Self.noHome(path)
        }
        directory = opened
        self.deviceKeyFile = deviceKeyFile
    }

    private var recordPath: BytePath { directory.path.appending(Home.recordName) }

    /// The device record as it is now. Takes the home's lock if the record has changed.
    func record() throws -> DeviceRecord {
        if let (value, stamp) = cachedRecord.withLock({ $0 }), let now = try directory.status(of: Home.recordName),
            stamp.matches(now)
        {
            return value
        }
        return try Home.locked(directory, .shared, record(in:))
    }

    /// For a caller that holds the home's lock.
    func record(in home: Home) throws -> DeviceRecord {
        guard let status = try home.directory.status(of: Home.recordName),
            let stored = try Record(.device, name: Home.recordName, in: home.directory)
        else { throw Self.noHome(directory.path) }
        let record = try naming(recordPath) { try DeviceRecord(stored) }
        cachedRecord.withLock { $0 = (record, status.stamp) }
        return record
    }

    func deviceKey(for record: DeviceRecord) throws -> SecretBytes {
        if let key = cachedKey.withLock({ $0 }) { return key }
        let path = deviceKeyFile ?? directory.path.appending(Home.deviceKeyName)
        let remedy =
            record.deviceKeyPath.map(Remedy.giveDeviceKey)
            ?? .text("use the \(Home.deviceKeyName) that this home was made with")
        let file = try ignoring(.noSuchEntry) {
            try deviceKeyFile.map { try File(userPath: $0) } ?? directory.openFile(Home.deviceKeyName)
        }
        guard let file else {
            throw ScrubJayError(.wrongDeviceKey, "there is no device key at \(path)", remedy: remedy)
        }
        guard let key = try DeviceKey.read(file), try record.accepts(deviceKey: key) else {
            throw ScrubJayError(
                .wrongDeviceKey, "\(path) is not the device key of the home \(directory.path)", remedy: remedy)
        }
        cachedKey.withLock { $0 = key }
        return key
    }

    /// A field of the record that the device key alone opens.
    func open(_ name: String, in record: DeviceRecord) throws -> SecretBytes {
        let deviceKey = try deviceKey(for: record)
        return try naming(recordPath) { try record.open(name, deviceKey: deviceKey) }
    }

    /// Every class key; nil if the passcode is wrong or missing.
    func classKeys(in record: DeviceRecord, passcode: Passcode?) throws -> [KeyClass: SecretBytes]? {
        let deviceKey = try deviceKey(for: record)
        guard passcode != nil || !record.hasPasscode else { return nil }
        return try naming(recordPath) { try record.keys(deviceKey: deviceKey, passcode: passcode) }
    }

    static func requireOwnership(of directory: Directory) throws {
        guard !directory.status.isOwnedByUser else { return }
        throw ScrubJayError(
            .noHome, "the home \(directory.path) belongs to user \(directory.status.owner.user), not to you",
            remedy: .nameOthersHome)
    }

    private static func noHome(_ path: BytePath) -> ScrubJayError {
        ScrubJayError(.noHome, "there is no scrubjay home at \(path)", remedy: .makeHome)
    }
}
