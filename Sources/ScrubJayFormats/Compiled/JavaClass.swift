import ScrubJayFiles

/// The constants of a compiled Java class. See chapter 4 of the Java Virtual Machine Specification.
package enum JavaClass {
    package static func hasMagic(_ head: [UInt8]) -> Bool { head.starts(with: [0xCA, 0xFE, 0xBA, 0xBE]) }

    /// The strings that fields are set to, each under its field's name. None if it is no class.
    package static func strings(in bytes: [UInt8], where isWanted: ([UInt8]) -> Bool) -> [Node] {
        func number(at offset: Int, size: Int = 2) -> Int { Int(bytes.bigEndian(at: offset, size: size) ?? 0) }
        // Where each constant begins. They count from 1, and a wide one takes two places.
        var pool: [Int] = [0]
        var offset = 10
        while pool.count < number(at: 8) {
            let tag = number(at: offset, size: 1)
            guard let size = tag == 1 ? 2 + number(at: offset + 1) : sizes[tag] else { return [] }
            pool += size == 8 && tag != 1 ? [offset, 0] : [offset]
            offset += 1 + size
        }
        /// Follows a constant of each tag in turn, and gives the text at the end.
        func text(_ index: Int, through steps: [(tag: Int, offset: Int)] = []) -> ArraySlice<UInt8>? {
            guard pool.indices.contains(index), case let start = pool[index],
                number(at: start, size: 1) == steps.first?.tag ?? 1
            else { return nil }
            guard let step = steps.first else { return bytes.dropFirst(start + 3).prefix(number(at: start + 1)) }
            return text(number(at: start + step.offset), through: Array(steps.dropFirst()))
        }
        var strings: [Node] = []
        var taken: Set<Int> = []
        func add(_ name: ArraySlice<UInt8>?, string index: Int) {
            guard let name = name.map({ Array($0.suffix(256)) }), let value = text(index, through: [(8, 1)]) else {
                return
            }
            if isWanted(name), taken.insert(value.startIndex).inserted {
                strings.append(Node(.string, Array(value), key: name))
            }
        }
        offset += 8 + 2 * number(at: offset + 6)
        let fieldCount = number(at: offset)
        offset += 2
        for _ in 0..<fieldCount where offset < bytes.count {
            let field = offset
            offset += 8
            for _ in 0..<number(at: field + 6) where offset < bytes.count {
                if text(number(at: offset))?.elementsEqual("ConstantValue".utf8) == true {
                    add(text(number(at: field + 2)), string: number(at: offset + 6))
                }
                offset += 6 + number(at: offset + 2, size: 4)
            }
        }
        // In the methods, any other field is set by `ldc` or `ldc_w`, and then `putstatic` or `putfield`.
        for start in min(offset, bytes.count)..<bytes.count where bytes[start] == 0x12 || bytes[start] == 0x13 {
            let width = bytes[start] == 0x12 ? 1 : 2
            guard [0xB3, 0xB5].contains(number(at: start + 1 + width, size: 1)) else { continue }
            add(
                text(number(at: start + 2 + width), through: [(9, 3), (12, 1)]),
                string: number(at: start + 1, size: width))
        }
        return strings
    }

    /// By its tag, the size of each kind of constant but text.
    private static let sizes: [Int: Int] = [
        3: 4, 4: 4, 5: 8, 6: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3, 16: 2, 17: 4, 18: 4, 19: 2, 20: 2,
    ]
}
