import ScrubJayFiles
import ScrubJayTrees
import ScrubJayVault

/// A set of files whose plain form and protected form are not the same data.
struct Conflict {
    /// The files of one form.
    struct Side {
        var paths: [BytePath] = []
        /// Whether the set's anchor is among them. Without it they are only a part.
        var isWhole: Bool = false
    }

    let error: ScrubJayError
    /// Whether the plain side is only a sidecar, which would be written into the protected database.
    var isOverSidecar: Bool { error.remedy == .setSidecarAside }
    /// The plain path of a file that shows the conflict for as long as both of its forms are in place.
    private(set) var witness: BytePath
    private(set) var plain: Side = Side()
    private(set) var protected: Side = Side()

    subscript(side: Plan.Side) -> Side { side == .plain ? plain : protected }

    /// Nil if there is only one form, if the two agree as far as both go, or if only a locked key could tell.
    ///
    /// An interrupted run leaves two that agree: the anchor is the last file to arrive, and the first to go.
    ///
    /// `content` gives what a plain file's protected twin should hold.
    init?(
        in set: FileSet, members: [BytePath], tree: Tree, keys: KeyProbe, meter: Meter,
        content: (StoredFile) throws -> any ReadableContent = { try PlainContent($0.file()) }
    ) throws {
        witness = set.anchor
        func file(_ path: BytePath) throws -> StoredFile? {
            try tree.entry(at: path).map { StoredFile($0, keys: keys) }
        }
        if set.kind == .file, let main = try file(set.anchor), let stray = try main.straySidecars().first {
            error = .straySidecar(stray.entry.fullPath, of: main.entry.fullPath)
            plain.paths = try main.sidecars().map(\.entry.path)
            protected = Side(paths: [set.anchor], isWhole: true)
            return
        }
        let renamed = members.count { $0.plainName != nil }
        guard renamed > 0, renamed < members.count else { return nil }
        for path in members {
            guard let member = try file(path) else { continue }
            if let name = path.plainName {
                guard member.entry.status.kind == .regular, try member.protectedFile() != nil else { continue }
                protected.paths.append(path)
                if name == set.anchor { protected.isWhole = true }
            } else if try set.kind != .file || path == set.anchor
                || (member.entry.status.kind == .regular && member.looksLikeSidecar())
            {
                plain.paths.append(path)
                if path == set.anchor { plain.isWhole = true }
            }
        }
        let isProtected = Set(protected.paths.compactMap(\.plainName))
        plain.paths.removeAll { set.isSettings($0) && !isProtected.contains($0) }
        let (twins, plainOnly) = (
            plain.paths.filter(isProtected.contains), plain.paths.filter { !isProtected.contains($0) }
        )
        let subject = tree.root.path.appending(set.subject)
        if set.kind == .file, protected.isWhole, !plain.isWhole,
            let stray = try plainOnly.compactMap(file).first(where: { try $0.holdsPages() })
        {
            error = .straySidecar(stray.entry.fullPath, of: subject.protectedName)
            return
        }
        let diverge = plain.isWhole && protected.isWhole && !plainOnly.isEmpty && twins.count < isProtected.count
        let differing = try twins.first { try Self.differ(file($0), file($0.protectedName), keys, meter, content) }
        guard diverge || differing != nil else { return nil }
        witness = differing ?? set.anchor
        error =
            set.kind == .file
            ? .twins(subject, subject.protectedName)
            : ScrubJayError(
                .conflict,
                "the \(set.kind.rawValue) \(subject) exists both plain and protected, and the two are not the same data; none of it was changed",
                remedy: .chooseWinner)
    }

    private static func differ(
        _ plain: StoredFile?, _ protected: StoredFile?, _ keys: KeyProbe, _ meter: Meter,
        _ content: (StoredFile) throws -> any ReadableContent
    ) throws
        -> Bool
    {
        guard let plain, let protected else { return false }
        guard plain.entry.status.kind == .regular else { return true }
        do {
            return try keys.attempt {
                try $0.reader(of: protected.file()).hasSameBytes(as: content(plain), meter: meter)
            } == false
        } catch let error as ScrubJayError where error.code == .damaged || error.code == .unknownKey {
            return true
        }
    }
}

extension ScrubJayError {
    static func twins(_ plain: BytePath, _ protected: BytePath) -> ScrubJayError {
        clash(plain, protected).recoded(as: .conflict, remedy: .chooseWinner)
    }

    package static func straySidecar(_ sidecar: BytePath, of database: BytePath) -> ScrubJayError {
        ScrubJayError(
            .conflict,
            "\(sidecar) is the sidecar of another database than the protected \(database), and would ruin it",
            remedy: .setSidecarAside)
    }
}
