import ScrubJayFiles
import ScrubJayFindings
import ScrubJayVault

/// The symbolic links that stay. None is followed, so a rule does not reach the data that lies behind one.
struct LinkLedger {
    /// What the rules want of a link's path.
    enum Demand {
        case nothing
        /// They would reach into it, were it a directory.
        case contents
        case all
    }

    /// Where an app keeps no data at rest.
    private static let otherPlaces: [BytePath] = ["/proc", "/sys", "/run", "/etc/ssl/certs"]

    private let root: BytePath?
    private var links: [(path: BytePath, target: BytePath, demand: Demand)] = []

    init(root: Directory) throws { self.root = try ignoring(.accessDenied) { try Host.resolve(root.path) } ?? nil }

    mutating func add(_ link: Entry, demand: Demand) throws {
        guard let root, let target = try Self.target(of: link, under: root) else { return }
        links.append((link.path, target, demand))
    }

    /// Where the link leads out of the container, unless no app keeps data there.
    func outsideTarget(of link: Entry) throws -> BytePath? {
        guard let root, let target = try Self.target(of: link, under: root) else { return nil }
        return outside(target)
    }

    /// The same for a link that leads nowhere now, as to a disk that is not mounted.
    func absentTarget(of link: Entry) throws -> BytePath? {
        guard let root, try Self.target(of: link, under: root) == nil else { return nil }
        let text = try link.directory.readLink(link.name)
        return text.isAbsolute || text.components.count(where: { $0 == ".." }) >= link.path.components.count
            ? outside(text) : nil
    }

    private func outside(_ target: BytePath) -> BytePath? {
        guard let root else { return nil }
        return target.isWithin(root) || root.isWithin(target) || Self.isOtherPlace(target) ? nil : target
    }

    /// One that leads nowhere has no data behind it. One that the user cannot follow may have.
    private static func target(of link: Entry, under root: BytePath) throws -> BytePath? {
        let text = try link.directory.readLink(link.name)
        let whole = text.isAbsolute ? text : root.appending(link.path.parent).appending(text)
        return try ignoring(.link) { try ignoring(.accessDenied) { try Host.resolve(whole) } ?? whole } ?? nil
    }

    private static func isOtherPlace(_ target: BytePath) -> Bool {
        (otherPlaces.contains(where: target.isWithin) && !target.isWithin("/run/media"))
            || target.relative(to: "/").map(Judge.isSystems) == true
    }

    func noteDangling(in builder: PlanBuilder) {
        let inner = links.compactMap { link in root.flatMap(link.target.relative).map { (link.path, $0) } }
        guard !inner.isEmpty else { return }
        let renamed = builder.renamedPaths(among: Set(inner.map(\.1)))
        for (path, target) in inner where renamed.contains(target) {
            builder.skip(path, "a link to \(target), which leads nowhere while that is \(target.protectedName)")
        }
    }

    /// The links behind which data escapes the rules. `isCovered` tells of a path in the container.
    ///
    /// With `protecting`, what is encrypted already has not escaped.
    func escapes(protecting: Bool, isCovered: (BytePath, _ isDirectory: Bool) throws -> Bool) throws
        -> [(path: BytePath, target: BytePath)]
    {
        try links.filter { path, target, demand in
            guard demand != .nothing else { return false }
            guard let seen = try ignoring(.accessDenied, in: { try Host.status(of: target) }), let status = seen else {
                return true
            }
            let isDirectory = status.kind == .directory
            guard isDirectory || (demand == .all && status.kind == .regular) else { return false }
            if let inner = root.flatMap(target.relative) {
                return try !path.isWithin(inner) && !isCovered(inner, isDirectory)
            }
            return try !(protecting && status.isEncrypted) && Self.mayBeData(at: target, status, protecting: protecting)
        }.map { ($0.path, $0.target) }
    }

    private static func mayBeData(at target: BytePath, _ status: FileStatus, protecting: Bool) throws -> Bool {
        guard !isOtherPlace(target) else { return false }
        guard status.kind == .regular else { return true }
        let isPublicSetting = target.isWithin("/etc") && status.permissions & 0o004 != 0
        guard !isPublicSetting else { return false }
        guard let file = try ignoring(.accessDenied, .noKey, in: { try File(userPath: target) }) else { return true }
        let head = try file.read(count: 4, at: 0)
        let isProgram =
            head == [0x7F, 0x45, 0x4C, 0x46] || (status.permissions & 0o100 != 0 && head.starts(with: "#!".utf8))
        guard !isProgram else { return false }
        return switch try? Protection(of: file) {
        case .file, .database, .foreignAge: !protecting
        case .plain, .plainDatabase, nil: true
        }
    }
}
