import ScrubJayFiles

/// The home's record of an app's transparent directories. By it, one that has lost its encryption is noticed.
package struct DirectoryRecord: Sendable {
    package struct Line: Equatable, Sendable {
        package let label: DirectoryLabel
        /// During a change of class, the one that it had.
        package let earlier: DirectoryLabel?
        package let isConverting: Bool
        /// Whether files in it are still protected one by one.
        package let awaitsFiles: Bool

        /// Whether it is from a backup, and has not been compared with the container since.
        package fileprivate(set) var isRestored: Bool = false

        package var protection: ProtectionClass { label.protection }
        fileprivate var state: String {
            if isConverting { return "converting" }
            return isRestored ? "restored" : "directory"
        }
        var labels: [DirectoryLabel] { [label] + (earlier.map { [$0] } ?? []) }

        package init(
            _ label: DirectoryLabel, earlier: DirectoryLabel? = nil, isConverting: Bool = false,
            awaitsFiles: Bool = false
        ) {
            self.awaitsFiles = awaitsFiles
            self.label = label
            self.earlier = earlier
            self.isConverting = isConverting
        }
    }

    static let fileName: BytePath = "directories"

    /// By their paths in the container, which has the empty path.
    package private(set) var entries: [BytePath: Line] = [:]
    /// Where the home last saw the container.
    package let container: BytePath?

    package init(of app: KeyOwner, on device: Device) throws {
        self = try device.withHome(.shared) { try Self(of: app, in: $0) }
    }

    private init(of app: KeyOwner, in home: Home) throws {
        let install = try home.read(.installRecord, name: Home.installName, of: app)
        try self.init(
            of: app, from: home.read(.directories, name: Self.fileName, of: app),
            container: install.map { BytePath(bytes: try $0.bytes("path")) })
    }

    private init(of app: KeyOwner, from record: Record?, container: BytePath?) throws {
        self.container = container
        for (name, value) in record?.fields ?? [] {
            let words = value.split(separator: " ", omittingEmptySubsequences: false).map(String.init)
            let labels = stride(from: 0, to: words.count - 1, by: 2).compactMap {
                DirectoryLabel(app: app, protection: words[$0], key: words[$0 + 1])
            }
            guard let label = labels.first, words.count == 2 * labels.count + 1,
                let path = words.last.flatMap([UInt8].init(hex:))
            else {
                throw ScrubJayError.damaged("a line is malformed").about(
                    app.description.bytePath.appending(Self.fileName))
            }
            entries[BytePath(bytes: path)] = Line(
                label, earlier: labels.dropFirst().first, isConverting: name.hasPrefix("converting"),
                awaitsFiles: name.hasSuffix("+files"))
            entries[BytePath(bytes: path)]?.isRestored = name == "restored"
        }
    }

    package var sorted: [(key: BytePath, value: Line)] { entries.sorted { $0.key < $1.key } }

    /// Durably sets or, for nil, removes the entry for a path.
    package static func set(_ entry: Line?, at path: BytePath, of app: KeyOwner, on device: Device) throws {
        try device.withHome(.exclusive) { home in
            var all = try Self(of: app, in: home)
            guard all.entries[path] != entry else { return }
            all.entries[path] = entry
            try all.write(of: app, in: home)
        }
    }

    /// Takes a backup's record, unless the home has one of its own. Needs the home's exclusive lock.
    static func restore(_ record: Record, of app: KeyOwner, in home: Home) throws {
        guard try home.read(.directories, name: fileName, of: app) == nil else { return }
        var restored = try Self(of: app, from: record, container: nil)
        restored.entries = restored.entries.mapValues { entry in
            var settled = Line(entry.label)
            settled.isRestored = true
            return settled
        }
        try restored.write(of: app, in: home)
    }

    private func write(of app: KeyOwner, in home: Home) throws {
        var record = Record(.directories)
        for (path, entry) in sorted {
            let words = entry.labels.flatMap { [$0.protection.rawValue, $0.key.id.hex] } + [path.bytes.hex]
            record.add(entry.state + (entry.awaitsFiles ? "+files" : ""), words.joined(separator: " "))
        }
        guard try record.serialized().count <= Record.sizeLimit else {
            throw ScrubJayError(
                .tooLarge, "\(app.name) has more transparent directories than its record can hold",
                hint: "make the directory that holds them transparent instead")
        }
        try home.write(record, name: Self.fileName, of: app, predecessor: .unlink)
    }
}
