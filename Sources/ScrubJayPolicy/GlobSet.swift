import ScrubJayFiles

/// Matches numbered groups of globs one name at a time, so that a walk pays for each name once.
///
/// The globs form a tree of their parts, and a name is tried only on the parts whose literal text it holds.
package struct GlobSet: Sendable {
    /// How the globs stand at one entry.
    package struct State: Sendable {
        /// The nodes whose parts may match a name inside the entry.
        fileprivate var live: [Int] = []
        /// The groups that match the entry or a directory above it, in order.
        package fileprivate(set) var matched: [Int] = []
        /// Whether any matches the entry itself.
        package fileprivate(set) var matchesItself: Bool = false
    }

    /// The globs that begin with the same parts.
    private struct Branching {
        var branches: [[Glob.Token]: Int] = [:]
        /// The branches by a run of bytes that a name must hold, and the lengths of those runs.
        var branchesByRun: [ArraySlice<UInt8>: [(tokens: [Glob.Token], node: Int)]] = [:]
        var runLengths: Set<Int> = []
        /// A bit for the `mark` of each of those runs. It spares most places in a name the hashing.
        var runMarks: UInt64 = 0
        /// Where `**` leads. Such a node stays live at any depth.
        var anyDepth: Int?
        var repeats: Bool = false
        var endings: [(group: Int, needsDirectory: Bool)] = []
        /// The groups that go on from here, in order.
        var groups: [Int] = []
    }

    private var nodes: [Branching] = [Branching()]

    package init(_ groups: [[Glob]]) {
        for (group, globs) in groups.enumerated() { for glob in globs { insert(glob, group: group) } }
    }

    package var root: State { State(live: [0]) }

    package func step(from parent: State, name: BytePath, isDirectory: Bool) -> State {
        var next = State(matched: parent.matched)
        for start in parent.live {
            for index in sequence(first: start, next: { nodes[$0].anyDepth }) {
                if isDirectory, nodes[index].repeats { next.live.append(index) }
                for child in children(of: index, matching: name.bytes) {
                    if isDirectory, !nodes[child].groups.isEmpty { next.live.append(child) }
                    for ending in nodes[child].endings where isDirectory || !ending.needsDirectory {
                        next.matchesItself = true
                        next.matched.append(ending.group)
                    }
                }
            }
        }
        if next.matched.count > 1, next.matchesItself { next.matched = Set(next.matched).sorted() }
        if next.live.count > 1 { next.live = Array(Set(next.live)) }
        return next
    }

    package func state(of path: BytePath, isDirectory: Bool) -> State {
        let names = path.components
        return names.enumerated().reduce(root) {
            step(from: $0, name: $1.element, isDirectory: isDirectory || $1.offset < names.count - 1)
        }
    }

    /// Whether a group up to `last` for which `isWanted` holds may yet match something below the entry.
    func mayMatchBelow(_ state: State, upTo last: Int = .max, where isWanted: (Int) -> Bool) -> Bool {
        state.live.contains { nodes[$0].groups.lazy.prefix { $0 <= last }.contains(where: isWanted) }
    }

    /// The groups that may match something below a directory.
    func groups(below state: State) -> some Sequence<Int> { state.live.lazy.flatMap { nodes[$0].groups } }

    private func children(of index: Int, matching name: [UInt8]) -> [Int] {
        var found: [Int] = []
        for length in nodes[index].runLengths where length <= name.count {
            for start in 0...(length == 0 ? 0 : name.count - length) {
                let run = name[start..<start + length]
                guard nodes[index].runMarks & Self.mark(of: run) != 0 else { continue }
                for branch in nodes[index].branchesByRun[run] ?? []
                where !found.contains(branch.node) && Glob.matches(branch.tokens, name) {
                    found.append(branch.node)
                }
            }
        }
        return found
    }

    private static func mark(of run: ArraySlice<UInt8>) -> UInt64 {
        1 &<< (Int(run.first ?? 0) &+ 5 &* Int(run.last ?? 0) &+ run.count)
    }

    private mutating func insert(_ glob: Glob, group: Int) {
        var index = 0
        for part in glob.parts {
            if nodes[index].groups.last != group { nodes[index].groups.append(group) }
            switch part {
            case .anyDepth:
                let child = nodes[index].anyDepth ?? add(Branching(repeats: true))
                nodes[index].anyDepth = child
                index = child
            case .name(let tokens): index = nodes[index].branches[tokens] ?? branch(from: index, by: tokens)
            }
        }
        nodes[index].endings.append((group, glob.needsDirectory))
    }

    private mutating func add(_ node: Branching) -> Int {
        nodes.append(node)
        return nodes.count - 1
    }

    /// Files the branch under the run that the fewest others have, and of those the longest.
    private mutating func branch(from index: Int, by tokens: [Glob.Token]) -> Int {
        let child = add(Branching())
        let runs = tokens.map { if case .byte(let byte) = $0 { byte } else { UInt8?.none } }.split(separator: nil)
            .map { $0.compactMap { $0 }[...] }
        let costs = runs.map { (run: $0, cost: (nodes[index].branchesByRun[$0]?.count ?? 0, -$0.count)) }
        let run = costs.min { $0.cost < $1.cost }?.run ?? []
        nodes[index].branches[tokens] = child
        nodes[index].branchesByRun[run, default: []].append((tokens, child))
        nodes[index].runLengths.insert(run.count)
        nodes[index].runMarks |= Self.mark(of: run)
        return child
    }
}
