import ScrubJayFiles
import ScrubJayFormats

/// One rule of a suggested policy.
struct SuggestedRule: Hashable {
    let purpose: Purpose
    let globs: [String]
    let reason: String
    /// What its reader should know or check.
    let remarks: [String]
    /// What a rule keeps at `logout` is not checked for sessions, so it says so only for a reason.
    var isKeptAtLogout: Bool = false

    /// For the entry at `path`, or for what matches `patterns` in that directory.
    init(_ purpose: Purpose, at path: BytePath, patterns: [String] = [], reason: String? = nil, remarks: [String] = [])
    {
        let base = Self.glob(for: path)
        // A glob that may match more than was seen destroys nothing.
        self.purpose = purpose.destroys && path.text == nil ? .data : purpose
        globs = patterns.isEmpty ? [base] : patterns.map { path.isEmpty ? $0 : "\(base)/\($0)" }
        self.reason = reason ?? self.purpose.reason
        self.remarks = remarks
    }

    var json: JSONValue {
        let options: [(String, JSONValue)] =
            purpose == .uploads
            ? [("rebuild", .bool(false))] : purpose == .transparent ? [("transparent", .bool(true))] : []
        return .object(
            [("match", match)]
                + purpose.actions(keptAtLogout: isKeptAtLogout).map { ($0.rawValue, $1.rawValue.json) }
                + options + [
                    ("reason", reason.json)
                ])
    }

    var comments: [String] {
        isKeptAtLogout && !purpose.destroys && purpose != .program
            ? ownComments + ["Logout keeps it, and does not check it for sessions."] : ownComments
    }

    private var ownComments: [String] {
        switch purpose {
        case .cache: remarks + ["Check that the app can make all of it again, since purge and logout destroy it."]
        case .session: remarks + ["Check that it holds nothing else, since logout destroys it."]
        case .doubtful: remarks + ["It is kept. If the app can make all of it again, have purge or logout wipe it."]
        case .store: remarks + ["Its program cannot use it until a revert, unless it lies in a transparent directory."]
        case .program, .transparent, .database, .uploads, .log, .configuration, .secrets, .data: remarks
        }
    }

    var match: JSONValue { globs.count == 1 ? globs[0].json : globs.json }

    private static func glob(for path: BytePath) -> String {
        // A policy is text, so in a name that is none, a set stands for each byte beyond ASCII.
        let isText = path.text != nil
        let bytes: [UInt8] = path.bytes.flatMap { (byte: UInt8) -> [UInt8] in
            byte.isAny(of: "*?[\\!")
                ? [UInt8(ascii: "\\"), byte] : byte < 0x80 || isText ? [byte] : Array("[! -~]".utf8)
        }
        return String(decoding: bytes, as: UTF8.self)
    }
}
