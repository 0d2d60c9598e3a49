import ScrubJayFiles
import ScrubJayTrees
import ScrubJayVault
import ScrubJayWipe

/// Encrypts the files of a transparent directory that a rollback will make plain, so that none reaches the disk as plaintext.
///
/// One that the snapshot has as it is has been on the disk before, and needs nothing.
struct FailedFiles {
    private static let protection: ProtectionClass = .completeUnlessOpen

    let root: Directory
    let snapshot: Directory
    let identity: AppIdentity

    func encrypt(below top: BytePath) throws {
        let (tree, earlier) = (Tree(root: root), Tree(root: snapshot))
        var paths: [BytePath] = []
        try tree.walk(below: top) { entry in
            guard !Snapshot.isLeftOut(entry.path) else { return false }
            if entry.status.kind == .regular, entry.name != Marker.name, try isExposed(entry, beside: earlier) {
                paths.append(entry.path)
            }
            return true
        } failed: {
            throw $1
        }
        guard !paths.isEmpty else { return }
        let keys = identity.fileKeys()
        for start in stride(from: 0, to: paths.count, by: 32) {
            let entries = try paths[start...].prefix(32).compactMap(tree.entry)
            try Replacer.perform { change in
                for entry in entries { try encrypt(entry, with: keys, in: change) }
            }
            for entry in entries { try entry.directory.remove(entry.name) }
        }
    }

    private func isExposed(_ entry: Entry, beside earlier: Tree) throws -> Bool {
        let file = try entry.directory.openFile(entry.name)
        if try entry.name.plainName != nil && file.read(count: 64, at: 0).starts(with: AgeHeader.firstLine) {
            return false
        }
        guard let twin = try ignoring(.notADirectory, .link, in: { try earlier.entry(at: entry.path) }) ?? nil,
            twin.status.kind == .regular, twin.status.size == entry.status.size,
            twin.status.isEncrypted == snapshot.status.isEncrypted
        else { return true }
        return try !file.hasSameData(as: twin.directory.openFile(twin.name))
    }

    private func encrypt(_ entry: Entry, with keys: FileKeys, in change: Change) throws {
        var name = entry.name.protectedName
        if try name.bytes.count > 255 || entry.directory.status(of: name) != nil {
            let mark = try "~" + [UInt8].random(count: 4).hex
            name = BytePath(bytes: Array(entry.name.bytes.prefix(200)) + mark.utf8).protectedName
        }
        let (source, meter) = (try entry.directory.openFile(entry.name), Meter())
        let (content, draft) = (try PlainContent(source), try change.draft(name, in: entry.directory))
        let writer = try keys.writer(to: draft, protection: Self.protection, dataSize: nil)
        try content.readAll(sink: writer.write)
        try writer.finish()
        try draft.file.apply(FileMetadata(of: source))
        let fileKey = writer.fileKey
        draft.verify = { try keys.readBack($0, fileKey: fileKey).requireSameBytes(as: content, in: $0, meter: meter) }
    }
}

extension File {
    /// For one of the same size. What lies in its own holes is not compared.
    fileprivate func hasSameData(as other: File) throws -> Bool {
        try dataRanges().allSatisfy { range in
            try stride(from: range.lowerBound, to: range.upperBound, by: 1 << 20).allSatisfy {
                try read(count: 1 << 20, at: $0) == other.read(count: 1 << 20, at: $0)
            }
        }
    }
}
