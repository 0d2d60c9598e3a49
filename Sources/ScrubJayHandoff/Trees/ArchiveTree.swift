import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayTrees
import ScrubJayVault

/// An archive or a layer that has been scanned. Its members come by one at a time, so the few whose content is needed
/// out of turn are put on a shelf first: databases with their sidecars, and what hard links lead to.
final class ArchiveTree: ScannedTree {
    let archive: any Archive
    let scan: ArchiveScan
    private let judging: ArchiveScan.Judging
    /// For an archive that is itself a file of a tree: takes out what the policy accepts there.
    private let acceptOutside: ((inout Examination) -> Void)?
    /// The last member of each name that may be a database's sidecar, or the database of one.
    private var families: [BytePath: ListedMember] = [:]
    /// By the index of a hard link, the member that has its content.
    private var linkTargets: [Int: ListedMember] = [:]
    private var targetIndices: Set<Int> = []
    private var shelf: [Int: ByteSource] = [:]

    init(
        _ archive: any Archive, scan: ArchiveScan, judging: ArchiveScan.Judging,
        acceptOutside: ((inout Examination) -> Void)? = nil
    ) {
        self.archive = archive
        self.scan = scan
        self.judging = judging
        self.acceptOutside = acceptOutside
    }

    var signs: DirectorySigns { scan.marks.signs }
    var isTar: Bool { (archive as? FramedArchive)?.isTar == true }

    /// Fills the shelf. `mayChange` tells whether a rule or a finding may ask anything of a member.
    func prepare(mayChange: (ListedMember) throws -> Bool) throws {
        var familyNames: Set<BytePath> = []
        var targetNames: Set<BytePath> = []
        try scan.members.forEach { member in
            if isTar, let target = member.linkTarget { targetNames.insert(target) }
            guard let main = Sidecar.mainName(of: member.name.plainName ?? member.name) else { return }
            familyNames.formUnion([member.name, main, main.protectedName])
        }
        guard !familyNames.isEmpty || !targetNames.isEmpty else { return }
        var latest: [BytePath: ListedMember] = [:]
        try scan.members.forEach { member in
            let target = member.linkTarget.flatMap { latest[$0] }
            if targetNames.contains(member.name) { latest[member.name] = target ?? member }
            if let target,
                try mayChange(member) || mayChange(target) || scan.hasFindings(target)
                    || familyNames.contains(member.name)
            {
                linkTargets[member.index] = target
            }
            if familyNames.contains(member.name) {
                families[member.name] = member.kind == .file || target != nil ? member : nil
            }
        }
        targetIndices = Set(linkTargets.values.map(\.index))
        try shelve(targetIndices.union(families.values.map(\.index)))
    }

    func isOwn(_ name: BytePath) -> Bool { scan.marks.isOwn(name) }

    func forEachEntry(_ body: (TreeEntry<MemberFile>) throws -> Void) throws {
        try scan.members.forEach { if !isOwn($0.name) { try body(entry($0, content: nil)) } }
    }

    /// Without `content`, a file's can be read only if it is on the shelf.
    func entry(_ member: ListedMember, content: ByteSource?) -> TreeEntry<MemberFile> {
        switch member.kind {
        case .directory: .directory(member.name)
        case .link(let target): .node(member.name, modified: member.modified, target: target)
        case .other: .node(member.name, modified: member.modified, target: nil)
        case .file, .hardLink: .file(file(member, content: content))
        }
    }

    /// For a hard link that may have to part from it, the member that has its content.
    func target(of link: ListedMember) -> ListedMember? { linkTargets[link.index] }

    func isLinkTarget(_ member: ListedMember) -> Bool { targetIndices.contains(member.index) }

    func siblings(_ names: [BytePath], of member: ListedMember) -> [MemberFile] {
        guard families[member.name]?.index == member.index else { return [] }
        return names.compactMap { families[member.name.parent.appending($0)] }.map { file($0, content: nil) }
    }

    /// Those that the policy does not accept, as the scan has found them.
    func findings(in member: ListedMember) -> [Finding] {
        guard scan.hasFindings(member) else { return [] }
        return unaccepted(scan.judged(member, by: judging).findings, in: member.name)
    }

    /// Visits each name under which the scan's findings can be read, the hard links too.
    func forEachNameWithFindings(_ body: (ListedMember, [Finding]) throws -> Void) throws {
        var holders: [BytePath: ListedMember] = [:]
        try scan.members.forEach { member in
            let target = member.linkTarget.flatMap { holders[$0] }
            let shared = target.map { unaccepted(scan.judged($0, as: member, by: judging), in: member.name) } ?? []
            holders[member.name] = target ?? (scan.hasFindings(member) ? member : nil)
            if holders[member.name] != nil { try body(member, findings(in: member) + shared) }
        }
    }

    /// Those in the bytes that belong to no member.
    var findingsBetweenMembers: [Finding] { unaccepted(scan.rest.findings, in: nil) }

    func vantage(of file: MemberFile) -> Vantage {
        let member = file.member
        var place = scan.place.member(member.name, allowance: nil)
        place.provenance = scan.provenance(of: file.holder, by: judging)
        let accept: (inout Examination) -> Void = { [self] found in
            judging.apply(to: &found, at: member.name, hasContent: false)
            found.findings = unaccepted(found.findings, in: member.name)
        }
        var vantage = Vantage(place: place, scan: scan.contents, accept: accept) { [self] in findings(in: member) }
        if file.holder.index != member.index, scan.hasFindings(file.holder) {
            // The scan has met its content under another name, which the policy may judge differently.
            vantage.findings = { [self, vantage] in try findings(in: member) + vantage.examine(file.content()) }
        }
        return vantage
    }

    private func unaccepted(_ findings: [Finding], in name: BytePath?) -> [Finding] {
        guard let acceptOutside else { return findings }
        return findings.filter { finding in
            var seen = Examination(findings: [finding])
            if let name { seen.enclose(in: name) }
            acceptOutside(&seen)
            return !seen.findings.isEmpty
        }
    }

    private func file(_ member: ListedMember, content: ByteSource?) -> MemberFile {
        guard let target = linkTargets[member.index] else {
            return MemberFile(member, holder: member, content: content ?? shelf[member.index], in: self)
        }
        return MemberFile(member, holder: target, content: shelf[target.index], in: self)
    }

    private func shelve(_ indices: Set<Int>) throws {
        guard !indices.isEmpty else { return }
        let spool = Spool()
        var ranges: [Int: Range<Int64>] = [:]
        _ = try archive.forEach { member in
            guard indices.contains(member.index), member.obstacle == nil else { return }
            // Large content lies on disk already.
            guard case .memory(let bytes) = member.content else { return shelf[member.index] = member.content }
            ranges[member.index] = spool.size..<spool.size + Int64(bytes.count)
            try spool.append(bytes)
        }
        let all = try spool.finish()
        for (index, range) in ranges { shelf[index] = all.slice(range) }
    }
}

extension ListedMember {
    /// For a hard link without content of its own. In cpio the last name has it.
    var linkTarget: BytePath? {
        guard case .hardLink(let target) = kind, size == 0 else { return nil }
        return target
    }
}
