import ScrubJayFiles

/// Finds the sets among one directory's names.
package struct FileSetFinder {
    private static let anchorNames: [BytePath] = ["HEAD", "PG_VERSION", "CURRENT", "data.mdb"]
    private static let anchorSuffixes: [String] = ["-lock", ".realm", ".manifest"]

    private let directory: BytePath
    /// In order.
    private let names: [BytePath]

    package init(in directory: BytePath, names: [BytePath]) {
        self.directory = directory
        self.names = names
    }

    /// False for the name of a file that never shows its directory to hold a store.
    static func mayAnchorStore(_ name: BytePath) -> Bool {
        let plain = name.plainName ?? name
        return anchorNames.contains(plain) || anchorSuffixes.contains { plain.removing(suffix: $0) != nil }
    }

    /// The stores, and then the single files that may exist in two forms.
    package func sets() -> [FileSet] {
        var stores: [FileSet] = []
        var anchors: Set<BytePath> = []
        var files: Set<BytePath> = []
        for name in names {
            let plain = name.plainName ?? name
            if !anchors.contains(plain), let store = store(anchoredAt: plain) {
                if store.isTree { return [store] }
                anchors.insert(plain)
                stores.append(store)
            }
            if plain != name, has(plain) { files.insert(plain) }
            if let main = Sidecar.mainName(of: plain), has(main.protectedName) || (plain == name && has(main)) {
                files.insert(main)
            }
        }
        return stores + files.sorted().map { set(.file, $0, forms(of: [$0] + Sidecar.names(of: $0))) }
    }

    private func store(anchoredAt name: BytePath) -> FileSet? {
        if name.bytes.elementsEqual("HEAD".utf8), has("objects"), has("refs") { return set(.git, name, names) }
        if name.bytes.elementsEqual("PG_VERSION".utf8), has("base"), has("global") {
            return set(.postgreSQL, name, names)
        }
        if name.bytes.elementsEqual("CURRENT".utf8), !names(startingWith: "MANIFEST-").isEmpty {
            return set(.levelDB, name, names.filter { Self.isOfLevelDB($0.plainName ?? $0) })
        }
        if name.bytes.elementsEqual("data.mdb".utf8) { return set(.lmdb, name, forms(of: [name, "lock.mdb"])) }
        if let main = name.removing(suffix: "-lock"), forms(of: [main]).contains(where: has) {
            return set(.lmdb, main, forms(of: [main, name]))
        }
        if name.removing(suffix: ".realm") != nil {
            return set(.realm, name, forms(of: ["", ".lock", ".management"].map(name.adding)))
        }
        guard let stem = name.removing(suffix: ".manifest") else { return nil }
        let parts = names(startingWith: stem.adding(suffix: ".")).filter { part in
            [".base.rdb", ".base.aof", ".incr.aof"].contains { (part.plainName ?? part).removing(suffix: $0) != nil }
        }
        return parts.isEmpty ? nil : set(.redis, name, forms(of: [name, stem]) + parts)
    }

    private static func isOfLevelDB(_ name: BytePath) -> Bool {
        if ["CURRENT", "LOCK", "LOG", "IDENTITY"].contains(name) { return true }
        if ["MANIFEST-", "OPTIONS-", "LOG.old"].contains(where: name.hasPrefix) { return true }
        return [".log", ".ldb", ".sst", ".blob", ".dbtmp"].contains { suffix in
            name.removing(suffix: suffix)?.bytes.allSatisfy((UInt8(ascii: "0")...UInt8(ascii: "9")).contains) == true
        }
    }

    private func set(_ kind: FileSet.Kind, _ anchor: BytePath, _ names: [BytePath]) -> FileSet {
        FileSet(kind: kind, directory: directory, anchor: directory.appending(anchor), names: names)
    }

    private func forms(of plain: [BytePath]) -> [BytePath] { plain.flatMap { [$0, $0.protectedName] } }

    private func has(_ name: BytePath) -> Bool { names(from: name).first == name }

    private func names(startingWith prefix: BytePath) -> ArraySlice<BytePath> {
        names(from: prefix).prefix { $0.bytes.starts(with: prefix.bytes) }
    }

    private func names(from first: BytePath) -> ArraySlice<BytePath> { names[names.partitionPoint { $0 >= first }...] }
}
