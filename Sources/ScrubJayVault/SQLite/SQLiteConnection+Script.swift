import ScrubJayFiles

extension SQLiteConnection {
    /// Runs statements up to the first error, and gives each row's columns as text, nil for NULL.
    ///
    /// What was committed before an error stays. A transaction that is left open is rolled back, and is an error.
    package func run(script: [UInt8], row: ([[UInt8]?]) throws -> Void) throws {
        guard !script.contains(0) else {
            throw ScrubJayError(.sql, "the statements for \(path) hold a NUL byte", hint: "give them as UTF-8 text")
        }
        let wasInTransaction: Bool = isInTransaction
        var text: [UInt8] = script + [0]
        defer { text.cleanse() }
        do {
            try text.withUnsafeBytes { try run($0, row: row) }
            guard wasInTransaction || !isInTransaction else {
                throw ScrubJayError(
                    .sql, "\(path): the statements left a transaction open, and it was rolled back",
                    hint: "end them with COMMIT")
            }
        } catch  where !wasInTransaction {
            try rollBack(after: error)
        }
    }

    private func run(_ text: UnsafeRawBufferPointer, row: ([[UInt8]?]) throws -> Void) throws {
        guard let start: UnsafePointer<CChar> = text.baseAddress?.assumingMemoryBound(to: CChar.self) else { return }
        var offset: Int = 0
        do {
            while case (let statement?, let rest) = try prepare(at: start + offset) {
                while try step(statement) { try row(statement.columns.map(statement.text)) }
                offset = rest - start
            }
        } catch let error as ScrubJayError where error.code == .sql {
            throw error.about("line \(Self.line(ofStatementAfter: offset, in: text))")
        }
    }

    /// Skips the white space, comments and empty statements in front of a statement. The text ends in a NUL.
    private static func line(ofStatementAfter offset: Int, in text: UnsafeRawBufferPointer) -> Int {
        var index: Int = offset
        func skip(past end: String) {
            while text[index] != 0, !text[index...].starts(with: end.utf8) { index += 1 }
            index = min(index + end.utf8.count, text.count - 1)
        }
        while text[index] != 0 {
            if text[index...].starts(with: "--".utf8) {
                skip(past: "\n")
            } else if text[index...].starts(with: "/*".utf8) {
                index += 2
                skip(past: "*/")
            } else if text[index] <= UInt8(ascii: " ") || text[index] == UInt8(ascii: ";") {
                index += 1
            } else {
                break
            }
        }
        return 1 + text[..<index].count { $0 == UInt8(ascii: "\n") }
    }
}
