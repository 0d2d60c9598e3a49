/// Something in a file that should not be left there. It never holds the value that was found.
public struct Finding: Sendable {
    /// The directory that was scanned, or that holds the file that was.
    public internal(set) var root: BytePath = ""
    /// The file, relative to the root. A name that is itself a secret appears as `***`.
    public internal(set) var path: BytePath
    /// The path inside an archive, with `!` between archives; in an image, the path in its layer; in an iOS backup, the
    /// file's domain and real path.
    public internal(set) var member: BytePath?
    /// In an image: its layer, counted from 0, and that layer's build step, with any secret in it masked.
    public internal(set) var layer: Int?
    /// See ``layer``.
    public internal(set) var createdBy: String?
    /// In an image: whether a running container does not see it, because a later layer deletes or replaces it or nothing
    /// refers to its blob.
    public internal(set) var isHidden: Bool = false
    /// Where in the file, such as a key path or a table and column. Empty if it is about the whole file.
    public let location: String
    /// The line, in a text file.
    public internal(set) var line: Int?
    /// The id of the rule that found it.
    public let rule: String
    /// How much it matters.
    public let severity: Severity
    /// What to do about it.
    public internal(set) var fix: String
    /// Whether it lies in what a database has deleted, so that a rebuild removes it.
    var isRemnant: Bool = false
    var isInArchive: Bool = false
    var isMaskable: Bool = true
    /// The entry of a document that holds it. It is never shown, since a key may be a secret.
    var keyPath: String?
    /// Whether it is high, or would be but for a doubt about the value or the kind of file.
    var mayBeSecret: Bool = false
    /// Whether it is a token or a cookie.
    var isSession: Bool = false
    /// Whether it is in a member's name or attributes.
    var isInHeader: Bool = false
    /// The file of an image that holds it.
    var blob: BytePath?
    var provenance: Provenance = .unknown
}

extension Finding {
    init(_ match: Match, in path: BytePath, fix: String? = nil) {
        self.init(
            path: path, location: match.location, line: match.line, rule: match.rule.id, severity: match.severity,
            fix: fix ?? match.rule.fix, isRemnant: match.isRemnant, isMaskable: !match.isInShownText,
            keyPath: match.keyPath,
            mayBeSecret: match.rule.severity == .high && match.severity >= .medium, isSession: match.rule.findsSession)
    }
}

/// A file or directory that could not be dealt with, and why.
public struct Problem: Sendable {
    /// Relative to the directory that was examined.
    public let path: BytePath
    /// The cause, which names the whole path.
    public let error: ScrubJayError
    /// As in a ``Finding``.
    public internal(set) var member: BytePath?
    /// False if all its bytes were searched, and only not read as their format or not all listed.
    public internal(set) var mayHideText: Bool = true
}

/// How much a tree holds that is not the system's.
package struct UserData: Sendable {
    package var files: Int = 0
    package var bytes: Int64 = 0
    package var databases: Int = 0
    /// Pictures, sound and video.
    package var media: Int = 0

    mutating func add(_ other: UserData) {
        (files, bytes) = (files + other.files, bytes.addingClamped(other.bytes))
        (databases, media) = (databases + other.databases, media + other.media)
    }
}

/// What a scan found, and what it could not see.
public struct ScanReport: Sendable {
    /// The findings that the policy does not accept, in the order of their files.
    public internal(set) var findings: [Finding] = []
    /// What could not be read. While there is any, the scan does not show the tree to be clean.
    public internal(set) var unreadable: [Problem] = []
    /// What was read but not fully examined: unknown archives, others' encrypted files, and whatever lies beyond a limit.
    public internal(set) var notExamined: [Problem] = []
    /// How many files were examined.
    public internal(set) var files: Int = 0
    /// Their size.
    public internal(set) var bytes: Int64 = 0
    /// How many more are protected.
    public internal(set) var protected: Int = 0
    /// How many findings the policy accepts.
    public var accepted: Int { acceptedFindings.count }
    /// Those findings.
    public internal(set) var acceptedFindings: [Finding] = []
    package internal(set) var userData: UserData = UserData()

    mutating func add(_ other: ScanReport, root: BytePath) {
        func rooted(_ finding: Finding) -> Finding {
            var finding = finding
            finding.root = root
            return finding
        }
        findings += other.findings.map(rooted)
        acceptedFindings += other.acceptedFindings.map(rooted)
        unreadable += other.unreadable
        notExamined += other.notExamined
        files += other.files
        bytes = bytes.addingClamped(other.bytes)
        protected += other.protected
        userData.add(other.userData)
    }
}
