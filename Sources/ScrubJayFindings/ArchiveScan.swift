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
        let packages: PackageLedger
        package var top: BytePath = ""

        package init(judge: Judge, packages: PackageLedger, top: BytePath = "") {
            self.judge = judge
            self.packages = packages
            self.top = top
        }

        package func apply(to found: inout Examination, at member: BytePath, hasContent: Bool) {
            // In git's history a file is judged by its path, without the id before that.
            let id = member.firstComponent
            let isObject =
                (id.bytes.count == 40 || id.bytes.count == 64) && id != member
                && id.bytes.allSatisfy { $0.hexValue != nil }
            let name = isObject ? member.relative(to: id) ?? member : member
            judge.apply(to: &found, at: name.relative(to: top) ?? name, hasContent: hasContent)
            if !top.isEmpty { judge.apply(to: &found, at: name, hasContent: false) }
        }
    }

    /// What is found in one member.
    private struct Sighting {
        var found: Examination
        /// For a file among those of packages: what is found if no list says whether it is one of theirs.
        var byPath: Examination?
        var claim: VouchingClaim?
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
    private var sightings: [Int: Sighting]
    private let claims: VouchingClaim.List
    private var coverage: Coverage
    private var trustedPackages: Set<String>
    private let userData: UserDataTally
    private let isHistory: Bool

    package init(
        of archive: any Archive, in source: ByteSource?, at place: ContentPlace, allowance: Allowance?,
        by scan: ContentScan, isLayer: Bool = false
    ) throws {
        self.place = place
        contents = scan
        isHistory = archive.isHistory
        let list = MemberList.Writer()
        var sightings: [Int: Sighting] = [:]
        var userData = UserDataTally()
        let claims = Spool(memoryLimit: 1 << 20)
        var coverage = Coverage()
        var trustedPackages: Set<String> = []
        let isOutermost = place.depth == 0 || isLayer
        let capacity = isOutermost && source?.size ?? .max > 1 << 18 ? 16 << 20 : 0
        let pipeline = Pipeline<(ListedMember, Sighting)>(capacity: capacity, batch: isHistory ? 128 : 1) { result in
            let (member, sighting) = try result.get()
            try list.append(member)
            userData.add(sighting.found.userData, of: member.name)
            coverage.add(sighting.found.coverage)
            trustedPackages.formUnion(sighting.found.trustedPackages)
            try sighting.claim?.append(to: claims)
            if !sighting.found.isEmpty { sightings[member.index] = sighting }
        }
        var database: Member?
        var hasMembers = false
        var workbook = WorkbookScan()
        var marks = ArchiveMarks()
        do {
            let leftovers = try archive.forEach { member in
                hasMembers = true
                try marks.note(member)
                workbook.note(member)
                let listed = try ListedMember(member)
                let main = Sidecar.mainName(of: member.name) == database?.name ? database?.content : nil
                if SQLiteFile.hasMagic(listed.head) { database = member }
                let inner = place.member(member.name, allowance: allowance)
                let mayBeListed = Self.isAmongPackages(member.name)
                try pipeline.add(weight: 4096 + member.header.count + Int(min(member.content.size, 8 << 20))) {
                    (listed, try Self.examine(member, at: inner, database: main, mayBeListed: mayBeListed, by: scan))
                }
            }
            for leftover in leftovers { rest.add(try scan.examine(raw: leftover)) }
            // A layer has a digest, and a compressed stream an end of its own. Some programs leave the tar's end out of those.
            if let tar = archive as? FramedArchive, tar.isTar, tar.compression == nil, place.depth == 0, !isLayer,
                leftovers.first?.size == 0, source?.size.isMultiple(of: 512) == true
            {
                throw ScrubJayError.damaged("it is cut short after a member")
            }
        } catch let error as ScrubJayError where error.isAboutContent {
            guard let source else { throw error }
            isWhole = false
            try pipeline.finish()
            if !hasMembers, error.code != .tooLarge { rest.add(try scan.examine(raw: source)) }
            rest.addGap("the archive was not read to its end: \(error.message)", bytes: source.size)
        }
        try pipeline.finish()
        try workbook.examine(by: scan, at: place) { index, found in
            if !found.isEmpty { sightings[index, default: Sighting(found: Examination())].found.add(found) }
        }
        members = try list.finish()
        marks.packages.settle()
        self.claims = try VouchingClaim.List(claims)
        self.coverage = coverage
        self.trustedPackages = trustedPackages
        self.marks = marks
        self.sightings = sightings
        self.userData = userData
        if !isLayer { try vouch(by: marks.packages) }
    }

    /// For members that are no part of one file.
    ///
    /// - Throws: `damaged` unless it can be read to its end.
    package init(of archive: any Archive, at place: ContentPlace, by scan: ContentScan) throws {
        try self.init(of: archive, in: nil, at: place, allowance: nil, by: scan)
    }

    /// Once, with all the lists that count for it. For a layer those are the whole image's.
    mutating func vouch(by packages: PackageLedger) throws {
        try claims.forEachVouched(by: packages) { claim, name in
            coverage.vouch(for: claim.coverage)
            trustedPackages.insert(name)
            sightings[claim.index]?.found.vouch(by: name)
            sightings[claim.index]?.byPath = nil
        }
        for (index, sighting) in sightings where !sighting.found.checksums.isEmpty {
            sightings[index]?.found.vouchForMembers(by: packages.package)
            sightings[index]?.byPath?.vouchForMembers(by: packages.package)
            guard let found = sightings[index]?.found, found.coverage != sighting.found.coverage else { continue }
            coverage.vouch(for: Coverage(sighting.found.coverage[.opaque], of: .opaque))
        }
    }

    /// With or without one directory around all.
    private static func isAmongPackages(_ name: BytePath) -> Bool {
        name.isInPythonsSite || Judge.isSystems(name) || Judge.isSystems(name.relative(to: name.firstComponent) ?? "")
    }

    /// By the profile that its layout suggests.
    package func judging() throws -> Judging {
        let (layout, top) = marks.layout
        return Judging(judge: try contents.rules.judge(for: layout.profile), packages: marks.packages, top: top)
    }

    package func judging(by judge: Judge) -> Judging { Judging(judge: judge, packages: marks.packages) }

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

    /// What a hard link is left with of the content that it shares.
    package func judged(_ target: ListedMember, as link: ListedMember, by judging: Judging) -> [Finding] {
        var found = Examination(findings: examination(of: target, by: judging).findings.filter { !$0.isInHeader })
        judging.apply(to: &found, at: link.name, hasContent: false)
        return found.findings
    }

    /// All that is found, as seen from the archive. `adjust` sees each member in which anything is.
    package func judged(by judging: Judging, adjust: (ListedMember, inout Examination) -> Void = { _, _ in }) throws
        -> Examination
    {
        var whole = Examination()
        // What is accepted under one name of a file need not be under another, nor what is kept there.
        var holders: [BytePath: ListedMember] = [:]
        try members.forEach { member in
            var found = judged(member, by: judging)
            let isGathered = { (finding: Finding) in !finding.values.isEmpty }
            if !found.accepted.isEmpty || found.findings.contains(where: isGathered) { holders[member.name] = member }
            if case .hardLink(let name) = member.kind, let target = holders[name] {
                let theirs = judged(target, by: judging)
                var shared = Examination(
                    findings: (theirs.accepted + theirs.findings.filter(isGathered)).filter { !$0.isInHeader })
                judging.apply(to: &shared, at: member.name, hasContent: false)
                found.findings += shared.findings
            }
            guard !found.isEmpty else { return }
            found.updateFindings { finding in
                guard finding.severity > .low, finding.member == nil || FileRole(of: member.name) == .bound else {
                    return
                }
                finding.fix = fix(for: finding, in: member.name)
            }
            if found.isNotable, let claim = sightings[member.index]?.claim {
                found.checksums.append((nil, claim.checksums))
            }
            adjust(member, &found)
            found.enclose(in: contents.rules.censor.path(member.name))
            whole.add(found)
        }
        whole.coverage = coverage
        whole.trustedPackages = trustedPackages
        whole.add(rest)
        whole.userData = userData.total(isRootFileSystem: judging.judge.policy.profile == .rootfs, top: judging.top)
        return whole
    }

    private func examination(of member: ListedMember, by judging: Judging) -> Examination {
        guard let sighting = sightings[member.index] else { return Examination() }
        let isCovered = judging.packages.covers(
            member.name.relative(to: judging.top) ?? member.name, fullPath: member.name,
            under: judging.judge.policy.profile)
        return isCovered ? sighting.found : sighting.byPath ?? sighting.found
    }

    private func fix(for finding: Finding, in name: BytePath) -> String {
        guard !isHistory else { return finding.isDoubtfulCode ? Finding.doubtfulHistoryFix : FileRole.gitFix }
        if let fix = FileRole.fix(forBound: name) { return fix }
        if finding.isRenamable { return finding.fix }
        if finding.isInHeader { return Self.headerFix }
        if finding.isDoubtfulCode { return finding.fix }
        if finding.isFollowed { return Finding.followedMemberFix }
        return finding.isMaskable ? Self.fix : Self.unmaskableFix
    }

    private static func examine(
        _ member: Member, at place: ContentPlace, database: ByteSource?, mayBeListed: Bool, by scan: ContentScan
    ) throws -> Sighting {
        var labels = Examination(
            findings: try scan.rules.scanner.secrets(in: member.header, at: "its name or attributes"))
        labels.updateFindings { $0.isInHeader = true }
        labels.findings += try member.names.flatMap(scan.rules.scanner.addresses)
        if let obstacle = member.obstacle { labels.addGap(obstacle, bytes: member.storedSize) }
        if case .hardLink(let target) = member.kind, !mayBeListed, Scanner.readsMore(member.name, than: target) {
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
        let isInDoubt = mayBeListed && place.provenance == .unknown
        var sighting = Sighting(found: try examine(as: isInDoubt ? .unpackaged : place.provenance, isRepeat: false))
        if isInDoubt, sighting.found.isNotable { sighting.byPath = try examine(as: .unknown, isRepeat: true) }
        // What is compiled from a source is vouched for with that.
        let isInstalledSource =
            member.name.removing(suffix: ".py") != nil && (mayBeListed || member.name.holds("python"))
        if scan.counts || sighting.found.isNotable || isInstalledSource {
            sighting.claim = try VouchingClaim(member, coverage: sighting.found.coverage)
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
