import ScrubJayFiles

/// Writes `bplist00`. Only what the tree holds is written, so nothing of a removed value stays behind.
package struct BinaryPlistWriter {
    private enum Object {
        case scalar([UInt8])
        case container(header: [UInt8], references: [Int])
    }

    private let source: [UInt8]
    private var objects: [Object] = []
    private var scalars: [[UInt8]: Int] = [:]

    /// A scalar that was read from `source` and not changed keeps its exact encoding.
    package static func write(_ root: Node, source: [UInt8] = []) throws -> [UInt8] {
        var writer = BinaryPlistWriter(source: source)
        _ = try writer.add(root)
        let referenceSize = size(of: UInt64(writer.objects.count))
        var bytes = Array("bplist00".utf8)
        var offsets: [Int] = []
        for object in writer.objects {
            offsets.append(bytes.count)
            switch object {
            case .scalar(let encoded): bytes += encoded
            case .container(let header, let references):
                bytes += header
                for reference in references { bytes.append(bigEndian: UInt64(reference), size: referenceSize) }
            }
        }
        let table = UInt64(bytes.count)
        for offset in offsets { bytes.append(bigEndian: UInt64(offset), size: size(of: table)) }
        bytes += [0, 0, 0, 0, 0, 0, UInt8(size(of: table)), UInt8(referenceSize)]
        for field in [UInt64(offsets.count), 0, table] { bytes.append(bigEndian: field, size: 8) }
        return bytes
    }

    private mutating func add(_ node: Node) throws -> Int {
        guard node.isContainer else {
            let isUntouched = node.change == nil && !source.isEmpty && !node.place.value.isEmpty
            return add(scalar: try isUntouched ? Array(source[node.place.value]) : node.literal ?? Self.encode(node))
        }
        let index = objects.count
        objects.append(.scalar([]))
        let children = node.children.filter { !$0.isRemoved }
        var references: [Int] = node.kind == .dictionary ? children.map { add(scalar: Self.encode(text: $0.key)) } : []
        for child in children { references.append(try add(child)) }
        let marker: UInt8 = node.kind == .dictionary ? 0xD0 : node.kind == .set ? 0xC0 : 0xA0
        objects[index] = .container(header: Self.header(marker, length: children.count), references: references)
        return index
    }

    private mutating func add(scalar: [UInt8]) -> Int {
        if let index = scalars[scalar] { return index }
        scalars[scalar] = objects.count
        objects.append(.scalar(scalar))
        return objects.count - 1
    }

    private static func encode(_ node: Node) throws -> [UInt8] {
        let encoded: [UInt8]? =
            switch node.kind {
            case .bool: [node.bytes.elementsEqual("true".utf8) ? 9 : 8]
            case .integer: PlistScalar.integer(node.bytes).map(encode(integer:))
            case .real: PlistScalar.real(node.bytes).map { object(0x23, $0.bitPattern, size: 8) }
            case .date: PlistScalar.date(node.bytes).map { object(0x33, $0.bitPattern, size: 8) }
            case .uid: UInt64(node.bytes.lossyText).map { object(0x7F + UInt8(size(of: $0)), $0, size: size(of: $0)) }
            case .string: encode(text: node.bytes)
            case .data: header(0x40, length: node.bytes.count) + node.bytes
            case .null, .array, .set, .dictionary: [0]
            }
        guard let encoded else { throw ScrubJayError(.unsupported, "a value is not a valid \(node.kind)") }
        return encoded
    }

    private static func encode(text: [UInt8]) -> [UInt8] {
        let units: [UInt8] = text.allSatisfy { $0 < 0x80 } ? [] : TextEncoding.utf16BigEndian.encode(text)
        guard !units.isEmpty, TextEncoding.utf16BigEndian.decode(units[...]) == text else {
            return header(0x50, length: text.count) + text
        }
        return header(0x60, length: units.count / 2) + units
    }

    private static func encode(integer: Int128) -> [UInt8] {
        let low = UInt64(truncatingIfNeeded: integer)
        guard Int64(exactly: integer) == nil else {
            return object(0x10 + UInt8(size(of: low).trailingZeroBitCount), low, size: size(of: low))
        }
        var bytes = object(0x14, UInt64(truncatingIfNeeded: integer >> 64), size: 8)
        bytes.append(bigEndian: low, size: 8)
        return bytes
    }

    private static func header(_ marker: UInt8, length: Int) -> [UInt8] {
        length < 15 ? [marker | UInt8(length)] : [marker | 15] + encode(integer: Int128(length))
    }

    private static func object(_ marker: UInt8, _ value: UInt64, size: Int) -> [UInt8] {
        var bytes: [UInt8] = [marker]
        bytes.append(bigEndian: value, size: size)
        return bytes
    }

    private static func size(of value: UInt64) -> Int {
        value <= UInt8.max ? 1 : value <= UInt16.max ? 2 : value <= UInt32.max ? 4 : 8
    }
}
