import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// All that a repository's references lead to. Its members are each version of each file, by its path, and the text of each commit and tag.
package final class GitHistory: Archive {
    /// An object where it has been seen. A file that has had two paths is two members, since its rules may differ.
    struct Sighting: Hashable {
        /// The number of its path.
        let place: Int
        let id: ObjectID
    }

    static let root: Int = 0
    /// In place of a path, for all that lies in the trees of notes, and for the texts of commits and tags.
    static let notes: Int = 1
    static let texts: Int = 2
    private static let depthLimit: Int = 1024

    let repository: GitRepository
    /// Each after all that it names.
    private(set) var records: [(id: ObjectID, kind: GitObjects.Kind, record: GitRecord)] = []
    private(set) var noteCommits: Set<ObjectID> = []
    /// What references and tags name, where that is a tree or a file.
    private(set) var kinds: [ObjectID: GitObjects.Kind] = [:]
    private(set) var members: [Sighting: Int] = [:]
    private var files: [Sighting] = []
    private var paths: [BytePath]
    private var places: [[ArraySlice<UInt8>: Int]] = [[:], [:], [:]]
    private var trees: [ObjectID: Range<Int64>] = [:]
    /// By their places, while the trees are walked.
    private var lastVersions: [Int: [GitEntry]] = [:]
    private var treeData: ByteSource = .memory([])

    package var isHistory: Bool { true }

    /// The members' names begin with `prefix`.
    package init(of repository: GitRepository, prefix: BytePath) throws {
        self.repository = repository
        paths = [prefix, "a note", "a commit or a tag"]
        let tips = Array(Set(repository.references.values))
        let noteTips = repository.references.filter { $0.key.hasPrefix("refs/notes/") }.map(\.value)
        let otherTips = repository.references.filter { !noteTips.isEmpty && !$0.key.hasPrefix("refs/notes/") }.map(
            \.value)
        noteCommits = try Set(list([], from: noteTips)).subtracting(list([], from: otherTips))
        // Notes are named by the commits that they are about, and so come after those.
        let commits = try list(["--topo-order", "--reverse"], from: tips)
        try readRecords(commits.filter { !noteCommits.contains($0) } + commits.filter(noteCommits.contains))
        try readTags(Set(tips).subtracting(commits), known: Set(commits))
        try readTrees(from: tips)
        var seen: Set<Sighting> = []
        for (id, kind, record) in records where kind == .commit {
            try walk(
                Sighting(place: noteCommits.contains(id) ? Self.notes : Self.root, id: record.links[0].id), depth: 0,
                seen: &seen)
        }
        for (id, kind) in kinds {
            if kind == .tree {
                try walk(Sighting(place: Self.root, id: id), depth: 0, seen: &seen)
            } else {
                add(file: Sighting(place: Self.notes, id: id))
            }
        }
        lastVersions = [:]
        for (index, record) in records.enumerated() {
            members[Sighting(place: Self.texts, id: record.id)] = files.count + index
        }
    }

    package func forEach(_ visit: (Member) throws -> Void) throws -> [ByteSource] {
        try repository.git.forEachObject(files.map(\.id)) { index, _, content in
            let name = paths[files[index].place]
            try visit(Member(index: index, name: name, kind: .file, header: name.bytes, content: content))
        }
        for (index, record) in records.enumerated() {
            try visit(
                Member(
                    index: files.count + index, name: paths[Self.texts], kind: .file,
                    content: .memory(record.record.text)))
        }
        return []
    }

    /// The files that a commit has moved, as git tells that by their content.
    package func renames() throws -> [(old: BytePath, new: BytePath)] {
        let commits = records.filter { $0.kind == .commit && !noteCommits.contains($0.id) }.map(\.id)
        let words: [BytePath] = [
            "diff-tree", "--stdin", "--no-commit-id", "-r", "-z", "-m", "-M", "--no-rename-empty", "--diff-filter=R",
            "--name-status",
        ]
        // Each has a score and two paths.
        let fields = try repository.git.output(of: words, input: commits).split(separator: 0).map {
            paths[Self.root].appending(BytePath(bytes: Array($0)))
        }
        return stride(from: 2, to: fields.count, by: 3).map { (fields[$0 - 1], fields[$0]) }
    }

    func entries(of tree: ObjectID) throws -> [GitEntry] {
        guard let range = trees[tree] else {
            throw ScrubJayError(.damaged, "the tree \(tree.hex.lossyText) is missing")
        }
        return try GitEntry.all(
            in: treeData.read(range.count, at: range.lowerBound), idSize: repository.git.algorithm.size)
    }

    func sighting(of entry: GitEntry, in place: Int) -> Sighting {
        guard place != Self.notes else { return Sighting(place: place, id: entry.id) }
        if let known = places[place][entry.name] { return Sighting(place: known, id: entry.id) }
        places[place][Array(entry.name)[...]] = paths.count
        paths.append(paths[place].appending(BytePath(bytes: Array(entry.name))))
        places.append([:])
        return Sighting(place: paths.count - 1, id: entry.id)
    }

    private func list(_ flags: [BytePath], from tips: [ObjectID]) throws -> [ObjectID] {
        guard !tips.isEmpty else { return [] }
        return try repository.git.output(of: ["rev-list", "--stdin"] + flags, input: tips).split(separator: 0x0A)
            .compactMap(ObjectID.init(hex:))
    }

    private func readRecords(_ ids: [ObjectID]) throws {
        try repository.git.forEachObject(ids) { records.append((ids[$0], $1, try GitRecord($2.bytes(), kind: $1))) }
    }

    /// A tag may name another.
    private func readTags(_ wanted: Set<ObjectID>, known: Set<ObjectID>) throws {
        let ids = Array(wanted)
        var tags: [(id: ObjectID, kind: GitObjects.Kind, record: GitRecord)] = []
        try repository.git.forEachObject(ids) { index, kind, content in
            if kind == .tag {
                tags.append((ids[index], kind, try GitRecord(content.bytes(), kind: kind)))
            } else {
                kinds[ids[index]] = kind
            }
        }
        let known = known.union(wanted)
        let inner = Set(tags.map(\.record.links[0].id)).subtracting(known)
        if !inner.isEmpty { try readTags(inner, known: known) }
        records += tags
    }

    private func readTrees(from tips: [ObjectID]) throws {
        let ids = try list(["--objects", "--no-object-names", "--filter=blob:none"], from: tips).filter {
            kinds[$0] != .blob
        }
        let commits = Set(records.map(\.id))
        let wanted = ids.filter { !commits.contains($0) }
        let spool = Spool()
        try repository.git.forEachObject(wanted) { index, _, content in
            trees[wanted[index]] = spool.size..<spool.size + content.size
            try content.forEachPiece(spool.append)
        }
        treeData = try spool.finish()
    }

    private func walk(_ tree: Sighting, depth: Int, seen: inout Set<Sighting>) throws {
        guard seen.insert(tree).inserted else { return }
        guard depth < Self.depthLimit, paths.count < 1 << 22 else {
            throw ScrubJayError(.tooLarge, "its trees are too deep, or have too many paths")
        }
        let entries = try entries(of: tree.id)
        // Most of them were there in the version before.
        let earlier = lastVersions.updateValue(entries, forKey: tree.place) ?? []
        for (index, entry) in entries.enumerated() where !entry.isSubmodule {
            if index < earlier.count, earlier[index].isSame(as: entry) { continue }
            let child = sighting(of: entry, in: tree.place)
            if entry.isTree { try walk(child, depth: depth + 1, seen: &seen) } else { add(file: child) }
        }
    }

    private func add(file: Sighting) {
        guard members[file] == nil else { return }
        members[file] = files.count
        files.append(file)
    }
}
