/// The symbolic links that stay and lead to a place in the container.
struct LinkLedger {
    private let root: BytePath?
    private var links: [(path: BytePath, target: BytePath)] = []

    init(root: Directory) throws { self.root = try ignoring(.accessDenied) { try Host.resolve(root.path) } ?? nil }

    /// Returns false for a link that leads outside, going by its text alone.
    mutating func addIfInside(_ link: Entry) throws -> Bool {
        guard let root else { return false }
        let text = try link.directory.readLink(link.name)
        let whole = (text.isAbsolute ? text : root.appending(link.path.parent).appending(text)).components
            .reduce("/" as BytePath) { $1 == ".." ? $0.parent : $1 == "." ? $0 : $0.appending($1) }
        guard let target = whole.relative(to: root) else { return false }
        links.append((link.path, target))
        return true
    }

    func noteDangling(in builder: PlanBuilder) {
        guard !links.isEmpty else { return }
        let renamed = builder.renamedPaths(among: Set(links.map(\.target)))
        for (path, target) in links where renamed.contains(target) {
            builder.skip(path, "a link to \(target), which leads nowhere while that is \(target.protectedName)")
        }
    }
}
