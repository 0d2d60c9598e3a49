import ScrubJayFiles
import ScrubJayFindings
import ScrubJayTrees
import ScrubJayVault

/// Walks a service's directory, and finds a rule for each thing in it whose purpose can be told.
final class ContainerSurvey: TreeVisitor {
    private struct Level {
        /// That of the innermost directory here or above which has a rule.
        var purpose: Purpose?
        var isInSource: Bool = false
        /// How many rules and files without one there were on entering it.
        var before: (rules: Int, unruled: Int) = (0, 0)
    }

    /// A directory that would have more rules gets one for all of it.
    private static let crowd: Int = 40

    private(set) var rules: [SuggestedRule] = []
    /// What no rule can mend.
    private(set) var notes: [String] = []
    /// The files that stay as they are, apart from source code.
    private(set) var unruled: [BytePath] = []
    private(set) var problems: [Problem] = []

    private let tree: Tree
    private let census: Census
    private let secrets: SecretSurvey
    private let exclusions: Exclusions
    private var levels: [Level] = []
    private var known: Set<SuggestedRule> = []
    /// The files of the stores that have a rule.
    private var members: Set<BytePath> = []
    private var level: Level { levels.last ?? Level() }

    init(of root: Directory, by rules: ScanRules, sparing exclusions: Exclusions, meter: Meter) throws {
        tree = Tree(root: root)
        census = try Census(of: root, meter: meter)

        secrets = SecretSurvey(finder: try LeakFinder(rules, judge: rules.judge(for: .plain), root: root), meter: meter)
        self.exclusions = exclusions
        levels = [Level()]
        try tree.walk(visitor: self)
        leave("")
    }

    func shown(_ path: BytePath) -> BytePath { secrets.finder.rules.censor.path(path) }

    func enter(_ path: BytePath, names: [BytePath]) throws {
        if let server = Purpose.server(holding: names) {
            members.formUnion(names.map(path.appending))
            return add(.store, at: path, patterns: ["**"], reason: "the data directory of \(server)")
        }
        for set in FileSetFinder(in: path, names: names).sets() where set.kind != .file {
            members.formUnion(set.names.map(path.appending))
            guard shown(set.anchor) == set.anchor else {
                noteSecretName(set.anchor)
                continue
            }
            // The rule for one of a store's files takes the rest along.
            let isAlone = set.names.count(where: Set(names).contains) == names.count
            add(
                .store, at: isAlone ? path : set.anchor, patterns: isAlone ? ["**"] : [],
                reason: "a \(set.kind.rawValue)")
        }
    }

    func visit(_ entry: Entry) throws -> Bool {
        try secrets.meter.advance()
        guard members.remove(entry.path) == nil, !entry.name.hasPrefix(ReservedName.prefix),
            !exclusions.contains(entry.status)
        else { return false }
        guard shown(entry.name) == entry.name else {
            if level.purpose == nil { noteSecretName(entry.path) }
            return false
        }
        do {
            if entry.isMountPoint { throw ScrubJayError.mountPoint(entry.fullPath) }
            switch entry.status.kind {
            case .directory: return try enters(entry)
            case .regular: try survey(StoredFile(entry))
            case .link, .special: break
            }
        } catch let error as ScrubJayError where error.code != .cancelled {
            failed(entry.path, error)
        }
        return false
    }

    func leave(_ path: BytePath) {
        guard let before = levels.popLast()?.before, rules.count - before.rules > Self.crowd, census[path].sources == 0
        else { return }
        let staying = rules[before.rules...].filter { $0.purpose <= .transparent }
        rules.replaceSubrange(before.rules..., with: staying)
        unruled.removeSubrange(before.unruled...)
        // Inside what is wiped it must come first, as those that it stands for did.
        var rule = SuggestedRule(
            isInWipedDirectory ? .store : .data, at: path, patterns: ["**"], reason: Purpose.data.reason)
        rule.isKeptAtLogout = isInWipedDirectory
        rules.append(rule)
    }

    private var isInWipedDirectory: Bool { levels.contains { $0.purpose?.destroys == true } }

    func failed(_ path: BytePath, _ error: ScrubJayError) {
        if path != "lost+found" { problems.append(Problem(path: path, error: error)) }
    }

    private func noteSecretName(_ path: BytePath) {
        notes.append("\(shown(path)) has no rule, since its name is a secret. Rename it.")
    }

    private func enters(_ entry: Entry) throws -> Bool {
        guard try !entry.isHome() else { return false }
        var inner = Level(
            purpose: level.purpose, isInSource: level.isInSource || census[entry.path].isMostlySource,
            before: (rules.count, unruled.count))
        if let purpose = try purpose(of: entry), purpose < level.purpose ?? .data || level.purpose == nil {
            add(purpose, at: entry.path, patterns: purpose <= .transparent ? [] : ["**"])
            // In what users have stored, names say nothing.
            guard purpose > .uploads else { return false }
            inner.purpose = purpose
        }
        levels.append(inner)
        return true
    }

    private func purpose(of entry: Entry) throws -> Purpose? {
        if try DirectoryLabel(on: entry) != nil { return .transparent }
        let directory = try entry.directory.openDirectory(entry.name)
        if try directory.status(of: "pyvenv.cfg") != nil { return .program }
        let count = census[entry.path]
        let isTagged = try directory.status(of: DirectorySigns.cacheTagName) != nil
        guard let named = Purpose(directory: entry.name) ?? (isTagged ? .cache : nil) else { return nil }
        // Users may have stored scripts. Anywhere else, one source file is a reason to leave the directory alone.
        guard named == .program || (named == .uploads ? !count.isMostlySource : count.sources == 0) else {
            // Without a rule, the profile would purge what is tagged.
            return isTagged ? .program : nil
        }
        return named.destroys && count.valuables > 0 ? .doubtful : named
    }

    /// Whether a rule for a file that is named like a session would reach nothing else.
    private func isSession(_ file: StoredFile, patterns: [String]) throws -> Bool {
        let count = census[file.entry.path.parent]
        guard patterns.isEmpty else { return count.sources + count.valuables == 0 }
        if case .nothing = try secrets.outcome(for: file) { return false }
        return true
    }

    private func survey(_ file: StoredFile) throws {
        let entry = file.entry
        guard try file.mainFile() == nil else { return }
        if try file.isDatabase() { return add(.database, at: entry.path) }
        let protected = try file.protectedFile()?.name
        let path = entry.path.parent.appending(protected ?? entry.name)
        let isSource = Purpose.isSource(path.name)
        if !isSource, let (purpose, patterns) = Purpose.of(file: path.name),
            purpose < level.purpose ?? .data || level.purpose == nil,
            purpose < .session || !level.isInSource, try purpose != .session || isSession(file, patterns: patterns)
        {
            guard !patterns.isEmpty else { return add(purpose, at: path) }
            // Data that lies in a directory for each user must also be found in the next user's.
            let top: BytePath = path.components[0]
            guard purpose == .data, path.components.count > 2, census[top].sources == 0 else {
                return add(purpose, at: path.parent, patterns: patterns)
            }
            return add(purpose, at: top, patterns: patterns.map { "**/\($0)" })
        }
        if let enclosing = level.purpose, enclosing < .doubtful || !Purpose.isSettings(path.name) { return }
        guard protected == nil else { return add(.data, at: path) }
        switch try secrets.outcome(for: file) {
        case .liftable(let places) where isSource, .embedded(let places) where isSource:
            notes.append("\(shown(path)) has secrets in its code (\(places.abridged)). Move them into configuration.")
        case .liftable(let places):
            let isServices = Purpose.isServiceEnvironment(path.name, keys: places)
            add(.configuration, at: path, remarks: ["It lifts \(places.abridged)."], isKeptAtLogout: isServices)
        case .embedded(let places):
            add(.secrets, at: path, remarks: ["Protected whole, for what cannot be lifted: \(places.abridged)."])
        case .doubtful(let places) where !isSource && level.purpose == nil:
            notes.append(
                "\(shown(path)) may have secrets (\(places.abridged)). If so, protect it, or name them as \"keys\" in a lift rule."
            )
        case .doubtful, .nothing:
            if !isSource, !level.isInSource, level.purpose == nil, entry.status.size > 0 { unruled.append(path) }
        }
    }

    private func add(
        _ purpose: Purpose, at path: BytePath, patterns: [String] = [], reason: String? = nil, remarks: [String] = [],
        isKeptAtLogout: Bool = false
    ) {
        var rule = SuggestedRule(purpose, at: path, patterns: patterns, reason: reason, remarks: remarks)
        rule.isKeptAtLogout = isKeptAtLogout || isInWipedDirectory
        if known.insert(rule).inserted { rules.append(rule) }
    }
}
