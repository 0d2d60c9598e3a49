import ScrubJayFiles
import ScrubJayPolicy

/// What a file or directory seems to be for. The cases are in the order of their rules, so that what lies inside a
/// directory keeps a rule of its own only if it comes earlier.
enum Purpose: Comparable {
    case program, transparent, store, database, uploads, log, session, cache, configuration, secrets
    /// Named like a cache or sessions, but it may hold more.
    case doubtful
    case data

    private static let directories: [(Purpose, Set<Substring>)] = [
        (
            .uploads,
            [
                "upload", "uploads", "uploaded", "media", "attachments", "files", "documents", "avatars", "photos",
                "blobs",
                "mail", "maildir", "backup", "backups",
            ]
        ),
        (.log, ["log", "logs"]),
        (.session, ["session", "sessions"]),
        (.cache, ["cache", "caches", "tmp", "temp", "thumbnails", "thumbs"]),
        (.secrets, ["secrets", "credentials", "keys", "ssh", "gnupg"]),
        (.data, ["data", "storage", "state", "db", "database", "databases", "instance", "exports", "spool"]),
    ]
    /// The words that may come before `cache` or `sessions`. After any other, as in `therapy_sessions`, it may be data.
    private static let technicalWords: Set<Substring> = [
        "app", "build", "client", "django", "express", "fastcgi", "file", "flask", "http", "image", "jinja", "login",
        "page",
        "php", "proxy", "rails", "render", "template", "twig", "view", "web",
    ]
    private static let programDirectories: Set<BytePath> = [
        ".git", ".hg", ".svn", "node_modules", "vendor", "site-packages", "__pycache__", ".venv", "venv", ".tox",
        ".build",
    ]
    private static let sourceSuffixes: Set<Substring> = [
        "py", "pyc", "js", "mjs", "cjs", "jsx", "ts", "tsx", "vue", "go", "rb", "erb", "php", "java", "kt", "scala",
        "class", "jar",
        "c", "h", "cc", "cpp", "cs", "rs", "swift", "ex", "exs", "erl", "pl", "pm", "lua", "sh", "so",
    ]
    private static let storeSuffixes: Set<Substring> = [
        "db", "rdb", "aof", "bolt", "boltdb", "duckdb", "mdb", "kdbx", "ibd", "myd", "mad",
    ]
    private static let dataSuffixes: Set<Substring> = [
        "csv", "tsv", "jsonl", "ndjson", "parquet", "xlsx", "xls", "ods", "docx", "mbox", "eml", "vcf", "ics", "dump",
        "pickle", "pkl", "dat",
    ]

    private static let secretSuffixes: Set<Substring> = ["key", "p12", "pfx", "jks", "keytab"]
    private static let keySuffixes: Set<Substring> = ["pem", "key", "p12", "pfx", "jks", "gpg", "env"]
    private static let documentSuffixes: Set<Substring> = [
        "md", "pdf", "doc", "odt", "wav", "mp3", "m4a", "ogg", "flac", "mp4", "mov", "mkv", "webm", "ibd", "myd", "wt",
        "sql",
    ]

    /// By a directory's name alone. Its last word counts, as in `flask_session` or `.cache`.
    init?(directory name: BytePath) {
        let words = Self.words(of: name)
        let last: Substring = words.last ?? ""
        guard
            let named = Self.programDirectories.contains(name)
                ? .program : Self.directories.first(where: { $0.1.contains(last) })?.0
        else { return nil }
        self = named.destroys && !words.dropLast().allSatisfy(Self.technicalWords.contains) ? .doubtful : named
    }

    /// The server whose data directory has these entries. It takes all of them.
    static func server(holding names: [BytePath]) -> String? {
        let has: (BytePath) -> Bool = names.contains
        if has("ibdata1") || has("aria_log_control") || has("mysql.ibd") { return "MariaDB or MySQL" }
        if has("snap") && has("wal") { return "etcd" }
        return has("WiredTiger") ? "MongoDB" : nil
    }

    /// By a file's name alone, with the globs that also match the later files of its kind, if there will be any.
    static func of(file name: BytePath) -> (purpose: Purpose, patterns: [String])? {
        let (text, suffix) = (name.jsonText, suffix(of: name))
        if text.hasSuffix(".log") || text.contains(".log.") || text.contains(".log-") {
            return (.log, ["*.log", "*.log[.-]*"])
        }
        if text.hasPrefix("sess_") { return (.session, ["sess_*"]) }
        if ["session.json", "sessions.json", "cookies.json", "cookies.txt"].contains(name) { return (.session, []) }
        if secretSuffixes.contains(suffix) { return (.secrets, []) }
        if storeSuffixes.contains(suffix) { return (.store, []) }
        if dataSuffixes.contains(suffix) { return (.data, text.hasSuffix(".\(suffix)") ? ["*.\(suffix)"] : []) }
        return words(of: name).contains { $0 == "dump" || $0 == "backup" } ? (.data, []) : nil
    }

    /// Whether the name speaks against wiping the directory that holds it. What gets an earlier rule of its own does not.
    static func isValuable(_ entry: Entry) -> Bool {
        guard entry.status.kind == .directory else {
            let name = entry.name.plainName ?? entry.name
            return name.hasPrefix(".env") || of(file: name)?.purpose == .data
                || [keySuffixes, documentSuffixes].contains { $0.contains(suffix(of: name)) }
        }
        // Laravel keeps its cache in `cache/data`.
        return [.secrets, .doubtful, .data].contains(Purpose(directory: entry.name))
            && (entry.name != "data" || entry.path.parent.name != "cache")
    }

    static func isSource(_ name: BytePath) -> Bool { sourceSuffixes.contains(suffix(of: name)) }

    /// Whether the name tells settings from a program's records, which are often JSON too.
    static func isSettings(_ name: BytePath) -> Bool {
        ["conf", "setting", "env", "secret", "credential", ".ini", ".toml", ".properties"].contains(
            where: name.jsonText.lowercased().contains)
    }

    /// Whether it holds the variables that an operator gives a service, and nothing that a login would write.
    static func isServiceEnvironment(_ name: BytePath, keys: [String]) -> Bool {
        let isOfLogin: (String) -> Bool = { text in
            !text.contains("secret") && ["session", "refresh", "cookie"].contains(where: text.contains)
        }
        return (name.hasPrefix(".env") || suffix(of: name) == "env")
            && !(keys + [name.jsonText]).map { $0.lowercased() }.contains(where: isOfLogin)
    }

    var reason: String {
        switch self {
        case .program: "the program, not its data"
        case .transparent: "a transparent directory"
        case .store: "a data store, by its name"
        case .database: "a SQLite database"
        case .uploads: "uploads, mail or backups"
        case .log: "logs, which often hold personal data"
        case .session: "sessions, which end at logout"
        case .cache: "a cache or temporary files"
        case .configuration: "secrets in configuration"
        case .secrets: "keys or secrets"
        case .doubtful: "perhaps a cache or sessions, perhaps data"
        case .data: "the app's data"
        }
    }

    /// None wipes at `migrate`, so that `revert` undoes all of a wrong guess.
    func actions(keptAtLogout: Bool) -> [(command: Plan.Command, action: RuleAction.Word)] {
        let always: [(Plan.Command, RuleAction.Word)] = [
            (.migrate, self == .program ? .keep : self == .configuration ? .lift : .protect),
            (.purge, self == .cache ? .wipe : .keep),
        ]
        return always + (destroys ? [(.logout, .wipe)] : keptAtLogout || self == .program ? [(.logout, .keep)] : [])
    }

    var destroys: Bool { self == .cache || self == .session }

    private static func words(of name: BytePath) -> [Substring] {
        name.jsonText.lowercased().split { !$0.isLetter && !$0.isNumber }
    }

    private static func suffix(of name: BytePath) -> Substring {
        name.jsonText.lowercased().split(separator: ".").dropFirst().last ?? ""
    }
}
