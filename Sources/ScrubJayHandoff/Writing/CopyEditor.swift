import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayProtect
import ScrubJayTrees
import ScrubJayVault

/// What a copy holds of an entry.
enum Copied {
    case asItIs
    case nothing
    case content(ByteSource)

    /// The same for two names of one file only if they can still share their content. Nil if it is left out.
    func fingerprint(meter: Meter) throws -> [UInt8]? {
        switch self {
        case .asItIs: []
        case .nothing: nil
        case .content(let content): try SHA256.hash(content, meter: meter)
        }
    }
}

/// Carries out the fates of one tree's entries for a copy, and notes each as a step. It changes no file.
final class CopyEditor<Tree: ScannedTree> {
    static var ownReason: String { "it belongs to scrubjay or to this run" }

    /// For the paths at which a database is not rebuilt unless a rule or a finding asks for it.
    var sparesDatabase: (BytePath) -> Bool
    /// Where databases are rebuilt. With nil, that is in memory.
    var scratch: Directory?
    private let tree: Tree
    private let rules: TreeRules
    let decider: TreeDecider<Tree.Source>
    private let run: CopyRun
    /// For each database with sidecars that has had its turn, whether they go.
    private var sidecarsGo: [BytePath: Bool] = [:]
    /// What a sidecar that came first has needed to know, until its database comes.
    private var early: [BytePath: Copied] = [:]

    /// `decider` is for a tree that is a part of a greater one, as a layer is.
    init(_ tree: Tree, rules: TreeRules, decider: TreeDecider<Tree.Source>? = nil, in run: CopyRun) throws {
        self.tree = tree
        self.rules = rules
        self.run = run
        self.decider = try decider ?? TreeDecider(tree, rules: rules, sanitizer: run.sanitizer)
        sparesDatabase = { [isNested = run.isNested] _ in isNested }
    }

    func copied(_ entry: TreeEntry<Tree.Source>) throws -> Copied {
        switch entry {
        case .directory(let path): return try carryOut(decider.fate(ofDirectory: path), at: path)
        case .node(let path, let modified, let target):
            return try carryOut(decider.fate(ofNode: path, modified: modified, target: target), at: path)
        case .file(let file):
            if let database = try decider.leader(of: file) { return try copied(sidecar: file, of: database) }
            if !early.isEmpty, try !file.sidecars().isEmpty, let known = early.removeValue(forKey: file.path) {
                return known
            }
            return try copied(file)
        }
    }

    /// Whether the entry's attributes are masked.
    func masksAttributes(of entry: TreeEntry<Tree.Source>) throws -> Bool {
        let ruling: Ruling? =
            switch entry {
            case .file(let file): try decider.ruling(for: file)
            case .directory(let path): try rules.ruling(for: path, isDirectory: true)
            case .node(let path, let modified, _): try rules.ruling(for: path, modified: modified)
            }
        return run.sanitizer.masksFindings(under: ruling)
    }

    private func copied(sidecar: Tree.Source, of database: Tree.Source) throws -> Copied {
        if sidecarsGo[database.path] == nil { early[database.path] = try copied(database) }
        guard sidecarsGo[database.path] == true else {
            return try carryOut(decider.fate(ofStaying: sidecar, of: database), at: sidecar.path)
        }
        run.note(.remove, sidecar.path, "a sidecar, which its database no longer needs")
        return .nothing
    }

    private func copied(_ file: Tree.Source) throws -> Copied {
        let ruling = try decider.ruling(for: file)
        rules.noteApplied(ruling)
        var masking = run.masking
        masking.masksAttributes = run.sanitizer.masksFindings(under: ruling)
        masking.wipesMembers = run.sanitizer.wipesFindings && !ruling.keeps && !masking.isInPlace
        let content = ExaminedContent(file, scratch: scratch, meter: run.meter, vantage: tree.vantage)
        let findings = FileFindings(of: content, masking: masking)
        let isSpared =
            try !ruling.changes && !masking.followed.outdates(file.fullPath) && sparesDatabase(file.path)
            && findings.withSidecars().isEmpty
        let fate = try isSpared ? .keep : decider.fate(of: findings, under: ruling)
        let copied = try carryOut(fate, at: file.path, findings: findings.taken(by: fate), content: findings.content)
        // A file that cannot be read has none.
        if (try? content.sidecars())?.isEmpty == false {
            sidecarsGo[file.path] =
                switch copied {
                case .asItIs: false
                case .nothing: true
                case .content: fate.edit?.sidecars != .untouched
                }
        }
        return copied
    }

    private func carryOut(
        _ fate: Fate, at path: BytePath, findings: [Finding] = [], content: (Edit) throws -> ByteSource? = { _ in nil }
    ) throws
        -> Copied
    {
        switch fate {
        case .keep: return .asItIs
        case .drop(let reason):
            run.note(.remove, path, reason, findings: findings)
            return .nothing
        case .fail(let action, let reason, let error):
            run.note(action, path, reason, error: error)
            return .asItIs
        case .replace(let edit, let reason):
            return try run.attempt(edit.action, path, reason, findings: findings) { try content(edit) }.map(
                Copied.content) ?? .asItIs
        }
    }
}
