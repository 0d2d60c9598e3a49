import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan
import ScrubJayTrees
import ScrubJayVault

/// Examines an archive's members. What kind of tree they are is known only at the end, so judging comes after that.
package struct ArchiveScan {
    /// How the members are judged. A policy's globs may count from the archive's top or from `top`.
    package struct Judging {
        package let judge: Judge
        let packages: SystemPackages
        package var top: BytePath = ""

        package init(judge: Judge, packages: SystemPackages, top: BytePath = "") {
            self.judge = judge
            self.packages = packages
            self.top = top
        }

        package func apply(to found: inout Examination, at name: BytePath, hasContent: Bool) {
            judge.apply(to: &found, at: name.relative(to: top) ?? name, hasContent: hasContent)
            if !top.isEmpty { judge.apply(to: &found, at: name, hasContent: false) }
        }
    }

    /// What is found in one member.
    private struct Sighting {
        var found: Examination
        /// For a file in a system's directories: what is found if it is taken for installed, and if a package vouches for it.
        var variants: (byPath: Examination, packaged: Examination, digest: [UInt8]?)?
    }

    private static let fix: String =
        "change it; 'scrubjay sanitize --output --mask' writes a copy of the archive without it"
    private static let unmaskableFix: String =
        "change it; it cannot be masked, but 'scrubjay sanitize --output --wipe-findings' leaves its member out of a copy"
    private static let headerFix: String =
        "change it; 'scrubjay sanitize --output --mask --wipe-findings' masks an attribute, and leaves out a member with such a name"

    package let place: ContentPlace
    package let contents: ContentScan
    package let members: MemberList
    package private(set) var marks: ArchiveMarks = ArchiveMarks()
    /// What lies outside the members, and what kept them from being read.
    package private(set) var rest: Examination = Examination()
    /// Whether it was read to its end.
    package private(set) var isWhole: Bool = true
    /// By index, for the members in which anything is found.
    private let sightings: [Int: Sighting]
    private let userData: UserDataTally
    private let isEditable: Bool

    package init(
        of archive: any Archive, in source: ByteSource, at place: ContentPlace, allowance: Allowance,
        by scan: ContentScan, isLayer: Bool = false
    ) throws {
        self.place = place
        contents = scan
        isEditable = archive is any EditableArchive
        let list = MemberList.Writer()
        var sightings: [Int: Sighting] = [:]
        var userData = UserDataTally()
        let isOutermost = place.depth == 0 || isLayer
        let capacity = isOutermost && source.size > 1 << 18 ? 16 << 20 : 0
        let pipeline = Pipeline<(ListedMember, Sighting)>(capacity: capacity) { result in
            let (member, sighting) = try result.get()
            try list.append(member)
            userData.add(sighting.found.userData, of: member.name)
            if !sighting.found.isEmpty { sightings[member.index] = sighting }
        }
        var database: Member?
        var hasMembers = false
        var marks = ArchiveMarks()
        do {
            let leftovers = try archive.forEach { member in
                hasMembers = true
                try marks.note(member)
                let listed = try ListedMember(member)
                let main = Sidecar.mainName(of: member.name) == database?.name ? database?.content : nil
                if SQLiteFile.hasMagic(listed.head) { database = member }
                let inner = place.member(member.name, allowance: allowance)
                let mayBeSystems = isOutermost && Judge.isSystems(member.name)
                try pipeline.add(weight: 4096 + member.header.count + Int(min(member.content.size, 8 << 20))) {
                    (listed, try Self.examine(member, at: inner, database: main, mayBeSystems: mayBeSystems, by: scan))
                }
            }
            for leftover in leftovers { rest.add(try scan.examine(leftover: leftover)) }
        } catch let error as ScrubJayError where [.damaged, .tooLarge, .unsupported].contains(error.code) {
            isWhole = false
            try pipeline.finish()
            if !hasMembers, error.code != .tooLarge { rest.add(try scan.examine(raw: source)) }
            rest.addGap("the archive was not read to its end: \(error.message)")
        }
        try pipeline.finish()
        members = try list.finish()
        self.marks = marks
        self.sightings = sightings
        self.userData = userData
    }

    /// By the profile that its layout suggests.
    package func judging() throws -> Judging {
        let (layout, top) = marks.layout
        return Judging(judge: try contents.rules.judge(for: layout.profile), packages: marks.packages, top: top)
    }

    /// Whether the scanner has found anything in it that may count.
    package func hasFindings(_ member: ListedMember) -> Bool {
        sightings[member.index]?.found.findings.isEmpty == false
    }

    package func provenance(of member: ListedMember, by judging: Judging) -> Provenance {
        examination(of: member, by: judging).findings.first?.provenance ?? place.provenance
    }

    /// What one member is left with.
    package func judged(_ member: ListedMember, by judging: Judging) -> Examination {
        var found = examination(of: member, by: judging)
        judging.apply(to: &found, at: member.name, hasContent: member.size > 0)
        return found
    }

    /// All that is found, as seen from the archive. `adjust` sees each member in which anything is.
    package func judged(by judging: Judging, adjust: (ListedMember, inout Examination) -> Void = { _, _ in }) throws
        -> Examination
    {
        var whole = Examination()
        // What is accepted under one name of a file need not be under another.
        var withAccepted: [BytePath: ListedMember] = [:]
        try members.forEach { member in
            var found = judged(member, by: judging)
            if !found.accepted.isEmpty { withAccepted[member.name] = member }
            if case .hardLink(let name) = member.kind, let target = withAccepted[name] {
                var shared = Examination(findings: judged(target, by: judging).accepted.filter { !$0.isInHeader })
                judging.apply(to: &shared, at: member.name, hasContent: false)
                found.findings += shared.findings
            }
            guard !found.isEmpty else { return }
            found.updateFindings { finding in
                if finding.severity > .low, finding.member == nil { finding.fix = fix(for: finding, in: member.name) }
            }
            adjust(member, &found)
            found.enclose(in: contents.rules.censor.path(member.name))
            whole.add(found)
        }
        whole.add(rest)
        whole.userData = userData.total(isRootFileSystem: judging.judge.policy.profile == .rootfs, top: judging.top)
        return whole
    }

    private func examination(of member: ListedMember, by judging: Judging) -> Examination {
        guard let sighting = sightings[member.index] else { return Examination() }
        guard let (byPath, packaged, digest) = sighting.variants else { return sighting.found }
        if judging.judge.policy.profile != .rootfs || judging.packages.isOpaque { return byPath }
        return judging.packages.vouch(for: digest) ? packaged : sighting.found
    }

    private func fix(for finding: Finding, in name: BytePath) -> String {
        guard isEditable else { return FileRole.gitFix }
        if let fix = FileRole.fix(forBound: name) { return fix }
        if finding.isInHeader { return Self.headerFix }
        return finding.isMaskable ? Self.fix : Self.unmaskableFix
    }

    private static func examine(
        _ member: Member, at place: ContentPlace, database: ByteSource?, mayBeSystems: Bool, by scan: ContentScan
    ) throws -> Sighting {
        var labels = Examination(
            findings: try scan.rules.scanner.secrets(in: member.header, at: "its name or attributes"))
        labels.updateFindings { $0.isInHeader = true }
        if let obstacle = member.obstacle { labels.addGap(obstacle) }
        if case .hardLink(let target) = member.kind, !mayBeSystems, Scanner.readsMore(member.name, than: target) {
            labels.addGap("it is a hard link, and its content was read only as its other name suggests")
        }
        if try Home.isRecord(member.name.name, start: { try member.content.read($0, at: 0) }) {
            labels.findings.append(.home)
        }
        func examine(as provenance: Provenance, isRepeat: Bool) throws -> Examination {
            guard member.content.size > 0 else { return labels }
            var place = place
            place.provenance = provenance
            if isRepeat { place.allowance = nil }
            var found = try scan.examine(member.content, at: place, database: database)
            found.add(labels)
            return found
        }
        var sighting = Sighting(found: try examine(as: mayBeSystems ? .unpackaged : place.provenance, isRepeat: false))
        if mayBeSystems, sighting.found.isNotable {
            sighting.variants = try (
                examine(as: place.provenance, isRepeat: true), examine(as: .packaged, isRepeat: true),
                Fingerprint.md5.of(member.content)
            )
        }
        return sighting
    }
}

/// Adds up the members' data, before it is known whether the system's directories count.
private struct UserDataTally {
    private var all: UserData = UserData()
    private var outsideSystem: UserData = UserData()
    /// The same, if the first directory of each name is only a wrapping.
    private var outsideWrappedSystem: UserData = UserData()

    mutating func add(_ data: UserData, of name: BytePath) {
        all.add(data)
        guard !Judge.isSystems(name) else { return }
        outsideSystem.add(data)
        if !Judge.isSystems(name.relative(to: name.firstComponent) ?? name) { outsideWrappedSystem.add(data) }
    }

    func total(isRootFileSystem: Bool, top: BytePath) -> UserData {
        guard isRootFileSystem else { return all }
        return top.isEmpty ? outsideSystem : outsideWrappedSystem
    }
}
