extension Plan {
    /// What to do with a file that has hard links outside the plan.
    public enum HardLinks: String, CaseIterable, Sendable {
        /// Remove this name, and leave the content to the others.
        case unlink
        /// Destroy the content under all names.
        case overwrite
    }

    /// One of the two forms in which data can exist.
    public enum Side: String, CaseIterable, Sendable {
        /// The protected file or store, or the keychain's value.
        case protected
        /// The plain file or store, or the value in the file.
        case plain

        var other: Side { self == .plain ? .protected : .plain }
    }

    /// Whose keys are replaced.
    package enum Rotation: Sendable {
        case app
        case device(DeviceRotation)
    }

    /// How to plan and execute. A command ignores the options that are not for it.
    public struct Options: Sendable {
        /// Refuse the whole plan if any overwrite would not be assured.
        public var isStrict: Bool = false
        /// Refuse the plan unless it has this id.
        public var expectedPlan: String?
        /// Refuse the whole plan if any step is known to fail: it is busy, locked, in conflict or without room.
        public var isAllOrNothing: Bool = false
        /// Wait for another run on the container, where otherwise that throws `busy`.
        public var waits: Bool = false
        /// With nil, `wipe`, `logout`, `reset` and the protecting steps of `migrate` leave such a file and fail. Others unlink it.
        public var hardLinks: HardLinks?
        /// Lift the guards on system directories, the user's home directory and scrubjay homes.
        public var allowsDangerousTargets: Bool = false
        /// Files and directories that no step may touch, such as a passcode file.
        public var spared: [any PathConvertible] = []

        /// How often to overwrite, from 1 to 100. The last pass is random.
        public var passes: Int = 3
        /// Add a final pass of zeros.
        public var endsWithZeros: Bool = false
        /// Read the last pass back from the device. `sanitize` always does.
        public var verifies: Bool = false

        /// For `wipe`: go into directories.
        public var isRecursive: Bool = false
        /// For `wipe`: gain permission on the user's own files and directories.
        public var forces: Bool = false
        /// For `wipe`: overwrite, and remove nothing.
        public var keepsFiles: Bool = false

        /// For `migrate`: leave the caches.
        public var keepsCaches: Bool = false
        /// For `migrate`: make all of the container a transparent directory. It then needs no policy.
        public var isTransparent: Bool = false
        /// With `isTransparent`: the class. With nil it keeps the one that it has, or gets `untilFirstUnlock`.
        public var protection: ProtectionClass?
        /// For `migrate` and `revert`: the side that wins a conflict. The other is set aside. With nil, both stay.
        public var conflictWinner: Side?
        /// For `revert`: undo the steps of these `migrate` plans, as far as they were done, and nothing else.
        public var undoes: [Plan] = []
        /// The same, as files that `migrate --json` has written.
        package var planFiles: [BytePath] = []
        /// For `logout` and `reset`: go ahead on a copy of the container, although the original loses keys and items too.
        public var sharesKeys: Bool = false
        /// For `firstRun`: what to assume where the answer is unknown, `freshInstall` or `sameInstall`.
        public var assumption: FirstRun?

        /// For `sanitize`: the lowest severity of a finding that counts.
        public var threshold: Severity = .medium
        /// For `sanitize`: also wipe the files in which such findings would remain, unless a rule keeps them.
        public var wipesFindings: Bool = false
        /// For `sanitize`: a file of known values to look for, one a line.
        public var knownValuesFile: (any PathConvertible)?
        /// For `sanitize`: a gitleaks configuration, whose rules are applied too.
        public var rulesFile: (any PathConvertible)?
        /// For `sanitize`: replace the value of each such finding with a mask, where the file's format allows.
        public var masks: Bool = false
        /// For `sanitize`: addresses, phone numbers, places and device ids are findings that count.
        public var findsPersonalData: Bool = false
        /// For `sanitize`: globs of what need not have been examined. See ``Report/unexamined``.
        public var allowedUnexamined: [String] = []
        /// For `sanitize`: where to write the verdict as one HTML page.
        public var page: (any PathConvertible)?
        /// For `sanitize`: where to write the receipt.
        public var receipt: (any PathConvertible)?
        /// For `sanitize`: an Ed25519 private key in PEM form. The signature goes beside the receipt, with `.sig` added.
        public var signingKey: (any PathConvertible)?

        /// For the rotation of a device's keys: the file that the device key moves to. It is made if it does not exist.
        public var newDeviceKeyFile: (any PathConvertible)?
        /// The same, for a line for `/bin/sh` that prints the new key.
        public var newDeviceKeyCommand: String?
        /// Set for a rotation, which `Plan.Command` has no case for.
        package var rotation: Rotation?

        /// For `wipe`: opens the transparent directories that it meets.
        package var loans: KeyLoans?

        /// Makes the default options.
        public init() {}

        func validate() throws {
            func require(_ condition: Bool, _ mistake: Message) throws {
                if !condition { throw ScrubJayError(.usage, mistake, hint: "correct the options") }
            }
            try require((1...100).contains(passes), "the number of passes must be from 1 to 100")
            try require(protection == nil || isTransparent, "a class can be given only for a transparent directory")
            _ = try Exemptions(allowedUnexamined)
            try require(signingKey == nil || receipt != nil, "a signing key needs a receipt to sign")
            try require(
                [nil, .freshInstall, .sameInstall].contains(assumption),
                "only fresh-install or same-install can be assumed")
        }

        func title(of command: Command) -> String { rotation == nil ? command.rawValue : "key rotate" }

        package func validated() throws -> Options {
            try validate()
            return self
        }

        /// The receipt, its signature and the page.
        var receiptPaths: [BytePath] {
            (receipt.map { Receipt.paths(of: $0.bytePath) } ?? []) + [page?.bytePath].compactMap { $0 }
        }

        var scanOptions: ScanOptions {
            ScanOptions(
                knownValuesFile: knownValuesFile?.bytePath, rulesFile: rulesFile?.bytePath,
                findsPersonalData: findsPersonalData)
        }

        func overwriter(meter: Meter) -> Overwriter {
            var overwriter = Overwriter()
            overwriter.passes = passes
            overwriter.endsWithZeros = endsWithZeros
            overwriter.verifies = verifies
            overwriter.meter = meter
            return overwriter
        }
    }
}
