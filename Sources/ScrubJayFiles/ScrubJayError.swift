import Glibc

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
        /// An SQL statement failed.
        public static let sql: Code = Code(rawValue: "sql")
        /// The work was cancelled.
        public static let cancelled: Code = Code(rawValue: "cancelled")
        /// Any other failed system or library call.
        public static let io: Code = Code(rawValue: "io")
    }

    private final class Details: Sendable {
        let code: Code
        let message: String
        let hint: String?
        let systemError: Int32?

        init(code: Code, message: String, hint: String?, systemError: Int32?) {
            (self.code, self.message, self.hint, self.systemError) = (code, message, hint, systemError)
        }
    }

    // Boxed, because each of a plan's steps has room for an error.
    private let details: Details

    /// What kind of failure this is.
    public var code: Code { details.code }
    /// What failed, on which path, and why.
    public var message: String { details.message }
    /// What to do next.
    public var hint: String? { details.hint }
    /// The `errno` value, if a system call failed.
    public var systemError: Int32? { details.systemError }
    /// The message and the hint.
    public var description: String { hint.map { "\(message) (\($0))" } ?? message }

    package init(_ code: Code, _ message: String, hint: String? = nil, systemError: Int32? = nil) {
        details = Details(code: code, message: message, hint: hint, systemError: systemError)
    }

    package init(_ error: any Error) {
        self = error as? ScrubJayError ?? ScrubJayError(error is CancellationError ? .cancelled : .io, "\(error)")
    }

    /// A failed system call. `action` completes the sentence "cannot ...".
    package init(errno number: Int32, _ action: String) {
        let (code, hint): (Code, String) =
            switch number {
            case ENOENT, ENOTDIR: (.missing, "check the path")
            case EACCES, EPERM: (.permission, "run as its owner, or change its permissions")
            case EROFS: (.readOnly, "remount it writable, then repeat the command")
            case ENOSPC, EDQUOT, EFBIG: (.noSpace, "free some space, then repeat the command")
            case EEXIST, ENOTEMPTY: (.conflict, "look at what is there, then repeat the command")
            case EAGAIN, EBUSY, ETXTBSY: (.busy, "stop the program that uses it, then repeat the command")
            case ENAMETOOLONG: (.nameTooLong, "give it a shorter name")
            case ELOOP: (.unsupported, "symbolic links are not followed; name the real path")
            case EISDIR: (.unsupported, "name a file")
            case EMFILE, ENFILE: (.io, "raise the limit on open files, then repeat the command")
            case ECANCELED: (.cancelled, "repeat the command to finish")
            default: (.io, "check the device, then repeat the command")
            }
        let cause: String = String(cString: strerror(number))
        self.init(
            code, "cannot \(action): \(cause.prefix(1).lowercased())\(cause.dropFirst())", hint: hint,
            systemError: number)
    }

    /// The same error, said of `subject`. For errors from code that is handed bytes and knows no path.
    package func about(_ subject: some CustomStringConvertible, hint fallback: String? = nil) -> ScrubJayError {
        ScrubJayError(code, "\(subject): \(message)", hint: hint ?? fallback, systemError: systemError)
    }

    package static let cancelled: ScrubJayError = ScrubJayError(
        .cancelled, "stopped before the end", hint: "repeat the command to finish")
}

/// Runs a call that returns -1 on failure, again if a signal interrupts it.
@discardableResult
package func systemCall<Value: BinaryInteger>(_ action: @autoclosure () -> String, _ call: () -> Value) throws -> Value
{
    while true {
        let result: Value = call()
        if result >= 0 { return result }
        let number: Int32 = errno
        if number != EINTR { throw ScrubJayError(errno: number, action()) }
    }
}

/// Returns nil if `body` fails with one of these `errno` values.
@discardableResult
package func ignoring<Value>(_ numbers: Int32..., in body: () throws -> Value) throws -> Value? {
    do {
        return try body()
    } catch let error as ScrubJayError where numbers.contains(error.systemError ?? 0) {
        return nil
    }
}

/// Returns nil if a system call in `body` fails in one of these ways.
@discardableResult
package func ignoring<Value>(_ codes: ScrubJayError.Code..., in body: () throws -> Value) throws -> Value? {
    do {
        return try body()
    } catch let error as ScrubJayError where error.systemError != nil && codes.contains(error.code) {
        return nil
    }
}
