import ScrubJayFiles

extension Device {
    /// The keys that share a keyring entry, and so a lifetime.
    private enum Slot: String, CaseIterable {
        case unlocked
        case sinceBoot = "since-boot"

        var classes: [KeyClass] { self == .unlocked ? [.complete, .unlessOpen, .passcodeSet] : [.sinceBoot] }
    }

    /// Which classes this object can open now.
    public var lockState: LockState {
        get throws {
            let record: DeviceRecord = try record()
            if try availableKey(.complete, record) != nil { return .unlocked }
            return try availableKey(.sinceBoot, record) != nil ? .locked : .beforeFirstUnlock
        }
    }

    /// Unlocks the device for all of this user's processes. After `timeout` it locks itself.
    ///
    /// Throws `keyringUnavailable` where the kernel keyring is blocked; open the device with a passcode there.
    public func unlock(passcode: Passcode, timeout: Duration? = nil) throws {
        let seconds: Int? = timeout.map { Int($0.components.seconds) &+ ($0.components.attoseconds > 0 ? 1 : 0) }
        guard (1...Int(Int32.max)).contains(seconds ?? 1) else {
            throw ScrubJayError(.usage, "the timeout is out of range", hint: "give one of at least a second")
        }
        let record: DeviceRecord = try record()
        guard record.hasPasscode else { return }
        let keys: [KeyClass: SecretBytes] = try keys(of: record, passcode: passcode)
        guard !isTemporary else { return hold(keys, of: record, until: timeout.map { .now + $0 }) }
        for slot in Slot.allCases.reversed() {
            let payload: SecretBytes = try SecretBytes(joining: slot.classes.compactMap { keys[$0] })
            try entry(slot, record).store(
                keyringKey(record).seal(payload, context: "\(record.generation) \(slot.rawValue)"),
                seconds: slot == .unlocked ? seconds : nil)
        }
    }

    /// Locks the device for all of this user's processes, and for this object even if it was given a passcode.
    /// With `all`, `untilFirstUnlock` goes too, as after a reboot.
    ///
    /// Throws `keyringUnavailable` if the kernel keyring is blocked and may hold an unlock. This object is locked then too.
    public func lock(all: Bool = false) throws {
        let record = try record()
        let slots = all ? Slot.allCases : [.unlocked]
        state.withLock { state in
            state.source = nil
            for keyClass in slots.flatMap(\.classes) { state.held[keyClass] = nil }
        }
        // Without a passcode, an entry that cannot be reached opens nothing that the device key does not.
        guard !isTemporary, record.hasPasscode || Self.keyringObstacle == nil else { return }
        for slot in slots { try entry(slot, record).invalidate() }
    }

    /// The lock state now, and then each change. It looks five times a second, so it can miss a shorter state.
    public func lockStates() -> AsyncThrowingStream<LockState, any Error> {
        AsyncThrowingStream { continuation in
            let watcher: Task<Void, Never> = Task {
                var last: LockState?
                do {
                    while true {
                        let now: LockState = try lockState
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

    package static var keyringObstacle: ScrubJayError? { KeyringEntry.obstacle() }

    /// A device class key. Asks for the passcode if it must and can. The home's lock must not be held.
    package func key(_ keyClass: KeyClass, mayPrompt: Bool = true) throws -> SecretBytes {
        let record: DeviceRecord = try record()
        if keyClass == .passcodeSet, !record.hasPasscode {
            throw ScrubJayError(.usage, "that accessibility needs a passcode", hint: "set one with 'scrubjay passcode'")
        }
        let source: PasscodeSource? = keyClass != .always && record.hasPasscode ? state.withLock { $0.source } : nil
        if let key: SecretBytes = try source?.comesFirst == true ? nil : availableKey(keyClass, record) { return key }
        if let source, mayPrompt || !source.prompts {
            hold(try keys(of: record, passcode: source.read()), of: record, until: nil)
            return try key(keyClass)
        }
        throw ScrubJayError(
            .locked, "the device is locked",
            hint: Self.keyringObstacle == nil
                ? "run 'scrubjay unlock', or give --passcode-file"
                : "the kernel keyring is blocked here, so give --passcode-file")
    }

    /// The public half of the `unlessOpen` key, which needs only the device key.
    func unlessOpenRecipient() throws -> X25519Recipient {
        let record: DeviceRecord = try record()
        let deviceKey: SecretBytes = try deviceKey(for: record)
        let half: SecretBytes = try naming(recordPath) { try record.open("public-B", deviceKey: deviceKey) }
        return X25519Recipient(bytes: half.withBytes(Array.init))
    }

    func keys(of record: DeviceRecord, passcode: Passcode?) throws -> [KeyClass: SecretBytes] {
        let deviceKey: SecretBytes = try deviceKey(for: record)
        guard let keys = try naming(recordPath, { try record.keys(deviceKey: deviceKey, passcode: passcode) }) else {
            throw ScrubJayError(
                .wrongPasscode, "the passcode is wrong for the home \(home)",
                hint: "try again; spaces at its ends count")
        }
        return keys
    }

    func hold(_ keys: [KeyClass: SecretBytes], of record: DeviceRecord, until expiry: ContinuousClock.Instant?) {
        state.withLock { ($0.held, $0.generation, $0.expiry, $0.source) = (keys, record.generation, expiry, nil) }
    }

    private func availableKey(_ keyClass: KeyClass, _ record: DeviceRecord) throws -> SecretBytes? {
        let held: SecretBytes? = state.withLock { state in
            if state.generation != record.generation { (state.held, state.generation) = ([:], record.generation) }
            if let expiry: ContinuousClock.Instant = state.expiry, expiry <= .now {
                for keyClass in Slot.unlocked.classes { state.held[keyClass] = nil }
            }
            return state.held[keyClass]
        }
        if let held { return held }
        guard record.hasPasscode, let slot: Slot = Slot.allCases.first(where: { $0.classes.contains(keyClass) }) else {
            let deviceKey: SecretBytes = try deviceKey(for: record)
            let key: SecretBytes = try naming(recordPath) {
                try record.open("key-\(keyClass.rawValue)", deviceKey: deviceKey)
            }
            state.withLock { if $0.generation == record.generation { $0.held[keyClass] = key } }
            return key
        }
        // An entry that does not open is from before the passcode was last removed.
        guard !isTemporary, let box: [UInt8] = try entry(slot, record).read(),
            let payload = try keyringKey(record).open(box, context: "\(record.generation) \(slot.rawValue)"),
            let index: Int = slot.classes.firstIndex(of: keyClass), payload.count == slot.classes.count * 32
        else { return nil }
        return try payload.slice(index * 32..<(index + 1) * 32)
    }

    /// A copy of a home has the same id, so the directory's identity is part of the name.
    private func entry(_ slot: Slot, _ record: DeviceRecord) -> KeyringEntry {
        let place: FileIdentity = directory.status.identity
        return KeyringEntry(description: "scrubjay:\(record.id):\(place.device):\(place.inode):\(slot.rawValue)")
    }

    private func keyringKey(_ record: DeviceRecord) throws -> SecretBytes {
        try deviceKey(for: record).derive("scrubjay 1 keyring")
    }
}
