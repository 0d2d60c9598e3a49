import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// Makes the objects of a history in which some members have changed. All that needs no change keeps its id.
package final class HistoryWriter {
    private typealias Sighting = GitHistory.Sighting

    /// The commits and tags that have changed, each with its new id.
    package private(set) var newIDs: [ObjectID: ObjectID] = [:]
    /// Those of them that were signed.
    package private(set) var unsigned: [ObjectID] = []
    package private(set) var hasSubmodules: Bool = false
    private let history: GitHistory
    private let mentions: GitMentions
    private let pack: File
    private var unwritten: [UInt8] = []
    private var written: Set<ObjectID> = []
    /// By a member's index. Nil for one that is left out.
    private var files: [Int: ObjectID?] = [:]
    /// The ids that those have had.
    private var edited: Set<ObjectID> = []
    /// What gives all entries their names, if any gets another.
    private var rename: ((BytePath) throws -> BytePath)?
    private var names: [ArraySlice<UInt8>: ArraySlice<UInt8>] = [:]
    private var texts: [Int: [UInt8]] = [:]
    private var trees: [Sighting: ObjectID?] = [:]
    /// By its place, the last tree that has been rewritten, and what its entries have become.
    private var lastVersions: [Int: (entries: [GitEntry], ids: [ObjectID?])] = [:]
    private var records: [ObjectID: (kind: GitObjects.Kind, record: GitRecord)]
    private var algorithm: Fingerprint { history.repository.git.algorithm }

    package init(_ history: GitHistory) throws {
        self.history = history
        // Notes must keep their turn, after the commits that they are about.
        mentions = GitMentions(of: history.records.map(\.id).filter { !history.noteCommits.contains($0) })
        records = Dictionary(history.records.map { ($0.id, ($0.kind, $0.record)) }) { $1 }
        pack = try File(inMemory: "the new objects")
        try pack.write([UInt8](repeating: 0, count: 12), at: nil)
    }

    /// `edit` gives nil for a member that stays as it is. Returns the repository with its references moved.
    package func rewrite(edit: (Member) throws -> MemberEdit?) throws -> GitRepository {
        let firstText = history.members.count - history.records.count
        let noteIndices = Set(history.members.lazy.filter { $0.key.place == GitHistory.notes }.map(\.value))
        _ = try history.forEach { member in
            let edit = try edit(member)
            if noteIndices.contains(member.index), edit?.isDropped != true {
                try hold(note: edit?.content ?? member.content, at: member.index)
            }
            guard let edit else { return }
            rename = rename ?? edit.rename
            if member.index >= firstText {
                // A commit cannot be left out, so it loses its message.
                let headers = try member.content.bytes().split(separator: [0x0A, 0x0A], maxSplits: 1).first ?? []
                texts[member.index] =
                    try edit.isDropped ? Array(headers) + "\n\nREDACTED\n".utf8 : edit.content?.bytes()
            } else if edit.isDropped || edit.content != nil {
                files[member.index] = try .some(edit.isDropped ? nil : edit.content.map { try add(.blob, $0) })
            }
        }
        edited = Set(history.members.lazy.filter { self.files[$0.value] != nil }.map(\.key.id))
        for record in history.records { try rewriteAfterAllThatItNames(record.id) }
        var repository = history.repository
        let moved = try repository.references.compactMap { name, id in try rewritten(id).map { (renamed(name), $0) } }
        repository.references = Dictionary(moved) { $1 }
        repository.shallow = repository.shallow.map { newIDs[$0] ?? $0 }
        if !repository.shallow.isEmpty {
            try repository.git.write(repository.shallow.flatMap { $0.hex + [0x0A] }, as: "shallow")
        }
        try finishPack()
        return repository
    }

    /// A message may name a commit of another branch, whose turn has not come. That branch may be too long for recursion.
    private func rewriteAfterAllThatItNames(_ first: ObjectID) throws {
        var waiting = [first]
        var begun: Set<ObjectID> = []
        while let id = waiting.last {
            guard let record = records[id]?.record, begun.insert(id).inserted else {
                _ = try rewritten(waiting.removeLast())
                continue
            }
            let named = record.links.map(\.id) + mentions.all(in: record.message).map(\.id)
            waiting += named.filter { records[$0] != nil && !begun.contains($0) }
        }
    }

    /// With an old id, a guess at a masked value could be tested.
    private func withNewIDs(_ text: [UInt8], in message: ArraySlice<UInt8>) -> [UInt8] {
        var edits = TextEdits(in: text)
        for (range, id) in mentions.all(in: message) {
            if let new = newIDs[id] { edits.replace(range, with: Array(new.hex.prefix(range.count))) }
        }
        return edits.applied()
    }

    /// One that names a commit waits for that commit's new id.
    private func hold(note: ByteSource, at index: Int) throws {
        guard note.size <= Spool.memoryLimit, case let text = try note.bytes(), !mentions.all(in: text[...]).isEmpty
        else { return }
        texts[index] = text
    }

    /// A replacement is named by the object that it replaces.
    private func renamed(_ reference: BytePath) -> BytePath {
        guard reference.parent == "refs/replace", let new = ObjectID(hex: reference.name.bytes).flatMap({ newIDs[$0] })
        else { return reference }
        return reference.parent.appending(BytePath(bytes: new.hex))
    }

    /// For what a reference, a tag or a commit names. Nil if it is a file that is left out.
    private func rewritten(_ id: ObjectID) throws -> ObjectID? {
        if history.kinds[id] == .blob { return file(Sighting(place: GitHistory.notes, id: id)) }
        if history.kinds[id] == .tree { return try root(id) }
        guard let (kind, original) = records.removeValue(forKey: id) else { return newIDs[id] ?? id }
        var record = original
        let old = record.links.map(\.id)
        for index in old.indices {
            let isTree = kind == .commit && index == 0
            record.links[index].id =
                try !isTree
                ? rewritten(old[index]) ?? add(.blob, .memory([]))
                : history.noteCommits.contains(id) ? notes(old[index]) : root(old[index])
        }
        let text = history.members[Sighting(place: GitHistory.texts, id: id)].flatMap { texts.removeValue(forKey: $0) }
        record.text = text ?? original.text
        record.text = withNewIDs(record.text, in: record.message)
        guard record.text != original.text || record.links.map(\.id) != old else { return id }
        if record.isSigned { unsigned.append(id) }
        newIDs[id] = try add(kind, .memory(record.bytes))
        return newIDs[id]
    }

    private func root(_ id: ObjectID) throws -> ObjectID {
        try tree(Sighting(place: GitHistory.root, id: id)) ?? add(.tree, .memory([]))
    }

    private func file(_ sighting: Sighting) -> ObjectID? {
        guard let index = history.members[sighting], let new = files[index] else { return sighting.id }
        return new
    }

    /// Nil if all that was in it is left out.
    private func tree(_ sighting: Sighting) throws -> ObjectID? {
        guard !files.isEmpty || rename != nil else { return sighting.id }
        if let known = trees[sighting] { return known }
        let entries = try history.entries(of: sighting.id)
        // Most of them were there in the version before.
        let earlier = lastVersions[sighting.place] ?? ([], [])
        let ids = try entries.indices.map { index in
            try index < earlier.entries.count && earlier.entries[index].isSame(as: entries[index])
                ? earlier.ids[index] : rewritten(entries[index], in: sighting.place)
        }
        lastVersions[sighting.place] = (entries, ids)
        var id: ObjectID? = sighting.id
        let renamed = try renamed(zip(entries, ids))
        if renamed != nil || entries.indices.contains(where: { ids[$0] != entries[$0].id }) {
            var bytes: [UInt8] = []
            for case (let entry, let new?) in renamed ?? Array(zip(entries, ids)) {
                entry.append(to: &bytes, with: new)
            }
            id = try bytes.isEmpty ? nil : add(.tree, .memory(bytes))
        }
        trees[sighting] = .some(id)
        return id
    }

    /// In git's order. Nil if no name changes, or two would become one; the closing scan then names them.
    private func renamed(_ entries: some Sequence<(GitEntry, ObjectID?)>) throws -> [(GitEntry, ObjectID?)]? {
        guard let rename else { return nil }
        let new = try entries.map { entry, id in
            let name = try names[entry.name] ?? rename(BytePath(bytes: Array(entry.name))).bytes[...]
            names[entry.name] = name
            return (GitEntry(mode: entry.mode, name: name, id: entry.id), id)
        }
        guard zip(entries, new).contains(where: { $0.0.name != $1.0.name }), Set(new.map(\.0.name)).count == new.count
        else { return nil }
        return new.sorted { $0.0.sortingName.lexicographicallyPrecedes($1.0.sortingName) }
    }

    private func rewritten(_ entry: GitEntry, in place: Int) throws -> ObjectID? {
        hasSubmodules = hasSubmodules || entry.isSubmodule
        guard entry.isTree || edited.contains(entry.id) else { return entry.id }
        let child = history.sighting(of: entry, in: place)
        return try entry.isTree ? tree(child) : file(child)
    }

    private func note(_ id: ObjectID) throws -> ObjectID? {
        let sighting = Sighting(place: GitHistory.notes, id: id)
        if let index = history.members[sighting], let text = texts.removeValue(forKey: index),
            case let new = withNewIDs(text, in: text[...]), new != text
        {
            files[index] = try add(.blob, .memory(new))
        }
        return file(sighting)
    }

    /// A note's path is its commit's id, with slashes in it if there are many. They are written again without those.
    private func notes(_ id: ObjectID) throws -> ObjectID {
        var count = 0
        func all(in tree: ObjectID, prefix: [UInt8]) throws -> [GitEntry] {
            count += 1
            guard count < 1 << 17 else { throw ScrubJayError(.tooLarge, "its notes lie in too many trees") }
            return try history.entries(of: tree).flatMap {
                try $0.isTree
                    ? all(in: $0.id, prefix: prefix + $0.name)
                    : [GitEntry(mode: $0.mode, name: (prefix + $0.name)[...], id: $0.id)]
            }
        }
        let old = try all(in: id, prefix: [])
        let new = try old.compactMap { note in
            try self.note(note.id).map {
                GitEntry(
                    mode: note.mode, name: ObjectID(hex: note.name).flatMap { newIDs[$0]?.hex[...] } ?? note.name,
                    id: $0)
            }
        }
        guard new.map(\.bytes) != old.map(\.bytes) else { return id }
        // Two commits may have become one.
        let named = Dictionary(new.map { ($0.name, $0) }) { first, _ in first }
        return try add(
            .tree, .memory(named.values.sorted { $0.name.lexicographicallyPrecedes($1.name) }.flatMap(\.bytes)))
    }

    private func add(_ kind: GitObjects.Kind, _ content: ByteSource) throws -> ObjectID {
        let id = try ObjectID(digest(of: content, after: "\(kind.name) \(content.size)\0")[...])
        guard written.insert(id).inserted else { return id }
        // Its kind and the low bits of its size, and then the rest of that, seven bits at a time.
        var header = [kind.rawValue << 4 | UInt8(content.size & 15)]
        for size in sequence(first: content.size >> 4, next: { $0 >> 7 }).prefix(while: { $0 > 0 }) {
            header[header.count - 1] |= 0x80
            header.append(UInt8(size & 0x7F))
        }
        unwritten += try header + Deflater.zlib(content.bytes())
        if unwritten.count >= 1 << 18 { try flush() }
        return id
    }

    private func flush() throws {
        try pack.write(unwritten, at: nil)
        unwritten = []
    }

    private func finishPack() throws {
        guard !written.isEmpty else { return }
        try flush()
        var header = Array("PACK\0\0\0\u{2}".utf8)
        header.append(bigEndian: UInt64(written.count), size: 4)
        try pack.write(header, at: 0)
        try pack.write(digest(of: ByteSource(pack), after: ""), at: nil)
        try history.repository.git.add(pack: pack)
    }

    private func digest(of content: ByteSource, after prefix: String) throws -> [UInt8] {
        guard let digest = try algorithm.of(content, after: Array(prefix.utf8)) else {
            throw ScrubJayError(.unsupported, "libcrypto is set up without the hash that git needs")
        }
        return digest
    }
}
