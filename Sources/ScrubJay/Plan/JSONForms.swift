import FoundationEssentials
import ScrubJayFormats

extension BytePath {
    /// The path as JSON can hold it: with `\xNN` for each byte that is not UTF-8.
    package var jsonText: String { bytes.escaped(forTerminal: false) }

    /// A `path` member and, where that had to be escaped, the exact bytes as `pathBase64`.
    package var json: JSONValue {
        .members(["path": jsonText, "pathBase64": text == nil ? Data(bytes).base64EncodedString() : nil])
    }
}

extension ScrubJayError {
    package var json: JSONValue { .members(["code": code.rawValue, "message": message, "hint": hint]) }
}

extension Date {
    /// Such as `2030-01-31T12:00:00Z`.
    package var timestamp: String { ISO8601FormatStyle().format(self) }
}
