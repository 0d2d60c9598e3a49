import ScrubJayFiles

/// Notes which element of a list an entry was taken from, and finds that element again wherever it has moved.
final class Locator {
    /// The elements of a list, or the sections of one name.
    private final class Siblings {
        let nodes: [Node]
        /// Where each lies among its parent's children.
        let indices: [Int]
        private lazy var holders: [Landmark.Mark: Set<Int>] = nodes.indices.reduce(into: [:]) { holders, index in
            for (mark, _) in nodes[index].marks(limit: .max) { holders[mark, default: []].insert(index) }
        }
        private var answers: [[Landmark.Mark]: [Int]] = [:]
        var landmarks: [Int: Landmark] = [:]

        init(of step: Origin.Step, in parent: Node) {
            indices = parent.children.indices.filter {
                parent.kind != .dictionary || parent.children[$0].key == step.key
            }
            nodes = indices.map { parent.children[$0] }
        }

        /// In order.
        func matching(_ wanted: some Collection<Landmark.Mark>) -> [Int] {
            let marks = Array(wanted)
            if let known = answers[marks] { return known }
            let sets = marks.map { holders[$0] ?? [] }
            let rarest = sets.min { $0.count < $1.count }.map(Array.init) ?? Array(nodes.indices)
            answers[marks] = rarest.filter { index in sets.allSatisfy { $0.contains(index) } }.sorted()
            return matching(marks)
        }
    }

    private struct TextPlace: Hashable {
        let parent: [Int]
        let key: [UInt8]
    }

    private static let markLimit: Int = 32

    private let root: Node
    private let format: Format
    private var known: [TextPlace: Siblings] = [:]

    /// Whether a section or an element becomes a list once it has a namesake.
    private var gathersRepeats: Bool { [.xml, .configParser, .systemd].contains(format) }

    init(root: Node, format: Format) {
        self.root = root
        self.format = format
    }

    /// The root is that of the file without its lifted entries, so that no secret is among the marks.
    func landmarks(along origin: Origin) -> Landmarks {
        Landmarks(
            occurrences: origin.occurrences.map { occurrence in
                var path: [Int]? = []
                return occurrence.steps.enumerated().map { depth, step in
                    guard let parent = path, let siblings = siblings(of: step, at: parent),
                        siblings.nodes.indices.contains(step.position)
                    else {
                        path = nil
                        return nil
                    }
                    path?.append(siblings.indices[step.position])
                    let mayRepeat = gathersRepeats ? format != .xml || depth > 0 : format == .keyValue
                    let isSection = mayRepeat && occurrence.steps.dropFirst(depth + 1).first?.container == .dictionary
                    guard step.container != .dictionary || isSection else { return nil }
                    let landmark = siblings.landmarks[step.position] ?? landmark(of: step.position, among: siblings)
                    siblings.landmarks[step.position] = landmark
                    return landmark
                }
            })
    }

    /// The steps as they lead today, or nil if their element is gone or cannot be told from others.
    ///
    /// `isLifted` tells whether a key path is that of another entry, which has been taken out since.
    func follow(_ steps: [Origin.Step], by landmarks: [Landmark?], isLifted: ([UInt8]) -> Bool) -> [Origin.Step]? {
        var rest = steps.indices.map { (step: steps[$0], landmark: landmarks[$0], depth: $0) }[...]
        var moved: [Origin.Step] = []
        var path: [Int] = []
        // What is missing altogether is made anew, and nobody else is there to get the value.
        while let depth = rest.first?.depth, let siblings = rest.first.flatMap({ siblings(of: $0.step, at: path) }) {
            var (step, landmark, _) = rest.removeFirst()
            let keyPath = Array(steps[...depth].keyPath.utf8)
            let isLone = step.container == .dictionary && siblings.nodes.count <= 1
            if gathersRepeats, isLone, let node = siblings.nodes.first {
                if node.kind == .array, rest.first?.step.container == .dictionary {
                    // It has got namesakes.
                    rest.insert(
                        (Origin.Step(container: .array, key: [], index: 0, ordinal: 0), landmark, depth),
                        at: rest.startIndex)
                    guard landmark != nil else { return nil }
                } else if node.kind == .dictionary, rest.count > 1, let own = rest.first, own.step.container == .array {
                    // It has lost them, or they have lost it.
                    rest.removeFirst()
                    guard own.landmark.flatMap({ find($0, at: 0, among: siblings) { _ in false } }) != nil else {
                        return nil
                    }
                } else if format == .xml, let names = landmark?.identifiers, siblings.matching(names).isEmpty {
                    return nil
                }
                landmark = nil
            }
            if let landmark, !(isLone && landmark.siblings == 1),
                !siblings.nodes.isEmpty || step.container != .dictionary
            {
                guard let position = find(landmark, at: step.position, among: siblings, { isLifted(keyPath + $0) })
                else { return nil }
                step.position = position
            }
            moved.append(step)
            guard siblings.indices.indices.contains(step.position) else { break }
            path.append(siblings.indices[step.position])
        }
        return moved + rest.map(\.step)
    }

    /// For an entry without landmarks: whether a list on its way has another length than `expected`.
    func hasOtherLength(along steps: [Origin.Step], expected: (Int) -> Int) -> Bool {
        var path: [Int] = []
        // An element that is nothing but its secret has left a blank, which shows its place.
        for (depth, step) in steps.dropLast().enumerated() {
            guard let siblings = siblings(of: step, at: path), !siblings.nodes.isEmpty else { break }
            let isPresent = siblings.indices.indices.contains(step.position)
            if step.container != .dictionary, !isPresent || siblings.nodes.count != expected(depth) { return true }
            guard isPresent else { break }
            path.append(siblings.indices[step.position])
        }
        return false
    }

    private func find(_ landmark: Landmark, at position: Int, among siblings: Siblings, _ isLifted: ([UInt8]) -> Bool)
        -> Int?
    {
        let whole = siblings.matching(landmark.marks)
        if whole.count == landmark.lookalikes { return whole[landmark.rank] }
        for count in [landmark.stableCount, landmark.nameCount].compactMap({ $0 }) {
            let found = siblings.matching(landmark.marks.prefix(count))
            if found.count == 1 { return found[0] }
        }
        // In a list of bare secrets, the blanks that stood for them may have been dropped or filled in.
        let isBare = landmark.marks.first?.path.isEmpty == true
        if isBare, siblings.nodes.isEmpty || siblings.nodes.count == landmark.siblings { return position }
        let rest = landmark.marks.filter { $0.path.isEmpty || !isLifted($0.path) }
        let isUnmoved = siblings.nodes.count == landmark.siblings && siblings.matching(rest).contains(position)
        return rest.count < landmark.marks.count && isUnmoved ? position : nil
    }

    private func landmark(of position: Int, among siblings: Siblings) -> Landmark {
        let weighed = siblings.nodes[position].marks(limit: Self.markLimit)
        let marks = weighed.map(\.mark)
        func count(upTo weight: Landmark.Mark.Weight) -> Int? {
            let count = weighed.count { $0.weight <= weight }
            return siblings.matching(marks.prefix(count)).count == 1 && (count > 0 || weight != .name) ? count : nil
        }
        let lookalikes = siblings.matching(marks)
        return Landmark(
            marks: marks, nameCount: count(upTo: .name), stableCount: count(upTo: .stable),
            siblings: siblings.nodes.count,
            lookalikes: lookalikes.count, rank: lookalikes.partitionPoint { $0 >= position })
    }

    private func siblings(of step: Origin.Step, at path: [Int]) -> Siblings? {
        let parent = root[path: path]
        guard parent.isContainer, (parent.kind == .dictionary) == (step.container == .dictionary) else { return nil }
        let place = TextPlace(parent: path, key: parent.kind == .dictionary ? step.key : [])
        let siblings = known[place] ?? Siblings(of: step, in: parent)
        known[place] = siblings
        return siblings
    }
}
