import FoundationEssentials
import Synchronization

/// A protected file that is being written. Without ``commit()`` it is discarded, and any earlier file stays.
///
/// For class `complete`, each call throws `locked` while the device is locked.
public final class ProtectedFileWriter: Sendable {
    /// Used only under the mutex.
    private struct Open: @unchecked Sendable {
        let change: Change
        let draft: Draft
        let writer: any ContentWriter
        let lock: Directory
    }

    /// The class that the file gets.
    public let protection: ProtectionClass

    private let metadata: FileMetadata
    /// A version under another class could be opened when this one cannot, so it is wiped and not just unlinked.
    private let wipesPredecessor: Bool
    private let gate: @Sendable () throws -> Void
    private let state: Mutex<Open?>

    init(
        _ name: BytePath, in directory: Directory, protection: ProtectionClass, keys: FileKeys?, metadata: FileMetadata,
        wipesPredecessor: Bool, lock: Directory, gate: @escaping @Sendable () throws -> Void
    ) throws {
        self.protection = protection
        self.metadata = metadata
        self.wipesPredecessor = wipesPredecessor
        self.gate = gate
        let change = Change()
        do {
            let draft = try change.draft(name, in: directory, isFindable: true)
            state = Mutex(
                Open(
                    change: change, draft: draft,
                    writer: try keys.map { try AgeContentWriter(to: draft, protection: protection, keys: $0) }
                        ?? PlainContentWriter(to: draft), lock: lock
                ))
        } catch {
            throw Self.discard(change, after: ScrubJayError(error))
        }
    }

    // If this fails, what stays is ciphertext under a reserved name, which the next command wipes.
    deinit { if let open = state.withLock({ $0 }) { _ = Self.discard(open.change, after: .cancelled) } }

    /// Appends bytes. After a failure other than `locked`, the file is discarded.
    public func write(_ data: Data) throws { try data.withUnsafeBytes(write) }

    package func write(_ bytes: UnsafeRawBufferPointer) throws {
        try gate()
        try state.withLock { state in
            guard let open = state else { throw Self.closed }
            do {
                try open.writer.write(bytes)
            } catch {
                state = nil
                throw Self.discard(open.change, after: ScrubJayError(error))
            }
        }
    }

    /// Makes the file durable, reads it back, and only then gives it its name.
    ///
    /// - Throws: `locked`, `noSpace` or `io`; `usage` if it is committed or discarded already.
    public func commit() throws {
        try gate()
        guard let open = state.withLock({ $0.take() }) else { throw Self.closed }
        let draft = open.draft
        try withExtendedLifetime(open.lock) {
            _ = try Replacer.perform(open.change) { change in
                try open.writer.finish()
                try draft.file.apply(metadata)
                do {
                    if wipesPredecessor { change.sources = [try Claim(draft.name, in: draft.directory)] }
                } catch let error as ScrubJayError where error.code == .busy || error.code == .changed {
                    // A reader still has it, and must be able to finish.
                }
                draft.supersedes = change.sources.isEmpty
            }
        }
    }

    private static let closed: ScrubJayError = ScrubJayError(
        .usage, "the file is already committed or discarded", hint: "create it again")

    private static func discard(_ change: Change, after cause: ScrubJayError) -> ScrubJayError {
        do { try Replacer.perform(change) { _ in throw cause } } catch { return ScrubJayError(error) }
        return cause
    }
}
