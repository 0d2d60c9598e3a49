/// The room that one step takes and gives back, in bytes. Each figure errs on the safe side.
final class Footprint: Sendable {
    /// What its copy takes for good.
    let copy: Int64
    /// What it takes besides while it runs, as for a working copy, or an overwrite that the file system redirects.
    let scratch: Int64
    /// What it frees, if it removes the file's last name.
    let freed: Int64
    /// What a revert of it would need.
    let wayBack: Int64

    init(copy: Int64 = 0, scratch: Int64 = 0, freed: Int64 = 0, wayBack: Int64 = 0) {
        self.copy = copy
        self.scratch = scratch
        self.freed = freed
        self.wayBack = wayBack
    }

    /// Of steps whose copies must all exist before any original goes. The originals of a set go one by one.
    convenience init(of unit: ArraySlice<Plan.Step>) {
        let parts = unit.compactMap(\.footprint)
        func sum(_ figure: (Footprint) -> Int64) -> Int64 { parts.reduce(0) { $0.addingClamped(figure($1)) } }
        let isSet = unit.first?.instruction.group != nil
        self.init(
            copy: sum(\.copy), scratch: isSet ? parts.map(\.scratch).max() ?? 0 : sum(\.scratch), freed: sum(\.freed),
            wayBack: sum(\.wayBack))
    }

    /// The most that it takes at any moment.
    var peak: Int64 { copy.addingClamped(scratch) }
    var growth: Int64 { copy - freed }
}
