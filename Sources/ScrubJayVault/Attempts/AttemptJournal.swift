import ScrubJayFiles
import ScrubJayWipe

/// An attempt's folder in the home. Whoever has this object is the only one at work on that attempt.
///
/// The home need not have been made yet: the command may do that.
package final class AttemptJournal {
    /// An attempt as others see it.
    package struct Sighting: Sendable {
        package let tag: String
        /// Nil if it is damaged.
        package let record: AttemptRecord?
        /// Whether its process is still there.
        package let isLive: Bool

        package var isInDoubt: Bool { !isLive && record?.phase.isInDoubt != false }

        package var refusal: ScrubJayError {
            guard let path = record?.container else {
                return ScrubJayError(
                    .damaged, "the record of an unfinished attempt, attempts/\(tag)/state in the home, is damaged",
                    hint:
                        "take what you need from \(ReservedName.attemptPrefix + tag); then 'scrubjay attempt DIR --keep-changes' wipes that"
                )
            }
            guard isLive else {
                return ScrubJayError(.conflict, "an attempt on \(path) was interrupted", remedy: .endAttempt(path))
            }
            return ScrubJayError(
                .conflict, "an attempt on \(path) is running, and its snapshot holds the data and the keys",
                hint: "repeat the command once that has ended")
        }
    }

    static let folderName: BytePath = "attempts"
    private static let stateName: BytePath = "state"
    private static let keysName: BytePath = "keys"
    private static let accessName: BytePath = "access"

    /// Names the container, here and in the name of its snapshot.
    package let tag: String
    private let parent: Directory
    private let folder: Directory

    package init(for container: BytePath, home: BytePath, waits: Bool) throws {
        tag = try Self.tag(of: container)
        parent = try HomeSetup.makeDirectory(home, owner: nil).ensureDirectory(Self.folderName)
        var folder: Directory
        // The one that had the lock may have removed the folder.
        repeat {
            folder = try parent.ensureDirectory(tag.bytePath)
            guard try folder.file.lock(.exclusive, wait: waits) else {
                throw ScrubJayError(
                    .busy, "another attempt is working on \(container); nothing was changed", remedy: .wait)
            }
        } while try parent.status(of: tag.bytePath)?.identity != folder.status.identity
        self.folder = folder
    }

    package static func tag(of container: BytePath) throws -> String { try SHA256.hash(container.bytes).prefix(8).hex }

    package static func all(in home: Directory) throws -> [Sighting] {
        guard try home.status(of: folderName) != nil else { return [] }
        let parent = try home.openDirectory(folderName)
        return try parent.names().compactMap { name in
            // It may end at any moment.
            try ignoring(.noSuchEntry, .notADirectory) {
                let folder = try parent.openDirectory(name)
                let isLive = try folder.file.isRangeLocked(start: 0, length: 1)
                do {
                    return try read(in: folder).map { Sighting(tag: name.description, record: $0, isLive: isLive) }
                } catch let error as ScrubJayError where error.code == .damaged {
                    return Sighting(tag: name.description, record: nil, isLive: isLive)
                }
            } ?? nil
        }
    }

    /// From now on, other commands take the attempt for one that is running, and not for one that was interrupted.
    package func showLife(_ isAlive: Bool) throws {
        _ = try folder.file.lockRange(isAlive ? .shared : nil, start: 0, length: 1)
    }

    package var isClear: Bool { get throws { try folder.status(of: Self.stateName) == nil } }

    package func read() throws -> AttemptRecord? { try Self.read(in: folder) }

    package func write(_ record: AttemptRecord) throws {
        try folder.wipeLeftovers()
        try folder.store(record.record.serialized(), as: Self.stateName, predecessor: .unlink)
    }

    package func keys() throws -> KeySnapshot {
        guard let record = try Record(.attemptKeys, name: Self.keysName, in: folder) else {
            throw ScrubJayError.damaged("it is missing").about(folder.path.appending(Self.keysName))
        }
        return try naming(folder.path.appending(Self.keysName)) { try KeySnapshot(record) }
    }

    package func write(_ keys: KeySnapshot) throws {
        try folder.store(keys.record.serialized(), as: Self.keysName, predecessor: .refuse)
    }

    /// Root takes no owners and modes from a home that another user can write.
    package func access() throws -> [UInt8]? {
        guard parent.status.isOwnedByUser else { return nil }
        return try folder.openFileIfPresent(Self.accessName)?.readAll(limit: 1 << 33)
    }

    package func write(access: [UInt8]) throws { try folder.store(access, as: Self.accessName, predecessor: .refuse) }

    /// Leaves the journal as if there had been no attempt.
    package func clear() throws {
        try folder.wipeIfPresent(Self.keysName)
        try folder.wipeLeftovers()
        for name in [Self.accessName, Self.stateName] where try folder.status(of: name) != nil {
            try folder.remove(name)
        }
        try folder.sync()
    }

    /// Does nothing while it holds an attempt.
    package func removeIfClear() throws {
        try ignoring(.notEmpty) { try parent.remove(tag.bytePath, isDirectory: true) }
    }

    private static func read(in folder: Directory) throws -> AttemptRecord? {
        try Record(.attempt, name: stateName, in: folder).map { record in
            try naming(folder.path.appending(stateName)) {
                let attempt = try AttemptRecord(record)
                guard try tag(of: attempt.container) == folder.path.name.description else {
                    throw ScrubJayError.damaged("it is of another container")
                }
                return attempt
            }
        }
    }
}
