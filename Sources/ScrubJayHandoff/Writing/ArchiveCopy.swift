import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees
import ScrubJayVault

/// Writes a sanitized copy of an archive or a layer.
final class ArchiveCopy {
    let editor: CopyEditor<ArchiveTree>
    let keepsLeftovers: Bool
    /// The names whose content has been left out, here or in a lower layer.
    var dropped: Set<BytePath> = []
    private let tree: ArchiveTree
    private let rules: TreeRules
    private let run: CopyRun
    /// By index, what has become of the members that hard links lead to.
    private var fingerprints: [Int: [UInt8]?] = [:]

    init(_ tree: ArchiveTree, rules: TreeRules, decider: TreeDecider<MemberFile>? = nil, in run: CopyRun) throws {
        self.tree = tree
        self.rules = rules
        self.run = run
        try tree.prepare { try Self.mayChange($0, in: tree, rules: rules, run: run) }
        editor = try CopyEditor(tree, rules: rules, decider: decider, in: run)
        keepsLeftovers = run.masking.isInPlace || run.masking.counting(tree.findingsBetweenMembers).isEmpty
        if !keepsLeftovers {
            run.note(.remove, tree.scan.place.fullPath.name, "what lay between and after its members")
            run.masking.notes.warn(
                of: tree.scan.place.fullPath, "what lay between and after its members has findings, and is left out")
        }
    }

    /// False only if the member is sure to stay as it is, by its name and the scan alone.
    static func mayChange(
        _ member: ListedMember, in tree: ArchiveTree, rules: TreeRules, run: CopyRun, sparesDatabase: Bool = false
    ) throws -> Bool {
        let hasFindings = !run.masking.counting(tree.findings(in: member)).isEmpty
        guard member.kind != .directory else {
            return try hasFindings || (rules.mayWipe(member.name) && !rules.keepsDirectory(member.name))
        }
        let isEmptyFile = member.kind == .file && member.size == 0 && member.isEditable
        return try (SQLiteFile.hasMagic(member.head) && !sparesDatabase) || (!run.isNested && tree.isOwn(member.name))
            || run.masking.followed.outdates(tree.scan.place.fullPath.appending(member.name))
            || rules.possibleRulings(for: member.name).contains { ruling in
                if isEmptyFile, !hasFindings { return ruling.wipes }
                return run.sanitizer.mayChange(under: ruling, hasFindings: hasFindings)
            }
    }

    /// For an archive that can be written in its own form.
    func write(_ archive: any EditableArchive, to sink: @escaping Sink) throws {
        var isChanged = false
        func rewrite(to sink: @escaping Sink) throws {
            try archive.rewrite(to: sink, keepingLeftovers: keepsLeftovers) { member in
                guard let edit = try edit(member) else { return MemberEdit() }
                isChanged = true
                return edit
            }
        }
        if let list = tree.scan.marks.ownList {
            let spool = Spool()
            try rewrite(to: spool.append)
            let draft = try spool.finish()
            try isChanged
                ? ChecksumRenewal(of: draft, list: list, meter: run.meter).write(to: sink) : draft.forEachPiece(sink)
        } else {
            try rewrite(to: sink)
        }
        guard isChanged,
            let signature = try tree.scan.marks.signature
                ?? (archive.hasSigningBlock() ? "APK Signing Block" : nil)
        else { return }
        run.masking.notes.add(brokenSignature: tree.scan.place.fullPath.appending(signature))
    }

    /// Nil if it stays as it is. `removal` is a reason to leave it out, whatever its rule.
    func edit(_ member: Member, removal: String? = nil) throws -> MemberEdit? {
        let listed = try ListedMember(member)
        let entry = tree.entry(listed, content: member.content)
        var copied = Copied.nothing
        if let reason = removal ?? reasonToLeaveOut(listed) {
            run.note(.remove, member.name, reason)
        } else {
            copied = try editor.copied(entry)
        }
        if tree.isLinkTarget(listed) { fingerprints[member.index] = try copied.fingerprint(meter: run.meter) }
        var edit = MemberEdit()
        switch try asLink(listed, entry, copied) {
        case .asItIs: break
        case .nothing: edit.isDropped = true
        case .content(let content): edit.content = content
        }
        if edit.isDropped { dropped.insert(member.name) } else if !dropped.isEmpty { dropped.remove(member.name) }
        if !edit.isDropped, tree.findings(in: listed).contains(where: \.isInOwnHeader),
            try editor.masksAttributes(of: entry)
        {
            edit.attributes = { [run] name, value in
                try run.attempt(.mask, member.name, "its attributes are masked") {
                    try run.masking.masked(attribute: name, value: value)
                }
            }
        }
        if !edit.isDropped, try run.renaming.changes(member), try editor.masksAttributes(of: entry) {
            edit.rename = run.renaming.renamed
            run.note(.mask, try run.renaming.renamed(member.name), Renaming.reason)
        }
        return edit.isDropped || edit.rename != nil || edit.content != nil || edit.attributes != nil ? edit : nil
    }

    private func reasonToLeaveOut(_ member: ListedMember) -> String? {
        if !run.isNested, tree.isOwn(member.name) { return CopyEditor<ArchiveTree>.ownReason }
        guard let target = member.linkTarget, tree.target(of: member) == nil, dropped.contains(target) else {
            return nil
        }
        return "a hard link to what is left out"
    }

    /// A hard link stays one while it has the same content as the member that it names. Otherwise it gets its own.
    private func asLink(_ member: ListedMember, _ entry: TreeEntry<MemberFile>, _ copied: Copied) throws -> Copied {
        guard case .hardLink(let name) = member.kind, case .file(let file) = entry else { return copied }
        guard tree.isTar else { return try asSharedName(member, of: name, copied) }
        guard let target = tree.target(of: member), let theirs = fingerprints[target.index] else { return copied }
        let own = try copied.fingerprint(meter: run.meter)
        guard own != nil else { return .nothing }
        guard own != theirs || name != target.name else { return .asItIs }
        if let obstacle = file.obstacleToEditing {
            run.note(.keep, member.name, "a hard link that must part from its other name", error: obstacle)
            return theirs == nil ? .nothing : .asItIs
        }
        if case .content = copied { return copied }
        return .content(try file.content())
    }

    /// In cpio the last name of a file has its content, so the names cannot part.
    private func asSharedName(_ member: ListedMember, of other: BytePath, _ copied: Copied) throws -> Copied {
        let actions = try [other, member.name].map {
            try rules.ruling(for: $0, modified: member.modified)?.action ?? .keep
        }
        guard actions[0] != actions[1] else { return copied }
        let error = ScrubJayError(
            .hardLink, "it shares its content with a member that has another rule",
            hint: "give both names the same rule")
        run.note(.keep, member.name, "a hard link", error: error)
        return copied
    }
}
