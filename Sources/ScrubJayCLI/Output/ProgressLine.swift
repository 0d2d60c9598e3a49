import ScrubJay
import Synchronization

/// One line on standard error, redrawn, for work that has taken over a second.
final class ProgressLine: Sendable {
    private let verb: String
    private let bytes: Int64?
    private let state: Mutex<(start: ContinuousClock.Instant?, isShown: Bool)> = Mutex((nil, false))

    init(verb: String, bytes: Int64?) {
        self.verb = verb
        self.bytes = bytes
    }

    func show(_ progress: WorkProgress) {
        // Until the first byte is done there may be a prompt on the line.
        guard progress.completed > 0 else { return }
        draw { seconds in
            let total: Int64 = bytes.flatMap { $0 > 0 ? $0 : nil } ?? progress.total
            let done = min(Double(total) * progress.fraction, 0x1p62)
            let left = Int(min(seconds / progress.fraction - seconds, 1e7).rounded(.up))
            let time: String = left < 120 ? "\(left) s" : left < 7200 ? "\(left / 60) min" : "\(left / 3600) h"
            return "\(Int64(done).asSize) of \(total.asSize), \(Int64(done / seconds).asSize)/s, \(time) left"
        }
    }

    /// For work whose size is not known.
    func showTime() { draw { "\(Int($0)) s" } }

    func erase() { if state.withLock({ $0.isShown }) { Console.say("\r\u{1B}[K", ending: "") } }

    private func draw(_ text: (Double) -> String) {
        state.withLock { state in
            let start: ContinuousClock.Instant = state.start ?? .now - .milliseconds(100)
            state.start = start
            let seconds: Double = (ContinuousClock.now - start) / .seconds(1)
            guard seconds >= 1 else { return }
            Console.say("\r\(verb): \(text(seconds))\u{1B}[K", ending: "")
            state.isShown = true
        }
    }
}
