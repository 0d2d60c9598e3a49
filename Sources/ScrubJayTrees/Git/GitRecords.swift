import ScrubJayFiles
import ScrubJayFormats

/// The hash by which git names an object: 20 bytes, or 32.
package struct ObjectID: Hashable, Sendable {
    private var storage: SIMD32<UInt8> = .zero
    private let count: Int

    init(_ bytes: ArraySlice<UInt8>) {
        count = min(bytes.count, 32)
        withUnsafeMutableBytes(of: &storage) { $0.copyBytes(from: bytes.prefix(32)) }
    }

    init?(hex: some Collection<UInt8>) {
        guard hex.count == 40 || hex.count == 64 else { return nil }
        count = hex.count / 2
        for (index, digit) in hex.enumerated() {
            guard let value = digit.hexValue else { return nil }
            storage[index / 2] = storage[index / 2] << 4 | value
        }
    }

    var bytes: [UInt8] { withUnsafeBytes(of: storage) { Array($0.prefix(count)) } }
    func append(to bytes: inout [UInt8]) { withUnsafeBytes(of: storage) { bytes += $0.prefix(count) } }
    package var hex: [UInt8] { bytes.hexDigits(uppercase: false) }

    package func hash(into hasher: inout Hasher) {
        hasher.combine(withUnsafeBytes(of: storage) { $0.load(as: UInt64.self) })
    }
}

/// One entry of a tree: a mode, a blank, a name, a zero and an id.
package struct GitEntry {
    let mode: ArraySlice<UInt8>
    let name: ArraySlice<UInt8>
    var id: ObjectID

    var isTree: Bool { mode.drop { $0 == 0x30 }.first == UInt8(ascii: "4") }
    var sortingName: ArraySlice<UInt8> { isTree ? name + [BytePath.separator] : name }
    var isSubmodule: Bool { mode.starts(with: "16".utf8) }
    package var bytes: [UInt8] {
        var bytes: [UInt8] = []
        append(to: &bytes, with: id)
        return bytes
    }

    func isSame(as other: GitEntry) -> Bool { id == other.id && name == other.name && mode == other.mode }

    func append(to tree: inout [UInt8], with id: ObjectID) {
        tree += mode
        tree.append(0x20)
        tree += name
        tree.append(0)
        id.append(to: &tree)
    }

    package static func all(in tree: [UInt8], idSize: Int) throws -> [GitEntry] {
        var entries: [GitEntry] = []
        var rest = tree[...]
        while !rest.isEmpty {
            guard let blank = rest.firstIndex(of: 0x20), let zero = rest[blank...].firstIndex(of: 0),
                zero + idSize < rest.endIndex
            else {
                throw ScrubJayError(.damaged, "one of its trees is damaged")
            }
            entries.append(
                GitEntry(
                    mode: rest[..<blank], name: rest[blank + 1..<zero], id: ObjectID(rest[zero + 1...zero + idSize])))
            rest = rest[(zero + 1 + idSize)...]
        }
        return entries
    }
}

/// A commit or a tag: the objects that it names, and the rest.
package struct GitRecord {
    private static let signatureHeaders: [String] = ["gpgsig ", "gpgsig-sha256 ", "mergetag "]
    private static let signatureMarks: [String] = ["PGP SIGNATURE", "SSH SIGNATURE", "SIGNED MESSAGE", "PGP MESSAGE"]

    /// A commit's tree and parents, or a tag's object.
    package var links: [(field: ArraySlice<UInt8>, id: ObjectID)] = []
    /// Its other headers and its message, without signatures.
    var text: [UInt8] = []
    private(set) var isSigned: Bool = false

    package init(_ bytes: [UInt8], kind: GitObjects.Kind) throws {
        var rest = bytes[...]
        var isInSignature = false
        while case let line = rest.prefix(while: { $0 != 0x0A }), !line.isEmpty {
            rest = rest.dropFirst(line.count + 1)
            let field = line.prefix { $0 != 0x20 }
            isInSignature =
                field.isEmpty ? isInSignature : Self.signatureHeaders.contains { line.starts(with: $0.utf8) }
            isSigned = isSigned || isInSignature
            if text.isEmpty, ["tree", "parent", "object"].contains(where: { field.elementsEqual($0.utf8) }),
                let id = ObjectID(hex: line.dropFirst(field.count + 1))
            {
                links.append((field, id))
            } else if !isInSignature {
                text += line + [0x0A]
            }
        }
        guard !links.isEmpty else { throw ScrubJayError(.damaged, "one of its commits or tags is damaged") }
        let message = Array(rest)
        let signature =
            kind == .tag
            ? Self.signatureMarks.compactMap { message.offset(of: Array("\n-----BEGIN \($0)-----".utf8), from: 0) }
                .min() : nil
        isSigned = isSigned || signature != nil
        text += message.prefix(signature.map { $0 + 1 } ?? message.count)
    }

    var message: ArraySlice<UInt8> { text[(text.offset(of: [0x0A, 0x0A], from: 0) ?? text.count)...] }

    package var bytes: [UInt8] { links.flatMap { Array($0.field) + [0x20] + $0.id.hex + [0x0A] } + text }
}
