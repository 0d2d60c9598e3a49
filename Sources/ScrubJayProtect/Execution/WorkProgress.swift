import Dispatch
import ScrubJayFiles

/// How far a long job has got. Every pass over a byte counts, so the total is a multiple of the files' size.
public struct WorkProgress: Sendable {
    /// The bytes read and written so far.
    public let completed: Int64
    /// The bytes expected in all. It grows while a scan or a check finds more files.
    public let total: Int64

    /// From 0 to 1.
    public var fraction: Double { total > 0 ? Double(completed) / Double(total) : 0 }
}

extension Meter {
    package var progress: WorkProgress {
        let done = completed
        return WorkProgress(completed: done, total: max(total, done))
    }

    /// Runs `body`, and meanwhile reports ten times a second from another thread. No report follows its return.
    package func observed<Value>(by observer: (@Sendable (WorkProgress) -> Void)?, _ body: () throws -> Value) rethrows
        -> Value
    {
        guard let observer else { return try body() }
        let queue = DispatchQueue(label: "scrubjay.progress")
        let timer: any DispatchSourceTimer = DispatchSource.makeTimerSource(queue: queue)
        timer.schedule(deadline: .now() + .milliseconds(100), repeating: .milliseconds(100))
        timer.setEventHandler { observer(self.progress) }
        timer.activate()
        defer {
            queue.sync {
                timer.cancel()
                observer(progress)
            }
        }
        return try body()
    }

    /// Runs blocking work off the cooperative pool. Cancelling the task stops it at its next safe point.
    package static func run<Value: Sendable>(
        progress: (@Sendable (WorkProgress) -> Void)?, _ body: @escaping @Sendable (Meter) throws -> Value
    ) async throws -> Value {
        let meter = Meter()
        return try await withTaskCancellationHandler {
            try await withCheckedThrowingContinuation { continuation in
                DispatchQueue.global().async {
                    continuation.resume(with: Result { try meter.observed(by: progress) { try body(meter) } })
                }
            }
        } onCancel: {
            meter.cancel()
        }
    }
}
