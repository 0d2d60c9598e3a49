import ScrubJayFiles

/// How far an attempt on one container has got, and what it needs to put everything back.
package struct AttemptRecord: Sendable {
    /// In their order.
    package enum Phase: String, Sendable {
        /// The snapshot may be a part, and the data is untouched.
        case taking
        /// The snapshot is whole, and the command may have changed anything.
        case running
        /// The failed state is moved out of the container.
        case parking
        /// The snapshot is moved into the container, and the keys into the home.
        case returning
        /// Everything is back, and the failed state is moved to its place.
        case settingAside = "setting-aside"
        /// The data is right, and what is left is wiped.
        case ending

        /// Whether the container may hold something other than what the app should start on.
        package var isInDoubt: Bool { self != .taking && self != .ending }
    }

    /// Where the snapshot lies.
    package enum Place: String, Sendable {
        case beside, inside
        /// Beside the container's directory in its volume.
        case volume
    }

    package var phase: Phase = .taking
    /// Absolute, and without links.
    package let container: BytePath
    package let place: Place
    /// Whose keys and items are put back. The command may turn out to have given the container an app.
    package var apps: [KeyOwner]
    package var label: DirectoryLabel?
    package var isVolume: Bool = false
    /// The command and all that it starts have this in their environment.
    package var run: String = ""
    /// The command's process, once it has been started.
    package var command: String?
    /// The inode, mode and time of the container's own directory.
    package var permissions: UInt32 = 0
    package var inode: UInt64 = 0
    package var modified: Int = 0
    /// Of the names, kinds, sizes, times, modes and owners in the snapshot.
    package var digest: String = ""
    /// The highest number under which anything was set aside before.
    package var earlierNumber: Int = 0
    /// The number under which the failed state is set aside.
    package var number: Int = 0

    package init(container: BytePath, place: Place, apps: [KeyOwner]) {
        self.container = container
        self.place = place
        self.apps = apps
    }

    init(_ record: Record) throws {
        guard let phase = record["phase"].flatMap(Phase.init), let place = record["place"].flatMap(Place.init),
            let inode = record["inode"].flatMap({ UInt64($0) }), let modified = record["modified"].flatMap({ Int($0) }),
            let number = record["aside"].flatMap({ Int($0) }), let digest = record["digest"], let run = record["run"],
            let permissions = record["mode"].flatMap({ UInt32($0, radix: 8) }),
            let earlierNumber = record["earlier"].flatMap({ Int($0) })
        else { throw ScrubJayError.damaged("a field is missing or malformed") }
        self.init(
            container: BytePath(bytes: try record.bytes("path")), place: place,
            apps: try record.fields.filter { $0.name == "app" }.map { try KeyOwner($0.value) })
        (self.phase, self.inode, self.modified, self.number, self.digest) = (phase, inode, modified, number, digest)
        (self.run, self.permissions, self.earlierNumber) = (run, permissions, earlierNumber)
        command = record["command"]
        isVolume = record["volume"] != nil
        guard let words = record["label"]?.split(separator: " ").map(String.init), words.count == 3 else { return }
        label = DirectoryLabel(app: try KeyOwner(words[0]), protection: words[1], key: words[2])
    }

    var record: Record {
        var record = Record(.attempt)
        record.add("phase", phase.rawValue)
        record.add("path", container.bytes)
        record.add("place", place.rawValue)
        for app in apps { record.add("app", app.name) }
        if let label { record.add("label", "\(label.app.name) \(label.protection.rawValue) \(label.key.id.hex)") }
        if isVolume { record.add("volume", "yes") }
        record.add("inode", String(inode))
        record.add("modified", String(modified))
        record.add("mode", String(permissions, radix: 8))
        record.add("run", run)
        if let command { record.add("command", command) }
        record.add("digest", digest)
        record.add("earlier", String(earlierNumber))
        record.add("aside", String(number))
        return record
    }
}
