extension DeviceStatus {
    /// Something that a person must see to.
    public struct Attention: Sendable {
        /// What kind it is. Raw values are stable, and later releases may add reasons.
        public struct Reason: RawRepresentable, Hashable, Sendable {
            /// The reason as it appears in JSON.
            public let rawValue: String

            /// Makes the reason with this name.
            public init(rawValue: String) { self.rawValue = rawValue }

            /// No backup has the present keys or lifted secrets.
            public static let noBackup: Reason = Reason(rawValue: "no-backup")
            /// A rotation of keys is due or unfinished.
            public static let rotation: Reason = Reason(rawValue: "rotation")
            /// A transparent directory is gone, or is plain.
            public static let protectionLost: Reason = Reason(rawValue: "protection-lost")
            /// A conversion is running, or was interrupted.
            public static let conversionUnfinished: Reason = Reason(rawValue: "conversion-unfinished")
            /// An attempt was interrupted, or could not put everything back.
            public static let attemptUnfinished: Reason = Reason(rawValue: "attempt-unfinished")
            /// A volume is 90% full, or its image lacks some of its space.
            public static let volumeFull: Reason = Reason(rawValue: "volume-full")
        }

        /// What kind it is.
        public let reason: Reason
        /// The app or group that it is about, if any.
        public let app: String?
        /// The directory that it is about, if any.
        public let path: BytePath?
        /// What is wrong.
        public let message: String
        /// What to do, in terms of the command.
        public let hint: String
    }

    static func attention(toBackupsOf owners: [KeyOwner], unsaved: [KeyOwner], on device: Device) throws -> [Attention]
    {
        try owners.compactMap { owner in
            let hasKeys = try device.withHome(.shared) { home in
                try KeySet.Purpose.allCases.contains { try home.folder(of: owner)?.status(of: $0.fileName) != nil }
            }
            guard hasKeys else { return nil }
            // Items that cannot be read are not known to be in any.
            let lacksSecrets = (try? BackedUpSecrets.countMissing(in: Keychain(owner: owner, device: device))) != 0
            guard unsaved.contains(owner) || lacksSecrets else { return nil }
            let what = unsaved.contains(owner) ? "keys" : "lifted secrets"
            return Attention(
                reason: .noBackup, app: owner.name, path: nil,
                message: "there is no backup on record of the present \(what) of \(owner.name)",
                hint: "run 'scrubjay backup'")
        }
    }

    static func attention(toRotationOf apps: [App], isDeviceRotating: Bool) -> [Attention] {
        let own = Attention(
            reason: .rotation, app: nil, path: nil, message: "a rotation of the device's keys is unfinished",
            hint: "repeat 'scrubjay key rotate --device'")
        return (isDeviceRotating ? [own] : [])
            + apps.filter(\.needsRotation).map {
                Attention(
                    reason: .rotation, app: $0.id, path: $0.container, message: "\($0.id) still has old keys",
                    hint: "run 'scrubjay key rotate \($0.container ?? "DIR")'")
            }
    }

    static func attention(to directory: TransparentDirectory) -> Attention? {
        let path = directory.path
        func attention(_ reason: Attention.Reason, _ message: String, _ hint: String) -> Attention {
            Attention(reason: reason, app: directory.app, path: path, message: message, hint: hint)
        }
        if directory.state == .missing {
            return attention(
                .protectionLost, "\(path) should be a transparent directory, and is not",
                "check that its disk is mounted; 'scrubjay migrate' protects it again")
        }
        if directory.state == .converting {
            return attention(
                .conversionUnfinished, "the conversion of \(path) is not finished",
                "unless it is running, repeat the command that began it")
        }
        guard let usage = directory.volume?.usage else { return nil }
        if usage.isCutOff {
            return attention(.protectionLost, "the image of \(path) is damaged or cut off", "restore it from a backup")
        }
        if usage.percentUsed >= 90 {
            return attention(
                .volumeFull, "the volume of \(path) is \(usage.percentUsed)% full",
                "run 'scrubjay volume grow \(path) SIZE'")
        }
        guard usage.isReserved == false else { return nil }
        return attention(
            .volumeFull, "the image of \(path) has holes, so a full disk would damage it",
            "with room on that disk, 'scrubjay volume mount \(path)' fills them")
    }

    static func attention(to attempt: AttemptJournal.Sighting) -> Attention? {
        guard !attempt.isLive else { return nil }
        return Attention(
            reason: .attemptUnfinished, app: attempt.record?.apps.first?.name, path: attempt.record?.container,
            message: attempt.refusal.message, hint: attempt.refusal.hint ?? "")
    }
}
