import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees
import ScrubJayVault

/// A file in an archive.
final class MemberFile: TreeFile {
    let member: ListedMember
    /// The member that has the content: itself, or for a hard link the one that it leads to.
    let holder: ListedMember
    private let source: ByteSource?
    private let tree: ArchiveTree
    private var inMemory: File?

    init(_ member: ListedMember, holder: ListedMember, content: ByteSource?, in tree: ArchiveTree) {
        self.member = member
        self.holder = holder
        source = content
        self.tree = tree
    }

    var path: BytePath { member.name }
    var fullPath: BytePath { tree.scan.place.fullPath.appending(member.name) }
    var size: Int64 { holder.size }
    var modified: Int { member.modified }

    var obstacleToEditing: ScrubJayError? {
        guard !holder.isEditable else { return nil }
        return ScrubJayError(
            .unsupported,
            "\(fullPath) is stored in a way that cannot be edited: encrypted, sparse or at a fixed offset",
            hint: "unpack the archive and sanitize the directory, or have a rule wipe this member")
    }

    func content() throws -> ByteSource { source ?? .memory([]) }

    func file() throws -> File {
        let file = try inMemory ?? File(holdingDatabase: content(), path: path)
        inMemory = file
        return file
    }

    /// What only looks like one of our formats is a file like any other.
    func protection() -> Protection { (try? Protection(head: holder.head, size: size)) ?? .plain }
    func form() -> StoredForm { StoredForm(protection(), name: name, keyIDs: []) }
    func regularSiblings(_ names: [BytePath]) -> [MemberFile] { tree.siblings(names, of: member) }

    func role() -> FileRole {
        FileRole(of: fullPath) { tree.scan.marks.companions.contains(path.parent.appending($0)) }
    }
}

extension File {
    /// The size of the largest database inside an archive that is rebuilt, which takes it into memory twice.
    private static let databaseLimit: Int64 = 64 << 20

    convenience init(holdingDatabase content: ByteSource, path: BytePath) throws {
        guard content.size <= Self.databaseLimit else {
            throw ScrubJayError(
                .tooLarge, "a database over \(Self.databaseLimit >> 20) MiB cannot be rebuilt inside an archive",
                hint: "unpack it, and sanitize the directory")
        }
        try self.init(sealing: content.bytes(), path: path)
    }
}
