import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// The few members that say something about others: what kind of tree an archive is, and what its directories are.
package struct ArchiveMarks {
    var packages: PackageLedger = PackageLedger()
    /// The list of checksums that it has of itself, as a wheel or a Debian package does.
    package private(set) var ownList: BytePath?
    /// A member that holds its signature.
    package private(set) var signature: BytePath?
    /// The text of its `etc/passwd`.
    package private(set) var accounts: [UInt8] = []
    /// The directories that are scrubjay homes.
    private var homes: Set<BytePath> = []
    /// The members that have one of the names in `FileRole.companions`.
    package private(set) var companions: Set<BytePath> = []
    private var caches: Set<BytePath> = []
    private var programs: Set<BytePath> = []
    /// The directory in which all members so far lie. It is empty once one lies elsewhere.
    private var top: BytePath?
    /// Those of `Layout.marks` that it has, counted from its own top and from `top`.
    private var layoutMarks: Set<BytePath> = []
    private var layoutMarksBelowTop: Set<BytePath> = []

    package init() {}

    package var signs: DirectorySigns {
        DirectorySigns(holdsCacheTag: caches.contains, holdsProgram: programs.contains)
    }

    /// What it is, and the directory in which all of that lies.
    package var layout: (layout: Layout, top: BytePath) {
        let whole = Layout(has: layoutMarks.contains, accounts: accounts)
        guard whole.profile == .plain, !whole.holdsIOSContainers, let top, !top.isEmpty else { return (whole, "") }
        return (Layout(has: layoutMarksBelowTop.contains, accounts: accounts), top)
    }

    /// Whether a member belongs to scrubjay.
    package func isOwn(_ name: BytePath) -> Bool {
        if homes.contains(where: { !$0.isEmpty && name.isWithin($0) }) { return true }
        return name.holds(".scrubjay")
            && name.components.contains(where: \.isScrubJays)
    }

    package mutating func note(_ member: Member) throws {
        let path = member.name
        let name = path.name
        // An archive that lists `.` was made inside its tree.
        guard !path.isEmpty else { return top = "" }
        noteLayout(path)
        try packages.note(path) { member.content }
        if name == DirectorySigns.cacheTagName, try isCacheTag(member) { caches.insert(path.parent) }
        // An archive need not list its directories.
        for mark in [path, path.parent] where DirectorySigns.programMarks.contains(mark.name) {
            programs.insert(mark.parent)
        }
        if try Home.isRecord(name, start: { try member.content.read($0, at: 0) }) { homes.insert(path.parent) }
        noteOwnRecords(path)
        if FileRole.companions.contains(name) { companions.insert(path) }
        if name == "passwd", path.parent.name == "etc", path.components.count <= 3 {
            accounts = try member.content.read(1 << 22, at: 0)
        }
    }

    /// Adds what another layer of the same image says of directories.
    package mutating func addSigns(of other: ArchiveMarks) {
        caches.formUnion(other.caches)
        programs.formUnion(other.programs)
    }

    private mutating func noteOwnRecords(_ path: BytePath) {
        guard path.parent.parent.isEmpty else { return }
        let (folder, name) = (path.parent, path.name)
        let isWheels = folder.removing(suffix: ".dist-info") != nil
        if path == "debian-binary" || (isWheels && name == "RECORD") { ownList = path }
        let isSignature =
            (folder == "META-INF" && name.removing(suffix: ".SF") != nil) || (isWheels && name.hasPrefix("RECORD."))
            || path.hasPrefix("_gpg") || path.hasPrefix(".SIGN.") || path == "AppxSignature.p7x"
            || path == ".signature.p7s"
        if isSignature { signature = path }
    }

    private func isCacheTag(_ member: Member) throws -> Bool {
        guard case .hardLink(let target) = member.kind else { return try DirectorySigns.isCacheTag(member.content) }
        return target.name == DirectorySigns.cacheTagName && caches.contains(target.parent)
    }

    private mutating func noteLayout(_ path: BytePath) {
        let first = top ?? path.firstComponent
        top = path.isWithin(first) ? first : ""
        layoutMarks.formUnion(Layout.marks.lazy.filter(path.isWithin))
        guard top?.isEmpty == false, let inner = path.relative(to: first) else { return }
        layoutMarksBelowTop.formUnion(Layout.marks.lazy.filter(inner.isWithin))
    }
}
