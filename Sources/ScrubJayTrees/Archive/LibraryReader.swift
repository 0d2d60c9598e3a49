internal import CScrubJayArchive
import ScrubJayFiles
import ScrubJayFormats

/// One of libarchive's readers, which gets its input from a closure.
final class LibraryReader {
    /// What libarchive says about an entry.
    struct Header {
        let name: [UInt8]
        let kind: Member.Kind
        let size: Int64
        let modified: Int
        let isSparse: Bool
    }

    private let handle: OpaquePointer?
    private let input: () throws -> [UInt8]?
    private var lent: UnsafeMutableRawBufferPointer = .allocate(byteCount: 0, alignment: 1)
    private var failure: (any Error)?

    /// `abilities` are libarchive's functions that enable a format or a filter. `input` gives no empty piece.
    init(_ abilities: [(OpaquePointer?) -> Int32], input: @escaping () throws -> [UInt8]?) throws {
        self.input = input
        handle = archive_read_new()
        // Short of success, libarchive would start another program to do the work.
        guard handle != nil, abilities.allSatisfy({ $0(handle) == ARCHIVE_OK }) else {
            throw ScrubJayError(.unsupported, "this build of libarchive cannot read it")
        }
        let status = archive_read_open(
            handle, Unmanaged.passUnretained(self).toOpaque(), nil,
            { _, context, buffer in
                context.map { Unmanaged<LibraryReader>.fromOpaque($0).takeUnretainedValue().lend(to: buffer) } ?? -1
            }, nil)
        try check(status)
    }

    deinit {
        archive_read_free(handle)
        lent.deallocate()
    }

    /// How much of the input has been used.
    var position: Int64 { archive_filter_bytes(handle, -1) }

    func nextHeader() throws -> Header? {
        var entry: OpaquePointer?
        let status = archive_read_next_header(handle, &entry)
        guard status != ARCHIVE_EOF else { return nil }
        // A warning is about a name that is not in the locale's encoding, and comes as it is stored.
        if status != ARCHIVE_WARN { try check(status) }
        func bytes(_ text: UnsafePointer<CChar>?) -> [UInt8]? {
            text.map([UInt8].init(cString:))
        }
        func kind() -> Member.Kind {
            if let target = bytes(archive_entry_hardlink(entry)) { return .hardLink(to: BytePath(member: target)) }
            if let target = bytes(archive_entry_symlink(entry)) { return .link(to: BytePath(bytes: target)) }
            switch archive_entry_filetype(entry) >> 12 {
            case 4: return .directory
            // ar gives its members no type.
            case 0, 8: return .file
            default: return archive_entry_size(entry) > 0 ? .file : .other
            }
        }
        return Header(
            name: bytes(archive_entry_pathname(entry) ?? archive_entry_pathname_utf8(entry)) ?? [], kind: kind(),
            size: archive_entry_size(entry), modified: archive_entry_mtime(entry),
            isSparse: archive_entry_sparse_count(entry) > 0)
    }

    /// The entry's next data, without holes. It is valid until the next call.
    func nextBlock() throws -> UnsafeRawBufferPointer? {
        var (start, count, offset): (UnsafeRawPointer?, Int, Int64) = (nil, 0, 0)
        let status = archive_read_data_block(handle, &start, &count, &offset)
        guard status != ARCHIVE_EOF else { return nil }
        try check(status)
        return UnsafeRawBufferPointer(start: start, count: start == nil ? 0 : count)
    }

    private func lend(to buffer: UnsafeMutablePointer<UnsafeRawPointer?>?) -> Int {
        do {
            guard let piece = try input() else { return 0 }
            if lent.count < piece.count {
                lent.deallocate()
                lent = .allocate(byteCount: piece.count, alignment: 16)
            }
            piece.withUnsafeBytes { lent.copyMemory(from: $0) }
            buffer?.pointee = UnsafeRawPointer(lent.baseAddress)
            return piece.count
        } catch {
            failure = error
            return -1
        }
    }

    /// libarchive's own message may quote a name, which may be a secret.
    private func check(_ status: Int32) throws {
        if let failure { throw failure }
        guard status == ARCHIVE_OK else { throw ScrubJayError.damagedArchive }
    }
}

extension ScrubJayError {
    static let damagedArchive: ScrubJayError = ScrubJayError(
        .damaged, "it is damaged, cut short, or packed by an unknown method")
}

extension ByteSource {
    /// Gives it piece by piece, and then nil.
    func pieces(of size: Int = 1 << 18) -> () throws -> [UInt8]? {
        var offset: Int64 = 0
        return {
            let piece = try read(size, at: offset)
            offset += Int64(piece.count)
            return piece.isEmpty ? nil : piece
        }
    }
}
