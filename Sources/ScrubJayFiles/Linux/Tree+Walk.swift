/// One entry of a walk.
package struct Entry: Sendable {
    /// Relative to the tree's root.
    package let path: BytePath
    package let status: FileStatus
    /// The directory that holds it.
    package let directory: Directory

    package var name: BytePath { path.name }
    /// The path as messages give it: from the root as the user named it.
    package var fullPath: BytePath { directory.path.appending(name) }

    package var isMountPoint: Bool {
        guard status.mount == directory.status.mount else { return true }
        // Where the system names no mounts, a bind mount shows only when it is opened.
        guard status.mountIsDevice, status.kind == .directory,
            case .failure(let error) = Result(catching: { try directory.openDirectory(name) })
        else { return false }
        return ScrubJayError(error).code == .mount
    }

    /// Whether the kernel encrypts it, and not the directory that holds it.
    package var isEncryptedApart: Bool { status.isEncrypted && !directory.status.isEncrypted }

    package init(path: BytePath, status: FileStatus, directory: Directory) {
        self.path = path
        self.status = status
        self.directory = directory
    }
}

/// What a walk tells as it goes.
package protocol TreeVisitor: AnyObject {
    /// Returns whether to go into the entry, if it is a directory.
    func visit(_ entry: Entry) throws -> Bool
    /// Precedes the first entry of a directory that is gone into, with all its names in order.
    func enter(_ path: BytePath, names: [BytePath]) throws
    /// Follows the last entry of a directory that was gone into, even if it could not be listed.
    func leave(_ path: BytePath) throws
    /// An entry could not be examined, or a directory could not be listed. The walk goes on.
    func failed(_ path: BytePath, _ error: ScrubJayError) throws
}

extension TreeVisitor {
    package func enter(_ path: BytePath, names: [BytePath]) throws {}
}

extension Tree {
    /// The entry at a relative path, or nil if there is none.
    package func entry(at path: BytePath) throws -> Entry? {
        guard let parent = try ignoring(.noSuchEntry, .notADirectory, .link, in: { try directory(at: path.parent) })
        else {
            return nil
        }
        return try parent.status(of: path.name).map { Entry(path: path, status: $0, directory: parent) }
    }

    /// Visits everything below `start` in the order of their names, a directory before its contents.
    package func walk(below start: BytePath = "", visitor: some TreeVisitor) throws {
        var path = start
        var pending: [[BytePath]] = [try listing(start, visitor)]
        while !pending.isEmpty {
            guard let name = pending[pending.count - 1].popLast() else {
                pending.removeLast()
                if !pending.isEmpty { try visitor.leave(path) }
                path = path.parent
                continue
            }
            let entry: Entry
            do {
                let directory = try directory(at: path)
                guard let status = try directory.status(of: name) else { continue }
                entry = Entry(path: path.appending(name), status: status, directory: directory)
            } catch {
                try visitor.failed(path.appending(name), ScrubJayError(error))
                continue
            }
            if try visitor.visit(entry), entry.status.kind == .directory {
                path = entry.path
                pending.append(try listing(path, visitor))
            }
        }
    }

    /// A walk for callers that need no more than two closures.
    package func walk(
        below start: BytePath = "", visit: (Entry) throws -> Bool, failed: (BytePath, ScrubJayError) throws -> Void
    ) throws {
        try withoutActuallyEscaping(visit) { visit in
            try withoutActuallyEscaping(failed) { try walk(below: start, visitor: ClosureVisitor(visit, $0)) }
        }
    }

    /// Visits every entry but those that are left out with all in them, and stops at the first that cannot be examined.
    package func forEachEntry(except isLeftOut: (BytePath) -> Bool = { _ in false }, _ body: (Entry) throws -> Void)
        throws
    {
        try walk { entry in
            if isLeftOut(entry.path) { return false }
            try body(entry)
            return true
        } failed: {
            throw $1
        }
    }

    /// Throws `changed` for the first entry that is neither a directory nor `allowed`.
    package func requireEmptied(except allowed: (Entry) -> Bool) throws {
        try forEachEntry { entry in
            guard entry.status.kind == .directory || allowed(entry) else { throw ScrubJayError.changed(entry.fullPath) }
        }
    }

    private func listing(_ path: BytePath, _ visitor: some TreeVisitor) throws -> [BytePath] {
        let names: [BytePath]
        do {
            names = try directory(at: path).names()
        } catch {
            try visitor.failed(path, ScrubJayError(error))
            return []
        }
        try visitor.enter(path, names: names)
        return names.reversed()
    }
}

private final class ClosureVisitor: TreeVisitor {
    private let onEntry: (Entry) throws -> Bool
    private let onFailure: (BytePath, ScrubJayError) throws -> Void

    init(_ onEntry: @escaping (Entry) throws -> Bool, _ onFailure: @escaping (BytePath, ScrubJayError) throws -> Void) {
        self.onEntry = onEntry
        self.onFailure = onFailure
    }

    func visit(_ entry: Entry) throws -> Bool { try onEntry(entry) }
    func leave(_ path: BytePath) {}
    func failed(_ path: BytePath, _ error: ScrubJayError) throws { try onFailure(path, error) }
}
