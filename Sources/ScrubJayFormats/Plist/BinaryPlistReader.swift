import ScrubJayFiles

/// Reads `bplist00`. Shared references are expanded, within a budget of values and of bytes.
struct BinaryPlistReader {
    static let magic: [UInt8] = Array("bplist0".utf8)

    private let bytes: [UInt8]
    private let offsetSize: Int
    private let referenceSize: Int
    private let count: Int
    private let table: Int
    private var budget: NodeBudget
    /// Long scalars by their offset, so that all references to one share its storage.
    private var shared: [Int: [UInt8]] = [:]
    private var ancestors: [Int] = []
    private var decodedSize: Int = 0
    private var expandedSize: Int = 0

    static func read(_ bytes: [UInt8], nodeLimit: Int) throws -> Node {
        let trailer = bytes.count - 32
        guard trailer > 8, let count = bytes.bigEndian(at: trailer + 8, size: 8),
            let top: UInt64 = bytes.bigEndian(at: trailer + 16, size: 8),
            let table = bytes.bigEndian(at: trailer + 24, size: 8),
            (1...8).contains(bytes[trailer + 6]), (1...8).contains(bytes[trailer + 7]), table > 8, table < trailer,
            count <= (trailer - Int(table)) / Int(bytes[trailer + 6])
        else { throw damaged("its trailer is missing or wrong") }
        var reader = BinaryPlistReader(
            bytes: bytes, offsetSize: Int(bytes[trailer + 6]), referenceSize: Int(bytes[trailer + 7]),
            count: Int(count), table: Int(table), budget: NodeBudget(nodeLimit))
        return try reader.object(top)
    }

    private static func damaged(_ cause: String) -> ScrubJayError {
        ScrubJayError(.damaged, "the binary property list is damaged: \(cause)")
    }

    private mutating func object(_ reference: UInt64?, isKey: Bool = false) throws -> Node {
        if !isKey { try budget.spend(depth: ancestors.count) }
        guard let reference, reference < count,
            let offset: UInt64 = bytes.bigEndian(at: table + Int(reference) * offsetSize, size: offsetSize),
            offset >= 8, offset < table
        else { throw Self.damaged("a reference leads nowhere") }
        let start = Int(offset)
        let (kind, body): (Node.Kind, Range<Int>) = try extent(at: start)
        guard !isKey || kind == .string else { throw Self.damaged("a key is not a string") }
        var node = Node(kind)
        if node.isContainer {
            guard !ancestors.contains(start) else { throw Self.damaged("a container holds itself") }
            ancestors.append(start)
            node.children = try children(in: body, keyed: kind == .dictionary)
            ancestors.removeLast()
            return node
        }
        node.place.value = start..<body.upperBound
        if let known = shared[start] {
            node.bytes = known
        } else {
            node.bytes = scalar(kind, marker: bytes[start], body: body)
            if body.count > 96 {
                shared[start] = node.bytes
                decodedSize += body.count
            }
        }
        expandedSize += body.count
        guard decodedSize <= bytes.count else { throw Self.damaged("its values overlap") }
        guard expandedSize <= (1 << 20) + 64 * bytes.count else {
            throw ScrubJayError(.tooLarge, "shared values expand to more than 64 times the property list's size")
        }
        return node
    }

    private mutating func children(in body: Range<Int>, keyed: Bool) throws -> [Node] {
        let values: Int = body.lowerBound + (keyed ? body.count / 2 : 0)
        var children: [Node] = []
        for offset in stride(from: values, to: body.upperBound, by: referenceSize) {
            var child = try object(bytes.bigEndian(at: offset, size: referenceSize))
            if keyed {
                let key: UInt64? = bytes.bigEndian(at: offset - body.count / 2, size: referenceSize)
                child.key = try object(key, isKey: true).bytes
            }
            children.append(child)
        }
        return children
    }

    /// An object's kind, and what follows its marker and length.
    private func extent(at start: Int) throws -> (Node.Kind, Range<Int>) {
        let marker = bytes[start]
        var body = start + 1
        var length = UInt64(marker & 15)
        let kind: Node.Kind
        var unit = 1
        switch marker {
        case 0x00: kind = .null
        case 0x08, 0x09: (kind, length) = (.bool, 0)
        case 0x10...0x14: (kind, length) = (.integer, 1 << length)
        case 0x22, 0x23: (kind, length) = (.real, 1 << length)
        case 0x33: (kind, length) = (.date, 8)
        case 0x40...0x4F: kind = .data
        case 0x50...0x6F: (kind, unit) = (.string, marker < 0x60 ? 1 : 2)
        case 0x80...0x87: (kind, length) = (.uid, length + 1)
        case 0xA0...0xAF: (kind, unit) = (.array, referenceSize)
        case 0xC0...0xCF: (kind, unit) = (.set, referenceSize)
        case 0xD0...0xDF: (kind, unit) = (.dictionary, 2 * referenceSize)
        default: throw Self.damaged("a value is of an unknown type")
        }
        if marker & 15 == 15 {
            let size: Int = 1 << Int(bytes[body] & 3)
            guard bytes[body] & 0xFC == 0x10, let long = bytes.bigEndian(at: body + 1, size: size) else {
                throw Self.damaged("a length is wrong")
            }
            body += 1 + size
            length = long
        }
        guard body <= table, length <= (table - body) / unit else { throw Self.damaged("a value is cut short") }
        return (kind, body..<body + Int(length) * unit)
    }

    private func scalar(_ kind: Node.Kind, marker: UInt8, body: Range<Int>) -> [UInt8] {
        let size = min(body.count, 8)
        let low: UInt64 = bytes.bigEndian(at: body.upperBound - size, size: size) ?? 0
        switch kind {
        case .bool: return Array((marker == 9 ? "true" : "false").utf8)
        case .integer where body.count == 16:
            let high = Int64(bitPattern: bytes.bigEndian(at: body.lowerBound, size: 8) ?? 0)
            return Array(String(Int128(high) << 64 | Int128(low)).utf8)
        case .integer: return Array(String(Int64(bitPattern: low)).utf8)
        case .uid: return Array(String(low).utf8)
        case .real where size == 4: return Array(Double(Float(bitPattern: UInt32(low))).description.utf8)
        case .real: return Array(Double(bitPattern: low).description.utf8)
        case .date: return PlistScalar.text(date: Double(bitPattern: low))
        case .string where marker >= 0x60: return TextEncoding.utf16BigEndian.decode(bytes[body]) ?? []
        default: return Array(bytes[body])
        }
    }
}
