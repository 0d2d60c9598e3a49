import ScrubJayFiles
import ScrubJayFormats

/// The blocks before a tar member's content: any extensions, each with its data, and then its own.
struct TarHeader {
    private typealias Part = (block: [UInt8], data: [UInt8])
    private typealias PaxRecord = (key: [UInt8], value: [UInt8])

    private var extensions: [Part] = []
    private var own: [UInt8]

    init(_ bytes: [UInt8]) {
        var offset = 0
        while offset + 1024 <= bytes.count, bytes[offset + 156].isAny(of: "xgXLKAV"),
            let size = bytes.number(in: offset + 124..<offset + 136, radix: 8).map(Int.init),
            (0...bytes.count - offset - 1024).contains(size)
        {
            extensions.append((Array(bytes[offset..<offset + 512]), Array(bytes[offset + 512..<offset + 512 + size])))
            offset += 512 + (size + 511) / 512 * 512
        }
        own = Array(bytes.dropFirst(offset))
    }

    /// A member of any name and size, owned by root.
    init(name: BytePath, size: Int64, isDirectory: Bool = false, target: BytePath = "") {
        func block(_ name: [UInt8], type: Unicode.Scalar, size: Int64) -> [UInt8] {
            var block = Array(name.prefix(100)) + [UInt8](repeating: 0, count: 512 - min(name.count, 100))
            let numbers: [(Int64, Range<Int>)] = [
                (isDirectory ? 0o755 : 0o644, 100..<107), (0, 108..<115), (0, 116..<123), (0, 124..<135),
                (size, 124..<135), (0, 136..<147),
            ]
            for (number, field) in numbers { _ = block.put(number, in: field, radix: 8) }
            block[156] = UInt8(ascii: type)
            if type == "2" {
                block.replaceSubrange(157..<157 + min(target.bytes.count, 100), with: target.bytes.prefix(100))
            }
            block.replaceSubrange(257..<265, with: "ustar\000".utf8)
            return Self.summed(block)
        }
        let records: [PaxRecord] =
            (name.bytes.count > 100 ? [(Array("path".utf8), name.bytes)] : [])
            + (target.bytes.count > 100 ? [(Array("linkpath".utf8), target.bytes)] : [])
            + (size >= 1 << 33 ? [(Array("size".utf8), Array(String(size).utf8))] : [])
        if !records.isEmpty {
            extensions = [(block(Array("PaxHeader".utf8), type: "x", size: 0), Self.text(of: records))]
        }
        own = block(name.bytes, type: isDirectory ? "5" : target.isEmpty ? "0" : "2", size: size)
    }

    static func isSound(_ block: [UInt8]) -> Bool { block.number(in: 148..<156, radix: 8) == sum(of: block) }

    var bytes: [UInt8] {
        extensions.flatMap { block, data in
            var block = block
            _ = block.put(Int64(data.count), in: 124..<135, radix: 8)
            block[135] = 0
            return Self.summed(block) + data + Framing.tar.padding(at: Int64(data.count))
        } + own
    }

    /// Those of its blocks that apply to all later members too.
    var globalBytes: [UInt8] {
        var global = self
        global.extensions.removeAll { $0.block[156] != UInt8(ascii: "g") }
        global.own = []
        return global.bytes
    }

    /// For a hard link, the header of an empty file with its name and metadata.
    var asFile: [UInt8] {
        var header = self
        header.extensions = extensions.filter { $0.block[156] != UInt8(ascii: "K") }.map { block, data in
            guard block[156] == UInt8(ascii: "x"), let records = Self.records(in: data) else { return (block, data) }
            return (block, Self.text(of: records.filter { !["linkpath", "size"].contains($0.key.lossyText) }))
        }
        guard own.count == 512 else { return bytes }
        header.own[156] = UInt8(ascii: "0")
        header.own.replaceSubrange(157..<257, with: repeatElement(0, count: 100))
        _ = header.own.put(0, in: 124..<135, radix: 8)
        header.own = Self.summed(header.own)
        return header.bytes
    }

    func resized(from old: Int64, to new: Int64) -> [UInt8]? {
        var header = self
        let isOverridden = extensions.contains {
            Self.records(in: $0.data)?.contains { $0.key.elementsEqual("size".utf8) } == true
        }
        guard own.count == 512, !isOverridden, own.number(in: 124..<136, radix: 8) == old,
            header.own.put(new, in: 124..<135, radix: 8)
        else { return nil }
        header.own[135] = 0
        header.own = Self.summed(header.own)
        return header.bytes
    }

    /// With the member's name and its link's target in records of pax, so that they may have any length.
    func renamed(_ member: Member, by rename: (BytePath) throws -> BytePath) throws -> [UInt8] {
        guard own.count == 512 else { return bytes }
        let names = try member.names.map(rename)
        let name = member.kind == .directory ? names[0].adding(suffix: "/") : names[0]
        let plain = TarHeader(name: name, size: 0, target: names.dropFirst().first ?? "")
        var header = self
        let others = extensions.filter { $0.block[156] == UInt8(ascii: "x") }.flatMap {
            Self.records(in: $0.data) ?? []
        }
        let records =
            others.filter { !["path", "linkpath"].contains($0.key.lossyText) }
            + plain.extensions.flatMap { Self.records(in: $0.data) ?? [] }
        header.extensions.removeAll { $0.block[156].isAny(of: "xLK") }
        if !records.isEmpty { header.extensions.append((Self.paxBlock, Self.text(of: records))) }
        // The last is where ustar has the start of a long name.
        for field in [0..<100, 157..<257] + (own[257..<263].elementsEqual("ustar\0".utf8) ? [345..<500] : []) {
            header.own.replaceSubrange(field, with: plain.own[field])
        }
        header.own = Self.summed(header.own)
        return header.bytes
    }

    private static var paxBlock: [UInt8] {
        var block = TarHeader(name: "PaxHeader", size: 0).own
        block[156] = UInt8(ascii: "x")
        return block
    }

    /// Gives new values to extended attributes and comments.
    func editingAttributes(_ edit: ([UInt8], [UInt8]) throws -> [UInt8]?) throws -> [UInt8] {
        var header = self
        for index in extensions.indices where extensions[index].block[156].isAny(of: "xg") {
            guard let records = Self.records(in: extensions[index].data) else { continue }
            header.extensions[index].data = try Self.text(
                of: records.map { key, value in
                    let isFree =
                        key.offset(of: Array(".xattr.".utf8), from: 0) != nil || key.elementsEqual("comment".utf8)
                    return try (key, (isFree ? edit(key, value) : nil) ?? value)
                })
        }
        return header.bytes
    }

    /// Each is its own length, a blank, `key=value` and a line end.
    private static func records(in data: [UInt8]) -> [PaxRecord]? {
        var (records, rest): ([PaxRecord], ArraySlice<UInt8>) = ([], data[...])
        while !rest.isEmpty {
            let digits = rest.prefix(while: \.isDigit)
            guard let length = Int(Array(digits).lossyText), length <= rest.count, length > digits.count + 2 else {
                return nil
            }
            let parts = rest.prefix(length - 1).dropFirst(digits.count + 1).split(
                separator: UInt8(ascii: "="), maxSplits: 1, omittingEmptySubsequences: false)
            guard parts.count == 2 else { return nil }
            records.append((Array(parts[0]), Array(parts[1])))
            rest = rest.dropFirst(length)
        }
        return records
    }

    private static func text(of records: [PaxRecord]) -> [UInt8] {
        records.flatMap { key, value -> [UInt8] in
            let body: [UInt8] = [0x20] + key + [UInt8(ascii: "=")] + value + [0x0A]
            return String(body.count + String(body.count + String(body.count).count).count).utf8 + body
        }
    }

    /// The field of the sum itself counts as blanks.
    private static func sum(of block: [UInt8]) -> Int64 {
        (block[..<148].reduce(0) { $0 + Int64($1) }) + 8 * 0x20 + block[156..<512].reduce(0) { $0 + Int64($1) }
    }

    private static func summed(_ block: [UInt8]) -> [UInt8] {
        var block = block
        _ = block.put(sum(of: block), in: 148..<154, radix: 8)
        (block[154], block[155]) = (0, 0x20)
        return block
    }
}
