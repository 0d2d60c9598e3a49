import ScrubJayFiles
import ScrubJayFormats

/// Runs a user's statements on a connection, up to the first error.
///
/// What was committed before an error stays. A transaction that is left open is rolled back, and is an error.
package struct SQLScript {
    /// Receives a row's columns as text, with nil for NULL.
    package typealias RowHandler = ([[UInt8]?]) throws -> Void

    /// A longer script is run a piece at a time, so this is the limit of one statement.
    package static let pieceLimit: Int = 1 << 27

    private let connection: SQLiteConnection
    /// The lines of the pieces that have been run.
    private var linesDone: Int = 0

    package init(on connection: SQLiteConnection) { self.connection = connection }

    package func run(_ text: [UInt8], row: RowHandler) throws {
        var piece = text
        defer { piece.cleanse() }
        try closingTransaction { _ = try run(piece: &piece, isLast: true, row: row) }
    }

    /// Runs a script of any length.
    package mutating func run(contentsOf file: File, row: RowHandler) throws {
        var piece: [UInt8] = []
        defer { piece.cleanse() }
        var isLast = try file.read(appendingTo: &piece, upTo: Self.pieceLimit)
        let encoding = TextEncoding.detect(piece)
        if isLast, encoding != (.utf8, 0) {
            piece = try DecodedText(piece, from: file.path).utf8
        } else if encoding.encoding == .utf8 {
            piece.removeFirst(encoding.markLength)
        } else {
            throw Self.tooLarge("a script in UTF-16 or UTF-32", in: file, hint: "save it as UTF-8")
        }
        let script = self
        try script.closingTransaction {
            while true {
                let done = try run(piece: &piece, isLast: isLast, row: row)
                if isLast { return }
                guard done > 0 else { throw Self.tooLarge("a statement", in: file, hint: "end each with a semicolon") }
                linesDone += piece.count(of: UInt8(ascii: "\n"), upTo: done)
                piece.removeFirst(done)
                isLast = try file.read(appendingTo: &piece, upTo: Self.pieceLimit)
            }
        }
    }

    private static func tooLarge(_ what: String, in file: File, hint: String) -> ScrubJayError {
        ScrubJayError(.tooLarge, "\(file.path) holds \(what) over the limit of \(pieceLimit >> 20) MiB", hint: hint)
    }

    private func closingTransaction(_ body: () throws -> Void) throws {
        guard !connection.isInTransaction else { return try body() }
        do {
            try body()
            guard !connection.isInTransaction else {
                throw ScrubJayError(
                    .sql, "\(connection.path): the statements left a transaction open, and it was rolled back",
                    hint: "end them with COMMIT")
            }
        } catch {
            try connection.rollBack(after: error)
        }
    }

    /// Returns how many bytes were run. Unless the piece `isLast`, its last statement may be cut off, and is left.
    private func run(piece: inout [UInt8], isLast: Bool, row: RowHandler) throws -> Int {
        guard isLast || piece.count(of: UInt8(ascii: ";")) > 0 else { return 0 }
        guard piece.count(of: 0) == 0 else {
            throw ScrubJayError(
                .sql, "the statements for \(connection.path) hold a NUL byte", hint: "give them as UTF-8 text")
        }
        piece.append(0)
        defer { piece.removeLast() }
        return try piece.withUnsafeBytes { text in
            guard let start = text.baseAddress?.assumingMemoryBound(to: CChar.self) else { return 0 }
            var offset = 0
            do {
                while let (statement, rest) = try next(at: start + offset, mayBeCutOff: !isLast && offset > 0),
                    isLast || rest.pointee != 0
                {
                    while try connection.step(statement) { try row(statement.columns.map(statement.text)) }
                    offset = rest - start
                }
                return offset
            } catch let error as ScrubJayError where error.code == .sql {
                let before = piece.count(of: UInt8(ascii: "\n"), upTo: Self.skippingFiller(in: text, from: offset))
                throw error.about("line \(linesDone + before + 1)")
            }
        }
    }

    /// Nil at the end of the text. A statement that `mayBeCutOff` gets its verdict when it starts the next piece.
    private func next(at text: UnsafePointer<CChar>, mayBeCutOff: Bool) throws
        -> (SQLiteStatement, UnsafePointer<CChar>)?
    {
        do {
            let (statement, rest) = try connection.prepare(at: text)
            return statement.map { ($0, rest) }
        } catch let error as ScrubJayError where error.code == .sql && mayBeCutOff {
            return nil
        }
    }

    /// Skips the white space, comments and empty statements in front of a statement. The text ends in a NUL.
    private static func skippingFiller(in text: UnsafeRawBufferPointer, from offset: Int) -> Int {
        var index = offset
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
        return index
    }
}
