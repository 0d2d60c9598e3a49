import ScrubJayFiles
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayScan
import ScrubJayTrees
import ScrubJayVault

/// Scans a tree, with its files on all cores while the walk goes on.
package final class TreeScan: TreeVisitor {
    package typealias FileScanning = @Sendable () throws -> ScanReport

    /// If set, it says how each entry is examined. For nil the entry is passed over, with all that is in it.
    package var chooseExamination: ((Entry) throws -> FileScanning?)?

    package var passesOver: ((Entry) -> Bool)?

    /// The files that show a directory to be an image or a backup.
    private static let describers: Set<BytePath> = ["oci-layout", "manifest.json", "Manifest.db", "Manifest.mbdb"]

    private let finder: LeakFinder
    private let root: Directory
    private let skipped: [BytePath]
    private let entersTransparentDirectories: Bool
    private let meter: Meter
    /// A waiting entry keeps its directory open.
    private lazy var pending: Pipeline<ScanReport> = Pipeline(capacity: max(1, min(512, Host.spareDescriptors() - 32)))
    {
        [unowned self] in try add($0.get())
    }
    /// If set, it takes the findings in the report's place.
    private var sink: ((Finding) throws -> Void)?
    private var report: ScanReport = ScanReport()
    /// The files that have been scanned as parts of an image.
    private var done: Set<BytePath> = []
    /// The real paths of a device backup's files.
    private var aliases: [BytePath: BytePath] = [:]
    private var backups: [BytePath] = []
    /// In an encrypted backup, what gives each file's plaintext.
    private var plaintexts: [BytePath: @Sendable () throws -> ByteSource] = [:]
    /// The descriptions of the encrypted backups that are open.
    private var opened: Set<BytePath> = []
    /// The names of git's loose objects.
    private var objectNames: [BytePath: BytePath] = [:]

    package init(
        of root: Directory, with finder: LeakFinder, skipping skipped: [BytePath] = [],
        entersTransparentDirectories: Bool = false, meter: Meter
    ) {
        self.entersTransparentDirectories = entersTransparentDirectories
        self.root = root
        self.finder = finder

        self.skipped = skipped
        self.meter = meter
    }

    /// Scans files and directories as the user named them. Each directory gets the profile that its layout suggests,
    /// and the policy that `policy` gives for it. `roots` gives its app's further directories, each with a resolved policy.
    package static func scan(
        _ paths: [BytePath], rules: ScanRules, policy: (Directory) throws -> Policy,
        roots: (Directory, Policy) throws -> [(Directory, Policy)], meter: Meter
    )
        throws
        -> ScanReport
    {
        if paths.contains("") { throw ScrubJayError.emptyArgument }
        let loose = try LeakFinder(rules, judge: rules.judge(for: .plain), root: nil).counting(rules.options.accounts)
        var report = ScanReport()
        if rules.options.accounts { report.coverage = Coverage() }
        for path in paths.map(\.withoutTrailingSlashes) {
            do {
                guard path != "-" else {
                    report.add(try scanStandardInput(with: loose, meter: meter), root: "")
                    continue
                }
                // A link that the user names is followed, as any tool would.
                let real = try Host.status(of: path)?.kind == .link ? Host.resolve(path) ?? path : path
                try HalfConverted.refuse(around: path)
                if try TransparentDirectory.at(path) != nil || ImageVolume(at: path)?.underlay()?.isSealed == true {
                    report.protected += 1
                } else if try Host.status(of: real)?.kind == .directory {
                    let root = try Directory(root: path)
                    let own = try rules.following(policy(root))
                    let further = try roots(root, own.policy)
                    let finder = try LeakFinder(own, judge: own.judge(for: Profile(layoutOf: root)), root: root)
                        .counting(rules.options.accounts)
                    report.add(try TreeScan(of: root, with: finder, meter: meter).run(), root: path)
                    for (directory, part) in further {
                        let finder = LeakFinder(own, resolved: part, root: directory).counting(rules.options.accounts)
                        report.add(try TreeScan(of: directory, with: finder, meter: meter).run(), root: directory.path)
                    }
                } else {
                    let parent = try Directory(root: real.parent)
                    let entry = Entry(
                        path: real.name, status: try parent.openFile(real.name).status(), directory: parent)
                    report.add(try loose.findings(in: StoredFile(entry), meter: meter), root: real.parent)
                }
            } catch let error as ScrubJayError
                where ![.cancelled, .policy, .wrongPasscode, .dangerousTarget].contains(error.code)
            {
                report.unreadable.append(Problem(path: path, error: error))
            }
        }
        return report
    }

    private static func scanStandardInput(with finder: LeakFinder, meter: Meter) throws -> ScanReport {
        let spool = Spool()
        while case let piece = try File.standardInput.read(count: 1 << 20, at: nil), !piece.isEmpty {
            try meter.advance()
            try spool.append(piece)
        }
        var report = try finder.examine(spool.finish(), path: "-", fullPath: "-", meter: meter).report(
            at: "-", counts: finder.counts)
        (report.files, report.bytes) = (1, spool.size)
        return report
    }

    package func run() throws -> ScanReport {
        if finder.counts { report.coverage = Coverage() }
        if try ignoring(.accessDenied, in: { try Home.isHome(root) }) == true {
            report.add(finder.report(.home, at: "."), root: root.path)
        }
        try Tree(root: root).walk(visitor: self)
        try pending.finish()
        if finder.rules.options.app == nil {
            for path in plaintexts.keys {
                failed(path, .damaged("\(root.path.appending(path)) is in the backup's list, and is missing"))
            }
        }
        report.unreadable.sort { $0.path < $1.path }
        return report
    }

    /// Runs the scan for its findings alone.
    package func forEachFinding(_ body: (Finding) throws -> Void) throws {
        try withoutActuallyEscaping(body) { body in
            sink = body
            defer { sink = nil }
            try run().findings.forEach(body)
        }
    }

    private func add(_ part: ScanReport) throws {
        guard let sink else { return report.add(part, root: root.path) }
        // The next read may succeed, and then nothing would show that these findings are missing.
        if let problem = part.unreadable.first(where: { $0.error.code == .io }) { throw problem.error }
        try part.findings.forEach(sink)
    }

    package func visit(_ entry: Entry) throws -> Bool {
        var chosen: FileScanning?
        do {
            chosen = try chooseExamination?(entry)
            if chooseExamination != nil, chosen == nil { return false }
        } catch let error as ScrubJayError where error.code != .cancelled {
            failed(entry.path, error)
            return false
        }
        if entry.isMountPoint {
            failed(entry.path, .mountPoint(entry.fullPath))
            return false
        }
        do {
            try HalfConverted.refuse(entry)
            if try !entersTransparentDirectories && DirectoryLabel(on: entry) != nil {
                report.protected += 1
                return false
            }
            if entry.status.kind == .directory, entry.status.isEncrypted {
                _ = try entry.directory.openDirectory(entry.name)
            }
        } catch {
            failed(entry.path, ScrubJayError(error))
            return false
        }
        if try entry.isHome() {
            try pending.finish()
            report.add(finder.report(.home, at: entry.path), root: root.path)
            return false
        }
        if entry.name == Aside.name, try !Aside.files(in: entry.directory).isEmpty {
            try pending.finish()
            report.add(finder.report(.aside, at: entry.path), root: root.path)
        }
        if entry.status.kind == .regular { meter.expect(entry.status.size) }
        let alias = aliases.isEmpty ? nil : aliases[entry.path]
        let isOtherApps =
            finder.rules.options.app != nil && alias == nil && backups.contains(where: entry.path.isWithin)
        guard !skipped.contains(entry.path), passesOver?(entry) != true, !isOtherApps,
            done.isEmpty || !done.contains(entry.path)
        else {
            return true
        }
        let objectName = objectNames.isEmpty ? nil : objectNames.removeValue(forKey: entry.path)
        let plaintext = plaintexts.isEmpty ? nil : plaintexts.removeValue(forKey: entry.path)
        let isOpened = !opened.isEmpty && opened.contains(entry.path)
        try pending.add { [finder, meter, chosen] in
            do {
                var report =
                    try chosen?()
                    ?? finder.findings(
                        in: StoredFile(entry), alias: alias, objectName: objectName, plaintext: plaintext?(),
                        meter: meter)
                if isOpened {
                    report.notExamined = []
                    report.coverage = report.coverage.map { Coverage($0.total, of: .understood) }
                }
                return report
            } catch let error as ScrubJayError where error.code != .cancelled {
                return ScanReport(unreadable: [Problem(path: entry.path, error: error)])
            }
        }
        return true
    }

    package func enter(_ path: BytePath, names: [BytePath]) throws {
        finder.packages?.note(path, holding: names)
        if finder.counts, names.contains("HEAD"), names.contains("objects") { try checkHistory(at: path) }
        let holdsObjects = path.name == "objects" && names.contains("pack")
        guard holdsObjects || names.contains(where: Self.describers.contains) else { return }
        do {
            let directory = try Tree(root: root).directory(at: path)
            if holdsObjects {
                for (file, name) in try LooseObject.names(in: directory, meter: meter) {
                    objectNames[path.appending(file)] = name
                }
            } else if let backup = try DeviceBackup(
                directory, app: finder.rules.options.app, password: finder.rules.options.backupPassword)
            {
                add(backup, at: path)
            } else if names.contains("index.json") || names.contains("manifest.json"),
                let image = try Image(in: directory)
            {
                try scan(image, at: path)
            }
        } catch let error as ScrubJayError where error.code != .cancelled && error.code != .wrongPasscode {
            failed(path, error)
        }
    }

    private func checkHistory(at path: BytePath) throws {
        let directory = Result { try Tree(root: root).directory(at: path) }
        try pending.add { [meter] in
            var found = Examination()
            do {
                if let damage = try GitRepository.damage(in: directory.get(), meter: Meter(within: meter)) {
                    found.addGap("the repository is not whole: \(damage.message)")
                }
            } catch let error as ScrubJayError where error.code != .cancelled {
                found.addGap("the repository could not be checked: \(error.message)")
            }
            return found.report(at: path.isEmpty ? "." : path)
        }
    }

    private func add(_ backup: DeviceBackup, at path: BytePath) {
        backups.append(path)
        for item in backup.items { aliases[path.appending(item.file)] = item.path }
        guard backup.isEncrypted else { return }
        opened.insert(path.appending(DeviceBackup.descriptionName))
        plaintexts[path.appending(DeviceBackup.listName)] = { backup.list }
        for item in backup.items where item.bytes > 0 || backup.has(item) {
            plaintexts[path.appending(item.file)] = { try backup.content(of: item) }
        }
    }

    private func scan(_ image: Image, at path: BytePath) throws {
        try pending.finish()
        let scan = try ImageScan(of: image, by: finder.contentScan(meter: meter))
        report.add(scan.rest.report(at: path.isEmpty ? "." : path), root: root.path)
        for name in image.layers + image.documents + image.unreferenced where done.insert(path.appending(name)).inserted
        {
            var found = scan.found[name] ?? Examination()
            finder.judge.apply(to: &found, at: path.appending(name), hasContent: false)
            var part = found.report(at: path.appending(name), counts: finder.counts)
            (part.files, part.bytes) = (1, try image.files.open(name).size)
            meter.add(part.bytes)
            report.add(part, root: root.path)
        }
    }

    package func leave(_ path: BytePath) {}

    package func failed(_ path: BytePath, _ error: ScrubJayError) {
        report.unreadable.append(Problem(path: path.isEmpty ? "." : path, error: error))
    }
}
