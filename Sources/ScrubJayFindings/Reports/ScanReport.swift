import ScrubJayFiles
import ScrubJayScan

/// Something in a file that should not be left there. It never holds the value that was found.
public struct Finding: Sendable {
    /// The directory that was scanned, or that holds the file that was.
    public package(set) var root: BytePath = ""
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
    public package(set) var isHidden: Bool = false
    /// Where in the file, such as a key path or a table and column. Empty if it is about the whole file.
    public let location: String
    /// The line, in a text file.
    public package(set) var line: Int?
    /// The id of the rule that found it.
    public let rule: String
    /// How much it matters.
    public internal(set) var severity: Severity
    /// What to do about it.
    public package(set) var fix: String
    /// It stays the same when lines move, and changes with the value. Nil unless it was asked for.
    public internal(set) var fingerprint: String?
    package var digest: String?
    /// Whether it lies in what a database has deleted, so that a rebuild removes it.
    package var isRemnant: Bool = false
    package var isInArchive: Bool = false
    package var isMaskable: Bool = true
    /// The entry of a document that holds it. It is never shown, since a key may be a secret.
    package var keyPath: String?
    /// Whether it is high, or would be but for a doubt about the value or the kind of file.
    package var mayBeSecret: Bool = false
    /// Whether it is a token or a cookie.
    package var isSession: Bool = false
    /// Whether it is in a member's name or attributes.
    package var isInHeader: Bool = false
    package var isRenamable: Bool = false
    /// The file of an image that holds it.
    package var blob: BytePath?
    package var provenance: Provenance = .unknown
    /// Whether it is more than a guess from a name or a shape.
    package var isCertain: Bool = true
    /// Whether it is in source code or in a program.
    package var isInCode: Bool = false
    /// For a known value.
    package var source: ValueList.Source?
    /// For a followed one, its `hashValue`.
    package var followedValue: Int?
    /// Only while values are gathered. No report has them.
    package var values: [[UInt8]] = []
    package var isKeyBlock: Bool = false

    /// Whether it is of a value that only this run knows.
    package var isFollowed: Bool { source != nil && source != .listed }
}

extension Finding {
    /// For what is known without a scan.
    package init(_ rule: DetectionRule, at location: String) {
        self.init(path: "", location: location, line: nil, rule: rule.id, severity: rule.severity, fix: rule.fix)
    }

    package init(_ match: Match, in path: BytePath, fix: String? = nil) {
        self.init(
            path: path, location: match.location, line: match.line, rule: match.rule.id, severity: match.severity,
            fix: fix ?? match.rule.fix, digest: match.digest, isRemnant: match.isRemnant,
            isMaskable: !match.isInShownText,
            keyPath: match.keyPath,
            mayBeSecret: match.rule.severity == .high && match.severity >= .medium, isSession: match.rule.findsSession,
            isCertain: match.isCertain, source: match.source, followedValue: match.followedValue, values: match.values,
            isKeyBlock: match.rule.findsKeyBlock
        )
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
    /// How many bytes are opaque because of it, where they were counted.
    public package(set) var bytes: Int64 = 0

    package init(path: BytePath, error: ScrubJayError, member: BytePath? = nil, mayHideText: Bool = true) {
        self.path = path
        self.error = error
        self.member = member
        self.mayHideText = mayHideText
    }
}

/// How much a tree holds that is not the system's.
package struct UserData: Sendable {
    package var files: Int = 0
    package var bytes: Int64 = 0
    package var databases: Int = 0
    /// Pictures, sound and video.
    package var media: Int = 0

    package init(files: Int = 0, bytes: Int64 = 0, databases: Int = 0, media: Int = 0) {
        self.files = files
        self.bytes = bytes
        self.databases = databases
        self.media = media
    }

    package mutating func add(_ other: UserData) {
        (files, bytes) = (files + other.files, bytes.addingClamped(other.bytes))
        (databases, media) = (databases + other.databases, media + other.media)
    }
}

/// What a scan found, and what it could not see.
public struct ScanReport: Sendable {
    /// The findings that the policy does not accept, in the order of their files.
    public package(set) var findings: [Finding] = []
    /// What could not be read. While there is any, the scan does not show the tree to be clean.
    public package(set) var unreadable: [Problem] = []
    /// What was read but not fully examined: unknown archives, others' encrypted files, and whatever lies beyond a limit.
    public package(set) var notExamined: [Problem] = []
    /// How many files were examined.
    public internal(set) var files: Int = 0
    /// Their size.
    public internal(set) var bytes: Int64 = 0
    /// How many more are protected.
    public internal(set) var protected: Int = 0
    /// How many findings the policy accepts.
    public var accepted: Int { acceptedFindings.count }
    /// Those findings.
    public package(set) var acceptedFindings: [Finding] = []
    package internal(set) var userData: UserData = UserData()
    /// The bytes of each kind. Nil unless every byte was accounted for, as by `sanitize` and `scan --strict`.
    public package(set) var coverage: Coverage?
    /// The packages whose checksums have vouched for files, such as `dpkg:bash`.
    public package(set) var trustedPackages: Set<String> = []

    package init(
        findings: [Finding] = [], unreadable: [Problem] = [], notExamined: [Problem] = [], files: Int = 0,
        bytes: Int64 = 0, protected: Int = 0, acceptedFindings: [Finding] = [], userData: UserData = UserData()
    ) {
        self.findings = findings
        self.unreadable = unreadable
        self.notExamined = notExamined
        self.files = files
        self.bytes = bytes
        self.protected = protected
        self.acceptedFindings = acceptedFindings
        self.userData = userData
    }

    package mutating func add(_ other: ScanReport, root: BytePath) {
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
        if let part = other.coverage {
            coverage = coverage ?? Coverage()
            coverage?.add(part)
        }
        trustedPackages.formUnion(other.trustedPackages)
    }
}

extension ScanReport {
    /// The largest parts that nothing could see into.
    package var largestOpaque: [Problem] {
        Array(notExamined.filter { $0.bytes > 0 }.sorted { $0.bytes > $1.bytes }.prefix(20))
    }

    /// By the names that they have in JSON.
    package var counts: [(String, Int64)] {
        let count: (Severity) -> Int = { severity in findings.count { $0.severity == severity } }
        let others: KeyValuePairs<String, Int> = [
            "protected": protected, "findings": findings.count, "high": count(.high), "medium": count(.medium),
            "low": count(.low), "accepted": accepted, "unreadable": unreadable.count, "notExamined": notExamined.count,
        ]
        return [("files", Int64(files)), ("bytes", bytes)] + others.map { ($0, Int64($1)) }
    }
}
