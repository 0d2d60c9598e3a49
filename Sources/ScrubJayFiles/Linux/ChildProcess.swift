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
        let lists: [[UnsafeMutablePointer<CChar>?]] = [words, variables].map {
            $0.map { strdup($0.bytes.map(CChar.init(truncatingIfNeeded:)) + [0]) } + [nil]
        }
        defer { for word in lists[0] + lists[1] { free(word) } }
        defer { withExtendedLifetime((given, errors, files)) {} }
        let child: Int32 = try systemCall("start \(words[0])") {
            scrubjay_start(lists[0], lists[1], descriptors, Int32(descriptors.count))
        }
        id = child
    }

    deinit {
        guard let id else { return }
        kill(id, SIGKILL)
        waitpid(id, nil, 0)
    }

    /// - Throws: `io` unless it exits with 0.
    package func wait() throws {
        guard let id = id.take() else { return }
        var status: Int32 = 0
        try systemCall("wait for it") { waitpid(id, &status, 0) }
        guard status != 0 else { return }
        let signal = status & 0x7F
        throw ScrubJayError(.io, signal == 0 ? "it exited with \(status >> 8)" : "signal \(signal) ended it")
    }
}
