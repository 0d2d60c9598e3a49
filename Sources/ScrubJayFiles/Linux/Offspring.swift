import Glibc

/// A command that this process has started, with all that it starts in turn.
package struct Offspring {
    private static let patience: Duration = .seconds(10)

    let first: Int32

    /// Waits for the command itself. If the meter is cancelled, it gives nil at once.
    package func wait(meter: Meter) -> ChildProcess.Ending? {
        while !meter.isCancelled {
            if let ending = reap() { return ending }
            Host.sleep(microseconds: 2000)
        }
        return nil
    }

    /// Asks those that are left to end, and kills them if they do not. Returns how many there were.
    package func end() throws -> Int {
        let deadline = ContinuousClock.now + Self.patience
        var asked: Set<Int32> = []
        // One that cannot be killed either is found by the files that it holds.
        while ContinuousClock.now < deadline + Self.patience {
            _ = reap()
            let living = try Self.descendants()
            if living.isEmpty { break }
            for id in living where asked.insert(id).inserted || ContinuousClock.now > deadline {
                kill(id, ContinuousClock.now > deadline ? SIGKILL : SIGTERM)
            }
            Host.sleep(microseconds: 20_000)
        }
        return asked.count
    }

    /// Orphans are reaped too, since a program that waits for a server to stop takes a zombie for a living one.
    private func reap() -> ChildProcess.Ending? {
        var status: Int32 = 0
        while case let id = waitpid(-1, &status, WNOHANG), id > 0 {
            if id == first { return ChildProcess.Ending(status: status) }
        }
        return nil
    }

    /// Without the key guards, which end by themselves.
    private static func descendants() throws -> [Int32] {
        var children: [Int32: [Int32]] = [:]
        for name in try ignoring(.noSuchEntry, in: { try Directory(shellOf: "/proc").names() }) ?? [] {
            // A process may end at any moment. Its line is "ID (NAME) STATE PARENT ...".
            guard let id = Int32(name.description), let line = try? Host.readIfAccessible("/proc/\(id)/stat".bytePath),
                let end = line.lastIndex(of: UInt8(ascii: ")"))
            else { continue }
            let fields = String(decoding: line[end...], as: UTF8.self).split(separator: " ")
            let isGuard = line[..<end].reversed().starts(with: "(key-guard".utf8.reversed())
            guard fields.count > 2, fields[1] != "Z", !isGuard, let parent = Int32(fields[2]) else { continue }
            children[parent, default: []].append(id)
        }
        var found: [Int32] = []
        var generation: [Int32] = [getpid()]
        while !generation.isEmpty {
            generation = generation.flatMap { children.removeValue(forKey: $0) ?? [] }
            found += generation
        }
        return found
    }
}
