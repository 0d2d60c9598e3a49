import ScrubJayFiles
import ScrubJayVault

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

        package var other: Side { self == .plain ? .protected : .plain }
    }

    /// Whose keys are replaced.
    package enum Rotation: Sendable {
        case app
        case device(DeviceRotation)
    }

    /// How to plan and execute. Each command reads its own group, and the options that are here for all.
    ///
    /// A group's members can be named directly: `options.masks` is `options.sanitize.masks`.
    @dynamicMemberLookup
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

        /// For every command that destroys anything.
        public var overwrite: OverwriteOptions = OverwriteOptions()
        /// For `wipe`.
        public var wipe: WipeOptions = WipeOptions()
        /// For `migrate`.
        public var migrate: MigrateOptions = MigrateOptions()
        /// For `migrate` and `revert`.
        public var rollback: RollbackOptions = RollbackOptions()
        /// For the commands that clear or replace keys and items.
        public var keys: KeyOptions = KeyOptions()
        /// For `sanitize`.
        public var sanitize: SanitizeOptions = SanitizeOptions()

        /// Makes the default options.
        public init() {}

        /// A member of ``overwrite``.
        public subscript<Value>(dynamicMember member: WritableKeyPath<OverwriteOptions, Value>) -> Value {
            get { overwrite[keyPath: member] }
            set { overwrite[keyPath: member] = newValue }
        }

        /// A member of ``wipe``.
        public subscript<Value>(dynamicMember member: WritableKeyPath<WipeOptions, Value>) -> Value {
            get { wipe[keyPath: member] }
            set { wipe[keyPath: member] = newValue }
        }

        /// A member of ``migrate``.
        public subscript<Value>(dynamicMember member: WritableKeyPath<MigrateOptions, Value>) -> Value {
            get { migrate[keyPath: member] }
            set { migrate[keyPath: member] = newValue }
        }

        /// A member of ``rollback``.
        public subscript<Value>(dynamicMember member: WritableKeyPath<RollbackOptions, Value>) -> Value {
            get { rollback[keyPath: member] }
            set { rollback[keyPath: member] = newValue }
        }

        /// A member of ``keys``.
        public subscript<Value>(dynamicMember member: WritableKeyPath<KeyOptions, Value>) -> Value {
            get { keys[keyPath: member] }
            set { keys[keyPath: member] = newValue }
        }

        /// A member of ``sanitize``.
        public subscript<Value>(dynamicMember member: WritableKeyPath<SanitizeOptions, Value>) -> Value {
            get { sanitize[keyPath: member] }
            set { sanitize[keyPath: member] = newValue }
        }

        package func validate() throws {
            try overwrite.validate()
            try migrate.validate()
            try keys.validate()
            try sanitize.validate()
        }

        package func title(of command: Command) -> String { keys.rotation == nil ? command.rawValue : "key rotate" }
    }
}
