import Dispatch
import Glibc
import Synchronization

/// Runs the jobs that need much memory, one at a time and all on one thread.
///
/// Taking turns is not enough: each thread has a heap of its own, and keeps what it has once needed.
package final class Workbench: Sendable {
    /// The semaphores order every access to `job`.
    private final class Channel: @unchecked Sendable {
        var job: (() -> Void)?
        let posted: DispatchSemaphore = DispatchSemaphore(value: 0)
        let finished: DispatchSemaphore = DispatchSemaphore(value: 0)

        func serve() {
            while true {
                posted.wait()
                guard job != nil else { return }
                job?()
                job = nil
                finished.signal()
            }
        }
    }

    private let channel: Mutex<Channel?> = Mutex(nil)

    package init() {}

    deinit { channel.withLock { _ = $0?.posted.signal() } }

    /// Waits for `body` to finish. It must not call this again.
    package func run(_ body: () throws -> Void) throws {
        try channel.withLock { stored in
            let channel = try stored ?? Self.start()
            stored = channel
            var result: Result<Void, any Error> = .success(())
            withoutActuallyEscaping(body) { body in
                channel.job = { result = Result(catching: body) }
                channel.posted.signal()
                channel.finished.wait()
            }
            try result.get()
        }
    }

    private static func start() throws -> Channel {
        let channel = Channel()
        let reference = Unmanaged.passRetained(channel)
        var thread = pthread_t()
        let failure: Int32 = pthread_create(
            &thread, nil,
            { pointer in
                pointer.map { Unmanaged<Channel>.fromOpaque($0) }?.takeRetainedValue().serve()
                return nil
            }, reference.toOpaque())
        guard failure == 0 else {
            reference.release()
            throw ScrubJayError(systemError: failure, "start a thread")
        }
        pthread_detach(thread)
        return channel
    }
}
