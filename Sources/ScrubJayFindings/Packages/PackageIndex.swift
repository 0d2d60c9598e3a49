import ScrubJayFiles
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayVault
import Synchronization

/// The packages' lists below a root on disk. Those in and just below a directory count for all that is in it, and are read when they
/// are first needed. Where a list cannot be read, it vouches for nothing.
final class PackageIndex: Sendable {
    private typealias Scope = (directory: BytePath, ledger: PackageLedger)

    private let root: Directory
    private let state: Mutex<(tree: Tree, trail: DirectoryTrail<[Scope]>?, ledgers: [BytePath: PackageLedger])>

    /// The hashes of the paths of directories that a walk has listed, and that have no lists.
    private let plain: Mutex<Set<Int>> = Mutex([])

    init(root: Directory) {
        self.root = root
        state = Mutex((Tree(root: root), nil, [:]))
    }

    /// It spares listing the directory again.
    func note(_ directory: BytePath, holding names: [BytePath]) {
        guard !names.contains(where: { Self.isList($0) || Self.isSystems($0) || $0 == "pyvenv.cfg" }) else { return }
        plain.withLock { _ = $0.insert(directory.hashValue) }
    }

    private static func isList(_ name: BytePath) -> Bool {
        name == "conda-meta" || name == "info" || name.removing(suffix: ".dist-info") != nil
    }
    private static func isSystems(_ name: BytePath) -> Bool { name == "var" || name == "usr" || name == "etc" }

    /// Whether a package's file at this path would be in the lists.
    func covers(_ path: BytePath, fullPath: BytePath, under profile: Profile?) -> Bool {
        guard fullPath.isInPythonsSite || path.mayBeSystems else { return false }
        let scopes = scopes(of: path)
        return (scopes.isEmpty ? [Scope(BytePath(bytes: []), PackageLedger())] : scopes).contains {
            $0.ledger.covers(path.relative(to: $0.directory) ?? path, fullPath: fullPath, under: profile)
        }
    }

    /// The name of the package that vouches for the file. Compiled Python goes with its source.
    func package(of content: ByteSource, at path: BytePath) throws -> String? {
        let ledgers = scopes(of: path).map(\.ledger)
        guard !ledgers.isEmpty, !path.isDotenv else { return nil }
        let checksums = try Checksums(of: content, by: Set(ledgers.flatMap(\.algorithms)))
        if let name = ledgers.lazy.compactMap({ $0.package(with: checksums) }).first { return name }
        guard let sourcePath = path.pythonSource, let source = open(sourcePath),
            try content.sizeOfPythonSource() ?? source.size == source.size
        else { return nil }
        return try package(of: source, at: sourcePath)
    }

    func vouchForMembers(of found: inout Examination, at path: BytePath) {
        let ledgers = scopes(of: path).map(\.ledger)
        found.vouchForMembers { checksums in ledgers.lazy.compactMap { $0.package(with: checksums) }.first }
    }

    private func open(_ path: BytePath) -> ByteSource? {
        state.withLock { try? ByteSource($0.tree.directory(at: path.parent).openFile(path.name)) }
    }

    private func scopes(of path: BytePath) -> [Scope] {
        state.withLock { state in
            func scope(at path: BytePath) -> [Scope] {
                guard !plain.withLock({ $0.contains(path.hashValue) }) else { return [] }
                let ledger = state.ledgers[path] ?? read(at: path, in: state.tree)
                guard !ledger.isEmpty else { return [] }
                // Threads may come back to a directory that the trail has left.
                if state.ledgers.count > 16 { state.ledgers = [:] }
                state.ledgers[path] = ledger
                return [(path, ledger)]
            }
            var trail = state.trail.take() ?? DirectoryTrail(root: scope(at: ""))
            defer { state.trail = trail }
            return trail.state(of: path.parent) { above, _, path in above + scope(at: path()) }
        }
    }

    private func read(at path: BytePath, in tree: Tree) -> PackageLedger {
        func names(_ place: BytePath) -> [BytePath] { (try? tree.directory(at: path.appending(place)).names()) ?? [] }
        func children(of place: BytePath) -> [BytePath] { names(place).map(place.appending) }
        let own = names("")
        var places = own.filter(Self.isList)
        if own.contains(where: Self.isSystems) {
            places += PackageList.systemPlaces + children(of: PackageList.pacmanPlace)
        }
        // An environment's packages put their programs into its `bin`.
        if own.contains("pyvenv.cfg") {
            places += children(of: "lib").flatMap { children(of: $0.appending("site-packages")) }.filter {
                $0.removing(suffix: ".dist-info") != nil
            }
        }
        var ledger = PackageLedger()
        for place in places {
            guard let directory = try? tree.directory(at: path.appending(place)), let names = try? directory.names()
            else { continue }
            for name in names {
                try? ledger.note(directory.path.appending(name)) { try ByteSource(directory.openFile(name)) }
            }
        }
        ledger.settle()
        return ledger
    }
}

extension BytePath {
    /// Whether one of the directories above it is named as those are in which a system has its packages' files.
    var mayBeSystems: Bool { holds("usr/") || holds("bin/") || holds("lib") || holds("etc/") || holds("boot/") }
}
