import CScrubJayShim
import Glibc

/// Runs a command that the user has given. No message repeats it, since it may hold a secret.
package enum Shell {
    /// It gets no standard input, and shares our standard error.
    ///
    /// - Throws: If it cannot be started, prints more than `limit` bytes, or does not exit with 0.
    package static func output(of script: BytePath, limit: Int) throws -> [UInt8] {
        var descriptor: Int32 = -1
        // Every user can read a process's arguments, but not its environment.
        let starter: String = #"set -- "$SCRUBJAY_SCRIPT"; unset SCRUBJAY_SCRIPT; eval "shift; $1""#
        let child: Int32 = try systemCall("start /bin/sh") {
            BytePath(bytes: "SCRUBJAY_SCRIPT=".utf8 + script.bytes).withCString {
                scrubjay_start_shell(starter, $0, &descriptor)
            }
        }
        let output = Result { try File(descriptor: descriptor, path: "its output").readAll(limit: limit) }
        if case .failure = output { kill(child, SIGKILL) }
        var status: Int32 = 0
        try systemCall("wait for it") { waitpid(child, &status, 0) }
        let bytes = try output.get()
        guard status != 0 else { return bytes }
        let signal = status & 0x7F
        throw ScrubJayError(.io, signal == 0 ? "it exited with \(status >> 8)" : "signal \(signal) ended it")
    }
}
