import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayVault

/// Finds the paths and keys that a plan has hidden, by their tags. Only who has the home can make or test a tag.
final class HiddenNames {
    private let store: AppStore
    private var paths: [String: BytePath]?
    private var keyPaths: [BytePath: [String: String]] = [:]
    private var key: [UInt8] { get throws { try Self.key(of: store.identity.device) } }

    init(in store: AppStore) { self.store = store }

    static func key(of device: Device) throws -> [UInt8] { Array(try device.record().id.utf8) }

    /// `home` is the tag of the empty name.
    func requireOwn(home: String?) throws {
        guard try home != Censor.tag(for: [], key: key) else { return }
        throw ScrubJayError(
            .usage, "the plan hides names that are secrets, and only the home that made it can tell them",
            hint: "use that home, or revert everything")
    }

    /// Nil if there is no such file any more.
    func path(tagged tag: String) throws -> BytePath? {
        let paths = try self.paths ?? allPaths()
        self.paths = paths
        return paths[tag]
    }

    /// Nil if neither the keychain nor the file has such a key.
    func keyPath(tagged tag: String, in path: BytePath) throws -> String? {
        let known = try keyPaths[path] ?? allKeyPaths(in: path)
        keyPaths[path] = known
        return known[tag]
    }

    private func allPaths() throws -> [String: BytePath] {
        var found = try LiftedSecrets(keychain: store.identity.keychain).all().files.map(\.path)
        try Tree(root: store.container.root).walk { entry in
            found += [entry.path, entry.path.plainName ?? entry.path.protectedName]
            return true
        } failed: { _, _ in
            // The walk that plans the steps names it.
        }
        let key = try key
        return Dictionary(try found.map { (try Censor.tag(for: $0.bytes, key: key), $0) }) { first, _ in first }
    }

    private func allKeyPaths(in path: BytePath) throws -> [String: String] {
        let lifted = try LiftedSecrets(keychain: store.identity.keychain).all().files.first { $0.path == path }
        // A file that cannot be read has no step that could be undone.
        let document = try? SecretSource(store: store).stored(path, limit: EditableDocument.sizeLimit).map {
            try EditableDocument($0, name: path)
        }
        let found = (lifted?.items.map(\.id.account) ?? []) + (document?.keyPaths ?? [])
        let key = try key
        return Dictionary(try found.map { (try Censor.tag(for: Array($0.utf8), key: key), $0) }) { first, _ in first }
    }
}
