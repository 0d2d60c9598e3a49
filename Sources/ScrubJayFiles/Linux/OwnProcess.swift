import CScrubJayShim
import Glibc

/// The settings of a process that is ours alone, and the way back to those that it started with.
package struct OwnProcess: Sendable {
    private var core: rlimit = rlimit()
    private var descriptors: rlimit = rlimit()
    private let onLargeFile: sig_t?

    /// No core dumps, little idle memory, and as many descriptors as it may have.
    package init() throws {
        scrubjay_return_large_blocks()
        // A limit on file size then fails one write, and does not kill the process.
        onLargeFile = signal(SIGXFSZ, SIG_IGN)
        try systemCall("read the limit on core dumps") { getrlimit(RLIMIT_CORE.rawValue.asResource, &core) }
        try Self.set(RLIMIT_CORE, to: rlimit(rlim_cur: 0, rlim_max: core.rlim_max))
        try systemCall("turn off core dumps") { scrubjay_forbid_dumps() }
        try systemCall("read the limit on open files") { getrlimit(RLIMIT_NOFILE.rawValue.asResource, &descriptors) }
        let raised = max(descriptors.rlim_cur, min(descriptors.rlim_max, 8192))
        try Self.set(RLIMIT_NOFILE, to: rlimit(rlim_cur: raised, rlim_max: descriptors.rlim_max))
        // A closed standard stream would hand its number to the next file opened, and output would go into that file.
        for descriptor: Int32 in 0...2 where fcntl(descriptor, F_GETFD) < 0 {
            try systemCall("open /dev/null") { open("/dev/null", descriptor == 0 ? O_WRONLY : O_RDONLY) }
        }
    }

    /// Lowers the hard limit too, which cannot be undone.
    package func forbidCoreDumpsForGood() throws { try Self.set(RLIMIT_CORE, to: rlimit(rlim_cur: 0, rlim_max: 0)) }

    /// Makes sure that no inherited descriptor of one of these files or pipes outlives `become`.
    package func withhold(_ paths: [BytePath]) throws {
        let secrets = Set(paths.compactMap { Host.identity(ofTarget: $0 == "-" ? "/dev/stdin" : $0) })
        guard !secrets.isEmpty else { return }
        let names = try ignoring(ENOENT) { try Directory(shellOf: "/proc/self/fd").names() } ?? []
        for descriptor in names.compactMap({ Int32($0.description) }) where isatty(descriptor) == 0 {
            guard let status = try? File(descriptor: descriptor, path: "", owned: false).status(),
                secrets.contains(status.identity)
            else { continue }
            let nothing = try File(userPath: "/dev/null")
            try systemCall("close descriptor \(descriptor)") { dup2(nothing.descriptor, descriptor) }
            withExtendedLifetime(nothing) {}
        }
    }

    /// Replaces the process with a command, which is looked for in `PATH`. A variable whose value is nil is unset.
    package func become(_ words: [BytePath], variables: [(name: String, value: [UInt8]?)], keeping files: [File]) throws
        -> Never
    {
        for (name, value) in variables {
            try systemCall("set the variable \(name)") {
                value.map { BytePath(bytes: $0).withCString { setenv(name, $0, 1) } } ?? unsetenv(name)
            }
        }
        for file in files { try systemCall("pass on \(file.path)") { scrubjay_keep_across_exec(file.descriptor) } }
        let list = words.map { strdup($0.bytes.map { CChar(truncatingIfNeeded: $0) } + [0]) }
        try Self.set(RLIMIT_NOFILE, to: descriptors)
        try Self.set(RLIMIT_CORE, to: core)
        signal(SIGXFSZ, onLargeFile)
        let number = withExtendedLifetime(files) { words[0].withCString { execvp($0, list + [nil]) < 0 ? errno : 0 } }
        throw CommandNotStarted(
            cause: ScrubJayError(systemError: number, "run \(words[0])"), isMissing: number == ENOENT)
    }

    /// Starts a command with the settings that this process started with. With `isQuiet` its output goes to standard error.
    package func start(_ words: [BytePath], as run: String, isQuiet: Bool) throws -> Offspring {
        try systemCall("watch over \(words[0])") { scrubjay_adopt_orphans() }
        var raised = rlimit()
        try systemCall("read the limit on open files") { getrlimit(RLIMIT_NOFILE.rawValue.asResource, &raised) }
        try Self.set(RLIMIT_NOFILE, to: descriptors)
        try Self.set(RLIMIT_CORE, to: core)
        signal(SIGXFSZ, onLargeFile)
        let started = Result {
            try ChildProcess.start(
                words, variables: ChildProcess.ownVariables + [Offspring.variable(of: run)],
                descriptors: isQuiet ? [0, 2] : [])
        }
        signal(SIGXFSZ, SIG_IGN)
        try Self.set(RLIMIT_NOFILE, to: raised)
        try forbidCoreDumpsForGood()
        return Offspring(first: try started.get())
    }

    private static func set(_ resource: __rlimit_resource, to limit: rlimit) throws {
        var limit = limit
        try systemCall("set a limit of the process") { setrlimit(resource.rawValue.asResource, &limit) }
    }
}

package struct CommandNotStarted: Error {
    package let cause: ScrubJayError
    package let isMissing: Bool
}
