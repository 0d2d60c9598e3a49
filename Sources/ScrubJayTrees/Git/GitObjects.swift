import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// The objects in a git pack, by their offsets. Most are stored as changes to another.
package final class GitObjects {
    package enum Kind: UInt8, CaseIterable {
        case commit = 1, tree, blob, tag

        var name: String { ["commit", "tree", "blob", "tag"][Int(rawValue) - 1] }
    }

    typealias Object = (kind: Kind, content: ByteSource)

    private enum Base: Hashable {
        case offset(Int64)
        case id(ObjectID)
    }

    /// The longest chain of changes that git makes.
    private static let depthLimit: Int = 4096
    private static let cacheLimit: Int64 = 24 << 20

    private let source: ByteSource
    private let allowance: Allowance
    private let algorithm: Fingerprint
    private var whole: [(offset: Int64, kind: Kind)] = []
    private var changes: [Base: [Int64]] = [:]
    private var offsets: [ObjectID: Int64] = [:]
    /// Two generations, of which the older is dropped when the newer is full.
    private var cache: (new: [Int64: Object], old: [Int64: Object], size: Int64) = ([:], [:], 0)

    init(_ source: ByteSource, namedBy algorithm: Fingerprint, allowance: Allowance) {
        self.algorithm = algorithm
        self.source = source
        self.allowance = allowance
    }

    /// Notes the object that starts here, and returns its end.
    func add(at offset: Int64) throws -> Int64 {
        try allowance.spendMember()
        let (kind, base, size, start) = try header(at: offset)
        let end = try inflate(at: start, size: size) { _ in }
        if let base { changes[base, default: []].append(offset) }
        if let kind { whole.append((offset, kind)) }
        return end
    }

    /// Works out each object's id, and visits the trees first. Returns how many have no base here.
    func resolve(_ visit: (Object, _ id: [UInt8]) throws -> Void) throws -> Int {
        var waiting: [Int64] = (whole.filter { $0.kind == .tree } + whole.filter { $0.kind != .tree }).map(\.offset)
            .reversed()
        while let offset = waiting.popLast() {
            let object = try object(at: offset)
            guard
                let id = try algorithm.of(
                    object.content, after: Array("\(object.kind.name) \(object.content.size)\0".utf8))
            else {
                throw ScrubJayError(.unsupported, "libcrypto is set up without the hash that git needs")
            }
            let key = ObjectID(id[...])
            offsets[key] = offsets[key] ?? offset
            try visit(object, id)
            waiting +=
                (changes.removeValue(forKey: .offset(offset)) ?? []) + (changes.removeValue(forKey: .id(key)) ?? [])
        }
        return changes.values.reduce(0) { $0 + $1.count }
    }

    func object(at offset: Int64) throws -> Object {
        var chain: [Int64] = []
        var (place, found): (Int64, Object?) = (offset, nil)
        while found == nil {
            found = cache.new[place] ?? cache.old[place]
            guard found == nil else { break }
            let (kind, base, _, _) = try header(at: place)
            guard chain.count < Self.depthLimit else { throw ScrubJayError.damagedArchive }
            switch base {
            case nil: found = try kind.map { try remember(($0, data(at: place)), at: place) }
            case .offset(let earlier): (chain, place) = (chain + [place], earlier)
            case .id(let id): (chain, place) = (chain + [place], offsets[id] ?? place)
            }
        }
        guard let found else { throw ScrubJayError.damagedArchive }
        return try chain.reversed().reduce(found) {
            try remember(($0.kind, apply(data(at: $1), to: $0.content)), at: $1)
        }
    }

    private func remember(_ object: Object, at offset: Int64) -> Object {
        if cache.size > Self.cacheLimit / 2 { cache = (Dictionary(minimumCapacity: cache.new.count), cache.new, 0) }
        cache.new[offset] = object
        cache.size += 100 + min(object.content.size, Int64(Spool.memoryLimit))
        return object
    }

    private func header(at offset: Int64) throws -> (kind: Kind?, base: Base?, size: Int, data: Int64) {
        var rest = try source.read(48, at: offset)[...]
        guard let first = rest.popFirst() else { throw ScrubJayError.damagedArchive }
        let size = try Int(first & 15) | (first < 0x80 ? 0 : rest.takeVarint() << 4)
        let type = first >> 4 & 7
        var base: Base?
        if type == 6 {
            var (distance, byte): (Int64, UInt8) = (-1, 0x80)
            while byte >= 0x80, distance < 1 << 48, let next = rest.popFirst() {
                (distance, byte) = ((distance + 1) << 7 | Int64(next & 0x7F), next)
            }
            guard distance > 0, distance <= offset else { throw ScrubJayError.damagedArchive }
            base = .offset(offset - distance)
        } else if type == 7 {
            base = .id(ObjectID(rest.prefix(algorithm.size)))
            rest = rest.dropFirst(algorithm.size)
        } else if Kind(rawValue: type) == nil {
            throw ScrubJayError.damagedArchive
        }
        return (Kind(rawValue: type), base, size, offset + Int64(rest.startIndex))
    }

    private func data(at offset: Int64) throws -> ByteSource {
        let (_, _, size, start) = try header(at: offset)
        let spool = Spool(expecting: Int64(size))
        _ = try inflate(at: start, size: size, to: spool.append)
        return try spool.finish()
    }

    /// Returns where the stream ends.
    private func inflate(at start: Int64, size: Int, to sink: Sink) throws -> Int64 {
        try allowance.expect(bytes: Int64(size))
        let inflater = try Inflater(source, at: start, pieceSize: min(2 * size + 128, 1 << 18))
        while inflater.state == .reading {
            let piece = try inflater.next()
            try allowance.spend(bytes: piece.count)
            try sink(piece)
        }
        guard inflater.state == .finished else { throw ScrubJayError.damagedArchive }
        return inflater.offset
    }

    /// A change is two sizes, and then orders to copy from the base or to insert what follows.
    private func apply(_ change: ByteSource, to base: ByteSource) throws -> ByteSource {
        guard change.size <= 64 << 20 else { throw ScrubJayError(.tooLarge, "one change to an object is over 64 MiB") }
        var rest = try change.bytes()[...]
        let (baseSize, size) = try (rest.takeVarint(), rest.takeVarint())
        // A long history is rightly far larger than its pack, so a change counts for less than its result.
        try allowance.expect(bytes: Int64(size))
        try allowance.spend(bytes: size / 16)
        let spool = Spool(expecting: Int64(size))
        while let order = rest.popFirst(), spool.size <= size {
            guard order >= 0x80 else {
                try rest.prefix(Int(order)).withUnsafeBytes(spool.append)
                rest = rest.dropFirst(Int(order))
                continue
            }
            let fields = (0..<7).reduce(0) { $0 | (order >> $1 & 1 == 0 ? 0 : Int(rest.popFirst() ?? 0) << (8 * $1)) }
            try spool.append(base.read(fields >> 32 == 0 ? 1 << 16 : fields >> 32, at: Int64(fields & 0xFFFF_FFFF)))
        }
        guard baseSize == base.size, spool.size == size else { throw ScrubJayError.damagedArchive }
        return try spool.finish()
    }
}

extension ArraySlice<UInt8> {
    /// Seven bits a byte, the lowest first.
    mutating func takeVarint() throws -> Int {
        var value = 0
        for shift in stride(from: 0, to: 49, by: 7) {
            guard let byte = popFirst() else { break }
            value |= Int(byte & 0x7F) << shift
            if byte < 0x80 { return value }
        }
        throw ScrubJayError.damagedArchive
    }
}
