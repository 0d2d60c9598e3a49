import ScrubJayFiles
import ScrubJayFindings
import ScrubJayScan
import ScrubJayVault
import ScrubJayWipe

/// The groups of ``Plan/Options``.
extension Plan {
    /// How data is overwritten.
    public struct OverwriteOptions: Sendable {
        /// How often, from 1 to 100. The last pass is random.
        public var passes: Int = 3
        /// Add a final pass of zeros.
        public var endsWithZeros: Bool = false
        /// Read the last pass back from the device. `sanitize` always does.
        public var verifies: Bool = false

        /// Makes the default options.
        public init() {}

        package func validate() throws {
            try require((1...100).contains(passes), "the number of passes must be from 1 to 100")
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

    /// The options of `wipe`.
    public struct WipeOptions: Sendable {
        /// Go into directories.
        public var isRecursive: Bool = false
        /// Gain permission on the user's own files and directories.
        public var forces: Bool = false
        /// Overwrite, and remove nothing.
        public var keepsFiles: Bool = false
        /// Opens the transparent directories that it meets.
        package var loans: KeyLoans?

        /// Makes the default options.
        public init() {}
    }

    /// The options of `migrate`.
    public struct MigrateOptions: Sendable {
        /// Leave the caches.
        public var keepsCaches: Bool = false
        /// Make all of the container a transparent directory. It then needs no policy.
        public var isTransparent: Bool = false
        /// With `isTransparent`: the class. With nil it keeps the one that it has, or gets `untilFirstUnlock`.
        public var protection: ProtectionClass?
        /// With `isTransparent`, as root: the bytes of an image that is made in the container, and holds it from then on.
        public var volumeSize: Int64?
        /// As root: turn encryption on in the container's ext4 file system if that is needed. It cannot be undone.
        public var enablesEncryption: Bool = false

        /// Makes the default options.
        public init() {}

        package func validate() throws {
            try require(protection == nil || isTransparent, "a class can be given only for a transparent directory")
            try require(volume() == nil || isTransparent, "a volume can be given only to a transparent container")
            try require(
                volumeSize == nil || !enablesEncryption, "a volume needs no encryption in the file system around it")
        }

        func volume() throws -> VolumeSize? { try volumeSize.map(VolumeSize.init(bytes:)) }
    }

    /// How `migrate` and `revert` deal with an earlier run.
    public struct RollbackOptions: Sendable {
        /// The side that wins a conflict. The other is set aside. With nil, both stay.
        public var conflictWinner: Side?
        /// For `revert`: undo the steps of these `migrate` plans, as far as they were done, and nothing else.
        public var undoes: [Plan] = []
        /// The same, as files that `migrate --json` has written.
        package var planFiles: [BytePath] = []

        /// Makes the default options.
        public init() {}

        package var undoesPlans: Bool { !undoes.isEmpty || !planFiles.isEmpty }
    }

    /// The options of the commands that clear or replace keys and items.
    public struct KeyOptions: Sendable {
        /// For `logout` and `reset`: go ahead on a copy of the container, although the original loses keys and items too.
        public var sharesKeys: Bool = false
        /// For `logout`: only what rules match with this name for `{account}`, and only this account's items.
        public var account: String?
        /// For `firstRun`: what to assume where the answer is unknown, `freshInstall` or `sameInstall`.
        public var assumption: FirstRun?
        /// For the rotation of a device's keys: the file that the device key moves to. It is made if it does not exist.
        public var newDeviceKeyFile: (any PathConvertible)?
        /// The same, for a line for `/bin/sh` that prints the new key.
        public var newDeviceKeyCommand: String?
        /// Set for a rotation, which `Plan.Command` has no case for.
        package var rotation: Rotation?

        /// Makes the default options.
        public init() {}

        package func validate() throws {
            let answers: [FirstRun?] = [nil, .freshInstall, .sameInstall]
            try require(answers.contains(assumption), "only fresh-install or same-install can be assumed")
            let isName = account.map { !["", ".", ".."].contains($0) && !$0.utf8.contains { $0.isAny(of: "/\0") } }
            try require(
                isName != false, "an account's name must be one that a file can have: not empty, and without a slash")
        }
    }

    /// The options of `sanitize`.
    public struct SanitizeOptions: Sendable {
        /// The lowest severity of a finding that counts.
        public var threshold: Severity = .medium
        /// Also wipe the files in which such findings would remain, unless a rule keeps them.
        public var wipesFindings: Bool = false
        /// Replace the value of each such finding with a mask, where the file's format allows.
        public var masks: Bool = false
        /// A file of known values to look for, one a line.
        public var knownValuesFile: (any PathConvertible)?
        /// A gitleaks configuration, whose rules are applied too.
        public var rulesFile: (any PathConvertible)?
        /// The output of an earlier `scan --json`. Its findings are accepted.
        public var baselineFile: (any PathConvertible)?
        /// Addresses, phone numbers, places and device ids are findings that count.
        public var findsPersonalData: Bool = false
        /// With `findsPersonalData`: the host names under these domains count too.
        public var domains: [String] = []
        /// With `findsPersonalData`: a private file that keeps the stand-ins of addresses and host names the same from run to run.
        public var mapFile: (any PathConvertible)?
        /// For a copy of an iOS backup, the file with its password. The copy is then a plain tree of the files that are kept.
        public var backupPasswordFile: (any PathConvertible)?
        /// Globs of what need not have been examined. See ``Report/unexamined``.
        public var allowedUnexamined: [String] = []
        /// Where to write the verdict as one HTML page.
        public var page: (any PathConvertible)?
        /// Where to write the receipt.
        public var receipt: (any PathConvertible)?
        /// An Ed25519 private key in PEM form. The signature goes beside the receipt, with `.sig` added.
        public var signingKey: (any PathConvertible)?

        /// Makes the default options.
        public init() {}

        /// The receipt, its signature and the page.
        package var writtenPaths: [BytePath] {
            (receipt.map { Self.paths(ofReceipt: $0.bytePath) } ?? []) + [page?.bytePath].compactMap { $0 }
        }

        package var scanOptions: ScanOptions {
            var options = ScanOptions(
                knownValuesFile: knownValuesFile?.bytePath, rulesFile: rulesFile?.bytePath,
                findsPersonalData: findsPersonalData)
            options.baselineFile = baselineFile?.bytePath
            options.domains = domains
            return options
        }

        /// The files that the run reads or writes for its own sake.
        package var ownPaths: [BytePath] {
            [knownValuesFile?.bytePath, signingKey?.bytePath].compactMap { $0 } + writtenPaths
        }

        /// A receipt's path, and that of its signature.
        package static func paths(ofReceipt receipt: BytePath) -> [BytePath] {
            [receipt, receipt.adding(suffix: ".sig")]
        }

        package func validate() throws {
            _ = try Exemptions(allowedUnexamined)
            try require(
                findsPersonalData || (domains.isEmpty && mapFile == nil),
                "domains and a map of stand-ins are only for personal data")
            try require(signingKey == nil || receipt != nil, "a signing key needs a receipt to sign")
        }
    }
}

private func require(_ condition: Bool, _ mistake: Message) throws {
    if !condition { throw ScrubJayError(.usage, mistake, hint: "correct the options") }
}
