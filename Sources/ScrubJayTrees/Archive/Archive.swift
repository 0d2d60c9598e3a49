import ScrubJayFiles
import ScrubJayFormats
import Synchronization

/// Takes output piece by piece.
package typealias Sink = ([UInt8]) throws -> Void

/// One entry of an archive. Its name is only ever a label: nothing is made or looked up on disk by it.
package struct Member: Sendable {
    package enum Kind: Sendable, Equatable {
        case file, directory, other
        case link(to: BytePath)
        case hardLink(to: BytePath)
    }

    /// Its place in the archive, from 0.
    package let index: Int
    /// Without `./`, and without slashes at either end.
    package let name: BytePath
    package internal(set) var kind: Kind
    /// All else that the archive stores about it, as it stands there.
    package var header: [UInt8] = []
    package var content: ByteSource = .memory([])
    /// In seconds since 1970. Where the archive does not say, nothing is old.
    package var modified: Int = .max
    /// Why its content cannot be had.
    package var obstacle: String?
    /// For one with an obstacle, how many bytes the archive has of it.
    package var storedSize: Int64 = 0
    /// Whether its content can be replaced.
    package var isEditable: Bool = true

    /// Its own, and what it is a link to.
    package var names: [BytePath] {
        switch kind {
        case .link(let target), .hardLink(let target): [name, target]
        case .file, .directory, .other: [name]
        }
    }
}

/// What becomes of a member when its archive is written anew.
package struct MemberEdit {
    package var isDropped: Bool = false
    /// For one that is dropped from a layer: whether a whiteout takes its place.
    package var leavesWhiteout: Bool = false
    /// For a hard link in a tar archive, this makes it a file of its own.
    package var content: ByteSource?
    /// Gives the new form of its name, and of what it is a link to.
    package var rename: ((BytePath) throws -> BytePath)?
    /// Gives the new value of one of its extended attributes, or nil.
    package var attributes: ((_ name: [UInt8], _ value: [UInt8]) throws -> [UInt8]?)?

    package init() {}
}

package protocol Archive {
    /// Visits the members in order, and returns the bytes that belong to none.
    ///
    /// - Throws: `damaged` or `too-large`, once the members before the trouble have been visited.
    func forEach(_ visit: (Member) throws -> Void) throws -> [ByteSource]
    /// Whether its members are versions of files that git keeps.
    var isHistory: Bool { get }
}

extension Archive {
    /// Whether it is a zip file whose list has such a name. No member is unpacked for that.
    package func lists(_ isWanted: (BytePath) -> Bool) throws -> Bool {
        try (self as? ZipArchive)?.names().contains(where: isWanted) ?? false
    }

    package var isHistory: Bool { false }
}

package protocol EditableArchive: Archive {
    /// Writes the archive in its own form. What `edit` leaves alone is copied byte for byte.
    func rewrite(to sink: @escaping Sink, keepingLeftovers: Bool, edit: (Member) throws -> MemberEdit) throws
    /// Whether it has a signature that is no member, as an Android package may.
    func hasSigningBlock() throws -> Bool
    /// Whether it is a value inside other data, which may know its length.
    func isEmbedded() throws -> Bool
}

extension EditableArchive {
    package func isEmbedded() throws -> Bool { false }
}

extension ByteSource {
    /// Nil if it is no archive that can be opened. `head` is its first 512 bytes.
    package func archive(head: [UInt8], within allowance: Allowance) throws -> (any Archive)? {
        if let compression = Compression(head: head) {
            let inner = try Decompression.start(512, of: self, as: compression, meter: allowance.meter)
            return Framing(head: inner).map { FramedArchive(self, $0, compression: compression, allowance: allowance) }
        }
        if let framing = Framing(head: head) {
            return FramedArchive(self, framing, compression: nil, allowance: allowance)
        }
        if GitPack.hasMagic(head) { return GitPack(self, allowance: allowance) }
        return try ZipArchive.isOne(self, head: head) ? ZipArchive(self, allowance: allowance) : nil
    }
}

/// What may still be unpacked from one file, over all levels of nesting. Threads share it.
package final class Allowance: Sendable {
    package static let depth: Int = 8
    static let members: Int = 500_000
    /// The length of the longest name.
    static let nameLength: Int = 16 << 10
    private static let floor: Int64 = 256 << 20
    private static let ratio: Int64 = 200

    package let meter: Meter
    private let bytes: Atomic<Int64>
    private let members: Atomic<Int>

    /// `passes` is how often the file is going to be read.
    package init(forSize size: Int64, meter: Meter, passes: Int = 1) {
        bytes = Atomic((Self.floor + Self.ratio * min(size, 1 << 50)) * Int64(passes))
        members = Atomic(Self.members * passes)
        self.meter = meter
    }

    /// Refuses what would not fit, and spends nothing.
    func expect(bytes count: Int64) throws {
        try meter.advance()
        guard count > bytes.load(ordering: .relaxed) else { return }
        throw ScrubJayError(
            .tooLarge, "it expands to more than \(Self.floor >> 20) MiB plus \(Self.ratio) times its size")
    }

    func spend(bytes count: Int) throws {
        bytes.subtract(Int64(count), ordering: .relaxed)
        try expect(bytes: 0)
    }

    func expect(members count: Int) throws {
        try meter.advance()
        guard count > members.load(ordering: .relaxed) else { return }
        throw ScrubJayError(.tooLarge, "it has more than \(Self.members) members")
    }

    func spendMember(nameLength: Int = 0) throws {
        guard nameLength <= Self.nameLength else {
            throw ScrubJayError(.tooLarge, "a member's name is over \(Self.nameLength >> 10) KiB long")
        }
        members.subtract(1, ordering: .relaxed)
        try expect(members: 0)
    }
}

extension BytePath {
    /// A member's name in the form in which names are compared. As for a container, `..` cannot leave the top.
    package init(member name: some Collection<UInt8>) {
        var plain = Array(name)[...]
        while plain.starts(with: "./".utf8) { plain = plain.dropFirst(2) }
        self.init(bytes: Array(plain.last == Self.separator ? plain.dropLast() : plain))
        let isOdd = isAbsolute || bytes.last?.isAny(of: "./") == true || holds("./") || holds("//")
        guard isOdd else { return }
        var parts: [[UInt8]] = []
        for part in Array(name).split(separator: Self.separator) where part != [UInt8(ascii: ".")] {
            if part.elementsEqual("..".utf8) { _ = parts.popLast() } else { parts.append(Array(part)) }
        }
        self = BytePath(bytes: Array(parts.joined(separator: [Self.separator])))
    }
}
