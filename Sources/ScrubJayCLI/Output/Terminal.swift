import ScrubJay

/// The person at the keyboard, if there is one.
enum Terminal {
    /// Standard input may be data, so the questions go to the controlling terminal.
    static var isPresent: Bool { File.standardError.isTerminal && (try? File(userPath: "/dev/tty")) != nil }

    static func confirm(_ question: String) throws -> Bool {
        Console.say("\(question) [y/N] ", ending: "")
        return ["y", "yes"].contains(
            String(decoding: try readLine(.standardInput).filter { $0 > 0x20 }, as: UTF8.self).lowercased())
    }

    static func askPasscode(_ prompt: String) throws -> Passcode {
        var line = try askSecret(prompt, at: File(userPath: "/dev/tty", writable: true))
        defer { line.cleanse() }
        return try Passcode(line: line, source: "what was typed")
    }

    /// Reads a line without showing it.
    static func askSecret(_ prompt: String, at terminal: File) throws -> [UInt8] {
        try Signals.withoutEcho(on: terminal) {
            Console.say("\(prompt): ", ending: "")
            defer { Console.say("") }
            return try readLine(terminal)
        }
    }

    /// Runs long work with a progress line. A first signal stops it at a safe point; a second kills it, which is safe too.
    /// `bytes` is the size that the whole is shown as.
    static func working<Value>(_ verb: String, bytes: Int64? = nil, _ body: (Meter) throws -> Value) throws -> Value {
        let line: ProgressLine? = File.standardError.isTerminal ? ProgressLine(verb: verb, bytes: bytes) : nil
        defer { line?.erase() }
        var observer: (@Sendable (WorkProgress) -> Void)?
        if let line { observer = { line.show($0) } }
        return try Signals.cancellingMeter { try Signals.meter.observed(by: observer) { try body(Signals.meter) } }
    }

    /// Makes a plan, and says so if that takes over a second. A signal may simply kill it.
    static func planning(_ body: (Meter) throws -> Plan) throws -> Plan {
        guard File.standardError.isTerminal else { return try body(Meter()) }
        let line = ProgressLine(verb: "planning", bytes: nil)
        let meter = Meter()
        defer { line.erase() }
        return try meter.observed(by: { _ in line.showTime() }) { try body(meter) }
    }

    private static func readLine(_ file: File) throws -> [UInt8] {
        var line: [UInt8] = []
        line.reserveCapacity(4096)
        while let byte = try file.read(count: 1, at: nil).first, byte != UInt8(ascii: "\n") { line.append(byte) }
        return line.last == UInt8(ascii: "\r") ? line.dropLast() : line
    }
}
