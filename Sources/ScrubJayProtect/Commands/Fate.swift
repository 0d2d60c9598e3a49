import ScrubJayFiles
import ScrubJayFormats
import ScrubJayPolicy

/// What becomes of one entry of a tree. Whoever writes the result carries it out, and decides nothing.
package enum Fate {
    case keep
    case drop(reason: String)
    case replace(Edit, reason: String)
    /// What is asked cannot be done, and the entry stays as it is.
    case fail(Plan.Step.Action, reason: String, ScrubJayError)

    package var edit: Edit? {
        guard case .replace(let edit, _) = self else { return nil }
        return edit
    }

    /// Whether nothing of the content is left.
    package var destroys: Bool {
        if case .drop = self { return true }
        return edit == .empty
    }
}

/// How a file's new content comes from its old one.
package enum Edit: Equatable {
    case empty
    case removing(keyPaths: [String], Dialect?)
    /// Takes out the entries at `keyPaths`, if any, and masks these columns and the findings in the rest.
    case masking(afterRemoving: [String], Dialect?, columns: [String] = [])
    /// Rebuilds a database without its deleted rows, after a rule's statements and those that mask cells.
    case rebuilding(sql: [String], masks: [String])

    package var action: Plan.Step.Action {
        switch self {
        case .empty: .truncate
        case .removing: .redact
        case .masking: .mask
        case .rebuilding(sql: [], masks: []): .rebuild
        case .rebuilding(sql: _, masks: []): .redact
        case .rebuilding: .mask
        }
    }

    package var sidecars: Decision.SidecarFate {
        switch self {
        case .empty: .wiped
        case .removing, .masking: .untouched
        case .rebuilding: .absorbed
        }
    }
}

/// The actions that mean the same under every command, and in every kind of tree.
extension Fate {
    /// `protect` and `lift` are `migrate`'s own, and `mask` is `sanitize`'s. A policy gives them to no other command.
    package init(of file: some ContentFacts, under ruling: Ruling?) throws {
        guard let ruling else {
            self = .keep
            return
        }
        self =
            switch ruling.action {
            case .keep, .protect, .lift, .mask: .keep
            case .wipe: .drop(reason: ruling.reason)
            case .truncate: try Fate(.truncate, reason: ruling.reason) { try Self.emptying(file) }
            case .redact(let redaction):
                try Fate(.redact, reason: ruling.reason) { try Self.redacting(file, redaction) }
            }
    }

    /// An error of `edit` becomes the failure of the action. For nil the file stays.
    package init(_ action: Plan.Step.Action, reason: String, edit: () throws -> Edit?) throws {
        do {
            self = try edit().map { .replace($0, reason: reason) } ?? .keep
        } catch let error as ScrubJayError where error.code != .cancelled {
            self = .fail(action, reason: reason, error)
        }
    }

    private static func emptying(_ file: some ContentFacts) throws -> Edit? {
        if let obstacle = file.obstacleToEditing { throw obstacle }
        guard file.size > 0 else { return nil }
        if case .protectedFile = try file.form() {
            throw ScrubJayError.cannotEditProtected(file.fullPath, as: .truncate)
        }
        return .empty
    }

    private static func redacting(_ file: some ContentFacts, _ redaction: Redaction) throws -> Edit? {
        if let obstacle = file.obstacleToEditing { throw obstacle }
        switch try file.form() {
        case .plain, .protectedFile(_, isOurs: true): return try redactingEntries(file, redaction)
        case .plainDatabase, .protectedDatabase(_, isOurs: true): return try redactingRows(file, redaction.sql)
        case .protectedDatabase, .protectedFile, .misnamedProtectedFile, .foreignAge:
            throw ScrubJayError.cannotEditProtected(file.fullPath, as: .redact)
        }
    }

    private static func redactingEntries(_ file: some ContentFacts, _ redaction: Redaction) throws -> Edit? {
        guard file.size > 0 else { return nil }
        guard !redaction.isForDatabasesOnly else {
            throw ScrubJayError(
                .unsupported, "\(file.fullPath) is not a SQLite database", hint: "'sql' is for databases only")
        }
        let keyPaths = try file.keyPaths(redaction.entries)
        return keyPaths.isEmpty ? nil : .removing(keyPaths: keyPaths, redaction.entries.dialect)
    }

    private static func redactingRows(_ file: some ContentFacts, _ sql: [String]) throws -> Edit? {
        guard !sql.isEmpty else {
            throw ScrubJayError(
                .unsupported, "\(file.fullPath) is a database", hint: "give its rule the 'sql' that redacts it")
        }
        if try file.isRedacted(by: sql) { return nil }
        try file.requireRebuildable()
        return .rebuilding(sql: sql, masks: [])
    }
}

extension ScrubJayError {
    package static func cannotEditProtected(_ path: BytePath, as action: Plan.Step.Action) -> ScrubJayError {
        ScrubJayError(
            .unsupported, "cannot \(action.rawValue) \(path): it is protected",
            hint: "have its rule keep it, or revert first; a rule that wipes it destroys all of it")
    }
}

extension Fate {
    /// For a symbolic link that its rule does not wipe. A rule that edits content cannot be followed through it, and so
    /// fails unless the file that it leads to gets the same or goes. `file` gives nil where the tree has no such file.
    package init(
        ofLink path: BytePath, to target: BytePath, under ruling: Ruling?, file: (BytePath) throws -> Ruling??
    ) throws {
        self = .keep
        guard let ruling, ruling.editsContent, case let real = BytePath(link: path, to: target),
            let theirs = try file(real), theirs?.action != ruling.action, !theirs.destroys
        else { return }
        let error = ScrubJayError(
            .conflict, "\(path) is a link to \(real), which its rule does not reach",
            hint: "have the rule match that file too, or add one that keeps the link")
        self = .fail(.keep, reason: "a link, which is not followed", error)
    }
}

extension BytePath {
    /// Where a link leads within its tree, whose top stands for the root.
    package init(link path: BytePath, to target: BytePath) {
        self.init(member: (target.isAbsolute ? target : path.parent.appending(target)).bytes)
    }
}
