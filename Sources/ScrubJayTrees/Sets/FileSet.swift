import ScrubJayFiles
import ScrubJayVault
import ScrubJayWipe

/// Files that are one piece of data, in their plain form, their protected form or both. They are known by their names.
package struct FileSet: Sendable {
    package enum Kind: String {
        /// One file with any sidecars. It is a set only where that may exist in two forms.
        case file
        case levelDB = "LevelDB or RocksDB store"
        case lmdb = "LMDB store"
        case realm = "Realm store"
        case redis = "Redis append-only directory"
        case postgreSQL = "PostgreSQL cluster"
        case git = "git repository"
    }

    package let kind: Kind
    package let directory: BytePath
    /// The plain path of the file without which its program sees no such data.
    package let anchor: BytePath
    /// Its entries in `directory`, which need not all exist. In a store, a subdirectory stands for all that is in it.
    package let names: [BytePath]

    /// The path that messages give for it.
    package var subject: BytePath {
        let isDirectory = kind == .levelDB || kind == .redis || isTree || anchor.name == "data.mdb"
        return kind == .file || !isDirectory ? anchor : directory.isEmpty ? "." : directory
    }

    /// Whether all of its directory belongs to it.
    package var isTree: Bool { kind == .postgreSQL || kind == .git }

    /// Whether only a listing tells the names of its files.
    package var hasOpenNames: Bool { isTree || kind == .levelDB || kind == .redis }

    /// Whether a file is settings, which people keep readable.
    package func isSettings(_ path: BytePath) -> Bool {
        isTree && (path.name == "config" || path.removing(suffix: ".conf") != nil) && !isEssential(path)
    }

    /// Whether the data is damaged without this file. Logs, locks and settings are not of that kind.
    package func isEssential(_ path: BytePath) -> Bool {
        let parts = (path.plainName ?? path).relative(to: directory)?.components ?? []
        guard let first = parts.first else { return false }
        switch kind {
        case .file, .redis: return true
        case .lmdb, .realm: return first == anchor.name
        case .levelDB: return first != "LOCK" && !first.hasPrefix("LOG")
        case .postgreSQL:
            let isData = first == "base" || first == "global" || (first.hasPrefix("pg_") && parts.count > 1)
            let isScratch = first == "pg_log" || first.hasPrefix("pg_stat") || parts.contains("pgsql_tmp")
            return first == anchor.name || (isData && !isScratch)
        case .git:
            return ["HEAD", "index", "packed-refs", "shallow"].contains(first)
                || (!parts.contains("logs") && !parts.contains("lfs")
                    && parts.contains { ["objects", "refs", "reftable"].contains($0) })
        }
    }

    /// Visits its regular files, and whatever else has the name of a single file. Any part out of reach is an error.
    package func forEachMember(in tree: Tree, _ body: (Entry) throws -> Void) throws {
        func visit(_ entry: Entry) throws -> Bool {
            if kind == .file {
                try body(entry)
                return false
            }
            if entry.name.hasPrefix(ReservedName.prefix) { return false }
            if entry.isMountPoint { throw ScrubJayError.mountPoint(entry.fullPath) }
            if entry.status.kind == .regular { try body(entry) }
            return try entry.status.kind == .directory && !entry.isHome() && DirectoryLabel(on: entry) == nil
        }
        for name in names {
            guard let entry = try tree.entry(at: directory.appending(name)), try visit(entry) else { continue }
            try tree.walk(below: entry.path, visit: visit) { throw $1 }
        }
    }

    /// Throws `busy` if a program has any of it open, or if its own program is at work in it.
    package func requireUnused(in tree: Tree, uses: UseDetector) throws {
        do {
            try forEachMember(in: tree, uses.requireUnused)
            // These two hold no file open for all of the time.
            guard isTree, let top = try Host.resolve(tree.root.path.appending(directory)) else { return }
            let programs = kind == .git ? ["(git"] : ["(postgres", "(postmaster"]
            let users = try ProcessTable(withDirectories: true).users(below: top.name == ".git" ? top.parent : top)
            if let user = users.first(where: { user in programs.contains { user.firstRange(of: $0) != nil } }) {
                throw ScrubJayError(
                    .busy, "process \(user) is at work in it, and it was left as it is",
                    hint: "stop that program, then repeat the command")
            }
        } catch let error as ScrubJayError where error.code == .busy && kind != .file {
            throw error.about("the \(kind.rawValue) \(tree.root.path.appending(subject))")
        }
    }
}
