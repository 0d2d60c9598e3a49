import ScrubJayFiles
import ScrubJayTrees
import ScrubJayVault

/// Chooses where the losers of conflicts go, and adds the steps that keep a lifted file's losing values.
final class AsidePlanner {
    /// The directories that are transparent, before the run or after it.
    var transparentTops: [BytePath] = []
    private let tree: Tree
    private let builder: PlanBuilder
    private var taken: Set<BytePath> = []

    init(root: Directory, builder: PlanBuilder) {
        tree = Tree(root: root)
        self.builder = builder
    }

    /// Places in the first numbered folder in which all the paths are free, in either form.
    ///
    /// That of the file which is moved `last` must be free too, so a move that was interrupted goes on in its folder.
    func destinations(of paths: [BytePath], last: BytePath) throws -> [BytePath] {
        // Nothing can be renamed into an encrypted directory, and what is renamed out of one stays encrypted.
        let top = transparentTops.first(where: last.isWithin) ?? ""
        var number = 0
        while true {
            number += 1
            let folder = top.appending(Aside.name).appending(String(number).bytePath)
            let places = ([last] + paths).map { folder.appending(Aside.withoutFolder($0.relative(to: top) ?? $0)) }
            guard try places.allSatisfy(isFree) else { continue }
            taken.formUnion(places.map { $0.plainName ?? $0 })
            return Array(places.dropFirst())
        }
    }

    /// Adds a step that keeps a copy of a file or, with `items`, their values. Returns its instruction.
    func save(
        _ path: BytePath, stamp: FileStamp?, items: [LiftedItem]?, encrypted: Bool, after earlier: Instruction? = nil,
        followsConversion: Bool = false
    ) throws -> Instruction {
        let name = items == nil ? path : path.adding(suffix: Aside.valuesSuffix)
        let place = try destinations(of: [name], last: name)[0]
        let work = Work.saveAside(
            to: encrypted ? place.protectedName : place, items: items, encrypted ? .completeUnlessOpen : nil)
        let instruction = Instruction(
            .setAside, work,
            items == nil ? "the file as it is, with the values that lose" : "the keychain's values, which lose",
            after: earlier.map { .settingAside($0, followsConversion: followsConversion) }
                ?? (followsConversion ? .conversion : nil))
        builder.add(instruction, path: path, stamp: stamp, in: followsConversion ? .closing : .copying)
        return instruction
    }

    /// Adds a step that keeps a protected copy of a file, before that is decrypted from a scheme without authentication.
    /// One that an interrupted run has made is used again.
    func save(original file: StoredFile, as protection: ProtectionClass, keys: KeyProbe, meter: Meter) throws
        -> Instruction
    {
        let isProtected = try file.protectedFile() != nil
        let name = isProtected ? file.path : file.path.protectedName
        let folders =
            try tree.entry(at: Aside.name)?.status.kind == .directory ? tree.directory(at: Aside.name).names() : []
        let earlier = folders.sorted().map { Aside.name.appending($0).appending(name) }.first { place in
            // What cannot be read is no copy.
            guard let entry = try? tree.entry(at: place), entry.status.kind == .regular else { return false }
            let answer = try? keys.attempt {
                try SavingAside.isCopy(
                    StoredFile(entry).file(), of: PlainContent(file.file()), under: isProtected ? nil : $0, meter: meter
                )
            }
            return answer == true
        }
        let work = Work.saveAside(
            to: try earlier ?? destinations(of: [name], last: name)[0], items: nil, isProtected ? nil : protection)
        let instruction = Instruction(.setAside, work, "the original, since its scheme cannot tell a wrong password")
        builder.add(instruction, path: file.path, stamp: file.entry.status.stamp, in: .copying)
        return instruction
    }

    private func isFree(_ place: BytePath) throws -> Bool {
        let plain = place.plainName ?? place
        guard !taken.contains(plain), try tree.entry(at: plain) == nil, try tree.entry(at: plain.protectedName) == nil
        else { return false }
        var above = place.parent
        while above.name != Aside.name, !above.isEmpty {
            if let entry = try tree.entry(at: above) { return entry.status.kind == .directory }
            above = above.parent
        }
        return true
    }
}
