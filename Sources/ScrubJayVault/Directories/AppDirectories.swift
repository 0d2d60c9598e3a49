import ScrubJayFiles

/// Opens, closes and describes the transparent directories that the home has on record for one app.
package struct AppDirectories {
    private struct Site {
        let path: BytePath
        let entry: DirectoryRecord.Line
    }

    /// A user may give the kernel only about 200 keys.
    private static let formerKeyLimit: Int = 16

    private let app: KeyOwner
    private let device: Device
    private let places: [Site]
    package let root: BytePath?

    /// Without a `container`, it is taken to be where the home last saw it.
    package init(of app: KeyOwner, on device: Device, container: BytePath? = nil) throws {
        self.app = app
        self.device = device
        let record = try DirectoryRecord(of: app, on: device)
        root = container ?? record.container
        places =
            root.map { root in
                record.sorted.map { Site(path: $0.key.isEmpty ? root : root.appending($0.key), entry: $0.value) }
            } ?? []
    }

    package static func all(on device: Device) throws -> [AppDirectories] {
        try device.withHome(.shared) { try $0.owners() }.filter { !$0.isGroup }.map { try Self(of: $0, on: device) }
    }

    package func restoreLabels() throws { for place in places { _ = try find(place) } }

    /// Those on record, and those of the keys that they have given up.
    package func labels() throws -> [DirectoryLabel] {
        try places.flatMap(\.entry.labels) + FormerKeys(of: app, on: device).labels
    }

    /// Those of the directories that are on record, and are gone or have lost their encryption.
    package func lostLabels() throws -> [DirectoryLabel] {
        try zip(places, describe()).filter { $1.state == .missing }.flatMap { place, _ in place.entry.labels }
    }

    package var count: Int { places.count }
    package var isEmpty: Bool { places.isEmpty }

    package func describe(withUsers: Bool = false) throws -> [TransparentDirectory] {
        let processes = try withUsers && !isEmpty ? ProcessTable(withDirectories: true) : nil
        return try places.map { place in
            let volume = try ImageVolume(at: place.path)
            let underlay = try volume?.underlay()
            let isUnfinished = try place.entry.isConverting || place.entry.awaitsFiles || underlay?.hasWork == true
            var directory = TransparentDirectory(
                app: app.name, path: place.path, protection: place.entry.protection,
                state: isUnfinished ? .converting : underlay == nil ? .missing : .closed)
            if !isUnfinished, let (top, label) = try find(place) {
                directory = try label.describe(place.path, on: top.file)
                directory.users = try processes?.users(below: Host.resolve(place.path) ?? place.path) ?? []
            }
            // A container may have mounted it for itself, and opened it.
            if withUsers, directory.state == .closed,
                try ignoring(.accessDenied, in: { try underlay?.isAttached() }) == true
            {
                directory.state = .open
            }
            if withUsers, let volume { directory.volume = (underlay == nil, try volume.usage()) }
            return directory
        }
    }

    package func mayNeed(_ label: DirectoryLabel) throws -> Bool {
        try places.contains { try $0.entry.isConverting || $0.entry.awaitsFiles || find($0)?.label == label }
    }

    /// One error for each that is not what the record says.
    package func faults() throws -> [(path: BytePath, error: ScrubJayError)] {
        try describe().compactMap { directory in
            if directory.state == .converting { return (directory.path, .unfinishedConversion(directory.path)) }
            guard directory.state == .missing else { return nil }
            let error = ScrubJayError(
                .conflict, "\(directory.path) should be a transparent directory of \(app.name), and is not",
                remedy: .convertAgain)
            return (directory.path, error)
        }
    }

    /// Opens those of these classes that are to be seen.
    package func open(_ classes: [ProtectionClass], through loans: KeyLoans) throws {
        for place in places where !place.entry.isConverting {
            guard let (top, label) = try find(place), classes.contains(label.protection) else { continue }
            do {
                try loans.keepOpen(top, label: label, from: device)
            } catch let error as ScrubJayError where error.code == .locked {
                throw error.about("cannot open \(place.path)")
            }
        }
    }

    /// Gives the kernel the latest former keys that need no unlock now, so that files which were moved out still open.
    package func openFormerKeys(through loans: KeyLoans) throws {
        let former = try FormerKeys(of: app, on: device).labels.suffix(Self.formerKeyLimit)
        guard !former.isEmpty, let volume = try root.flatMap(Self.volume(of:)) else { return }
        for label in former {
            do {
                _ = try device.key(label.protection.keyClass, mayPrompt: false)
                try loans.keepOpen(volume, label: label, from: device)
            } catch let error as ScrubJayError where error.code == .locked || error.code == .unknownKey {
                // The app's own directories do not need it.
            }
        }
    }

    func closeWhenUnlockEnds() throws {
        for (path, label) in try targets() {
            guard let volume = try Self.volume(of: path), try label.key.isClaimed(on: volume.file) else { continue }
            try KeyLoans.closeWhenUnlockEnds(volume, label: label, on: device)
        }
    }

    /// Closes those of these classes, and returns an error for each that is not closed afterwards.
    ///
    /// It goes by the keys on record, so it also reaches a directory that has been moved or is being converted.
    package func close(_ classes: [ProtectionClass], also unrecorded: (path: BytePath, label: DirectoryLabel)? = nil)
        throws -> [ScrubJayError]
    {
        var targets = try targets()
        if let unrecorded, !targets.contains(where: { $0.label == unrecorded.label }) { targets.append(unrecorded) }
        targets = targets.filter { classes.contains($0.label.protection) }
        guard let root, let volume = try ImageVolume(at: root), !targets.isEmpty else { return try Self.close(targets) }
        do {
            try Self.close(volume, labels: targets.map(\.label), classes: classes)
            return []
        } catch let error as ScrubJayError where error.code == .busy || error.code == .permission {
            return [error]
        }
    }

    package func closeFormerKeys() throws -> [ScrubJayError] {
        let former = try FormerKeys(of: app, on: device).labels
        // One that a directory has had again until now is held by the run that has just emptied that.
        let own = places.flatMap(\.entry.labels)
        return try Self.close(targets().filter { former.contains($0.label) && !own.contains($0.label) })
    }

    /// A volume's own mount keeps the key of its top directory in use, so it is unmounted.
    private static func close(_ volume: ImageVolume, labels: [DirectoryLabel], classes: [ProtectionClass]) throws {
        let holder: Directory
        var isDue = false
        if let underlay = try volume.underlay() {
            // It may still be mounted in a container.
            guard Host.userID == 0, try underlay.hasImage, try underlay.isAttached() else { return }
            holder = try underlay.top()
        } else {
            holder = try ImageVolume.keyHolder(for: Directory(shellOf: volume.path))
            isDue =
                try DirectoryLabel(on: Directory(shellOf: volume.path)).map { classes.contains($0.protection) } ?? true
        }
        for label in labels { try label.key.remove(from: holder.file, forEveryone: true) }
        let mayUnmount = try holder.status.identity != Directory(shellOf: volume.path).status.identity
        if isDue, mayUnmount { try volume.unmount() }
        for label in labels {
            try label.key.remove(from: holder.file, forEveryone: true)
            let state = try label.key.state(on: holder.file)
            guard mayUnmount || state != .stillInUse else {
                throw ScrubJayError(
                    .permission, "\(volume.path) is only half closed, since only root can unmount its volume",
                    hint: "as root, run 'scrubjay volume unmount \(volume.path)'")
            }
            if state == .stillInUse, try volume.underlay() != nil, let other = try ImageVolume.anyMountPoint(of: holder)
            {
                throw ScrubJayError(
                    .busy, "\(volume.path) is only half closed, since its volume is also mounted at \(other)",
                    hint: "unmount that, or stop the container that has it, then lock again")
            }
            if let error = try complaint(about: volume.path, in: state) { throw error }
        }
    }

    private static func close(_ targets: [(path: BytePath, label: DirectoryLabel)]) throws -> [ScrubJayError] {
        try targets.compactMap { path, label in
            guard let volume = try Self.volume(of: path)?.file else { return nil }
            try label.key.remove(from: volume, forEveryone: true)
            return try Self.complaint(about: path, in: label.key.state(on: volume))
        }
    }

    /// Each key that may be in the kernel, with a path on its file system.
    private func targets() throws -> [(path: BytePath, label: DirectoryLabel)] {
        let present = places.flatMap { place in place.entry.labels.map { (path: place.path, label: $0) } }
        guard let root else { return present }
        let former = try FormerKeys(of: app, on: device).labels.filter { !present.map(\.label).contains($0) }
        return present + former.map { (root, $0) }
    }

    /// The nearest plain directory at or above the path, since our own look at an encrypted one would keep its key in
    /// use. Nil if the file system there cannot encrypt, as when the volume is not mounted.
    private static func volume(of given: BytePath) throws -> Directory? {
        let path = try Host.resolve(given) ?? given
        let directory = try ignoring(.noSuchEntry, .notADirectory, .accessDenied) { try Directory(shellOf: path) }
        if let directory, try ImageVolume.isMount(directory) { return try ImageVolume.keyHolder(for: directory) }
        guard let directory, !directory.status.isEncrypted else {
            return try path.parent == path ? nil : volume(of: path.parent)
        }
        return directory.file.encryptionSupport == .available ? directory : nil
    }

    private static func complaint(about path: BytePath, in state: KernelKey.State) throws -> ScrubJayError? {
        switch state {
        case .absent: return nil
        case .present:
            return ScrubJayError(
                .permission, "\(path) is still open, since another user has opened it too", hint: "close it as root")
        case .stillInUse:
            let users = try ProcessTable(withDirectories: true).users(below: Host.resolve(path) ?? path)
            let who =
                users.isEmpty
                ? "another user's process, a mount, or a directory of the same class"
                : "process " + users.joined(separator: ", ")
            return ScrubJayError(
                .busy, "\(path) is only half closed: what is in use by \(who) can still be read",
                hint: "stop that, then lock again")
        }
    }

    /// Puts back a label that is lost, as it is when `rsync -X` restores files into the directory.
    private func find(_ place: Site) throws -> (top: Directory, label: DirectoryLabel)? {
        guard let top = try ignoring(.noSuchEntry, .notADirectory, in: { try Directory(shellOf: place.path) }) else {
            return nil
        }
        if let label = try DirectoryLabel(on: top) { return label.app == app ? (top, label) : nil }
        let label = place.entry.label
        guard try top.file.encryptionKey() == label.key, try !top.openShell("..").status.isEncrypted else { return nil }
        try top.file.setAttribute(DirectoryLabel.attributeName, to: label.text)
        return (top, label)
    }
}

extension ScrubJayError {
    package static func unfinishedConversion(_ path: BytePath) -> ScrubJayError {
        ScrubJayError(.conflict, "the conversion of \(path) is not finished", remedy: .finishConversion)
    }

    /// The message takes in those of the others.
    package static func throwFirst(of errors: [ScrubJayError]) throws {
        if let first = errors.first { throw errors.dropFirst().reduce(first) { $0.followed(by: "; \($1.message)") } }
    }
}
