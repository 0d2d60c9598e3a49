import ScrubJayFiles
import ScrubJayWipe

/// Works out the room that work on one file takes.
struct FootprintGauge {
    let space: Space
    private var blockSize: Int64 { space.blockSize }

    /// `copySize` is the size of the copy's content, where the file's own size does not tell it.
    func footprint(of work: Work, on entry: Entry, file: File?, assurance: Assurance?, copySize: Int64?) throws
        -> Footprint
    {
        let size = min(entry.status.size, 1 << 54)
        let held = min(entry.status.allocated, blocks(size))
        let content = min(copySize ?? size, 1 << 54)
        let (copy, working, wayBack) = demand(of: work, size: size, content: content, held: held, assurance: assurance)
        // An overwrite that is redirected needs new blocks for each pass, and frees the old only if nobody shares them.
        let isRedirected = [.copyOnWrite, .sharedExtents, .overlay].contains(assurance?.cause)
        let isShared = try isRedirected && (assurance?.cause != .copyOnWrite || isShared(entry, file))
        let overwrite = !isRedirected ? 0 : isShared && assurance?.cause != .sharedExtents ? 2 * held : held
        // The map of a fragmented copy's extents, and a block for its attributes.
        let overhead = copy == 0 ? 0 : copy / 256 + 2 * blockSize
        let names = copy == 0 ? 0 : 128 + 2 * Int64(entry.name.bytes.count)
        let overwriteOnWayBack = wayBack > 0 && isRedirected ? copy : 0
        return Footprint(
            copy: copy + names, scratch: working + overwrite + overhead, freed: isShared ? 0 : held,
            wayBack: wayBack == 0 ? 0 : wayBack + overwriteOnWayBack + overhead + names)
    }

    private func demand(of work: Work, size: Int64, content: Int64, held: Int64, assurance: Assurance?)
        -> (copy: Int64, working: Int64, wayBack: Int64)
    {
        switch work {
        case .protect:
            // A file system that compresses gives no count of holes.
            let plain = assurance?.cause == .copyOnWrite ? blocks(size) : max(held, blockSize)
            return (blocks(size + size / 4096 + 512), 0, plain)
        // A database may have to move to larger pages.
        case .reencrypt: return (blocks(content + content / 8 + 512), blocks(content - size), blocks(content))
        // The WAL is written into the old file before that goes.
        case .protectDatabase, .upgradeDatabase: return (blocks(content), blocks(content - size), blocks(content))
        case .unprotectDatabase: return (blocks(content), blocks(content - size), 0)
        case .rebuild: return (blocks(content + content / 16), blocks(2 * content + content / 16 - size), 0)
        case .upgrade: return (blocks(size + 512), 0, blocks(size + 512))
        case .unprotectStray: return (held, 0, 0)
        case .unprotect, .redact, .mask, .putBack: return (blocks(content + 1), 0, 0)
        // The keychain may lie on the same volume, and has a journal.
        case .lift(let keys, _, _, _):
            let items = blocks(3 * size + 1024 * Int64(keys.count))
            return (blocks(size) + items, items, blocks(size) + items)
        case .nothing, .wipe, .removeDirectory, .wipeUnlisted, .truncate, .setAside, .saveAside, .convert,
            .enableEncryption, .clearItems, .clearDesktopItems,
            .eraseKeys, .makeFileKeys, .makeDeviceKeys, .rotateItems, .eraseOldKeys,
            .mark, .remember, .fill, .trim, .clearJournal:
            return (0, 0, 0)
        }
    }

    private func blocks(_ bytes: Int64) -> Int64 { (max(bytes, 0) + blockSize - 1) / blockSize * blockSize }

    private func isShared(_ entry: Entry, _ opened: File?) throws -> Bool {
        let file = try opened ?? ignoring(.accessDenied) { try entry.directory.openFile(entry.name) }
        return try file?.extents(flush: false)?.contains(where: \.isShared) == true
    }
}
