import ScrubJayFiles
import Synchronization

/// The warnings of a run that come up while content is made, however deep inside a file.
final class RunNotes: Sendable {
    private let state: Mutex<(seen: Set<BytePath>, waiting: [String])> = Mutex(([], []))

    func add(brokenSignature path: BytePath) {
        state.withLock { state in
            guard state.seen.insert(path).inserted else { return }
            state.waiting.append(
                "the signature \(path) no longer holds, since what it signs has changed; sign that again")
        }
    }

    /// Each is given once.
    func take() -> [String] {
        state.withLock { state in
            defer { state.waiting = [] }
            return state.waiting
        }
    }
}
