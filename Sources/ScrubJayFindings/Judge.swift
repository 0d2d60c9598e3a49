import ScrubJayFiles
import ScrubJayPolicy

/// Applies a policy's sites and acceptances to paths.
package struct Judge: Sendable {
    private static let systemPlaces: [BytePath] = [
        "usr", "bin", "sbin", "lib", "lib32", "lib64", "boot", "var/lib/dpkg", "var/lib/apt",
    ]

    /// One that has been resolved.
    package let policy: Policy
    private let baseline: Baseline?
    private let makesFingerprints: Bool
    private let sites: GlobTrail
    private let acceptances: GlobTrail

    init(_ policy: Policy, rules: ScanRules) {
        baseline = rules.baseline
        makesFingerprints = rules.options.makesFingerprints || baseline != nil
        self.policy = policy
        sites = GlobTrail(policy.sites.map(\.globs))
        acceptances = GlobTrail(policy.accepted.map(\.globs))
    }

    /// Whether a root file system's packages may have put a file there.
    package static func isSystems(_ path: BytePath) -> Bool {
        systemPlaces.contains(where: path.isWithin) && !path.isWithin("usr/local") && !path.isWithin("usr/src")
    }

    func hasSite(at path: BytePath) -> Bool { !sites.state(of: path, isDirectory: false).matched.isEmpty }

    /// `hasContent` for a regular file that is not empty.
    package func apply(to found: inout Examination, at path: BytePath, hasContent: Bool, isDirectory: Bool = false) {
        if policy.profile == .rootfs, Self.isSystems(path) { found.userData = UserData() }
        for site in hasContent ? sites.state(of: path, isDirectory: false).matched.map({ policy.sites[$0] }) : []
        where !found.findings.contains(where: { $0.rule == site.rule }) {
            found.findings.append(
                Finding(path: path, location: "", line: nil, rule: site.rule, severity: .low, fix: site.fix))
        }
        if makesFingerprints {
            found.updateFindings { $0.fingerprint = $0.fingerprint ?? Baseline.fingerprint(of: $0, at: path) }
        }
        guard !found.findings.isEmpty, !policy.accepted.isEmpty || baseline != nil else { return }
        var known: [BytePath?: [Policy.Acceptance]] = [:]
        func isAccepted(_ finding: Finding) -> Bool {
            if baseline?.accepts(finding) == true { return true }
            let inner = finding.member?.throughArchives
            let applying =
                known[inner]
                ?? ([path] + [inner.map(path.appending)].compactMap { $0 }).flatMap {
                    acceptances.state(of: $0, isDirectory: isDirectory).matched.map { policy.accepted[$0] }
                }
            known[inner] = applying
            return applying.contains { ($0.rule ?? finding.rule) == finding.rule && finding.severity <= $0.limit }
        }
        found.accepted += found.findings.filter(isAccepted)
        found.findings.removeAll(where: isAccepted)
        if found.findings.isEmpty { found.gaps.removeAll { $0.gap.kind == .unlisted } }
    }
}
