import Glibc

/// The signals with which a person or a service manager asks a process to end. For a process of our own.
package enum Signals {
    private static let ending: [Int32] = [SIGINT, SIGTERM, SIGHUP]
    /// The first of them cancels this meter while `cancellingMeter` runs. A signal handler can reach only globals.
    package static let meter: Meter = Meter()
    nonisolated(unsafe) private static var echoing: (descriptor: Int32, settings: termios) = (-1, termios())

    /// While `body` runs, a first signal cancels `meter`, and a second ends the process.
    package static func cancellingMeter<Value>(_ body: () throws -> Value) rethrows -> Value {
        _ = meter
        let cancel: @convention(c) (Int32) -> Void = { number in
            Signals.meter.cancel()
            signal(number, SIG_DFL)
        }
        return try handling(with: cancel, body)
    }

    /// Turns the terminal's echo off while `body` runs, and on again even if a signal ends the process.
    package static func withoutEcho<Value>(on terminal: File, _ body: () throws -> Value) throws -> Value {
        var settings = termios()
        try systemCall("read the terminal's settings") { tcgetattr(terminal.descriptor, &settings) }
        echoing = (terminal.descriptor, settings)
        settings.c_lflag &= ~tcflag_t(ECHO)
        let restore: @convention(c) (Int32) -> Void = { number in
            tcsetattr(Signals.echoing.descriptor, TCSANOW, &Signals.echoing.settings)
            signal(number, SIG_DFL)
            raise(number)
        }
        return try handling(with: restore) {
            try systemCall("turn off the terminal's echo") { tcsetattr(terminal.descriptor, TCSANOW, &settings) }
            defer { tcsetattr(terminal.descriptor, TCSANOW, &echoing.settings) }
            return try body()
        }
    }

    private static func handling<Value>(with handler: @convention(c) (Int32) -> Void, _ body: () throws -> Value)
        rethrows -> Value
    {
        let earlier = ending.map { signal($0, handler) }
        // What nohup or a shell has set to be ignored stays so.
        for (number, old) in zip(ending, earlier) where unsafeBitCast(old, to: Int.self) == 1 {
            signal(number, SIG_IGN)
        }
        defer { for (number, old) in zip(ending, earlier) { signal(number, old) } }
        return try body()
    }
}
