import ScrubJayFiles
import ScrubJayVault

/// The way to a file in one of the app's roots, which is named by its whole path.
extension AppStore {
    package func roots() throws -> [AppRoot] { try RootFinder(of: container, app: identity.app).roots() }

    /// Runs `body` on the store that has the path, with the path in that. Nil if that is a root which is absent.
    package func reading<Value>(_ path: BytePath, _ body: (AppStore, BytePath) throws -> Value?) throws -> Value? {
        guard let place = try place(of: path) else { return nil }
        return try body(place.store, place.path)
    }

    /// The same, and a root that is absent is an error.
    package func requiring<Value>(_ path: BytePath, _ body: (AppStore, BytePath) throws -> Value) throws -> Value {
        guard let place = try place(of: path) else {
            throw ScrubJayError(.notFound, "there is no \(path), since its root is absent", hint: "check the path")
        }
        return try body(place.store, place.path)
    }

    /// The same, and a root that is absent is made.
    package func writing<Value>(_ path: BytePath, _ body: (AppStore, BytePath) throws -> Value) throws -> Value {
        guard let (root, rest) = try root(holding: path) else { return try body(self, path) }
        if root.isUnmounted { throw root.absence }
        if let store = try store(for: root) { return try body(store, rest) }
        var above = root.path.parent
        while try Host.status(of: above) == nil { above = above.parent }
        _ = try Tree(root: Directory(root: above)).directory(at: root.path.relative(to: above) ?? "", creating: true)
        guard let store = try self.root(holding: path).flatMap({ try store(for: $0.root) }) else {
            throw ScrubJayError.changed(root.path)
        }
        return try body(store, rest)
    }

    private struct Place {
        let store: AppStore
        let path: BytePath
    }

    private func place(of path: BytePath) throws -> Place? {
        guard let found = try root(holding: path) else { return Place(store: self, path: path) }
        if found.root.isUnmounted { throw found.root.absence }
        guard let store = try store(for: found.root) else { return nil }
        return Place(store: store, path: found.rest)
    }

    func store(for root: AppRoot) throws -> AppStore? {
        try root.container.map {
            var store = AppStore(container: $0, identity: identity)
            store.owner = (container, try root.line(holdsProtectedData: true))
            return store
        }
    }

    private func root(holding path: BytePath) throws -> (root: AppRoot, rest: BytePath)? {
        guard path.isAbsolute else { return nil }
        let roots = try roots()
        // A link may lead to the root, but none is followed in it.
        for top in path.parent.withAncestors.reversed() {
            let real = try Host.resolve(top) ?? top
            guard let root = roots.first(where: { $0.path == real || $0.container?.root.path == real }),
                let rest = path.relative(to: top)
            else { continue }
            return (root, rest)
        }
        return nil
    }
}
