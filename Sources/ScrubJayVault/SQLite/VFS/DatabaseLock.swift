import ScrubJayFiles

/// SQLite's file locks, on the bytes that its Unix VFS uses: https://www.sqlite.org/lockingv3.html
///
/// SQLite's readers lock the whole shared range and its writers need all of it. Our readers lock only the first byte,
/// which stops writers just as well and leaves the other bytes for `fence`.
final class DatabaseLock {
    /// The raw values are SQLite's.
    enum Level: Int32, Comparable {
        case unlocked, shared, reserved, pending, exclusive

        static func < (left: Level, right: Level) -> Bool { left.rawValue < right.rawValue }
    }

    /// The page that holds this byte is never used.
    static let pendingByte: Int64 = 0x4000_0000
    private static let reservedByte: Int64 = pendingByte + 1
    private static let sharedStart: Int64 = pendingByte + 2
    private static let end: Int64 = sharedStart + 510

    private let file: File
    private var level: Level = .unlocked
    private var fenceByte: Int64?

    init(_ file: File) { self.file = file }

    /// Returns false if another connection is in the way.
    func raise(to wanted: Level) throws -> Bool {
        guard wanted > level else { return true }
        switch wanted {
        case .unlocked, .shared:
            if try !isWriterWaiting(), try set(.shared, Self.sharedStart..<Self.sharedStart + 1) { level = .shared }
        case .reserved:
            if try set(.exclusive, Self.reservedByte..<Self.sharedStart) { level = .reserved }
        case .pending, .exclusive:
            guard try set(.exclusive, Self.pendingByte..<Self.reservedByte) else { return false }
            level = .pending
            if try set(.exclusive, Self.sharedStart..<Self.end) { level = .exclusive }
        }
        return level >= wanted
    }

    func lower(to wanted: Level) throws {
        guard wanted < level else { return }
        if wanted == .unlocked {
            try set(nil, Self.pendingByte..<Self.end)
            fenceByte = nil
        } else {
            try set(.shared, Self.sharedStart..<Self.sharedStart + 1)
            try set(nil, Self.sharedStart + 1..<(fenceByte ?? Self.end))
            if let fenceByte { try set(nil, fenceByte + 1..<Self.end) }
            try set(nil, Self.pendingByte..<Self.sharedStart)
        }
        level = wanted
    }

    /// Keeps stock SQLite out until the next unlock, and lets our own readers in. Returns false if it is in already.
    ///
    /// A stock connection in WAL mode writes under a mere shared lock, which it holds for as long as it is open.
    func fence() throws -> Bool {
        for _ in 0..<4 where fenceByte == nil {
            let byte: Int64 = .random(in: Self.sharedStart + 1..<Self.end)
            if try set(.exclusive, byte..<byte + 1) { fenceByte = byte }
        }
        return fenceByte != nil
    }

    /// Whether another connection is in a write transaction.
    func isReservedElsewhere() throws -> Bool { try file.isRangeLocked(start: Self.reservedByte, length: 1) }

    /// A writer that waits holds the pending byte, so that new readers do not starve it.
    private func isWriterWaiting() throws -> Bool {
        guard try file.isRangeLocked(start: Self.pendingByte, length: 1) else { return false }
        // Stock readers pass through that byte too, with a shared lock.
        guard try set(.shared, Self.pendingByte..<Self.reservedByte) else { return true }
        try set(nil, Self.pendingByte..<Self.reservedByte)
        return false
    }

    @discardableResult
    private func set(_ kind: File.LockKind?, _ bytes: Range<Int64>) throws -> Bool {
        // A length of zero would mean "to the end of the file".
        try bytes.isEmpty || file.lockRange(kind, start: bytes.lowerBound, length: bytes.upperBound - bytes.lowerBound)
    }
}
