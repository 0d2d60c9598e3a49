import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayVault

/// What one command decides. The planner walks the container and asks; it has no opinion of its own.
package protocol ContainerCommand {
    /// The commands whose rules it consults, with the one that it mainly follows first.
    var consultedRules: [Plan.Command] { get }
    var habits: CommandHabits { get }

    /// Says what is amiss with the policy for this directory: it throws a refusal, or returns warnings.
    func review(_ policy: Policy, layout: Profile, root: BytePath) throws -> [String]
    /// The rule that counts for a path.
    func ruling(from rules: MatchedRules) -> Ruling?
    /// Whether a directory is gone into. `rulesReachInside` tells if any rule may change something there.
    func looksInside(_ ruling: Ruling?, rulesReachInside: @autoclosure () -> Bool) -> Bool
    /// What becomes of a directory whose class is `present`, or that is plain. The container itself has no ruling.
    func wish(forDirectory present: ProtectionClass?, isContainer: Bool, _ ruling: Ruling?) -> DirectoryWish
    /// The rule that counts for a path in a transparent directory.
    func rulingInTransparentDirectory(from rules: MatchedRules) -> Ruling?
    /// What counts for something that is set aside, given the rules for its path and for the path that it once had.
    func rulingInAside(own: Ruling?, original: Ruling?) -> Ruling?
    /// Whether a file of a transparent directory may stay although the command takes the directory's key away.
    func outlivesKeys(_ path: BytePath) -> Bool
    /// What happens to a regular file.
    func decide(_ file: ExaminedFile, _ ruling: Ruling?) throws -> Decision

    /// Adds the steps in the home that come before those on files.
    func begin(_ context: PlanningContext) throws
    /// Adds the steps that depend on what the walk has found.
    func end(_ context: PlanningContext, after walk: WalkSummary) throws

    /// The command that decides in one of the app's roots. It is asked after `begin`.
    func inRoot(_ context: PlanningContext) throws -> any ContainerCommand
    /// Adds the steps in a root that are for no file of its walk.
    func endInRoot(_ context: PlanningContext) throws
}

/// The ways in which commands differ that need no more than a yes or a no.
package struct CommandHabits {
    package enum SharedKeys {
        case spares
        /// It deletes the items that it has put back, unless it knows the container for a copy.
        case usesUp
        case destroys
    }

    /// What becomes of something that was moved out of a transparent directory, and so is still under its key.
    package enum Strays {
        case ignored
        case madePlain
        case refused
        /// It fares as it would in the directory.
        case asInside
    }

    /// What a root means to it that is not where the home last saw it.
    package enum MissingRoots {
        case warnedOf
        case failIfUnmounted
        /// It needs the protected data there, unless another directory has taken that root's place.
        case fail
    }

    /// Whether it has any steps on files.
    var walksFiles: Bool = true
    /// Whether it refuses a container that the home does not know.
    var needsKnownInstall: Bool = false
    /// What it does to the keys and items that a copy of the container shares with the original.
    var sharedKeys: SharedKeys = .spares
    /// Whether it changes data from one form to the other, and so must settle it if both exist.
    var settlesConflicts: Bool = false
    /// Whether it makes the files in a transparent directory ordinary, whatever their rules.
    var makesFilesOrdinary: Bool = false
    /// Whether it has failed if a rule wipes a part of a store, which is never done.
    var mustDestroy: Bool = false
    /// Whether its rules are for the app's own data. It then names the links that lead them astray, and spares other containers.
    var followsAppRules: Bool = false
    var strays: Strays = .ignored
    /// Whether a directory that the home has on record as transparent counts as one, even if it is plain by now.
    var holdsToRecord: Bool = false
    /// Whether the sidecars of a database that is protected as files go with it, whatever their own rule.
    var joinsProtectedSidecars: Bool = false
    /// Whether it ends with a scan, which names each mount point and for which overwrites are read back.
    var endsWithScan: Bool = false
    /// Whether it can have steps in a transparent directory, and so needs its key.
    var entersTransparentDirectories: Bool = true
    /// Whether it destroys what a browser keeps. It then refuses one that runs, and takes in its cache.
    var clearsBrowser: Bool = false
    /// Whether it has work in a root that the policy no longer names, and that still holds protected data.
    var visitsFormerRoots: Bool = true
    var missingRoots: MissingRoots = .failIfUnmounted

    package init(
        walksFiles: Bool = true, needsKnownInstall: Bool = false, sharedKeys: SharedKeys = .spares,
        settlesConflicts: Bool = false, makesFilesOrdinary: Bool = false, mustDestroy: Bool = false,
        followsAppRules: Bool = false, strays: Strays = .ignored, holdsToRecord: Bool = false,
        joinsProtectedSidecars: Bool = false, endsWithScan: Bool = false, entersTransparentDirectories: Bool = true,
        clearsBrowser: Bool = false, visitsFormerRoots: Bool = true, missingRoots: MissingRoots = .failIfUnmounted
    ) {
        self.walksFiles = walksFiles
        self.needsKnownInstall = needsKnownInstall
        self.sharedKeys = sharedKeys
        self.settlesConflicts = settlesConflicts
        self.makesFilesOrdinary = makesFilesOrdinary
        self.mustDestroy = mustDestroy
        self.followsAppRules = followsAppRules
        self.strays = strays
        self.holdsToRecord = holdsToRecord
        self.joinsProtectedSidecars = joinsProtectedSidecars
        self.endsWithScan = endsWithScan
        self.entersTransparentDirectories = entersTransparentDirectories
        self.clearsBrowser = clearsBrowser
        self.visitsFormerRoots = visitsFormerRoots
        self.missingRoots = missingRoots
    }
}

extension ContainerCommand {
    package func review(_ policy: Policy, layout: Profile, root: BytePath) throws -> [String] { [] }
    package func ruling(from rules: MatchedRules) -> Ruling? { consultedRules.first.flatMap(rules.first) }
    package func looksInside(_ ruling: Ruling?, rulesReachInside: @autoclosure () -> Bool) -> Bool { true }
    package func wish(forDirectory present: ProtectionClass?, isContainer: Bool, _ ruling: Ruling?) -> DirectoryWish {
        .leave
    }
    package func rulingInTransparentDirectory(from rules: MatchedRules) -> Ruling? { ruling(from: rules) }
    package func rulingInAside(own: Ruling?, original: Ruling?) -> Ruling? { nil }
    package func outlivesKeys(_ path: BytePath) -> Bool { true }
    package func inRoot(_ context: PlanningContext) throws -> any ContainerCommand { self }
    package func endInRoot(_ context: PlanningContext) throws {}
    package func begin(_ context: PlanningContext) throws {}
    package func end(_ context: PlanningContext, after walk: WalkSummary) throws {}
}

extension Policy {
    /// A warning for a layout whose profile is not chosen unasked.
    package func warnings(ofUnusedProfile layout: Profile) -> [String] {
        guard profile == nil, !layout.isChosenByLayout, layout != .plain else { return [] }
        return ["this looks like a \(layout.rawValue); its rules apply only with --profile \(layout.rawValue)"]
    }

    /// A warning for a directory to which no rules apply, so that the command takes only `reach`.
    package func warnings(ofNoRulesFor root: BytePath, layout: Profile, reach: String) -> [String] {
        guard profile == nil, layout == .plain, text.isEmpty else { return [] }
        return [
            "\(root) is not an iOS app container or a browser's profile, so without --policy or --profile only \(reach) will go"
        ]
    }
}
