import ScrubJayArchive
import ScrubJayFormats

/// Examines an archive's members. What kind of tree they are is known only at the end, so judging comes after that.
struct ArchiveScan {
    struct Entry {
        let index: Int
        let name: BytePath
        let kind: Member.Kind
        let hasContent: Bool
        var found: Examination = Examination()
        /// For a file in a system's directories: what is found if it is taken for installed, and if a package vouches for it.
        var variants: (byPath: Examination, packaged: Examination, digest: [UInt8]?)?
    }

    private static let fix: String =
        "change it; 'scrubjay sanitize --output --mask' writes a copy of the archive without it"
    private static let unmaskableFix: String =
        "change it; it cannot be masked, but 'scrubjay sanitize --output --wipe-findings' leaves its member out of a copy"
    private static let headerFix: String =
        "change it; 'scrubjay sanitize --output --mask --wipe-findings' masks an attribute, and leaves out a member with such a name"

    private(set) var entries: [Entry] = []
    private(set) var packages: SystemPackages = SystemPackages()
    /// The text of its `etc/passwd`.
    private(set) var accounts: [UInt8] = []
    private(set) var cacheTags: [BytePath] = []
    /// What lies outside the members, and what kept them from being read.
    private(set) var rest: Examination = Examination()
    /// Whether it was read to its end.
    private(set) var isWhole: Bool = true
    private let scan: ContentScan
    private let isEditable: Bool

    init(
        of archive: any Archive, in source: ByteSource, at place: Place, allowance: Allowance, by scan: ContentScan,
        isLayer: Bool = false
    ) throws {
        self.scan = scan
        isEditable = archive is any EditableArchive
        var done: [Entry] = []
        let isOutermost = place.depth == 0 || isLayer
        let pipeline = Pipeline<Entry>(capacity: isOutermost && source.size > 1 << 18 ? 16 << 20 : 0) {
            done.append(try $0.get())
        }
        var database: Member?
        do {
            let leftovers = try archive.forEach { member in
                try note(member)
                let main = Sidecar.mainName(of: member.name) == database?.name ? database?.content : nil
                if try SQLiteFile.hasMagic(member.content.read(16, at: 0)) { database = member }
                let inner = place.member(member.name, allowance: allowance)
                try pipeline.add(weight: 4096 + Int(min(member.content.size, 8 << 20))) {
                    try Self.examine(
                        member, at: inner, database: main, mayBeSystems: isOutermost && Judge.isSystems(member.name),
                        by: scan)
                }
            }
            for leftover in leftovers { rest.add(try scan.examine(leftover: leftover)) }
        } catch let error as ScrubJayError where [.damaged, .tooLarge, .unsupported].contains(error.code) {
            isWhole = false
            try pipeline.finish()
            if done.isEmpty { rest.add(try scan.examine(raw: source)) }
            rest.addGap("the archive was not read to its end: \(error.message)")
        }
        try pipeline.finish()
        entries = done
    }

    /// What it is, and the directory in which all of that lies.
    var layout: (layout: Layout, top: BytePath) {
        func layout(below top: BytePath) -> Layout {
            Layout(
                has: { mark in
                    let path = top.appending(mark)
                    return entries.contains { $0.name.isWithin(path) }
                }, accounts: accounts)
        }
        let whole = layout(below: "")
        guard whole.profile == .plain, !whole.holdsIOSContainers, let top = entries.last?.name.components.first,
            entries.allSatisfy({ $0.name.isWithin(top) || $0.name.isEmpty })
        else { return (whole, "") }
        return (layout(below: top), top)
    }

    func judged() throws -> Examination {
        let (layout, top) = layout
        return try judged(by: scan.rules.judge(for: layout.profile), packages: packages, top: top) { _, _ in }
    }

    /// A policy's globs may count from the archive's top or from `top`. `adjust` sees what each member is left with.
    func judged(
        by judge: Judge, packages: SystemPackages, top: BytePath = "", adjust: (Entry, inout Examination) -> Void
    ) -> Examination {
        var whole = Examination()
        for entry in entries {
            var found = entry.found
            if let (byPath, packaged, digest) = entry.variants {
                if judge.policy.profile != .rootfs || packages.isOpaque {
                    found = byPath
                } else if packages.vouch(for: digest) {
                    found = packaged
                }
            }
            judge.apply(to: &found, at: entry.name.relative(to: top) ?? entry.name, hasContent: entry.hasContent)
            if !top.isEmpty { judge.apply(to: &found, at: entry.name, hasContent: false) }
            guard !(found.findings.isEmpty && found.accepted.isEmpty && found.gaps.isEmpty) else {
                whole.userData.add(found.userData)
                continue
            }
            found.updateFindings {
                guard $0.severity > .low, $0.member == nil else { return }
                $0.fix =
                    !isEditable
                    ? FileRole.gitFix
                    : FileRole.fix(forBound: entry.name)
                        ?? ($0.isInHeader ? Self.headerFix : $0.isMaskable ? Self.fix : Self.unmaskableFix)
            }
            adjust(entry, &found)
            found.enclose(in: scan.rules.censor.path(entry.name), index: entry.index)
            whole.add(found)
        }
        whole.add(rest)
        return whole
    }

    private mutating func note(_ member: Member) throws {
        try packages.note(member.name) { member.content }
        if member.name.name == DirectorySigns.cacheTagName, try DirectorySigns.isCacheTag(member.content) {
            cacheTags.append(member.name)
        }
        if member.name.name == "passwd", member.name.parent.name == "etc", member.name.components.count <= 3 {
            accounts = try member.content.read(1 << 22, at: 0)
        }
    }

    private static func examine(
        _ member: Member, at place: Place, database: ByteSource?, mayBeSystems: Bool, by scan: ContentScan
    ) throws -> Entry {
        var entry = Entry(
            index: member.index, name: member.name, kind: member.kind, hasContent: member.content.size > 0)
        var labels = Examination(findings: try scan.rules.secrets(in: member.header, at: "its name or attributes"))
        labels.updateFindings { $0.isInHeader = true }
        if let obstacle = member.obstacle { labels.addGap(obstacle) }
        if case .hardLink(let target) = member.kind, !mayBeSystems, Scanner.readsMore(member.name, than: target) {
            labels.addGap("it is a hard link, and its content was read only as its other name suggests")
        }
        func examine(as provenance: Provenance, isRepeat: Bool) throws -> Examination {
            var place = place
            place.provenance = provenance
            if isRepeat { place.allowance = nil }
            var found =
                try entry.hasContent ? scan.examine(member.content, at: place, database: database) : Examination()
            found.add(labels)
            return found
        }
        entry.found = try examine(as: mayBeSystems ? .unpackaged : place.provenance, isRepeat: false)
        if mayBeSystems, entry.found.isNotable {
            entry.variants = try (
                examine(as: place.provenance, isRepeat: true), examine(as: .packaged, isRepeat: true),
                Fingerprint.md5.of(member.content)
            )
        }
        return entry
    }
}
