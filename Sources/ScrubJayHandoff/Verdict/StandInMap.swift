import ScrubJayFiles
import ScrubJayScan
import ScrubJayWipe

/// The file that keeps stand-ins the same from run to run. It has the real names, and so is for its owner alone.
struct StandInMap: Sendable {
    private let directory: Directory
    private let name: BytePath
    private let standIns: StandIns

    /// - Throws: `usage` if it could not be written, or is something else.
    init(at path: BytePath, for standIns: StandIns) throws {
        guard !path.name.isEmpty else { throw ScrubJayError.emptyArgument }
        name = path.name
        self.standIns = standIns
        directory = try recoding(as: .usage) { try Directory(root: path.parent) }
        try recoding(as: .usage) {
            if let obstacle = directory.obstacleToWriting(".") { throw obstacle }
            guard let old = try directory.openFileIfPresent(name), try old.status().size > 0 else { return }
            try naming(path) { try standIns.restore(from: old.readAll(limit: 1 << 30)) }
        }
    }

    func write() throws {
        try directory.wipeLeftovers(of: name)
        try directory.store(standIns.text(), as: name, predecessor: directory.status(of: name) == nil ? .refuse : .wipe)
    }
}
