import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault
import ScrubJayWipe

/// Encrypts files under their protected names, or re-encrypts a protected file under its own.
final class Encryption: FileOperation {
    private let protection: ProtectionClass
    private let isUpgrade: Bool
    /// The entries that a protected document loses on the way.
    private let removal: (keyPaths: [String], dialect: Dialect?)?
    /// How the content has been encrypted already.
    private let scheme: OldScheme?
    private var copies: [(content: any ReadableContent, dataSize: Int64?, draft: Draft, keys: FileKeys)] = []

    init(
        as protection: ProtectionClass, isUpgrade: Bool, from scheme: OldScheme? = nil,
        removing removal: (keyPaths: [String], dialect: Dialect?)? = nil
    ) {
        self.scheme = scheme
        self.removal = removal
        self.protection = protection
        self.isUpgrade = isUpgrade
    }

    func prepare(_ job: Job) throws {
        let keys = try job.site.keys.files(forWriting: protection)
        let claims = try job.claimFiles()
        func decrypted(_ content: any ReadableContent, of source: Claim) throws -> any ReadableContent {
            try naming(source.path) { try scheme?.plaintext(of: content, with: job.site.keys.identity().keychain) }
                ?? content
        }
        if let removal {
            let file = try claims[0].contents()
            let document = try EditableDocument(
                protected: file, keys: keys, name: job.step.path, dialect: removal.dialect)
            let rest = try MemoryContent(naming(file.path) { try document.removing(removal.keyPaths) })
            return copies.append((rest, nil, try job.draft(claims[0].name, like: claims[0]), keys))
        }
        guard !isUpgrade else {
            if try job.linkEarlierCopy(of: claims[0], as: claims[0].name) { return }
            let (file, label) = try (claims[0].contents(), keys.label(of: claims[0].contents()))
            let content = try decrypted(keys.reader(of: file, label: label), of: claims[0])
            let draft = try job.draft(claims[0].name, like: claims[0])
            return copies.append((content, scheme == nil ? label.dataSize : nil, draft, keys))
        }
        if try claims.count > 1 || SQLiteFile.hasMagic(claims[0].contents().read(count: 16, at: 0)) {
            try job.requireSoleUse(ofDatabase: claims)
        }
        for source in claims {
            let plaintext = try decrypted(PlainContent(source.contents()), of: source)
            let name = source.name.protectedName
            if let twin = try job.existingCopy(name, beside: source) {
                guard try keys.reader(of: twin).hasSameBytes(as: plaintext, meter: job.site.meter) else {
                    throw ScrubJayError.twins(source.path, twin.path)
                }
            } else if try !job.linkEarlierCopy(of: source, as: name) {
                copies.append(try (plaintext, Self.dataSize(of: source), job.draft(name, like: source), keys))
            }
        }
    }

    func write(meter: Meter) throws {
        for (content, dataSize, draft, keys) in copies {
            let writer = try keys.writer(to: draft, protection: protection, dataSize: dataSize)
            try content.readAll { piece in
                try writer.write(piece)
                try meter.advance(Int64(piece.count))
            }
            try writer.finish()
            // Each key that a batch holds takes a page of locked memory, so only one that cannot be had again is kept.
            let fileKey = protection == .completeUnlessOpen ? writer.fileKey : nil
            draft.verify = {
                try keys.readBack($0, fileKey: fileKey).requireSameBytes(as: content, in: $0, meter: meter)
            }
        }
    }

    /// For a file with holes, how much of it is not in one.
    private static func dataSize(of source: Claim) throws -> Int64? {
        guard source.status.allocated < source.status.size else { return nil }
        let size = try source.contents().dataRanges().reduce(0) { $0 + $1.upperBound - $1.lowerBound }
        return size < source.status.size ? size : nil
    }
}

extension ReadableContent {
    /// For the read-back of the draft `file`.
    func requireSameBytes(as other: any ReadableContent, in file: File, meter: Meter) throws {
        guard try hasSameBytes(as: other, meter: meter) else { throw ScrubJayError.readBack(file.path) }
    }
}
