import ScrubJayFiles
import ScrubJayFindings
import ScrubJayVault
import ScrubJayWipe

extension Plan {
    /// One thing to do to one path, and how it went.
    public struct Step: Sendable {
        /// What a step does. Raw values are stable, and later releases may add actions.
        public struct Action: RawRepresentable, Hashable, Sendable {
            /// The action as it appears in JSON.
            public let rawValue: String

            /// Makes the action with this name.
            public init(rawValue: String) { self.rawValue = rawValue }

            /// Encrypts a file or database, and wipes the original.
            public static let protect: Action = Action(rawValue: "protect")
            /// Replaces a directory with a transparent one of the step's class or, if it has none, with a plain one.
            public static let convert: Action = Action(rawValue: "convert")
            /// Turns encryption on in a file system, for good.
            public static let enableEncryption: Action = Action(rawValue: "enable-encryption")
            /// Moves secrets out of a file into the keychain.
            public static let lift: Action = Action(rawValue: "lift")
            /// Re-encrypts a file or database under a stronger class.
            public static let upgrade: Action = Action(rawValue: "upgrade")
            /// Decrypts a file or database.
            public static let unprotect: Action = Action(rawValue: "unprotect")
            /// Puts lifted secrets back into their file.
            public static let putBack: Action = Action(rawValue: "put-back")
            /// Keeps the loser of a conflict at the step's ``Plan/Step/destination``.
            public static let setAside: Action = Action(rawValue: "set-aside")
            /// Removes entries from a file, or rows from a database.
            public static let redact: Action = Action(rawValue: "redact")
            /// Replaces the values of findings with masks.
            public static let mask: Action = Action(rawValue: "mask")
            /// Rewrites a database without its deleted rows.
            public static let rebuild: Action = Action(rawValue: "rebuild")
            /// Wipes a file, and leaves an empty one.
            public static let truncate: Action = Action(rawValue: "truncate")
            /// Overwrites and removes a file.
            public static let wipe: Action = Action(rawValue: "wipe")
            /// Removes a directory, link or special file, which has no content to overwrite.
            public static let remove: Action = Action(rawValue: "remove")
            /// Leaves something that the user may have expected to change.
            public static let keep: Action = Action(rawValue: "keep")
            /// Deletes the app's keychain items.
            public static let clearItems: Action = Action(rawValue: "clear-items")
            /// Wipes one of the app's key files in the home.
            public static let eraseKeys: Action = Action(rawValue: "erase-keys")
            /// Makes new keys for an app or for the device.
            public static let makeKeys: Action = Action(rawValue: "make-keys")
            /// Re-encrypts a file, a database or keychain items under new keys.
            public static let rotate: Action = Action(rawValue: "rotate")
            /// Writes the container's marker and the home's record of it.
            public static let mark: Action = Action(rawValue: "mark")
            /// Overwrites a file system's free space.
            public static let fill: Action = Action(rawValue: "fill")
            /// Tells the device which blocks are free.
            public static let trim: Action = Action(rawValue: "trim")
            /// Zeroes a file system's journal.
            public static let clearJournal: Action = Action(rawValue: "clear-journal")
        }

        /// How far a step has got.
        public enum Status: String, Sendable {
            /// It is still to be done.
            case planned
            /// It is done and durable.
            case done
            /// It was not tried. With an ``Step/error`` it is still to be done, such as after an unlock.
            case skipped
            /// It could not be done. What was to be kept is intact.
            case failed
        }

        package var instruction: Instruction
        /// Relative to the container. For `wipe` it starts as the target was named; for keys and items it is in the home.
        public internal(set) var path: BytePath
        /// Why it failed or was put off.
        public internal(set) var error: ScrubJayError?
        package var stamp: FileStamp?
        /// How far it has got.
        public package(set) var status: Status = .planned
        /// What the overwrite of the old content is expected to reach, or did. Nil if nothing is overwritten.
        public internal(set) var assurance: Assurance?
        /// Nil for a step that needs no room and frees none.
        var footprint: Footprint?
        var overwritesLinks: Bool = false
        package var root: Int32 = 0
        /// For `sanitize`: the findings that it masks, or for which it wipes the file.
        public package(set) var findings: [Finding] = []

        /// What it does.
        public var action: Action { instruction.action }
        /// Why.
        public var reason: String { instruction.reason }
        /// The size of the file or, for `convert`, of all the files.
        public var bytes: Int64 { stamp.map { $0.kind == .regular ? $0.size : 0 } ?? instruction.traits.bytes }

        /// The class that a `protect`, `upgrade`, `rotate` or `convert` step gives.
        public var protection: ProtectionClass? { instruction.traits.protection }
        /// Where a `setAside` step keeps what it is given, relative to the container.
        public var destination: BytePath? { instruction.traits.destination }
        /// The key paths that it lifts, redacts, puts back or sets aside, or the keychain items that it clears.
        public var keys: [String] { instruction.traits.keyPaths }

        package func shownKeys(by censor: Censor) -> [String] {
            keys.map { censor.keyPath($0, showsAddresses: action == .clearItems) }
        }

        package init(_ instruction: Instruction, path: BytePath, stamp: FileStamp? = nil) {
            self.instruction = instruction
            self.path = path
            self.stamp = stamp
        }

        /// A step that only names what is left as it is. With an error, that counts as a failure.
        package init(skipping path: BytePath, as action: Action = .keep, _ reason: String, error: ScrubJayError? = nil)
        {
            self.init(Instruction(action, .nothing, reason), path: path)
            self.error = error
            status = error == nil ? .skipped : .failed
        }

        /// A step that only waits for an unlock or another run is skipped, and has not failed.
        package mutating func stop(_ cause: ScrubJayError) {
            error = cause
            assurance = nil
            status = cause.code == .locked || cause.code == .cancelled ? .skipped : .failed
        }
    }
}
