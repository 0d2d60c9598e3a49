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
            /// Moves secrets out of a file into the keychain.
            public static let lift: Action = Action(rawValue: "lift")
            /// Re-encrypts a file or database under a stronger class.
            public static let upgrade: Action = Action(rawValue: "upgrade")
            /// Decrypts a file or database.
            public static let unprotect: Action = Action(rawValue: "unprotect")
            /// Puts lifted secrets back into their file.
            public static let putBack: Action = Action(rawValue: "put-back")
            /// Removes entries from a file, or rows from a database.
            public static let redact: Action = Action(rawValue: "redact")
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

        // A plan may have a million steps, so what many have in common is stored once.
        var instruction: Instruction
        /// Relative to the container. For `wipe` it starts as the target was named; for keys and items it is in the home.
        public let path: BytePath
        /// Why it failed or was put off.
        public internal(set) var error: ScrubJayError?
        let stamp: FileStamp?
        /// How far it has got.
        public internal(set) var status: Status = .planned
        /// What the overwrite of the old content is expected to reach, or did. Nil if nothing is overwritten.
        public internal(set) var assurance: Assurance?
        var overwritesLinks: Bool = false
        var root: Int32 = 0

        /// What it does.
        public var action: Action { instruction.action }
        /// Why.
        public var reason: String { instruction.reason }
        /// The size of the file.
        public var bytes: Int64 { stamp.map { $0.kind == .regular ? $0.size : 0 } ?? 0 }

        /// The class that a `protect` or `upgrade` step gives.
        public var protection: ProtectionClass? {
            switch instruction.work {
            case .protect(let protection), .protectDatabase(let protection): protection
            case .upgrade(_, let protection), .upgradeDatabase(_, let protection): protection
            default: nil
            }
        }

        /// The key paths that it lifts, redacts or puts back.
        public var keys: [String] {
            switch instruction.work {
            case .edit(let keys, _): keys
            case .putBack(let items): items.map(\.id.account)
            default: []
            }
        }

        init(_ instruction: Instruction, path: BytePath, stamp: FileStamp? = nil) {
            (self.instruction, self.path, self.stamp) = (instruction, path, stamp)
        }

        /// What only waits for an unlock or another run has not failed.
        mutating func stop(_ cause: ScrubJayError) {
            (error, assurance) = (cause, nil)
            status = cause.code == .locked || cause.code == .cancelled ? .skipped : .failed
        }
    }
}
