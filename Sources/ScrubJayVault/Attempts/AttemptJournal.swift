import ScrubJayFiles
import ScrubJayWipe

/// An attempt's folder in the home. Whoever has this object is the only one at work on that attempt.
///
/// The home need not have been made yet: the command may do that.
package final class AttemptJournal {
    /// An attempt as others see it.
    package struct Sighting: Sendable {
        package let record: AttemptRecord
        /// Whether its process is still there.
        package let isLive: Bool

        package var refusal: ScrubJayError {
            let path = record.container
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

    /// Names the container, here and in the name of its snapshot.
    package let tag: String
    private let parent: Directory
    private let folder: Directory

    package init(for container: BytePath, home: BytePath, waits: Bool) throws {
        tag = try SHA256.hash(container.bytes).prefix(8).hex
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

    package static func all(in home: Directory) throws -> [Sighting] {
        guard try home.status(of: folderName) != nil else { return [] }
        let parent = try home.openDirectory(folderName)
        return try parent.names().compactMap { name in
            // It may end at any moment.
            try ignoring(.noSuchEntry, .notADirectory) {
                let folder = try parent.openDirectory(name)
                let isLive = try folder.file.isRangeLocked(start: 0, length: 1)
                return try read(in: folder).map { Sighting(record: $0, isLive: isLive) }
            } ?? nil
        }
    }

    /// From now on, other commands take the attempt for one that is running, and not for one that was interrupted.
    package func showLife(_ isAlive: Bool) throws {
        _ = try folder.file.lockRange(isAlive ? .shared : nil, start: 0, length: 1)
    }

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

    /// Leaves the journal as if there had been no attempt.
    package func clear() throws {
        try folder.wipeIfPresent(Self.keysName)
        try folder.wipeLeftovers()
        if try folder.status(of: Self.stateName) != nil { try folder.remove(Self.stateName) }
        try folder.sync()
    }

    /// Does nothing while it holds an attempt.
    package func removeIfClear() throws {
        try ignoring(.notEmpty) { try parent.remove(tag.bytePath, isDirectory: true) }
    }

    private static func read(in folder: Directory) throws -> AttemptRecord? {
        try Record(.attempt, name: stateName, in: folder).map { record in
            try naming(folder.path.appending(stateName)) { try AttemptRecord(record) }
        }
    }
}
