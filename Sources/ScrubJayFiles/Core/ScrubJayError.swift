/// Every failure that scrubjay reports. It names the item and never holds its contents.
public struct ScrubJayError: Error, Sendable, CustomStringConvertible {
    /// The kind of a failure. Raw values are stable, and later releases may add codes.
    public struct Code: RawRepresentable, Hashable, Sendable {
        /// The code as it appears in JSON.
        public let rawValue: String

        /// Makes the code with this name.
        public init(rawValue: String) { self.rawValue = rawValue }

        /// An argument is missing or makes no sense.
        public static let usage: Code = Code(rawValue: "usage")
        /// The policy is not valid.
        public static let policy: Code = Code(rawValue: "policy")
        /// The target is one that a guard protects.
        public static let dangerousTarget: Code = Code(rawValue: "dangerous-target")
        /// Nobody confirmed the plan.
        public static let notConfirmed: Code = Code(rawValue: "not-confirmed")
        /// The plan is no longer the one that was reviewed.
        public static let planChanged: Code = Code(rawValue: "plan-changed")
        /// An all-or-nothing run has a step that is known to fail. Nothing was changed.
        public static let wouldFail: Code = Code(rawValue: "would-fail")
        /// A strict run met an overwrite that the storage may redirect.
        public static let notAssured: Code = Code(rawValue: "not-assured")
        /// The container's marker and the home's record do not agree.
        public static let unknownInstall: Code = Code(rawValue: "unknown-install")
        /// There is no usable home at the path.
        public static let noHome: Code = Code(rawValue: "no-home")
        /// The key exists, but needs an unlock.
        public static let locked: Code = Code(rawValue: "locked")
        /// The passcode or passphrase is wrong.
        public static let wrongPasscode: Code = Code(rawValue: "wrong-passcode")
        /// The device key is missing or belongs to another home.
        public static let wrongDeviceKey: Code = Code(rawValue: "wrong-device-key")
        /// The data was protected under a key that this home does not hold.
        public static let unknownKey: Code = Code(rawValue: "unknown-key")
        /// The kernel keyring cannot be used here.
        public static let keyringUnavailable: Code = Code(rawValue: "keyring-unavailable")
        /// There is no such keychain item or protected file.
        public static let notFound: Code = Code(rawValue: "not-found")
        /// A path does not exist.
        public static let missing: Code = Code(rawValue: "missing")
        /// Stored data is malformed or fails authentication.
        public static let damaged: Code = Code(rawValue: "damaged")
        /// A later release wrote the data.
        public static let tooNew: Code = Code(rawValue: "too-new")
        /// Another process is using the file or container.
        public static let busy: Code = Code(rawValue: "busy")
        /// The file changed after it was planned.
        public static let changed: Code = Code(rawValue: "changed")
        /// Two things claim one name, and both were kept.
        public static let conflict: Code = Code(rawValue: "conflict")
        /// The user lacks permission.
        public static let permission: Code = Code(rawValue: "permission")
        /// The file or its directory is immutable or append-only.
        public static let immutable: Code = Code(rawValue: "immutable")
        /// The file system is read-only.
        public static let readOnly: Code = Code(rawValue: "read-only")
        /// The volume or quota is full.
        public static let noSpace: Code = Code(rawValue: "no-space")
        /// The file has hard links outside the plan.
        public static let hardLink: Code = Code(rawValue: "hard-link")
        /// The path is a mount point, which is never entered.
        public static let mount: Code = Code(rawValue: "mount")
        /// The name is too long for the file system.
        public static let nameTooLong: Code = Code(rawValue: "name-too-long")
        /// The data is over a stated limit.
        public static let tooLarge: Code = Code(rawValue: "too-large")
        /// The format, file type or file system does not allow this.
        public static let unsupported: Code = Code(rawValue: "unsupported")
        /// A directory cannot be made transparent, or plain again, as it is now. Nothing was changed.
        public static let cannotConvert: Code = Code(rawValue: "cannot-convert")
        /// An SQL statement failed.
        public static let sql: Code = Code(rawValue: "sql")
        /// A logout or reset has done its steps, and what stays still holds a session.
        public static let sessionLeft: Code = Code(rawValue: "session-left")
        /// The work was cancelled.
        public static let cancelled: Code = Code(rawValue: "cancelled")
        /// Any other failed system or library call.
        public static let io: Code = Code(rawValue: "io")
    }

    private final class Details: Sendable {
        let code: Code
        let message: Message
        let remedy: Remedy?
        let systemError: Int32?

        init(code: Code, message: Message, remedy: Remedy?, systemError: Int32?) {
            self.code = code
            self.message = message
            self.remedy = remedy
            self.systemError = systemError
        }
    }

    // Boxed, because each of a plan's steps has room for an error.
    private let details: Details

    /// What kind of failure this is.
    public var code: Code { details.code }
    /// What failed, on which path, and why.
    public var message: String { details.message.text }
    /// What to do next.
    public var hint: String? { remedy?.forPrograms }
    /// The `errno` value, if a system call failed.
    public var systemError: Int32? { details.systemError }
    /// The message and the hint.
    public var description: String { hint.map { "\(message) (\($0))" } ?? message }

    /// The path that the message is about. Nil for an error from code that is handed bytes and knows no path.
    package var subject: BytePath? { details.message.subject }
    package var remedy: Remedy? { details.remedy }

    package init(_ code: Code, _ message: Message, remedy: Remedy?, systemError: Int32? = nil) {
        details = Details(code: code, message: message, remedy: remedy, systemError: systemError)
    }

    /// `hint` suits a program and the command line alike.
    package init(_ code: Code, _ message: Message, hint: String? = nil, systemError: Int32? = nil) {
        self.init(code, message, remedy: hint.map(Remedy.text), systemError: systemError)
    }

    package init(_ error: any Error) {
        self = error as? ScrubJayError ?? ScrubJayError(error is CancellationError ? .cancelled : .io, "\(error)")
    }

    /// The same error under another code, and perhaps with another remedy.
    package func recoded(as code: Code, remedy: Remedy? = nil) -> ScrubJayError {
        ScrubJayError(code, details.message, remedy: remedy ?? self.remedy, systemError: systemError)
    }

    /// The same error, said of `place`. `fallback` is for an error that has no remedy of its own.
    package func about(_ place: Message, remedy fallback: Remedy? = nil) -> ScrubJayError {
        ScrubJayError(code, "\(place): \(details.message)", remedy: remedy ?? fallback, systemError: systemError)
    }

    package func about(_ path: BytePath) -> ScrubJayError { about("\(path)") }

    /// The same error, with more said after its message.
    package func followed(by more: String, hint: String? = nil) -> ScrubJayError {
        ScrubJayError(
            code, "\(details.message)\(more)", remedy: hint.map(Remedy.text) ?? remedy, systemError: systemError)
    }
}

extension ScrubJayError {
    package static let cancelled: ScrubJayError = ScrubJayError(
        .cancelled, "stopped before the end", hint: "repeat the command to finish")

    /// For stored data that cannot be right. The caller adds the path with `naming`.
    package static func damaged(_ cause: String) -> ScrubJayError {
        ScrubJayError(
            .damaged, "\(cause)", hint: "it was left as it is; keep a copy of it, then restore it from a backup")
    }

    package static func tooNew(_ version: some CustomStringConvertible) -> ScrubJayError {
        ScrubJayError(
            .tooNew, "a later release of scrubjay wrote it, in format version \(version)",
            hint: "it was left as it is; upgrade scrubjay")
    }
}

/// Runs `body`, and gives `path` to any error that has no subject yet.
package func naming<Value>(_ path: @autoclosure () -> BytePath, _ body: () throws -> Value) throws -> Value {
    do {
        return try body()
    } catch let error as ScrubJayError where error.subject == nil && error.code != .cancelled {
        throw error.about(path())
    }
}

/// Runs `body`, and gives any error the code `code`. For input whose every fault is the caller's mistake.
package func recoding<Value>(as code: ScrubJayError.Code, _ body: () throws -> Value) throws -> Value {
    do {
        return try body()
    } catch let error as ScrubJayError {
        throw error.recoded(as: code)
    }
}

extension ScrubJayError {
    package static let emptyArgument: ScrubJayError = ScrubJayError(
        .usage, "an empty argument names no file", hint: "check for a variable that is not set")
}

extension ScrubJayError {
    /// Whether an unlock, or the right passcode or device key, would have helped.
    package var isLock: Bool { [.locked, .wrongPasscode, .wrongDeviceKey].contains(code) }
}

extension ScrubJayError {
    /// Whether the cause lies in what was read, and not in the reading.
    package var isAboutContent: Bool { [.damaged, .unsupported, .tooLarge].contains(code) }
}

/// Nil if the content is not what `body` takes. A read that fails is still an error.
package func unlessMalformed<Value>(_ body: () throws -> Value?) throws -> Value? {
    do { return try body() } catch let error as ScrubJayError where error.isAboutContent { return nil }
}
