import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees
import ScrubJayVault
import ScrubJayWipe

/// Moves the loser of a conflict to its destination, by a rename.
struct SettingAside: LoneOperation {
    func perform(_ step: Plan.Step, at site: Worksite) throws -> OperationResult {
        for directory in try Self.rename(step, at: site) { try directory.sync() }
        return .done
    }

    /// Returns the two directories, in the order in which they are to be synced.
    static func rename(_ step: Plan.Step, at site: Worksite, back: Bool = false) throws -> [Directory] {
        guard let destination = step.destination else { return [] }
        let target = try folder(for: destination, at: site)
        let source = try site.places.directory(holding: step)
        if back {
            try target.rename(destination.name, to: step.path.name, in: source)
        } else {
            try source.rename(step.path.name, to: destination.name, in: target)
        }
        return back ? [source, target] : [target, source]
    }

    fileprivate static func folder(for destination: BytePath, at site: Worksite) throws -> Directory {
        // The top may need to be lent permission.
        _ = try site.places.directory(
            at: destination.components.prefix { $0 != Aside.name }.reduce("") { $0.appending($1) })
        return try site.places.directory(at: destination.parent, creating: true)
    }
}

/// Keeps a copy of a file as it is, or the keychain's values as JSON.
struct SavingAside: LoneOperation {
    let destination: BytePath
    let items: [LiftedItem]?
    let protection: ProtectionClass?

    func perform(_ step: Plan.Step, at site: Worksite) throws -> OperationResult {
        let content: any ReadableContent =
            try items.map { MemoryContent(try values(of: $0, at: site)) } ?? contents(of: step, at: site)
        let directory = try SettingAside.folder(for: destination, at: site)
        if let earlier = try directory.openFileIfPresent(destination.name) {
            guard
                try Self.isCopy(
                    earlier, of: content, under: protection.map { _ in try site.keys.files() }, meter: Meter())
            else { throw ScrubJayError.changed(earlier.path) }
            try earlier.sync()
            try directory.sync()
            return .done
        }
        try Replacer.perform { change in
            let draft = try change.draft(destination.name, in: directory)
            let writer: any ContentWriter =
                try protection.map {
                    try AgeContentWriter(to: draft, protection: $0, keys: site.keys.files(forWriting: $0))
                }
                ?? PlainContentWriter(to: draft)
            try content.readAll(sink: writer.write)
            try writer.finish()
            try draft.file.apply(FileMetadata(owner: directory.ownerOfNewEntries, permissions: 0o600))
        }
        return .done
    }

    static func isCopy(_ file: File, of content: any ReadableContent, under keys: FileKeys?, meter: Meter) throws
        -> Bool
    {
        try content.hasSameBytes(as: keys.map { try $0.reader(of: file) } ?? PlainContent(file), meter: meter)
    }

    private func contents(of step: Plan.Step, at site: Worksite) throws -> any ReadableContent {
        let file = try site.places.directory(holding: step).openFile(step.path.name)
        guard try step.stamp?.matches(file.status()) != false else { throw ScrubJayError.changed(file.path) }
        return try PlainContent(file)
    }

    private func values(of items: [LiftedItem], at site: Worksite) throws -> [UInt8] {
        let entries = try LiftedSecrets(keychain: site.keys.identity().keychain).entries(of: items.map(\.id))
        let values = try entries.flatMap { entry in try (entry.otherValues() + [entry.value]).map { (entry, $0) } }
        return JSONValue.array(
            values.map { entry, value in
                let text = String(validating: value, as: UTF8.self)
                return .members([
                    "key": entry.keyPath, "value": text,
                    "valueBase64": text == nil ? Base64.encode(value).lossyText : nil,
                    "belongsTo": entry.owners.isEmpty ? nil : entry.owners,
                ])
            }
        ).serialized()
    }
}
