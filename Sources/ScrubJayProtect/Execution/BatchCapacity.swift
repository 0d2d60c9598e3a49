import ScrubJayFiles

/// Bounds a batch by descriptors and by the room that its copies take.
struct BatchCapacity {
    private static let byteLimit: Int64 = 1 << 28

    /// The volume's free space when the first copy was admitted.
    var room: Int64?
    /// How much of that the copies so far take for good.
    var growth: Int64 = 0
    private var descriptors: Int = 0
    private var bytes: Int64 = 0
    /// The files with several names. Two names of one cannot be claimed at once.
    private var linked: Set<FileIdentity> = []
    /// What is left is for SQLite, the home and the walk.
    private lazy var descriptorLimit: Int = min(Host.spareDescriptors() - 24, 6144)

    /// Counts the unit in, or returns false if the batch must be committed first.
    mutating func admit(_ unit: ArraySlice<Plan.Step>, isFirst: Bool) -> Bool {
        // A source, a draft and a directory for each step.
        let descriptorsAfter = descriptors + 3 * unit.count
        let bytesAfter = bytes.addingClamped(unit.reduce(0) { $0.addingClamped($1.footprint?.peak ?? 0) })
        let identities = unit.compactMap { $0.stamp.flatMap { $0.links > 1 ? $0.identity : nil } }
        let fits =
            descriptorsAfter <= descriptorLimit && linked.isDisjoint(with: identities)
            && bytesAfter <= min(Self.byteLimit, (room ?? .max) / 2)
        guard fits || isFirst else { return false }
        descriptors = descriptorsAfter
        bytes = bytesAfter
        linked.formUnion(identities)
        return true
    }

    mutating func reset() {
        room = nil
        growth = 0
        descriptors = 0
        bytes = 0
        linked = []
    }
}
