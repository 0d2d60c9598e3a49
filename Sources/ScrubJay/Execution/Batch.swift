/// One unit of steps on its way through the replacer.
final class Job {
    let unit: Range<Int>
    let change: Change = Change()
    /// The step of each of the change's sources.
    var sourceSteps: [Int] = []
    /// Fills the drafts. It may run on any thread.
    var write: () throws -> Void = {}
    /// Runs once the change is durable.
    var finish: () throws -> Void = {}
    /// Whether it reads files that it has not claimed, and so must not share a batch.
    var isSolitary: Bool = false

    init(_ unit: Range<Int>) { self.unit = unit }

    /// Closes its files, which its closures would keep open.
    func release() {
        (write, finish, change.beforePublishing, change.sources, change.drafts) = ({}, {}, {}, [], [])
    }
}

/// The jobs that share their syncs. It is bounded by descriptors and by the room that the copies take.
struct Batch {
    private static let byteLimit: Int64 = 1 << 28

    var jobs: [Job] = []
    private var descriptors: Int = 0
    private var bytes: Int64 = 0
    private var identities: Set<FileIdentity> = []
    private var descriptorLimit: Int?
    /// The volume's free space when the first copy was admitted.
    var room: Int64?

    /// Counts the unit in, or returns false if the batch must be committed first.
    mutating func admit(_ unit: ArraySlice<Plan.Step>) -> Bool {
        let copies: Bool = unit.first?.instruction.work.copies == true
        let needed: Int64 = copies ? PlanBuilder.space(for: unit) : 0
        // A source, a draft and a directory each; the rest is for SQLite, the home and the walk.
        let limit: Int = descriptorLimit ?? min(Host.spareDescriptors() - 24, 6144)
        descriptorLimit = limit
        let linked: [FileIdentity] = unit.compactMap { $0.stamp.flatMap { $0.links > 1 ? $0.identity : nil } }
        let fits: Bool =
            descriptors + 3 * unit.count <= limit && identities.isDisjoint(with: linked)
            && bytes.addingClamped(needed) <= min(Self.byteLimit, (room ?? .max) / 2)
        guard fits || jobs.isEmpty else { return false }
        (descriptors, bytes) = (descriptors + 3 * unit.count, bytes.addingClamped(needed))
        identities.formUnion(linked)
        return true
    }

    mutating func take() -> [Job] {
        defer { self = Batch(descriptorLimit: descriptorLimit) }
        return jobs
    }

    init(descriptorLimit: Int? = nil) { self.descriptorLimit = descriptorLimit }
}
