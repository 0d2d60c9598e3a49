import ScrubJay
import ScrubJayFormats
import Synchronization

/// Results go to standard output, and all else to standard error.
enum Console {
    private static let current: Mutex<Censor> = Mutex(.standard)

    /// All results, warnings and errors go through it. A plan brings its own, which knows the run's secrets too.
    static var censor: Censor {
        get { current.withLock { $0 } }
        set { current.withLock { $0 = newValue } }
    }

    /// Prints a result, in which users' names may stand.
    static func show(_ lines: [String], to file: File = .standardOutput) throws {
        try print(lines.map(censor.text), to: file)
    }

    static func print(_ line: String) throws { try print([line]) }

    static func print(_ lines: [String], to file: File = .standardOutput) throws {
        for start in stride(from: 0, to: lines.count, by: 1024) {
            try file.write(Array((lines[start...].prefix(1024).joined(separator: "\n") + "\n").utf8), at: nil)
        }
    }

    static func print(_ json: JSONValue) throws {
        try censor.json(json).write { try File.standardOutput.write($0, at: nil) }
    }

    /// If standard error is gone there is nowhere to say so, and the exit code still tells.
    static func say(_ text: String, ending: String = "\n") {
        try? File.standardError.write(Array((text + ending).utf8), at: nil)
    }

    static func warn(_ text: String) { say("warning: \(censor.text(text).printable)") }

    static func report(_ error: ScrubJayError) { report([error]) }

    /// Names each error once, and gives a hint after the last of those that share it.
    static func report(_ errors: [ScrubJayError]) {
        var lines: [String] = []
        for (index, error) in errors.enumerated() {
            let next: ScrubJayError? = index + 1 < errors.count ? errors[index + 1] : nil
            if next?.message != error.message { lines.append("error: \(censor.error(error).message.printable)") }
            if let remedy = error.remedy, remedy != next?.remedy {
                if case .commands(let commands) = remedy {
                    lines += ["hint: type these"] + commands.map { "    \($0.printable)" }
                } else {
                    lines.append("hint: \(censor.text(remedy.forCommandLine).printable)")
                }
            }
        }
        if !lines.isEmpty { say(lines.joined(separator: "\n")) }
    }
}

extension Int64 {
    /// Such as `812 B` or `3.2 MB`.
    var asSize: String {
        guard self >= 1000 else { return "\(self) B" }
        var tenths = self / 100
        var unit = 0
        while tenths >= 10000 {
            tenths = tenths / 1000
            unit += 1
        }
        return (tenths < 100 ? "\(tenths / 10).\(tenths % 10)" : "\(tenths / 10)") + " "
            + ["kB", "MB", "GB", "TB", "PB", "EB"][unit]
    }
}

extension Int {
    /// Such as `1 file` or `100,000 files`.
    func of(_ noun: String) -> String { "\(grouped) \(noun)\(self == 1 ? "" : "s")" }

    var grouped: String {
        self < 1000 ? String(self) : (self / 1000).grouped + "," + String(self % 1000 + 1000).dropFirst()
    }
}

extension String {
    func padded(to width: Int) -> String { self + String(repeating: " ", count: Swift.max(0, width - count)) }
    func rightAligned(to width: Int) -> String { String(repeating: " ", count: Swift.max(0, width - count)) + self }

    func wrapped(to width: Int) -> [String] {
        split(separator: " ").reduce(into: []) { lines, word in
            if let last = lines.last, last.count + word.count < width {
                lines[lines.count - 1] += " " + word
            } else {
                lines.append(String(word))
            }
        }
    }
}
