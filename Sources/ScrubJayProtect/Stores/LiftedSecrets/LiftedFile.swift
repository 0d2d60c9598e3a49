import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayVault

/// A file from which secrets were lifted, in the container or in one of the app's roots.
struct LiftedFile {
    /// The path in its directory, and the one that its items have for their service.
    let path: BytePath
    let shown: BytePath
    let items: [LiftedItem]
    /// That of its directory. Nil if that is a root which is no longer the app's.
    let policy: Policy?
    private let directory: Directory?

    static func all(of identity: AppIdentity, in container: Container, roots: [AppRoot]) throws -> [LiftedFile] {
        try LiftedSecrets(keychain: identity.keychain).all().files.map { shown, items in
            guard shown.isAbsolute else {
                return LiftedFile(
                    path: shown, shown: shown, items: items, policy: container.policy, directory: container.root)
            }
            let root = roots.first { shown.isWithin($0.path) }
            return LiftedFile(
                path: root.flatMap { shown.relative(to: $0.path) } ?? shown, shown: shown, items: items,
                policy: root?.policy,
                directory: root?.container?.root)
        }
    }

    /// Matches all of its items.
    var pattern: Policy.ItemPattern { Policy.ItemPattern(service: items.first?.id.service, server: nil, account: nil) }

    func entry() throws -> Entry? { try directory.flatMap { try Tree(root: $0).entry(at: path) } }
}

/// Matches lifted files, each against the rules of its own directory.
struct LiftedFileMatcher {
    private let commands: [Plan.Command]
    private var matchers: [BytePath: RuleMatcher] = [:]

    init(commands: [Plan.Command]) { self.commands = commands }

    mutating func rules(for file: LiftedFile, modified: Int? = nil) throws -> MatchedRules {
        let scope: BytePath =
            file.policy == nil ? "/" : BytePath(bytes: file.shown.bytes.dropLast(file.path.bytes.count))
        let matcher = matchers[scope] ?? RuleMatcher(file.policy ?? Policy(), commands: commands)
        matchers[scope] = matcher
        return try matcher.match(file.path, isDirectory: false, modified: modified)
    }
}
