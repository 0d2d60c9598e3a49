import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// Works out an app's roots from its policy, the environment and the home's record, and refuses those that are too wide.
package struct RootFinder {
    package var allowsDangerousTargets: Bool = false
    /// Whether what is at a root's place now is that root, whatever the home has on record.
    var adoptsRoots: Bool = false
    /// Whether a browser's own cache counts.
    var includesBrowserCache: Bool = false
    private let container: Container
    private let app: KeyOwner?

    /// Without an `app`, it is the one that the container's marker names.
    package init(of container: Container, app: KeyOwner?) {
        self.container = container
        self.app = app ?? container.namedApp ?? (try? Marker(in: container.root).map { try KeyOwner($0.app) })
    }

    /// For those who need no rules: by the policy that is in force, if that can be had.
    package func roots() throws -> [AppRoot] {
        try roots(under: container.recall().policyIfAny(given: container.policy, app: app)).roots
    }

    /// A copy of a container has none, since they are the original's. `original` then says where that is.
    package func roots(under policy: Policy) throws -> (roots: [AppRoot], original: BytePath?) {
        let recorded = try app.flatMap { app in try inHome { try RootRecord(of: app, in: $0).lines } } ?? []
        let cache = try includesBrowserCache ? browserCache(under: policy) : nil
        guard !policy.roots.isEmpty || !recorded.isEmpty || cache != nil else { return ([], nil) }
        let original = try app.flatMap { app in
            try inHome { try Installation(of: app, root: container.root, in: $0).original() } ?? nil
        }
        guard original == nil else { return ([], original) }
        var roots = try declared(in: policy, recorded: recorded, cache: cache)
        try requireApart(roots)
        if let cache, try isApart(cache.path, from: roots) {
            let root = try cache.added(
                to: Policy.Root(name: "browser cache", place: RootPlace("/cache")), at: cache.path)
            roots.append(
                AppRoot(
                    name: root.name, text: "", path: cache.path, origin: .browser, policy: try policy.part(for: root)))
        }
        for line in recorded where try isApart(line.path, from: roots) && line.holdsProtectedData {
            roots.append(
                AppRoot(
                    name: line.name, text: line.text, path: line.path, origin: .record,
                    policy: try policy.part(for: nil)))
        }
        for index in roots.indices {
            let line = recorded.first { $0.path == roots[index].path }
            let opened = try open(roots[index])
            roots[index].container = opened
            roots[index].holdsProtectedData = line?.holdsProtectedData == true
            guard let line, !adoptsRoots else { continue }
            let now = try roots[index].line(holdsProtectedData: line.holdsProtectedData)
            let isSame =
                now.inode == line.inode && (now.mountPoint == line.mountPoint || roots[index].path != opened?.root.path)
            roots[index].isReplaced = line.holdsProtectedData && opened != nil && now.inode != line.inode
            guard !isSame, line.mountPoint != "/", try !Volume.isMounted(at: line.mountPoint),
                try line.holdsProtectedData || opened?.root.names().isEmpty != false
            else { continue }
            // What lies under the mount point is not the root.
            roots[index].isUnmounted = true
            roots[index].container = nil
        }
        return (roots, nil)
    }

    private struct BrowserCache {
        let browser: Browser
        let path: BytePath
        let profiles: [BytePath]

        /// With the rules for the cache, if that lies in the root.
        func added(to root: Policy.Root, at place: BytePath) throws -> Policy.Root {
            guard let prefix = path.relative(to: place) else { return root }
            var root = root
            root.rules += try Policy.builtInRules(browser.cacheRules(at: prefix, profiles: profiles))
            return root
        }
    }

    private func browserCache(under policy: Policy) throws -> BrowserCache? {
        guard let browser = Browser(policy.profile), let path = try browser.cache(of: ownPath()) else { return nil }
        return try BrowserCache(browser: browser, path: Self.real(path), profiles: browser.profiles(in: container.root))
    }

    /// Each where the environment puts it now, and where the same words have led at a migration.
    private func declared(in policy: Policy, recorded: [RootRecord.Line], cache: BrowserCache?) throws -> [AppRoot] {
        try policy.roots.flatMap { root in
            var former = recorded.filter { $0.name == root.name && $0.text == root.place.text }.map(\.path)
            var present: BytePath?
            do {
                let real = try Self.real(root.place.path())
                present = try recorded.map(\.path).first { try Self.real($0) == real } ?? real
            } catch let error as ScrubJayError {
                guard error.code == .policy, !former.isEmpty else {
                    throw error.about("the root '\(root.name.printable)'").followed(by: "; nothing was changed")
                }
            }
            former.removeAll { $0 == present }
            return try ([present].compactMap { $0 } + former).map { path in
                let part = try policy.part(for: cache?.added(to: root, at: path) ?? root)
                return AppRoot(
                    name: root.name, text: root.place.text, path: path, origin: .policy, policy: part,
                    isFormer: present != nil && path != present)
            }
        }
    }

    private func requireApart(_ roots: [AppRoot]) throws {
        for (index, root) in roots.enumerated() where try !isApart(root.path, from: Array(roots[..<index])) {
            throw ScrubJayError(
                .policy,
                "the root '\(root.name.printable)' is \(root.path), which overlaps the container or another root",
                hint: "name each directory once, and give the rules for what lies in one to that one")
        }
        let others = try inHome { home in
            try home.owners().filter { !$0.isGroup && $0 != app }.flatMap { other in
                try RootRecord(of: other, in: home).lines.filter(\.holdsProtectedData).map {
                    (app: other, path: $0.path)
                }
            }
        }
        for root in roots {
            guard app != nil, let other = others?.first(where: { Self.overlap($0.path, root.path) }) else { continue }
            throw ScrubJayError(
                .conflict,
                "the root '\(root.name.printable)' is \(root.path), where \(other.app.name) has protected data",
                hint: "give each app and each instance roots of its own")
        }
    }

    private func isApart(_ path: BytePath, from roots: [AppRoot]) throws -> Bool {
        try !([ownPath()] + roots.map(\.path)).contains { try Self.overlap(Self.real($0), Self.real(path)) }
    }

    private func open(_ root: AppRoot) throws -> Container? {
        let place = try Self.real(root.path)
        guard let status = try Host.status(of: place) else { return nil }
        guard status.kind == .directory else {
            throw ScrubJayError(
                .usage, "the root '\(root.name.printable)' is \(root.path), which is no directory",
                hint: "if it is a link to a disk that is absent, mount that")
        }
        var opened = try Container(root: place, policy: root.policy) { [loans = container.loans] in try loans.device() }
        opened.scope = root.path
        if !allowsDangerousTargets {
            var guards = try Guards.forRoot()
            try guards.check(root.path, status: status, within: opened.root)
        }
        if try DirectoryLabel(around: opened.root) != nil { throw ScrubJayError.encryptedInRoot(root.path) }
        for top in place.withAncestors
        where try Host.status(of: top.appending(Marker.name)) != nil {
            throw ScrubJayError(
                .conflict,
                "the root '\(root.name.printable)' is \(root.path), which \(top == place ? "is a container itself" : "lies in the container \(top)")",
                hint: "take it out of 'roots', and run the command on that container too")
        }
        return opened
    }

    private func inHome<Value>(_ body: (Home) throws -> Value) throws -> Value? {
        try container.loans.device()?.withHome(.shared, body)
    }

    private func ownPath() throws -> BytePath { try Host.resolve(container.root.path) ?? container.root.path }

    private static func overlap(_ one: BytePath, _ other: BytePath) -> Bool {
        one.isWithin(other) || other.isWithin(one)
    }

    /// Without links, as far as it exists.
    private static func real(_ path: BytePath) throws -> BytePath {
        try Host.resolve(path) ?? real(path.parent).appending(path.name)
    }
}
