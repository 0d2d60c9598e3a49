import CScrubJayShim
import Glibc

extension File {
    package enum LockKind: Sendable {
        case shared, exclusive
    }

    /// Takes a whole-file lock that lasts until the file closes. Without `wait`, returns false if it is taken.
    package func lock(_ kind: LockKind, wait: Bool) throws -> Bool {
        let operation: Int32 = (kind == .shared ? LOCK_SH : LOCK_EX) | (wait ? 0 : LOCK_NB)
        return try ignoring(EAGAIN) { try systemCall("lock \(path)") { flock(descriptor, operation) } } != nil
    }

    /// It cannot fail on an open file.
    package func unlock() { flock(descriptor, LOCK_UN) }

    /// Locks a byte range, or unlocks it for nil, and returns false if another holder is in the way. These locks
    /// conflict with SQLite's POSIX locks, but belong to this descriptor, so closing another does not drop them.
    package func lockRange(_ kind: LockKind?, start: Int64, length: Int64) throws -> Bool {
        let type: Int32 = kind.map { $0 == .shared ? F_RDLCK : F_WRLCK } ?? F_UNLCK
        return try ignoring(EAGAIN, EACCES) {
            try systemCall("lock \(path)") { scrubjay_lock_range(descriptor, type, start, length) }
        } != nil
    }

    /// Whether another holder has any lock on the range.
    package func isRangeLocked(start: Int64, length: Int64) throws -> Bool {
        try systemCall("test the locks of \(path)") { scrubjay_range_is_locked(descriptor, start, length) } == 1
    }

    /// Proves that nobody else has the file open, and makes later openers wait. Throws `busy` if somebody has.
    /// Returns false where the kernel cannot tell: on another user's file, or a file system without leases.
    package func takeLease() throws -> Bool {
        if scrubjay_take_lease(descriptor) == 0 { return true }
        let number = errno
        if number == EACCES || number == EINVAL || number == ENOSYS { return false }
        throw number == EAGAIN ? ScrubJayError.inUse(path) : ScrubJayError(systemError: number, "reserve \(path)")
    }

    /// False once somebody has tried to open the leased file.
    package var holdsLease: Bool { scrubjay_holds_lease(descriptor) == 1 }

    package func dropLease() throws {
        try ignoring(EAGAIN) { try systemCall("release \(path)") { scrubjay_drop_lease(descriptor) } }
    }
}

extension ScrubJayError {
    package static func inUse(_ path: BytePath) -> ScrubJayError {
        ScrubJayError(
            .busy, "\(path) is open in another program, and was left as it is",
            hint: "stop that program, then repeat the command")
    }

    package static func changed(_ path: BytePath) -> ScrubJayError {
        ScrubJayError(
            .changed, "\(path) changed after it was planned, and was left as it is", hint: "repeat the command")
    }
}
