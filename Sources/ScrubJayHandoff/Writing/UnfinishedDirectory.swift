import Synchronization

/// A directory of a copy whose files other threads are making. It gets its mode and its times once the last is there.
final class UnfinishedDirectory: Sendable {
    private let state: Mutex<(expected: Int, ending: (@Sendable () throws -> Void)?)> = Mutex((1, nil))

    func expect() { state.withLock { $0.expected += 1 } }

    func arrive() throws {
        let ending = state.withLock { state in
            state.expected -= 1
            return state.expected == 0 ? state.ending : nil
        }
        try ending?()
    }

    /// No further file is expected. `ending` runs now, or after the last.
    func finish(_ ending: @escaping @Sendable () throws -> Void) throws {
        state.withLock { $0.ending = ending }
        try arrive()
    }
}
