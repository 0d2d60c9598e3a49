import Synchronization

/// Counts the bytes of a long job and carries the request to stop it.
package final class Meter: Sendable {
    private let bytes: Atomic<Int64> = Atomic(0)
    private let expected: Atomic<Int64> = Atomic(0)
    private let stopped: Atomic<Bool> = Atomic(false)

    private let outer: Meter?

    /// One with an `outer` counts for itself, and stops with that.
    package init(within outer: Meter? = nil) { self.outer = outer }

    package var completed: Int64 { bytes.load(ordering: .relaxed) }
    package var total: Int64 { expected.load(ordering: .relaxed) }
    package var isCancelled: Bool { stopped.load(ordering: .relaxed) || outer?.isCancelled == true }

    package func expect(_ count: Int64) { expected.wrappingAdd(count, ordering: .relaxed) }
    package func add(_ count: Int64) { bytes.wrappingAdd(count, ordering: .relaxed) }

    /// Safe to call from a signal handler.
    package func cancel() { stopped.store(true, ordering: .relaxed) }

    /// Counts work done, and throws if the job should stop.
    package func advance(_ count: Int64 = 0) throws {
        add(count)
        if isCancelled { throw ScrubJayError.cancelled }
    }
}
