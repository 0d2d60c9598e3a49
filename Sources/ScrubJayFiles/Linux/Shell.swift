/// Runs a command that the user has given. No message repeats it, since it may hold a secret.
package enum Shell {
    /// It gets no standard input, and shares our standard error.
    ///
    /// - Throws: If it cannot be started, prints more than `limit` bytes, or does not exit with 0.
    package static func output(of script: BytePath, limit: Int) throws -> [UInt8] {
        // Every user can read a process's arguments, but not its environment.
        let starter: String = #"set -- "$SCRUBJAY_SCRIPT"; unset SCRUBJAY_SCRIPT; eval "shift; $1""#
        let variables = [BytePath(bytes: "SCRUBJAY_SCRIPT=".utf8 + script.bytes)] + ChildProcess.ownVariables
        let child = try ChildProcess(["/bin/sh", "-c", starter.bytePath], variables: variables)
        let bytes = try child.output.readAll(limit: limit)
        try child.wait()
        return bytes
    }
}
