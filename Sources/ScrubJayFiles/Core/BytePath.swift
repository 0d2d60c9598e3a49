import CScrubJayShim
import FoundationEssentials
import Glibc

/// Anything that names a file: a `String`, a file `URL` or a ``BytePath``.
public protocol PathConvertible: Sendable {
    /// The path's exact bytes.
    var bytePath: BytePath { get }
}

extension String: PathConvertible {
    /// The string's UTF-8 bytes as a path.
    public var bytePath: BytePath { BytePath(bytes: Array(utf8)) }
}

extension URL: PathConvertible {
    /// The URL's path.
    public var bytePath: BytePath { path(percentEncoded: false).bytePath }
}

/// A path as Linux sees it: bytes, which need not be text and are never normalised.
public struct BytePath: Hashable, Comparable, PathConvertible, CustomStringConvertible, ExpressibleByStringLiteral {
    /// The exact bytes.
    public let bytes: [UInt8]

    /// Makes the path with these bytes.
    public init(bytes: [UInt8]) { self.bytes = bytes }

    /// Makes the path with this text's UTF-8 bytes.
    public init(stringLiteral value: String) { bytes = Array(value.utf8) }

    /// This path.
    public var bytePath: BytePath { self }

    /// The path as text that is safe to print: control characters and bytes that are not UTF-8 appear as `\xNN`.
    public var description: String { bytes.escaped(forTerminal: true) }

    /// Orders paths by their bytes.
    public static func < (left: BytePath, right: BytePath) -> Bool { left.bytes.lexicographicallyPrecedes(right.bytes) }

    package static let separator: UInt8 = UInt8(ascii: "/")

    package var isEmpty: Bool { bytes.isEmpty }
    package var isAbsolute: Bool { bytes.first == Self.separator }
    /// The path as a string, if it is UTF-8.
    package var text: String? { String(validating: bytes, as: UTF8.self) }
    package var components: [BytePath] { bytes.split(separator: Self.separator).map { BytePath(bytes: Array($0)) } }

    package var firstComponent: BytePath { BytePath(bytes: Array(bytes.prefix { $0 != Self.separator })) }

    /// The last component. The path must not end in a slash.
    package var name: BytePath {
        bytes.lastIndex(of: Self.separator).map { BytePath(bytes: Array(bytes[($0 + 1)...])) } ?? self
    }

    /// All but the last component; empty if there is only one.
    package var parent: BytePath {
        bytes.lastIndex(of: Self.separator).map { BytePath(bytes: Array(bytes[..<max($0, 1)])) } ?? ""
    }

    package var withoutTrailingSlashes: BytePath {
        BytePath(
            bytes: Array(bytes[..<(bytes.lastIndex { $0 != Self.separator }.map { $0 + 1 } ?? min(bytes.count, 1))]))
    }

    package func appending(_ other: BytePath) -> BytePath {
        if isEmpty || other.isEmpty { return isEmpty ? other : self }
        var joined: [UInt8] = []
        joined.reserveCapacity(bytes.count + 1 + other.bytes.count)
        joined += bytes
        if bytes.last != Self.separator { joined.append(Self.separator) }
        joined += other.bytes
        return BytePath(bytes: joined)
    }

    package func adding(suffix: String) -> BytePath { BytePath(bytes: bytes + suffix.utf8) }
    package func hasPrefix(_ prefix: String) -> Bool { bytes.starts(with: prefix.utf8) }

    /// The path without `suffix`, if it has one and a name is left.
    package func removing(suffix: String) -> BytePath? {
        let count: Int = bytes.count - suffix.utf8.count
        guard count > 0, bytes[count - 1] != Self.separator, bytes[count...].elementsEqual(suffix.utf8) else {
            return nil
        }
        return BytePath(bytes: Array(bytes[..<count]))
    }

    /// Whether this is `directory` or lies below it. Everything lies below the empty path.
    package func isWithin(_ directory: BytePath) -> Bool {
        let count = directory.bytes.count
        guard count > 0 else { return true }
        guard bytes.count >= count, memcmp(bytes, directory.bytes, count) == 0 else { return false }
        return bytes.count == count || bytes[count] == Self.separator || directory.bytes.last == Self.separator
    }

    /// How many bytes both start with.
    func sharedLength(with other: BytePath) -> Int {
        let limit = min(bytes.count, other.bytes.count)
        guard limit > 0, memcmp(bytes, other.bytes, limit) != 0 else { return limit }
        // They mostly differ near their ends.
        var length = limit
        repeat { length = max(0, length - 64) } while length > 0 && memcmp(bytes, other.bytes, length) != 0
        while bytes[length] == other.bytes[length] { length += 1 }
        return length
    }

    /// Whether these bytes stand anywhere in it.
    package func holds(_ part: StaticString) -> Bool {
        scrubjay_holds(bytes, bytes.count, part.utf8Start, part.utf8CodeUnitCount)
    }

    /// The rest of the path after `directory`, or nil if it does not lie there.
    package func relative(to directory: BytePath) -> BytePath? {
        guard isWithin(directory) else { return nil }
        let endsInName = !directory.isEmpty && directory.bytes.last != Self.separator
        return BytePath(bytes: Array(bytes.dropFirst(directory.bytes.count + (endsInName ? 1 : 0))))
    }

    /// The path in plain form, provided that it stays below the directory that it is relative to.
    package func confined() throws -> BytePath {
        let parts = components.filter { $0 != "." }
        guard !isAbsolute, !parts.isEmpty, !parts.contains(".."), !bytes.contains(0) else {
            throw ScrubJayError(
                .usage, "'\(self)' is not a path inside the container",
                hint: "give it relative to the container and without '..', such as Documents/notes.txt")
        }
        return BytePath(bytes: Array(parts.map(\.bytes).joined(separator: [Self.separator])))
    }

    /// Lends the path to a system call. One that holds a NUL would name another file, so the call fails instead.
    package func withCString<Value: SignedInteger>(_ call: (UnsafePointer<CChar>) -> Value) -> Value {
        guard !bytes.contains(0) else {
            errno = EINVAL
            return -1
        }
        return withUnsafeTemporaryAllocation(byteCount: bytes.count + 1, alignment: 1) { raw in
            bytes.withUnsafeBytes(raw.copyMemory)
            raw[bytes.count] = 0
            return raw.baseAddress.map { call($0.assumingMemoryBound(to: CChar.self)) } ?? -1
        }
    }
}
