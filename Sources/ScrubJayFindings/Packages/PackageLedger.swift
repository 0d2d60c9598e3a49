import ScrubJayFiles
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayVault

/// Which package vouches for which content, by all the lists in one tree.
package struct PackageLedger: Sendable {
    /// Where package managers keep databases of their own.
    package static let recordPlaces: [BytePath] = [
        "var/lib/rpm", "usr/lib/sysimage/rpm", "var/lib/dnf", "var/lib/yum", "var/cache/dnf",
    ]
    private static let digestLimit: Int = 4_000_000

    private(set) var algorithms: Set<Fingerprint> = []
    /// Whether it has the lists of a system's packages, and whether those of Python's.
    private(set) var hasSystem: Bool = false
    private(set) var hasPython: Bool = false
    /// Whether it has met an rpm database of an older kind, which is not read.
    private(set) var hasUnreadLists: Bool = false
    private var names: [String] = []
    private var packages: [Digest: Int32] = [:]
    /// Python's and conda's lists by their directories, until it is known how each package was installed.
    private var records: [BytePath: PackageList] = [:]
    private var installed: Set<BytePath> = []
    private var direct: Set<BytePath> = []

    var isEmpty: Bool { !hasSystem && !hasPython && !hasUnreadLists && packages.isEmpty }

    /// Any file may be offered.
    mutating func note(_ path: BytePath, content: () throws -> ByteSource) throws {
        let isPythons = path.parent.name.removing(suffix: ".dist-info") != nil
        if isPythons, path.name == "INSTALLER" { installed.insert(path.parent) }
        if isPythons, path.name == "direct_url.json" { direct.insert(path.parent) }
        if try PackageList.isCondasReceipt(path, content: content) { installed.insert(path.parent) }
        if path.parent.name == "rpm", path.name == "Packages" || path.name == "Packages.db" { hasUnreadLists = true }
        for list in try PackageList.lists(at: path, content: content) {
            if isPythons || path.name == "paths.json" { records[path.parent] = list } else { add(list) }
            hasSystem = hasSystem || !(isPythons || list.name.hasPrefix("conda:"))
        }
    }

    /// Once all has been noted. A wheel that was never installed, and one that came from a path or a URL, may be the user's own.
    mutating func settle() {
        for (directory, list) in records.sorted(by: { $0.key < $1.key }) {
            guard installed.contains(directory) || directory.parent.name.isPythonsSite else { continue }
            hasPython = hasPython || list.name.hasPrefix("python:")
            if !direct.contains(directory) { add(list) }
        }
        records = [:]
    }

    /// For the layers of an image.
    mutating func add(_ other: PackageLedger) {
        algorithms.formUnion(other.algorithms)
        hasSystem = hasSystem || other.hasSystem
        hasPython = hasPython || other.hasPython
        hasUnreadLists = hasUnreadLists || other.hasUnreadLists
        packages.merge(other.packages.lazy.map { [count = Int32(names.count)] in ($0, $1 + count) }) { first, _ in first
        }
        names += other.names
    }

    func package(with checksums: Checksums) -> String? {
        checksums.all.lazy.compactMap { packages[$0] }.first.map { names[Int($0)] }
    }

    /// Whether a file at this path would be in its lists if a package had brought it.
    /// In a root file system that has no lists, no file is a package's.
    func covers(_ path: BytePath, fullPath: BytePath, under profile: Profile?) -> Bool {
        let listsSystem = hasSystem || (profile == .rootfs && !hasUnreadLists)
        return (listsSystem && Judge.isSystems(path)) || (hasPython && fullPath.isInPythonsSite)
    }

    private mutating func add(_ list: PackageList) {
        guard !list.digests.isEmpty, packages.count < Self.digestLimit else { return }
        algorithms.insert(list.algorithm)
        for digest in list.digests where packages[digest] == nil { packages[digest] = Int32(names.count) }
        names.append(list.name)
    }
}

extension BytePath {
    fileprivate var isPythonsSite: Bool { self == "site-packages" || self == "dist-packages" }
    var isInPythonsSite: Bool { holds("site-packages/") || holds("dist-packages/") }

    /// Whether npm or Go has put it there. They record nothing of single files.
    var isInUnlistedPackage: Bool { (holds("node_modules/") || holds("pkg/mod/")) && !isDotenv }

    /// Nothing vouches for one, whatever its checksum.
    var isDotenv: Bool { Dialect(name: self)?.format == .dotenv || name.suffixes.contains("env") }

    /// For compiled Python, the path of its source.
    package var pythonSource: BytePath? {
        guard let stem = name.removing(suffix: ".pyc") else { return nil }
        guard parent.name == "__pycache__" else { return parent.appending(stem.adding(suffix: ".py")) }
        return parent.parent.appending(BytePath(bytes: stem.bytes.prefix { $0 != UInt8(ascii: ".") } + ".py".utf8))
    }
}

extension ByteSource {
    /// For compiled Python, the size of the source that it was made from. Nil where it has a hash of that instead.
    func sizeOfPythonSource() throws -> Int64? {
        let header = try read(16, at: 0)
        return header.littleEndian(at: 4, size: 4) == 0 ? Int64(header.littleEndian(at: 12, size: 4)) : nil
    }
}
