import ScrubJayFiles
import Synchronization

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

/// The device's class keys that can be had now: from this process, from the kernel keyring, or with a passcode.
final class ClassKeys: Sendable {
    /// The keys that share a keyring entry, and so a lifetime.
    private enum Slot: String, CaseIterable {
        case unlocked
        case sinceBoot = "since-boot"

        var classes: [KeyClass] { self == .unlocked ? [.complete, .unlessOpen, .passcodeSet] : [.sinceBoot] }
    }

    private struct Held {
        var source: PasscodeSource?
        /// Keys that this process holds itself, and the generation of the record that they came from.
        var keys: [KeyClass: SecretBytes] = [:]
        var generation: String = ""
        var expiry: ContinuousClock.Instant?
    }

    private let files: HomeFiles
    private let usesKeyring: Bool
    private let held: Mutex<Held>

    init(files: HomeFiles, source: PasscodeSource?, usesKeyring: Bool) {
        self.files = files
        self.usesKeyring = usesKeyring
        held = Mutex(Held(source: source))
    }

    func lockState() throws -> LockState {
        let record = try files.record()
        if try availableKey(.complete, record) != nil { return .unlocked }
        return try availableKey(.sinceBoot, record) != nil ? .locked : .beforeFirstUnlock
    }

    func unlock(passcode: Passcode, timeout: Duration?) throws {
        let seconds = timeout.map { Int($0.components.seconds) &+ ($0.components.attoseconds > 0 ? 1 : 0) }
        guard (1...Int(Int32.max)).contains(seconds ?? 1) else {
            throw ScrubJayError(.usage, "the timeout is out of range", hint: "give one of at least a second")
        }
        let record = try files.record()
        guard record.hasPasscode else { return }
        let keys = try unwrap(record, with: passcode)
        guard usesKeyring else { return hold(keys, of: record, until: timeout.map { .now + $0 }) }
        for slot in Slot.allCases.reversed() {
            try share(keys, of: record, in: slot, seconds: slot == .unlocked ? seconds : nil)
        }
    }

    /// Gives new class keys to this process, and to the others for which the old ones were unlocked without a timeout.
    func replace(during change: () throws -> (record: DeviceRecord, keys: [KeyClass: SecretBytes])) throws {
        let old = try files.record()
        let open = try Slot.allCases.reversed().filter {
            try usesKeyring && old.hasPasscode && entry($0, old).isKnownToLast && shared(in: $0, old) != nil
        }
        let (record, keys) = try change()
        hold(keys, of: record, until: nil)
        guard usesKeyring, record.hasPasscode, KeyringEntry.obstacle() == nil else { return }
        for slot in Slot.allCases.reversed() {
            try open.contains(slot) ? share(keys, of: record, in: slot, seconds: nil) : entry(slot, record).invalidate()
        }
    }

    /// The keyring's entry, if that is what unlocks this process and it may expire.
    func timedUnlock() throws -> KeyringEntry? {
        let record = try files.record()
        guard usesKeyring, record.hasPasscode, heldKey(.complete, record) == nil else { return nil }
        let unlock = entry(.unlocked, record)
        return try unlock.read() != nil && !unlock.isKnownToLast ? unlock : nil
    }

    func lock(all: Bool) throws {
        let record = try files.record()
        let slots = all ? Slot.allCases : [.unlocked]
        held.withLock { held in
            held.source = nil
            for keyClass in slots.flatMap(\.classes) { held.keys[keyClass] = nil }
        }
        // Without a passcode, an entry that cannot be reached opens nothing that the device key does not.
        guard usesKeyring, record.hasPasscode || KeyringEntry.obstacle() == nil else { return }
        for slot in slots { try entry(slot, record).invalidate() }
    }

    func key(_ keyClass: KeyClass, mayPrompt: Bool) throws -> SecretBytes {
        let record = try files.record()
        if keyClass == .passcodeSet, !record.hasPasscode {
            throw ScrubJayError(.usage, "that accessibility needs a passcode", remedy: .setPasscode)
        }
        let source = keyClass != .always && record.hasPasscode ? held.withLock { $0.source } : nil
        if source?.comesFirst != true, let key = try availableKey(keyClass, record) { return key }
        if let source, mayPrompt || !source.prompts {
            hold(try unwrap(record, with: source.read()), of: record, until: nil)
            return try key(keyClass, mayPrompt: false)
        }
        throw ScrubJayError(
            .locked, "the device is locked", remedy: KeyringEntry.obstacle() == nil ? .unlock : .avoidKeyring)
    }

    func unwrap(_ record: DeviceRecord, with passcode: Passcode) throws -> [KeyClass: SecretBytes] {
        guard let keys = try files.classKeys(in: record, passcode: passcode) else {
            throw ScrubJayError(
                .wrongPasscode, "the passcode is wrong for the home \(files.directory.path)",
                remedy: .retryOrRestore)
        }
        return keys
    }

    private func hold(_ keys: [KeyClass: SecretBytes], of record: DeviceRecord, until expiry: ContinuousClock.Instant?)
    {
        held.withLock { $0 = Held(keys: keys, generation: record.generation, expiry: expiry) }
    }

    private func availableKey(_ keyClass: KeyClass, _ record: DeviceRecord) throws -> SecretBytes? {
        if let key = heldKey(keyClass, record) { return key }
        guard record.hasPasscode, let slot = Slot.allCases.first(where: { $0.classes.contains(keyClass) }) else {
            let key = try files.open("key-\(keyClass.rawValue)", in: record)
            held.withLock { if $0.generation == record.generation { $0.keys[keyClass] = key } }
            return key
        }
        guard usesKeyring, let payload = try shared(in: slot, record),
            let index = slot.classes.firstIndex(of: keyClass),
            payload.count == slot.classes.count * 32
        else { return nil }
        return try payload.slice(index * 32..<(index + 1) * 32)
    }

    private func share(_ keys: [KeyClass: SecretBytes], of record: DeviceRecord, in slot: Slot, seconds: Int?) throws {
        let payload = try SecretBytes(joining: slot.classes.compactMap { keys[$0] })
        try entry(slot, record).store(
            keyringKey(record).seal(payload, context: "\(record.generation) \(slot.rawValue)"), seconds: seconds)
    }

    /// An entry that does not open is of an earlier generation.
    private func shared(in slot: Slot, _ record: DeviceRecord) throws -> SecretBytes? {
        try entry(slot, record).read().flatMap {
            try keyringKey(record).open($0, context: "\(record.generation) \(slot.rawValue)")
        }
    }

    private func heldKey(_ keyClass: KeyClass, _ record: DeviceRecord) -> SecretBytes? {
        held.withLock { held in
            if held.generation != record.generation {
                held.keys = [:]
                held.generation = record.generation
            }
            if let expiry = held.expiry, expiry <= .now {
                for expired in Slot.unlocked.classes { held.keys[expired] = nil }
            }
            return held.keys[keyClass]
        }
    }

    /// A copy of a home has the same id, so the directory's identity is part of the name.
    private func entry(_ slot: Slot, _ record: DeviceRecord) -> KeyringEntry {
        let place = files.directory.status.identity
        return KeyringEntry(description: "scrubjay:\(record.id):\(place.device):\(place.inode):\(slot.rawValue)")
    }

    private func keyringKey(_ record: DeviceRecord) throws -> SecretBytes {
        try files.deviceKey.key(for: record).derive("scrubjay 1 keyring")
    }
}
