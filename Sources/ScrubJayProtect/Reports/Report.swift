import ScrubJayFiles
import ScrubJayFindings
import ScrubJayWipe

/// What came of a plan. A step that fails does not stop the others, so look at ``isComplete``.
public struct Report: Sendable {
    /// The plan, with each step's outcome.
    public package(set) var plan: Plan
    /// For `sanitize`, the closing scan. For `logout` and `reset`, that of what stays; its findings are the sessions that are left.
    public package(set) var scan: ScanReport?

    /// For `sanitize`: what the verdict does not cover, each in a sentence.
    public package(set) var outsideScope: [String] = []

    /// For `sanitize`: how many of the secrets that it took out were looked for everywhere else.
    public package(set) var secrets: FollowedSecrets = FollowedSecrets()

    /// For a copy by `sanitize`: the repositories and bundles whose history was written anew.
    public package(set) var histories: [RewrittenHistory] = []

    /// What has become of one history.
    public struct RewrittenHistory: Sendable {
        /// That of the repository's directory, or of the bundle.
        public let path: BytePath
        /// The new id of each commit and tag that has changed, by its old one.
        public let commits: [String: String]
        /// The old ids of those that were signed, and no longer are.
        public let lostSignatures: [String]

        package init(path: BytePath, commits: [String: String], lostSignatures: [String]) {
            self.path = path
            self.commits = commits
            self.lostSignatures = lostSignatures
        }
    }

    /// Counts of distinct values.
    public struct FollowedSecrets: Sendable {
        /// Those that were looked for.
        public package(set) var followed: Int = 0
        /// Those that could occur by chance, such as `postgres`.
        public package(set) var notFollowed: Int = 0
        /// The first few files that had one of those.
        package var filesOfUnfollowed: [BytePath] = []

        package init() {}
    }

    package init(plan: Plan) { self.plan = plan }

    /// The steps, each with its status.
    public var steps: [Plan.Step] { plan.steps }
    /// Whether anything was changed.
    public var changed: Bool { steps.contains { $0.status == .done } }
    /// The steps that failed.
    public var failures: [Plan.Step] { steps.filter { $0.status == .failed } }
    /// The steps that were put off by a lock or a cancellation. The same command does them later.
    public var deferred: [Plan.Step] { steps.filter { $0.status == .skipped && $0.error != nil } }
    /// Whether nothing failed or was put off, and the closing scan could read and examine everything. After `logout` and
    /// `reset` it is false too if a session is left; see ``remaining``.
    public var isComplete: Bool {
        !steps.contains { $0.error != nil } && scan?.unreadable.isEmpty != false && unexamined.isEmpty
            && (plan.command == .sanitize || remaining.isEmpty)
    }
    /// What may hide text from the closing scan, and is not covered by ``Plan/Options/allowedUnexamined``.
    public var unexamined: [Problem] {
        guard plan.command == .sanitize else { return [] }
        return scan?.unexamined(allowing: plan.options.sanitize.allowedUnexamined) ?? []
    }
    /// For `sanitize`: whether it is complete, no finding remains, and every overwrite is assured.
    public var isClean: Bool { scan != nil && isComplete && remaining.isEmpty && notAssured.isEmpty }

    /// The findings of the closing scan that reach the plan's threshold.
    public var remaining: [Finding] { scan?.findings.filter { $0.severity >= plan.options.sanitize.threshold } ?? [] }

    /// How many steps were, or would be, not assured, for each cause.
    package var notAssured: [(cause: Assurance.Cause, count: Int)] {
        var counts: [Assurance.Cause: Int] = [:]
        for step in steps { if let cause = step.assurance?.cause { counts[cause, default: 0] += 1 } }
        return counts.map { ($0, $1) }.sorted { $0.cause.rawValue < $1.cause.rawValue }
    }
}
