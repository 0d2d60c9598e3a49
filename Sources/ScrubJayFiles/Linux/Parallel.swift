import Dispatch
import Glibc
import Synchronization

/// How many threads compute at once. The bound is also one on memory.
let busyThreads: Int = max(1, min(8, sysconf(Int32(_SC_NPROCESSORS_ONLN))))

/// Runs `body` for each index on all cores. The calls must not share mutable state.
///
/// Work that `waits` for a device gets more threads than there are cores, so that the device has several requests.
package func inParallel<Value>(_ count: Int, waits: Bool = false, _ body: (Int) throws -> Value) -> [Result<
    Value, any Error
>] {
    let threads: Int = waits ? min(count / 8, 16) : min(count, busyThreads)
    if threads <= 1 { return (0..<count).map { index in Result { try body(index) } } }
    return withoutActuallyEscaping(body) { body in
        Array(unsafeUninitializedCapacity: count) { buffer, filled in
            let results = buffer
            let shared = SharedWork(count: count) { index in
                results.initializeElement(at: index, to: Result { try body(index) })
            }
            // A serial queue gets a thread of its own, however many are busy. Under a limit on tasks it may get none, so
            // this waits for the work and not for the queues.
            let helpers: Int = Helpers.take(upTo: threads - 1)
            for _ in 0..<helpers { DispatchQueue(label: "scrubjay.work").async { shared.drain() } }
            shared.finish()
            Helpers.giveBack(helpers)
            filled = count
        }
    }
}

/// Runs work that waits for a device, each piece on a thread of its own, while its maker goes on.
package final class Background {
    private var pieces: [SharedWork] = []

    package init() {}

    deinit { wait() }

    /// The pieces must not share mutable state, and the maker bounds their number.
    package func add(_ body: @escaping () -> Void) {
        let work = SharedWork(count: 1) { _ in body() }
        pieces.append(work)
        DispatchQueue(label: "scrubjay.work").async { work.drain() }
    }

    /// It runs those itself that no thread has begun.
    package func wait() {
        for piece in pieces { piece.finish() }
        pieces = []
    }
}

/// Bounds the threads that all calls of `inParallel` use together.
private enum Helpers {
    private static let free: Mutex<Int> = Mutex(32)

    static func take(upTo wanted: Int) -> Int {
        free.withLock { free in
            let taken = min(free, wanted)
            free -= taken
            return taken
        }
    }

    static func giveBack(_ count: Int) { free.withLock { $0 += count } }
}

private final class SharedWork: @unchecked Sendable {
    private var work: ((Int) -> Void)?
    private let count: Int
    private let next: Atomic<Int> = Atomic(0)
    private let ended: Atomic<Int> = Atomic(0)
    private let done: DispatchSemaphore = DispatchSemaphore(value: 0)

    /// `count` is at least 1.
    init(count: Int, work: @escaping (Int) -> Void) {
        self.count = count
        self.work = work
    }

    func drain() {
        while case let index = next.wrappingAdd(1, ordering: .relaxed).oldValue, index < count {
            run(index)
            if ended.wrappingAdd(1, ordering: .acquiringAndReleasing).newValue == count { done.signal() }
        }
    }

    /// Helps until all is done, once. A thread that starts later finds nothing to do, and does not hold the closure.
    func finish() {
        drain()
        done.wait()
        work = nil
    }

    /// A call of its own, so that the closure is released before the index counts as ended.
    @inline(never) private func run(_ index: Int) { work?(index) }
}
