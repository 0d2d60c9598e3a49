import ScrubJayFiles
import ScrubJayVault

/// The change of a whole directory from one class to another, where nil stands for a plain directory.
package struct Conversion: Hashable, Sendable {
    enum Way: String {
        case wholeCopy, batches
        /// Completes or clears away what an interrupted run has left.
        case finish
        /// The directory is as it should be, and the home does not know that.
        case recordOnly
    }

    var old: ProtectionClass?
    var new: ProtectionClass?
    var way: Way
    /// For a rollback: the key that it had, which need not be the app's newest.
    var earlierLabel: DirectoryLabel?
    var bytes: Int64 = 0
    /// For `reset`: it is plain only while the keys are replaced, and must not be forgotten if that is interrupted.
    var keepsRecord: Bool = false
    /// Whether files in it are still to be decrypted or given their secrets back. No program may start before that.
    var awaitsFiles: Bool = false
    /// For `reset`: the files of an interrupted move are wiped where they lie.
    var discardsFiles: Bool = false
    /// Whether the container is a copy of the one that the home knows.
    var isOfCopy: Bool = false

    /// For a directory that moves into a new volume.
    var volumeSize: VolumeSize?
    /// Whether it moves out of its volume, which then goes.
    var leavesVolume: Bool = false

    /// Whether only its key changes.
    var renews: Bool { old != nil && old == new && way != .recordOnly }

    var reason: String {
        if keepsRecord { return "once it is empty, it is plain while the keys are replaced" }
        if leavesVolume {
            return "it becomes a plain directory: all of it is copied and verified, then its volume is wiped"
        }
        let place: String = volumeSize.map { " on a volume of \($0)" } ?? (renews ? " under the new keys" : "")
        let goal = new == nil ? "a plain directory" : "a transparent directory\(place)"
        return switch way {
        case .wholeCopy: "it becomes \(goal): all of it is copied and verified, then the old tree is wiped"
        case .batches: "it becomes \(goal), in batches for lack of room; until the end a file stands in its place"
        case .finish: "a conversion that was interrupted" + (discardsFiles ? ", whose files are wiped" : "")
        case .recordOnly:
            new == nil
                ? "it is no longer a transparent directory, and the home forgets it"
                : "it is \(goal), which the home has yet to record"
        }
    }
}
