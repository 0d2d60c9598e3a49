import CScrubJayShim
import Glibc

/// A program whose output is read through a pipe. If it has not been waited for, it is killed.
package final class ChildProcess {
    package let output: File
    private var id: Int32?

    /// Those of this process, as `NAME=value`.
    package static var ownVariables: [BytePath] {
        sequence(first: scrubjay_environment()) { $0 + 1 }.lazy.map(\.pointee).prefix { $0 != nil }.compactMap {
            $0.map { BytePath(bytes: [UInt8](cString: $0)) }
        }
    }

    /// It gets `files` as its descriptors from 3 on. Without `errors`, it shares our standard error.
    package init(
        _ words: [BytePath], variables: [BytePath], input: File? = nil, errors: File? = nil, files: [File] = []
    ) throws {
        var ends: [Int32] = [-1, -1]
        try systemCall("make a pipe") { scrubjay_pipe(&ends) }
        output = File(descriptor: ends[0], path: "its output")
        let given = try [input ?? File(userPath: "/dev/null"), File(descriptor: ends[1], path: "its output")]
        let descriptors = given.map(\.descriptor) + [errors?.descriptor ?? STDERR_FILENO] + files.map(\.descriptor)
        defer { withExtendedLifetime((given, errors, files)) {} }
        id = try Self.start(words, variables: variables, descriptors: descriptors)
    }

    deinit {
        guard let id else { return }
        kill(id, SIGKILL)
        waitpid(id, nil, 0)
    }

    /// - Throws: `io` unless it exits with at most `tolerated`.
    package func wait(tolerating tolerated: Int32 = 0) throws {
        guard let id = id.take() else { return }
        var status: Int32 = 0
        try systemCall("wait for it") { waitpid(id, &status, 0) }
        let ending = Ending(status: status)
        if (ending.code ?? .max) > tolerated { throw ScrubJayError(.io, "\(ending.description)") }
    }

    /// How a process has ended.
    package struct Ending: Sendable {
        let status: Int32

        /// Nil if a signal has ended it.
        package var code: Int32? { status & 0x7F == 0 ? status >> 8 : nil }
        package var description: String { code.map { "it exited with \($0)" } ?? "signal \(status & 0x7F) ended it" }
    }

    /// Starts a program with these descriptors as its 0, 1 and so on, and returns its id.
    static func start(_ words: [BytePath], variables: [BytePath], descriptors: [Int32]) throws -> Int32 {
        let lists: [[UnsafeMutablePointer<CChar>?]] = [words, variables].map {
            $0.map { strdup($0.bytes.map(CChar.init(truncatingIfNeeded:)) + [0]) } + [nil]
        }
        defer { for word in lists[0] + lists[1] { free(word) } }
        return try systemCall("start \(words[0])") {
            scrubjay_start(lists[0], lists[1], descriptors, Int32(descriptors.count))
        }
    }
}
