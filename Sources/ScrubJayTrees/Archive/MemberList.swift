import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// All that is known of a member once its content has gone by.
package struct ListedMember: Sendable {
    package let index: Int
    package let name: BytePath
    package let kind: Member.Kind
    package let size: Int64
    package let modified: Int
    /// Whether its content can be read and replaced.
    package let isEditable: Bool
    /// The first bytes of a database or an encrypted file. Empty for any other.
    package let head: [UInt8]
}

extension ListedMember {
    package init(_ member: Member) throws {
        let head = try member.content.read(Protection.headSize, at: 0)
        self.init(
            index: member.index, name: member.name, kind: member.kind, size: member.content.size,
            modified: member.modified, isEditable: member.isEditable, head: Protection.mayApply(to: head) ? head : [])
    }
}

/// An archive's members, to be gone through any number of times without unpacking it again. A long list lies in a
/// temporary file, so that memory does not grow with it.
package struct MemberList: Sendable {
    package final class Writer {
        private let spool: Spool = Spool(memoryLimit: 1 << 20)

        package init() {}

        package func append(_ member: ListedMember) throws {
            let (kind, target) = member.kind.stored
            let numbers: [Int] = [
                member.index, kind, Int(member.size), member.modified, member.isEditable ? 1 : 0,
                member.name.bytes.count, target.bytes.count, member.head.count,
            ]
            try spool.append(numbers.withUnsafeBytes(Array.init) + member.name.bytes + target.bytes + member.head)
        }

        package func finish() throws -> MemberList { MemberList(records: try spool.finish()) }
    }

    private static let numbersSize: Int = 8 * MemoryLayout<Int>.size

    fileprivate let records: ByteSource

    package func forEach(_ body: (ListedMember) throws -> Void) throws {
        let next = records.pieces(of: 1 << 16)
        var window: ArraySlice<UInt8> = []
        func take(_ count: Int) throws -> [UInt8] {
            while window.count < count, let piece = try next() { window = (Array(window) + piece)[...] }
            defer { window = window.dropFirst(count) }
            return Array(window.prefix(count))
        }
        while case let fixed = try take(Self.numbersSize), !fixed.isEmpty {
            let numbers: [Int] = fixed.withUnsafeBytes { Array($0.bindMemory(to: Int.self)) }
            let name = BytePath(bytes: try take(numbers[5]))
            let kind = Member.Kind(stored: numbers[1], target: BytePath(bytes: try take(numbers[6])))
            try body(
                ListedMember(
                    index: numbers[0], name: name, kind: kind, size: Int64(numbers[2]), modified: numbers[3],
                    isEditable: numbers[4] == 1, head: take(numbers[7])))
        }
    }
}

extension Member.Kind {
    fileprivate var stored: (code: Int, target: BytePath) {
        switch self {
        case .file: (0, "")
        case .directory: (1, "")
        case .link(let target): (2, target)
        case .hardLink(let target): (3, target)
        case .other: (4, "")
        }
    }

    fileprivate init(stored code: Int, target: BytePath) {
        self = [.file, .directory, .link(to: target), .hardLink(to: target), .other][code]
    }
}
