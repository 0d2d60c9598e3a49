import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayVault

/// A policy to start from, made from what a directory holds. It guesses by names, so a person must read it.
public struct PolicySuggestion: Sendable {
    /// The policy, with comments. It holds no secret's value.
    public let text: String
    /// Why the directory cannot be made transparent as it is now, or nil if it can.
    public let obstacleToTransparency: ScrubJayError?
    /// What could not be examined, and so has no rule.
    public let problems: [Problem]
    /// The policy without its comments.
    package let json: JSONValue
    package let notes: [String]

    /// Examines a directory. It changes nothing, and needs no home.
    ///
    /// - Throws: `usage` if there is no such directory, or if its marker names another app.
    public init(for directory: some PathConvertible, app: String) async throws {
        self = try await Meter.run(progress: nil) {
            try PolicySuggestion(
                for: Container(root: directory.bytePath, policy: Policy()), app: app, spared: [], meter: $0)
        }
    }

    package init(for container: Container, app named: String?, spared: [BytePath], meter: Meter) throws {
        let (app, root) = try (container.app(named: named).name, container.wholeRoot())
        let exclusions = try Exclusions(Exclusions.keys(of: nil, named: spared) + spared)
        let profile = try Profile(layoutOf: root)
        let scanRules = try ScanRules(Policy(), ScanOptions())
        let survey =
            try profile == .plain ? ContainerSurvey(of: root, by: scanRules, sparing: exclusions, meter: meter) : nil
        let rules: [SuggestedRule] = survey?.rules.sorted { $0.purpose < $1.purpose } ?? []
        let isTransparent = try DirectoryLabel(around: root) != nil
        obstacleToTransparency =
            try isTransparent
            ? nil
            : Self.obstacle(toConverting: container, exclusions: exclusions, meter: meter).map(scanRules.censor.error)
        problems = survey?.problems ?? []
        notes = try Self.notes(on: survey, profile: profile, isMarked: root.status(of: Marker.name) != nil)
        let head: JSONValue = .members(["version": 1, "app": app, "extends": profile.rawValue])
        json = head.merging(.members(["rules": rules.map(\.json)]))
        text =
            SuggestionText(
                app: app, profile: profile, rules: rules, notes: notes, isTransparent: isTransparent,
                obstacle: obstacleToTransparency
            ).text
    }

    private static func obstacle(toConverting container: Container, exclusions: Exclusions, meter: Meter) throws
        -> ScrubJayError?
    {
        do {
            let survey = { try TreeSurvey(of: container.root, exclusions: exclusions, meter: meter) }
            try ConversionHost(container.root, at: container.site(of: "")).requireSuitable(
                from: nil, enablingEncryption: false
            ) {
                try survey().proposedVolume
            }
            _ = try survey()
            return nil
        } catch let error as ScrubJayError where error.code != .cancelled {
            return error
        }
    }

    /// Names them all: each file if they are few, and else the directories at the top that hold them.
    private static func summary(of paths: [BytePath]) -> [BytePath] {
        guard paths.count > 12 else { return paths }
        return Dictionary(grouping: paths) { $0.components[0] }.map { top, files in
            files.count == 1 ? files[0] : top.adding(suffix: "/ (\(files.count) files)")
        }.sorted()
    }

    private static func notes(on survey: ContainerSurvey?, profile: Profile, isMarked: Bool) -> [String] {
        guard let survey else {
            return [
                "The profile \(profile.rawValue) has the rules for it, and 'scrubjay policy --profile \(profile.rawValue)' prints them."
            ]
        }
        let unruled: [String] = summary(of: survey.unruled).map { survey.shown($0).description }
        let optional: [String?] = [
            isMarked
                ? "It has been migrated before. Secrets that are lifted already were not seen, so keep their rules."
                : nil,
            survey.problems.isEmpty
                ? nil : "Not examined: \(survey.problems.map { survey.shown($0.path).description }.abridged).",
            unruled.isEmpty
                ? nil : "No rule, so these stay readable, as source code does: \(unruled.joined(separator: ", ")).",
        ]
        return survey.notes + optional.compactMap { $0 }
    }
}
