import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// The references of a repository or a bundle, and a git that can read its objects.
package struct GitRepository {
    /// What a rewritten history replaces in a repository's directory.
    private static let ownNames: Set<BytePath> = [
        "objects", "refs", "packed-refs", "HEAD", "index", "shallow", "info/refs",
    ]
    /// What names objects that a rewritten history no longer has.
    private static let staleNames: Set<BytePath> = [
        "logs", "worktrees", "rebase-merge", "rebase-apply", "sequencer", "rr-cache", "info/grafts", "AUTO_MERGE",
        "MERGE_RR", "gitk.cache",
    ]

    let git: Git
    /// By their full names. A detached `HEAD` is among them.
    var references: [BytePath: ObjectID] = [:]
    private var symbolic: [BytePath: BytePath] = [:]
    /// The commits whose parents it does not have.
    var shallow: [ObjectID] = []
    private var hasIndex: Bool = false
    package private(set) var hasStash: Bool = false

    package static func isOne(_ directory: Directory) throws -> Bool {
        try directory.status(of: "HEAD")?.kind == .regular && directory.status(of: "objects")?.kind == .directory
            && directory.status(of: "refs")?.kind == .directory
    }

    /// Whether it is the `.git` of a linked work tree. Git would read and change the source through a copy of it.
    package static func isLinkByFullPath(_ entry: Entry) throws -> Bool {
        try entry.name == ".git" && entry.status.kind == .regular
            && entry.directory.openFile(entry.name).read(count: 16, at: 0).starts(with: "gitdir: /".utf8)
    }

    package static func isBundle(_ head: [UInt8]) -> Bool { GitPack.hasMagic(head) && head.first == UInt8(ascii: "#") }

    /// Where the files of the repository at this path lie. That of a submodule says so in its `config`.
    package static func workTree(of path: BytePath, config: [UInt8]) -> BytePath {
        let setting = config.split(whereSeparator: \.isLineBreak).map { Array($0).trimmed }.last {
            $0.starts(with: "worktree =".utf8)
        }
        guard let place = setting.map({ Array($0.dropFirst("worktree =".utf8.count)).trimmed }),
            place.first != BytePath.separator
        else {
            return path.name == ".git" ? path.parent : ""
        }
        return path.following(BytePath(bytes: place.filter { $0 != UInt8(ascii: "\"") }))
    }

    /// For a path in a repository's directory.
    package static func isRewritten(_ path: BytePath) -> Bool { ownNames.contains(path) }

    package static func isOutdated(_ path: BytePath) -> Bool {
        staleNames.contains(path)
            || (path.parent.isEmpty && (path.removing(suffix: "_HEAD") != nil || path.hasPrefix("sharedindex.")))
    }

    package init(_ directory: Directory, meter: Meter) throws {
        guard try directory.status(of: "reftable") == nil else {
            throw ScrubJayError(
                .unsupported, "its references are in a reftable",
                hint: "sanitize what 'git clone --mirror --ref-format=files' makes of it")
        }
        guard (try? Tree(root: directory).entry(at: "objects/info/alternates")) == nil else {
            throw ScrubJayError(
                .unsupported, "it borrows objects from another repository",
                hint: "sanitize what 'git clone --no-local' makes of it")
        }
        func text(_ name: BytePath) throws -> [ArraySlice<UInt8>] {
            try directory.openFileIfPresent(name)?.readAll(limit: 1 << 28).split(whereSeparator: \.isLineBreak) ?? []
        }
        var values: [BytePath: [UInt8]] = try ["HEAD": Array(text("HEAD").first ?? [])]
        let packed = try directory.openFileIfPresent("packed-refs")?.readAll(limit: 1 << 28) ?? []
        guard packed.last?.isLineBreak != false else {
            throw ScrubJayError(
                .damaged, "its list of references is cut short",
                hint: "see what 'git fsck' says of it; a bundle must be made again")
        }
        for line in packed.split(whereSeparator: \.isLineBreak) where line.first?.isAny(of: "#^") == false {
            values[BytePath(bytes: Array(line.drop { $0 != 0x20 }.dropFirst()))] = Array(line.prefix { $0 != 0x20 })
        }
        try Tree(root: directory.openDirectory("refs")).forEachEntry { entry in
            guard entry.status.kind == .regular, entry.name.removing(suffix: ".lock") == nil, !entry.name.hasPrefix(".")
            else { return }
            values[BytePath("refs").appending(entry.path)] = try entry.directory.openFile(entry.name).readAll(
                limit: 1 << 16
            ).trimmed
        }
        git = try Git(
            algorithm: values.values.contains { ObjectID(hex: $0) != nil && $0.count == 64 } ? .sha256 : .sha1,
            meter: meter)
        try git.add(objects: directory.openDirectory("objects"))
        try read(values)
        shallow = try text("shallow").compactMap(ObjectID.init(hex:))
        if !shallow.isEmpty { try git.write(shallow.flatMap { $0.hex + [0x0A] }, as: "shallow") }
        hasIndex = try directory.status(of: "index") != nil
    }

    /// Its pack is taken into memory.
    package init(bundle: ByteSource, meter: Meter) throws {
        let start = try bundle.read(1 << 24, at: 0)
        guard let end = start.offset(of: Array("\n\nPACK".utf8), from: 0) else { throw ScrubJayError.damagedArchive }
        let lines = start[..<end].split(separator: 0x0A).dropFirst()
        guard !lines.contains(where: { $0.first == UInt8(ascii: "-") || $0.starts(with: "@filter".utf8) }),
            bundle.size < 1 << 31
        else {
            throw ScrubJayError(
                .unsupported, "the bundle has over 2 GiB, or lacks a part of its history",
                hint: "sanitize the repository instead")
        }
        git = try Git(
            algorithm: lines.contains { $0.elementsEqual("@object-format=sha256".utf8) } ? .sha256 : .sha1, meter: meter
        )
        let pack = try File(inMemory: "the bundle's pack")
        try bundle.slice(Int64(end + 2)..<bundle.size).forEachPiece { try pack.write($0, at: nil) }
        try git.add(pack: pack)
        let named = lines.filter { $0.first != UInt8(ascii: "@") }.map {
            (BytePath(bytes: Array($0.drop { $0 != 0x20 }.dropFirst())), Array($0.prefix { $0 != 0x20 }))
        }
        try read(Dictionary(named) { $1 })
    }

    private mutating func read(_ values: [BytePath: [UInt8]]) throws {
        for (name, value) in values {
            if value.starts(with: "ref: ".utf8) {
                symbolic[name] = BytePath(bytes: Array(value.dropFirst(5)))
            } else if let id = ObjectID(hex: value) {
                references[name] = id
            } else {
                throw ScrubJayError(
                    .damaged, "the reference \(name) is damaged", hint: "see what 'git fsck' says of it")
            }
        }
        hasStash = references.removeValue(forKey: "refs/stash") != nil
    }

    /// Why git cannot reach all that the references of the repository in this directory lead to. Nil also where that cannot be told.
    package static func damage(in directory: Directory, meter: Meter) throws -> ScrubJayError? {
        guard try isOne(directory) else { return nil }
        // A partial clone lacks objects on purpose.
        let packs = try ignoring(.noSuchEntry) { try Tree(root: directory).directory(at: "objects/pack").names() }
        guard packs?.contains(where: { $0.removing(suffix: ".promisor") != nil }) != true else { return nil }
        do {
            let repository = try GitRepository(directory, meter: meter)
            guard !repository.references.isEmpty else { return nil }
            _ = try repository.git.output(
                of: ["rev-list", "--stdin", "--objects", "--quiet"], input: Array(repository.references.values))
            return nil
        } catch let error as ScrubJayError where [.damaged, .unsupported].contains(error.code) {
            return error.code == .damaged ? error : nil
        }
    }

    /// The references and what they lead to, into an empty directory.
    package func write(to directory: Directory) throws {
        let tree = Tree(root: directory)
        func put(_ bytes: [UInt8], at path: BytePath) throws {
            let file = try tree.directory(at: path.parent, creating: true).createFile(path.name)
            try file.write(bytes, at: nil)
            try file.setPermissions(0o644)
        }
        for place: BytePath in ["objects/pack", "objects/info", "refs/heads", "refs/tags"] {
            _ = try tree.directory(at: place, creating: true)
        }
        if !references.isEmpty { try git.pack(Array(references.values), into: directory.openDirectory("objects")) }
        try put(lines(of: references.filter { $0.key != "HEAD" }), at: "packed-refs")
        for (name, target) in symbolic { try put("ref: ".utf8 + target.bytes + [0x0A], at: name) }
        if let head = references["HEAD"] { try put(head.hex + [0x0A], at: "HEAD") }
        if !shallow.isEmpty { try put(shallow.flatMap { $0.hex + [0x0A] }, at: "shallow") }
        if hasIndex, let head = references[symbolic["HEAD"] ?? "HEAD"] { try git.writeIndex(of: head, in: directory) }
    }

    package func writeBundle(to sink: Sink) throws {
        let header = git.algorithm == .sha256 ? "# v3 git bundle\n@object-format=sha256\n" : "# v2 git bundle\n"
        try sink(header.utf8 + lines(of: references) + [0x0A])
        try git.run(
            ["pack-objects", "-q", "--revs", "--delta-base-offset", "--stdout"], input: Array(references.values)
        ) { pipe in
            while case let piece = try pipe.read(count: 1 << 20, at: nil), !piece.isEmpty { try sink(piece) }
        }
    }

    private func lines(of references: [BytePath: ObjectID]) -> [UInt8] {
        references.sorted { $0.key < $1.key }.flatMap { $0.value.hex + [0x20] + $0.key.bytes + [0x0A] }
    }
}

extension BytePath {
    /// Where a relative path leads from here, by its names alone.
    package func following(_ relative: BytePath) -> BytePath {
        relative.components.reduce(self) { $1 == ".." ? $0.parent : $1 == "." ? $0 : $0.appending($1) }
    }
}
