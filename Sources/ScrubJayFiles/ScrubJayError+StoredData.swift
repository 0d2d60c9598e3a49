extension ScrubJayError {
    /// For stored data that cannot be right. The caller adds the path with `about`.
    package static func damaged(_ cause: String) -> ScrubJayError {
        ScrubJayError(.damaged, cause, hint: "it was left as it is; restore it from a backup")
    }

    package static func tooNew(_ version: some CustomStringConvertible) -> ScrubJayError {
        ScrubJayError(
            .tooNew, "a later release of scrubjay wrote it, in format version \(version)",
            hint: "it was left as it is; upgrade scrubjay")
    }
}

/// Runs `body`, and says any complaint about stored data of `subject`.
package func naming<Value>(_ subject: @autoclosure () -> BytePath, _ body: () throws -> Value) throws -> Value {
    do {
        return try body()
    } catch let error as ScrubJayError where error.systemError == nil && error.code != .cancelled {
        let name: String = subject().description
        if error.message.contains(name) { throw error }
        // It may have been given the end of the path already.
        let given: Substring = error.message.prefix { $0 != ":" }
        guard name.hasSuffix("/" + given) else { throw error.about(name) }
        throw ScrubJayError(error.code, name + error.message.dropFirst(given.count), hint: error.hint)
    }
}
