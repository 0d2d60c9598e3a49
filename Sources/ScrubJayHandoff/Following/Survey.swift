import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayProtect
import ScrubJayScan
import ScrubJayTrees

/// The first look at what is to be sanitized. It gathers each secret that the run is going to take out, so that its copies go too.
/// The values stay in memory.
struct Survey {
    /// Each further form takes as much memory as its value.
    private static let otherFormsLimit: Int = 10_000

    private let sanitizer: Sanitizer
    private let threshold: Severity
    /// In the order in which they were met, each with the rule that found it.
    private var secrets: [(value: [UInt8], rule: String)] = []
    /// For each value to be followed, whether it is only a guess from where published examples lie too.
    private var followed: [[UInt8]: Bool] = [:]
    private var seen: Set<[UInt8]> = []
    private var scope: BytePath = ""
    private var scanned: DirectoryTree?
    private var result: Followed = Followed()

    init(_ options: Plan.SanitizeOptions) {
        sanitizer = Sanitizer(options)
        threshold = options.threshold
    }

    /// The tree's finder gathers values. `root` is its path if it is one of the app's roots.
    mutating func add(_ tree: DirectoryTree, rules: TreeRules, root: BytePath = "") throws {
        if root.isEmpty { scanned = tree }
        scope = root
        try tree.forEachFinding { finding in
            if finding.severity >= threshold, let store = finding.path.gitDirectory { result.stores.insert(store) }
            if finding.isCopyMark, let store = finding.path.gitDirectory { result.markedStores.insert(store) }
            guard !finding.values.isEmpty else { return }
            // The rules are about the paths in an image's layers.
            let path = finding.blob == nil ? finding.path : finding.member ?? finding.path
            let holder = finding.blob == nil ? tree.root.path.appending(finding.path) : ""
            try add(finding, at: path, in: holder, under: rules.possibleRulings(for: path))
        }
        guard rules.namesKeys else { return }
        try tree.forEachEntry {
            if case .file(let file) = $0 { try add(named: file.path, in: file.content, rules: rules) }
        }
    }

    mutating func add(_ file: LoneFile, rules: TreeRules) throws {
        let stored = StoredFile(file.entry)
        for finding in try file.vantage(of: stored).findings() {
            try add(finding, at: stored.path, in: stored.fullPath, under: rules.possibleRulings(for: stored.path))
        }
        try add(named: stored.path, in: stored.content, rules: rules)
    }

    /// `isHidden` tells the members that are left out whatever their rule.
    mutating func add(_ tree: ArchiveTree, rules: TreeRules, isHidden: (ListedMember) -> Bool = { _ in false }) throws {
        try tree.forEachNameWithFindings { member, findings in
            for var finding in findings where !finding.values.isEmpty {
                finding.isHidden = isHidden(member)
                let holder = tree.scan.place.fullPath.appending(member.name)
                try add(finding, at: member.name, in: holder, under: rules.possibleRulings(for: member.name))
            }
        }
        for finding in tree.findingsBetweenMembers { add(finding.values, of: finding) }
        guard rules.namesKeys else { return }
        _ = try tree.archive.forEach { member in try add(named: member.name, in: { member.content }, rules: rules) }
    }

    /// For what goes in any case. Returns the values that are followed for these.
    @discardableResult
    mutating func add(_ values: [[UInt8]], of finding: Finding) -> [[UInt8]] {
        guard finding.severity >= threshold, !finding.isDoubtfulCode else { return [] }
        let mayBeExample = !finding.isCertain && (finding.isInArchive || !finding.isMaskable)
        return values.flatMap { add($0, rule: finding.rule, isKeyBlock: finding.isKeyBlock, isGuess: mayBeExample) }
    }

    /// The finder for the rest of the run, what the run knows, and the tree that is worth a look on all cores for the followed values.
    func finish(with gathering: LeakFinder) throws -> (
        finder: LeakFinder, followed: Followed, unsearched: DirectoryTree?
    ) {
        let values = followed.sorted { $0.key.lexicographicallyPrecedes($1.key) }
        let rules = try gathering.rules.following(
            values.filter { !$0.value }.map(\.key), guessed: values.filter(\.value).map(\.key))
        for (value, rule) in secrets { rules.book.enter(value, rule: rule) }
        var finder = gathering.with(rules)
        finder.quietFiles = rules.follows ? QuietFiles(below: threshold) : gathering.quietFiles
        var tree = rules.follows ? scanned : nil
        tree?.finder = finder
        return (finder, result, tree)
    }

    /// `holder` is the full path of the file of which the finding may name a member.
    private mutating func add(_ finding: Finding, at path: BytePath, in holder: BytePath, under rulings: [Ruling?])
        throws
    {
        let isImagesOwn = finding.blob != nil && finding.member == nil && !Image.isSeenByContainer(finding.keyPath)
        guard finding.isHidden || isImagesOwn || rulings.contains(where: sanitizer.removesFindings) else { return }
        let (count, passedOver) = (followed.count, result.counts.notFollowed)
        result.note(add(finding.values, of: finding), in: scope.appending(path))
        if followed.count > count { result.origins.insert(scope.appending(path)) }
        if result.counts.notFollowed > passedOver { result.note(unfollowedIn: scope.appending(path)) }
        let own = finding.member.map { holder.appending($0.throughArchives) } ?? holder
        if own.removing(suffix: ".py") != nil, finding.severity == .high || rulings.contains(where: \.changes) {
            result.changedSources.insert(own)
        }
    }

    /// What a rule names by its key is a secret, whatever the scanner makes of it.
    private mutating func add(named path: BytePath, in content: () throws -> ByteSource, rules: TreeRules) throws {
        for selection in try rules.possibleRulings(for: path).compactMap(\.redaction?.entries) {
            // A file that cannot be edited fails where its rule is followed.
            guard let keys = selection.keys,
                let document = try unlessMalformed({
                    try EditableDocument(content(), at: path, name: path, dialect: selection.dialect)
                }),
                let entries = try? document.removable(keys).compactMap(document.entry)
            else { continue }
            for entry in entries {
                result.note(
                    add(entry.value, rule: "redacted", isKeyBlock: false, isGuess: false), in: scope.appending(path))
            }
            result.origins.insert(scope.appending(path))
        }
    }

    private mutating func add(_ secret: [UInt8], rule: String, isKeyBlock: Bool, isGuess: Bool) -> [[UInt8]] {
        var values = Following.values(for: secret, isKeyBlock: isKeyBlock)
        if !isKeyBlock, secrets.count < Self.otherFormsLimit { values += values.flatMap(Following.otherForms) }
        for value in values { followed[value] = isGuess && followed[value] != false }
        guard seen.insert(secret).inserted else { return values }
        secrets.append((secret, rule))
        if values.isEmpty || Following.hidesCommonValue(secret) {
            result.counts.notFollowed += 1
        } else {
            result.counts.followed += 1
        }
        return values
    }
}

/// What a run knows from its survey, apart from the values.
struct Followed: Sendable {
    var counts: Report.FollowedSecrets = Report.FollowedSecrets()
    /// The files in which a followed value was first met.
    var origins: Set<BytePath> = []
    /// The sources of Python's that change, each by its full path, through any archives.
    var changedSources: Set<BytePath> = []

    /// The directories of the repositories whose history has findings.
    var stores: Set<BytePath> = []
    /// Those of them in which an earlier run has found a value that this one does not know.
    var markedStores: Set<BytePath> = []

    /// By their `hashValue`, the values that a survey learns from each file. A database's sidecars count as it does.
    private var taught: [BytePath: [Int]] = [:]

    mutating func note(_ values: [[UInt8]], in path: BytePath) {
        if !values.isEmpty { taught[Sidecar.mainName(of: path) ?? path, default: []] += values.map(\.hashValue) }
    }

    mutating func note(unfollowedIn path: BytePath) {
        let files = counts.filesOfUnfollowed
        if files.count < 5, !files.contains(path) { counts.filesOfUnfollowed.append(path) }
    }

    func values(learntFrom path: BytePath) -> Set<Int> { Set(taught[Sidecar.mainName(of: path) ?? path] ?? []) }

    func outdates(_ compiled: BytePath) -> Bool {
        !changedSources.isEmpty && compiled.pythonSource.map(changedSources.contains) == true
    }
}

extension BytePath {
    /// For an object or a pack, the directory of its repository.
    var gitDirectory: BytePath? {
        parent.parent.name == "objects" && (parent.name == "pack" || parent.name.bytes.count == 2)
            ? parent.parent.parent : nil
    }
}
