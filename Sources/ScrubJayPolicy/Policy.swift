import FoundationEssentials
import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan
import ScrubJayVault

/// What each command does to which files. Its own rules come before those of the profile that it extends.
public struct Policy: Sendable {
    /// The app that the policy is for, if it says.
    public internal(set) var app: String?
    /// The profile that it extends. With nil, that is `iosApp`, `chromium` or `firefox` if the layout says so, and otherwise `plain`.
    public package(set) var profile: Profile?

    package var rules: [Rule] = []
    package var keptItems: [ItemPattern] = []
    package var roots: [Root] = []
    /// The attributes of the app's items in the desktop's keyring.
    package var secretService: [[String: String]] = []
    /// The one account that `{account}` stands for, if it has been narrowed to that.
    package private(set) var account: String?
    package var keptDirectories: [Glob] = []
    package var accepted: [Acceptance] = []
    package var sites: [Site] = []
    package var detectors: [DetectionRule] = []
    /// The text that it was read from. Empty if it is only a profile's name.
    package var text: [UInt8] = []
    package var file: BytePath?
    /// For a remembered policy, the profile that followed it then. The directory's layout no longer counts.
    package var rememberedProfile: Profile?

    package var source: PlanPolicySource {
        if text.isEmpty { return .profile }
        return rememberedProfile == nil ? .given : .remembered
    }

    /// No rules of its own. A container then gets the policy of its last `migrate`, if that had one, followed by this
    /// profile or, for nil, the one that suits it.
    public init(profile: Profile? = nil) { self.profile = profile }

    /// Reads a policy file.
    ///
    /// - Parameter path: JSON in any Unicode encoding, of up to 4 MiB.
    /// - Throws: `policy` for any mistake, with its line.
    public init(contentsOf path: some PathConvertible) throws {
        let bytes = try recoding(as: .policy) { try File(userPath: path.bytePath).readAll(limit: 1 << 22) }
        try self.init(parsing: bytes, name: "\(path.bytePath)")
        file = path.bytePath
    }

    /// Parses a policy that an app holds in memory.
    ///
    /// ```swift
    /// let policy = try Policy(json: #"{"version": 1, "rules": [{"match": "uploads", "migrate": "protect"}]}"#)
    /// ```
    ///
    /// - Throws: `policy` for any mistake, with its line.
    public init(json: String) throws { try self.init(parsing: Array(json.utf8), name: "the policy") }

    package init(parsing bytes: [UInt8], name: Message) throws {
        do {
            self = try PolicyReader.read(JSONNode.parse(bytes))
        } catch let error as ScrubJayError {
            throw error.recoded(as: .policy, remedy: error.code == .policy ? nil : .correctPolicy).about(
                name, remedy: .correctPolicy)
        }
        text = bytes
    }

    package mutating func extend(_ named: Profile) throws {
        guard profile == nil || profile == named else {
            throw ScrubJayError(
                .policy, "the policy extends \(profile?.rawValue ?? ""), but the profile given is \(named.rawValue)",
                remedy: .leaveOutProfile)
        }
        profile = named
    }

    /// The same, with `{account}` standing for this name alone.
    package func narrowed(to account: String) throws -> Policy {
        var policy = self
        policy.account = account
        policy.rules = try rules.map { try $0.narrowed(to: account) }
        for index in roots.indices {
            policy.roots[index].rules = try roots[index].rules.map { try $0.narrowed(to: account) }
        }
        return policy
    }

    /// What it says of one of its roots, resolved. For nil, that is nothing.
    package func part(for root: Root?) throws -> Policy {
        var part = self
        part.roots = []
        part.rules = root?.rules ?? []
        part.accepted = root?.accepted ?? []
        part.keptDirectories = []
        part.sites = []
        part.profile = .plain
        return try root == nil ? part : part.resolved(fallback: .plain)
    }

    /// The rules of a built-in text.
    package static func builtInRules(_ text: String) throws -> [Rule] {
        try Policy(parsing: Array(text.utf8), name: "a profile").rules.map(\.asBuiltIn)
    }

    /// This policy followed by all that its profile says, and what the layout adds to that.
    package func resolved(fallback: Profile, in layout: Layout = Layout()) throws -> Policy {
        var whole = self
        let profile = profile ?? rememberedProfile ?? fallback
        whole.profile = profile
        var texts: [String] = [profile.json]
        if profile == .rootfs, !layout.homes.isEmpty { texts.insert(ProfileText.homes(layout.homes), at: 0) }
        if let browser = Browser(profile), !layout.browserProfiles.isEmpty {
            texts.insert(browser.rules(inProfiles: layout.browserProfiles), at: 0)
        }
        if self.profile == nil || profile == .iosApp {
            if layout.holdsIOSContainers { texts.insert(ProfileText.iosExport, at: 0) }
            if layout.isAppGroup { texts.insert(ProfileText.appGroup, at: 0) }
        }
        for text in texts {
            let base = try Policy(parsing: Array(text.utf8), name: "the profile \(profile.rawValue)")
            whole.rules += base.rules.map(\.asBuiltIn)
            whole.keptDirectories += base.keptDirectories
            whole.accepted += base.accepted
            whole.sites += base.sites
        }
        return whole
    }
}

extension Policy {
    /// A further directory of the app, with the rules that are for it.
    package struct Root: Sendable {
        package let name: String
        package let place: RootPlace
        package var rules: [Rule] = []
        var accepted: [Acceptance] = []

        package init(name: String, place: RootPlace) {
            self.name = name
            self.place = place
        }
    }

    package struct Rule: Sendable {
        package let line: Int
        package internal(set) var globs: [Glob]
        package var actions: [PlanCommand: RuleAction] = [:]
        var needsCacheTag: Bool = false
        /// For how many seconds a file must have been left unchanged. Such a rule matches no directory.
        package var minimumAge: Int?
        package var reason: String = ""
        var warning: String?
        package var isBuiltIn: Bool = false
        /// Tells the globs apart, where the reason is to name one of several.
        var eachGlob: GlobSet?

        /// Once its policy has been narrowed: the globs that name the account.
        var accountGlobs: GlobSet?

        fileprivate var asBuiltIn: Rule {
            var rule = self
            rule.isBuiltIn = true
            return rule
        }

        fileprivate func narrowed(to account: String) throws -> Rule {
            guard globs.contains(where: \.namesAccount) else { return self }
            var rule = self
            rule.globs = try globs.map { try Glob($0.text, account: account) }
            rule.eachGlob = eachGlob.map { _ in GlobSet(rule.globs.map { [$0] }) }
            rule.accountGlobs = GlobSet([rule.globs.filter(\.namesAccount)])
            return rule
        }

        /// Whether it only guesses that what it matches is a cache, and so must spare an installed program.
        var guessesCache: Bool { needsCacheTag || (isBuiltIn && actions[.purge] == .wipe) }

        /// Whether the directories that it matches become transparent ones.
        package var isTransparent: Bool {
            guard case .protect(let protecting) = actions[.migrate] else { return false }
            return protecting.isTransparent
        }

        /// Whether it has this very path among its globs.
        package func names(_ path: BytePath) -> Bool {
            globs.contains { $0.text.bytePath.components == path.components }
        }

        package static func reason(for glob: Glob) -> String { "the policy's rule for \(glob.text)" }
    }

    package struct ItemPattern: Hashable, Sendable {
        package let service: String?
        package let server: String?
        package let account: String?

        /// If set, it matches no item of this account, and none of these services.
        private var exceptions: [Exception] = []

        private enum Exception: Hashable {
            case account([UInt8]), service([UInt8])
        }

        /// All items but those of an account, and those of the services that stand for its files.
        package init(allBut account: String, services: [[UInt8]]) {
            self.init(service: nil, server: nil, account: nil)
            exceptions = [.account(Array(account.utf8))] + services.map(Exception.service)
        }

        package init(service: String?, server: String?, account: String?) {
            self.service = service
            self.server = server
            self.account = account
        }

        package func matches(_ id: Keychain.ItemID) -> Bool {
            if exceptions.contains(.account(id.accountBytes)) || exceptions.contains(.service(id.name)) { return false }
            return zip([service, server, account], [id.service, id.server, id.account]).allSatisfy {
                $0 == nil || $0 == $1
            }
        }
    }

    package struct Acceptance: Sendable {
        package let globs: [Glob]
        package let rule: String?
        /// The highest severity that is accepted.
        package let limit: Severity
    }

    /// A place that is a finding whatever it holds.
    package struct Site: Sendable {
        package let globs: [Glob]
        package let rule: String
        package let fix: String
    }
}
