import ScrubJayFiles
import ScrubJayFormats

/// The values that a user wants found. They share one buffer, since there may be millions.
package struct ValueList: RandomAccessCollection, Sendable {
    package static let byteLimit: Int = 1 << 26
    static let countLimit: Int = 4_000_000
    static let shortest: Int = 4

    private var bytes: [UInt8] = []
    private var ends: [UInt32] = []

    package var startIndex: Int { 0 }
    package var endIndex: Int { ends.count }

    package subscript(index: Int) -> ArraySlice<UInt8> {
        bytes[Int(index == 0 ? 0 : ends[index - 1])..<Int(ends[index])]
    }

    /// Where a value comes from.
    package enum Source: Sendable {
        case listed, followed
        /// It is followed from where published examples lie too, such as a package in a cache.
        case guessed
    }

    private var firstFollowed: Int = .max
    private var firstGuessed: Int = .max

    /// How many of them are from the user's list.
    package var listedCount: Int { Swift.min(count, firstFollowed) }

    func source(of index: Int) -> Source {
        if index < firstFollowed { return .listed }
        return index < firstGuessed ? .followed : .guessed
    }

    /// Nil for a value of the user's list.
    func hash(ofFollowed index: Int) -> Int? { index < firstFollowed ? nil : Array(self[index]).hashValue }

    package init() {}

    /// The same, and then these.
    package func following(_ values: [[UInt8]], guessed: [[UInt8]]) throws -> ValueList {
        var list = self
        list.firstFollowed = count
        list.firstGuessed = count + values.count
        for value in values + guessed {
            guard list.count < Self.countLimit, list.bytes.count < 1 << 30 else {
                throw ScrubJayError(
                    .tooLarge, "over \(Self.countLimit) secrets, or 1 GiB of them, would have to be followed",
                    hint: "sanitize a part at a time")
            }
            list.append(value)
        }
        return list
    }

    /// Reads one value a line, in any Unicode encoding. An error names the line and quotes nothing.
    ///
    /// Whatever is trimmed from a line leaves a part of it, which is found wherever the whole is.
    package init(parsing list: [UInt8]) throws {
        let text = try DecodedText(list).utf8.withUnixLineEnds
        guard text.count(of: UInt8(ascii: "\n")) <= Self.countLimit else {
            throw ScrubJayError(.tooLarge, "it has over \(Self.countLimit) lines", hint: "scan with a part at a time")
        }
        // The first value with each hash. A rare duplicate that this misses is only reported twice.
        var firsts: [Int: Int32] = [:]
        var rest = text[...]
        var number = 0
        while !rest.isEmpty {
            let line = rest.prefix { $0 != UInt8(ascii: "\n") }
            rest = rest.dropFirst(line.count + 1)
            number += 1
            let whole = Array(line).trimmed
            let isComment = whole.first == UInt8(ascii: "#") && whole.dropFirst().first?.isAny(of: " \t#") != false
            if whole.isEmpty || isComment { continue }
            guard whole.count >= Self.shortest else { throw Self.tooShort.about("line \(number)") }
            let value = [Self.bare(Self.withoutName(whole)), Self.bare(whole[...])].first { $0.count >= Self.shortest }
            for form in [value ?? whole, (value ?? whole).composed] where form.count >= Self.shortest {
                if let earlier = firsts[form.hashValue], self[Int(earlier)].elementsEqual(form) { continue }
                firsts[form.hashValue] = Int32(count)
                append(form)
            }
        }
        if isEmpty { throw ScrubJayError(.usage, "the list holds no value", hint: "write one value a line") }
    }

    package mutating func append(_ value: [UInt8]) {
        bytes += value
        ends.append(UInt32(bytes.count))
    }

    private static let tooShort: ScrubJayError = ScrubJayError(
        .usage, "a value of fewer than \(shortest) bytes would be found in nearly every file",
        hint: "take it out of the list, or add what surrounds it")

    /// A line without `NAME=` or `export name=`.
    private static func withoutName(_ line: [UInt8]) -> ArraySlice<UInt8> {
        let isExported = line.starts(with: "export ".utf8)
        let rest: ArraySlice<UInt8> = line.dropFirst(isExported ? 7 : 0)
        let name: ArraySlice<UInt8> = rest.prefix {
            $0.isUppercase || $0.isDigit || $0 == UInt8(ascii: "_") || (isExported && $0.isLetter)
        }
        let isNamed = name.count >= (isExported ? 1 : 3) && rest.dropFirst(name.count).first == UInt8(ascii: "=")
        return isNamed ? rest.dropFirst(name.count + 1) : line[...]
    }

    /// A value without its quotes and its comment.
    private static func bare(_ rest: ArraySlice<UInt8>) -> [UInt8] {
        if let quote: UInt8 = rest.first, quote.isAny(of: "\"'"), let end: Int = rest.dropFirst().lastIndex(of: quote) {
            return Array(rest[rest.startIndex + 1..<end])
        }
        let comment: Int? = rest.indices.first { rest[$0...].starts(with: " # ".utf8) }
        return Array(rest[..<(comment ?? rest.endIndex)]).trimmed
    }
}
