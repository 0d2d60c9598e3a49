import Glibc

/// A way in which a system call fails, for callers that expect it. Only this module knows the numbers.
package struct SystemFailure: Equatable, Sendable {
    let numbers: [Int32]

    private init(_ numbers: Int32...) { self.numbers = numbers }

    package static let noSuchEntry: SystemFailure = SystemFailure(ENOENT)
    package static let notADirectory: SystemFailure = SystemFailure(ENOTDIR)
    package static let notEmpty: SystemFailure = SystemFailure(ENOTEMPTY, EEXIST)
    package static let alreadyExists: SystemFailure = SystemFailure(EEXIST)
    package static let nameTooLong: SystemFailure = SystemFailure(ENAMETOOLONG)
    /// A link was met where none is followed, or links lead in a circle.
    package static let link: SystemFailure = SystemFailure(ELOOP)
    /// The mode of a file or directory forbids it.
    package static let accessDenied: SystemFailure = SystemFailure(EACCES)
    /// Only the owner or root may do it.
    package static let notPermitted: SystemFailure = SystemFailure(EPERM)
    package static let readOnly: SystemFailure = SystemFailure(EROFS)
    package static let noSpace: SystemFailure = SystemFailure(ENOSPC, EDQUOT, EFBIG)
    /// The call does not apply to this kind of file.
    package static let invalid: SystemFailure = SystemFailure(EINVAL)
    /// The kernel lacks the key of an encrypted file.
    package static let noKey: SystemFailure = SystemFailure(ENOKEY)
    package static let noSuchDevice: SystemFailure = SystemFailure(ENODEV)
    /// It would cross from one mount, one key or one layer of an overlay to another.
    package static let crossing: SystemFailure = SystemFailure(EXDEV)
    package static let busy: SystemFailure = SystemFailure(EBUSY)
    /// The file system or the kernel does not offer it.
    package static let unsupported: SystemFailure = SystemFailure(EOPNOTSUPP, ENOTTY, ENOSYS)
    /// What was read differs from what was written.
    package static let mismatch: SystemFailure = SystemFailure(EILSEQ)
}

extension ScrubJayError {
    /// A failed system call. `action` completes the sentence "cannot ...".
    package init(systemError number: Int32, _ action: Message) {
        let (code, hint): (Code, String) =
            switch number {
            case ENOENT, ENOTDIR: (.missing, "check the path")
            case EPERM where geteuid() == 0:
                (
                    .permission,
                    "if it or its directory is immutable or append-only, run 'chattr -ia' on that; or run as its owner"
                )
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
        let cause = String(cString: strerror(number))
        self.init(
            code, "cannot \(action): \(cause.prefix(1).lowercased())\(cause.dropFirst())", hint: hint,
            systemError: number)
    }

    /// The error that a system call would give.
    package init(failure: SystemFailure, _ action: Message) { self.init(systemError: failure.numbers[0], action) }

    package func isDue(to failure: SystemFailure) -> Bool { failure.numbers.contains(systemError ?? 0) }
}

/// Runs a call that returns -1 on failure, again if a signal interrupts it.
@discardableResult
func systemCall<Value: BinaryInteger>(_ action: @autoclosure () -> Message, _ call: () -> Value) throws -> Value {
    while true {
        let result = call()
        if result >= 0 { return result }
        let number = errno
        if number != EINTR { throw ScrubJayError(systemError: number, action()) }
    }
}

/// Returns nil if `body` fails in one of these ways.
@discardableResult
package func ignoring<Value>(_ failures: SystemFailure..., in body: () throws -> Value) throws -> Value? {
    try ignoring(numbers: failures.flatMap(\.numbers), body)
}

/// The same by `errno` values, for the failures that only this module knows.
@discardableResult
func ignoring<Value>(_ numbers: Int32..., in body: () throws -> Value) throws -> Value? {
    try ignoring(numbers: numbers, body)
}

private func ignoring<Value>(numbers: @autoclosure () -> [Int32], _ body: () throws -> Value) throws -> Value? {
    do {
        return try body()
    } catch let error as ScrubJayError where numbers().contains(error.systemError ?? 0) {
        return nil
    }
}
