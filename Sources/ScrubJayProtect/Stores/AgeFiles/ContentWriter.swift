import ScrubJayFiles
import ScrubJayVault
import ScrubJayWipe

/// Fills a draft with a stream that can be read only once.
package protocol ContentWriter {
    func write(_ bytes: UnsafeRawBufferPointer) throws
    /// Also tells the draft how it is verified.
    func finish() throws
}

package struct AgeContentWriter: ContentWriter {
    private let draft: Draft
    private let keys: FileKeys
    private let writer: AgeWriter

    package init(to draft: Draft, protection: ProtectionClass, keys: FileKeys) throws {
        self.draft = draft
        self.keys = keys
        writer = try keys.writer(to: draft, protection: protection)
    }

    package func write(_ bytes: UnsafeRawBufferPointer) throws { try writer.write(bytes) }

    package func finish() throws {
        // Only this writer knows the file key, so chunks that authenticate under it are the ones that it wrote.
        draft.verify = { [keys, fileKey = writer.fileKey, count = writer.count] file in
            let copy = try keys.readBack(file, fileKey: fileKey)
            guard copy.size == count else { throw ScrubJayError.readBack(file.path) }
            try copy.readAll { _ in }
        }
        try writer.finish()
    }
}

/// For a file that the kernel encrypts.
package struct PlainContentWriter: ContentWriter {
    private let draft: Draft
    private let hash: SHA256

    package init(to draft: Draft) throws {
        self.draft = draft
        hash = try SHA256()
    }

    package func write(_ bytes: UnsafeRawBufferPointer) throws {
        try draft.file.write(bytes, at: nil)
        try hash.update(bytes)
    }

    package func finish() throws {
        let digest = try hash.finish()
        draft.verify = { if try PlainContent($0).digest() != digest { throw ScrubJayError.readBack($0.path) } }
    }
}
