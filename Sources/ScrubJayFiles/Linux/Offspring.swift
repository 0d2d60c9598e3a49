import Glibc

/// A command that this process has started, with all that it starts in turn.
package struct Offspring {
    private static let patience: Duration = .seconds(10)

    /// Zero if this process has not started it.
    let first: Int32
    /// What those of an earlier process have in their environment.
    private var mark: BytePath?

    /// The `identity` of an earlier process's command, which may have dropped its environment.
    private var command: String?

    /// Tells the command from every other process, also after a reboot.
    package var identity: String? { Self.identity(of: first) }

    init(first: Int32) { self.first = first }

    /// What a process that has been killed had started.
    package init(leftBy run: String, command: String?) {
        self.command = command
        first = 0
        mark = Self.variable(of: run)
    }

    /// Its name is the run's own, so an attempt inside an attempt has both.
    static func variable(of run: String) -> BytePath { "SCRUBJAY_ATTEMPT_\(run)=1".bytePath }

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
            if mark == nil { _ = reap() }
            let living = try descendants()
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
    private func descendants() throws -> [Int32] {
        var children: [Int32: [Int32]] = [:]
        var parents: [Int32: Int32] = [:]
        for name in try ignoring(.noSuchEntry, in: { try Directory(shellOf: "/proc").names() }) ?? [] {
            // A process may end at any moment. Its line is "ID (NAME) STATE PARENT ...".
            guard let id = Int32(name.description), let line = try? Host.readIfAccessible("/proc/\(id)/stat".bytePath),
                let end = line.lastIndex(of: UInt8(ascii: ")"))
            else { continue }
            let fields = String(decoding: line[end...], as: UTF8.self).split(separator: " ")
            let isGuard = line[..<end].reversed().starts(with: "(key-guard".utf8.reversed())
            guard fields.count > 2, fields[1] != "Z", !isGuard, let parent = Int32(fields[2]) else { continue }
            children[parent, default: []].append(id)
            parents[id] = parent
        }
        let own = Set(sequence(first: getpid()) { parents[$0] }.prefix(parents.count))
        var found = parents.keys.filter { !own.contains($0) && isMarked($0) }
        var generation: [Int32] = mark == nil ? [getpid()] : found
        while !generation.isEmpty {
            generation = generation.flatMap { children.removeValue(forKey: $0) ?? [] }
            found += generation
        }
        return found
    }

    private static func identity(of id: Int32) -> String? {
        guard let start = ProcessTable.statusFields(of: id)?[19],
            let boot = try? Host.readIfAccessible("/proc/sys/kernel/random/boot_id")
        else { return nil }
        return "\(id) \(start) \(String(decoding: boot.prefix(36), as: UTF8.self))"
    }

    private func isMarked(_ id: Int32) -> Bool {
        if command?.hasPrefix("\(id) ") == true, Self.identity(of: id) == command { return true }
        guard let mark, let variables = try? Host.readIfAccessible("/proc/\(id)/environ".bytePath) else { return false }
        return variables.split(separator: 0).contains { $0.elementsEqual(mark.bytes) }
    }
}
