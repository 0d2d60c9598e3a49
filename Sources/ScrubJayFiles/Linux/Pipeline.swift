import Dispatch
import Synchronization

/// Runs jobs on all cores while their maker goes on, and gives it the results in order. One thread calls it.
package final class Pipeline<Value> {
    private let jobs: JobQueue<Value>
    private let deliver: (Result<Value, any Error>) throws -> Void

    /// The maker waits while the unfinished jobs weigh more than `capacity`. With 0, it runs each itself.
    ///
    /// No thread is woken for less than a `batch` of jobs, which pays where they are small and come one by one.
    package init(capacity: Int, batch: Int = 1, deliver: @escaping (Result<Value, any Error>) throws -> Void) {
        jobs = JobQueue(capacity: capacity, batch: batch)
        self.deliver = deliver
    }

    /// Jobs that have not begun are dropped.
    deinit { jobs.wait(dropping: true) }

    /// The jobs must not share mutable state.
    package func add(weight: Int = 1, _ job: @escaping () throws -> Value) throws {
        guard jobs.capacity > 0 else { return try deliver(Result { try job() }) }
        if jobs.add(JobQueue.QueuedWork(weight: weight, run: job)) { try collect() }
    }

    /// Whether `add` might wait.
    package var isFull: Bool { jobs.isFull }

    /// Delivers the results that are ready.
    package func collect() throws { try jobs.takeResults().forEach(deliver) }

    package func finish() throws {
        jobs.wait(dropping: false)
        try collect()
    }
}

private final class JobQueue<Value>: @unchecked Sendable {
    final class QueuedWork: @unchecked Sendable {
        let weight: Int
        var run: (() throws -> Value)?
        var result: Result<Value, any Error>?

        init(weight: Int, run: @escaping () throws -> Value) {
            self.weight = weight
            self.run = run
        }
    }

    private struct State {
        /// All whose results have not been taken. The first `begun` of them have been started.
        var jobs: [QueuedWork] = []
        var begun: Int = 0
        var load: Int = 0
        var workers: Int = 0
        var isMakerWaiting: Bool = false
    }

    let capacity: Int
    private let batch: Int
    private let state: Mutex<State> = Mutex(State())
    private let group: DispatchGroup = DispatchGroup()
    private let room: DispatchSemaphore = DispatchSemaphore(value: 0)

    init(capacity: Int, batch: Int) {
        self.capacity = capacity
        self.batch = batch
    }

    var isFull: Bool { state.withLock { $0.load >= capacity } }

    /// Returns whether it had to wait, or many results may be ready.
    func add(_ job: QueuedWork) -> Bool {
        let (starts, waits, isLong): (Bool, Bool, Bool) = state.withLock { state in
            state.jobs.append(job)
            state.load += job.weight
            state.isMakerWaiting = state.load > capacity
            let starts =
                state.workers < busyThreads && (state.jobs.count - state.begun >= batch || state.isMakerWaiting)
            if starts { state.workers += 1 }
            return (starts, state.isMakerWaiting, state.jobs.count.isMultiple(of: 1024))
        }
        // A serial queue gets a thread of its own, however many are busy.
        if starts { DispatchQueue(label: "scrubjay.work").async(group: group) { self.work() } }
        if waits { room.wait() }
        return waits || isLong
    }

    func wait(dropping: Bool) {
        let isUnattended: Bool = state.withLock { state in
            if dropping { state.jobs.removeSubrange(state.begun...) }
            guard state.workers == 0 else { return false }
            state.workers = 1
            return true
        }
        if isUnattended { work() }
        group.wait()
    }

    func takeResults() -> [Result<Value, any Error>] {
        let done: [QueuedWork] = state.withLock { state in
            let done = Array(state.jobs.prefix { $0.result != nil })
            state.jobs.removeFirst(done.count)
            state.begun -= done.count
            return done
        }
        return done.compactMap(\.result)
    }

    private func work() {
        while let job = nextJob() {
            let result = job.run.map { run in Result { try run() } }
            job.run = nil
            state.withLock { state in
                job.result = result
                state.load -= job.weight
                // Waking the maker for each job would cost more than a small one takes.
                guard state.isMakerWaiting,
                    state.load <= capacity / 2 || state.begun == state.jobs.count && state.load <= capacity
                else { return }
                state.isMakerWaiting = false
                room.signal()
            }
        }
    }

    private func nextJob() -> QueuedWork? {
        state.withLock { state in
            guard state.begun < state.jobs.count else {
                state.workers -= 1
                return nil
            }
            state.begun += 1
            return state.jobs[state.begun - 1]
        }
    }
}
