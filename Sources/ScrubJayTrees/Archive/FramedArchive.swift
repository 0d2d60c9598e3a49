internal import CScrubJayArchive
import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// A tar, cpio or ar archive, compressed or not. libarchive reads it, and the bytes between its members are kept as they stand.
package struct FramedArchive: EditableArchive {
    /// At this member the rest are counted, so that an archive beyond the limit is refused before they are examined.
    private static let manyMembers: Int = 20_000

    package let compression: Compression?
    private let source: ByteSource
    private let framing: Framing
    private let allowance: Allowance

    init(_ source: ByteSource, _ framing: Framing, compression: Compression?, allowance: Allowance) {
        self.source = source
        self.framing = framing
        self.compression = compression
        self.allowance = allowance
    }

    package var isTar: Bool { framing == .tar }

    package func forEach(_ visit: (Member) throws -> Void) throws -> [ByteSource] {
        let decompression = compression.map { Decompression(source, as: $0, within: allowance) }
        let recorder = Recorder(input: decompression?.next ?? source.pieces(), alignment: isTar ? framing.alignment : 1)
        let format =
            framing == .tar
            ? archive_read_support_format_tar
            : framing == .ar ? archive_read_support_format_ar : archive_read_support_format_cpio
        let reader = try LibraryReader([format], input: recorder.next)
        var (index, leftovers): (Int, [UInt8]) = (0, try compression == .gzip ? Self.gzipLabels(source) : [])
        var hasOffsets = false
        if framing == .ar { _ = recorder.take(through: 8) }
        while let header = try reader.nextHeader() {
            try allowance.spendMember(nameLength: header.name.count)
            if index == Self.manyMembers, isTar { try allowance.expect(members: countSmallMembers() - index - 1) }
            let padding = recorder.take(
                through: recorder.position + Int64(framing.padding(at: recorder.position).count))
            if padding.contains(where: { $0 > 0x0A }), leftovers.count < Spool.memoryLimit {
                leftovers += padding + [0]
            }
            var member = Member(
                index: index, name: BytePath(member: header.name), kind: header.kind,
                header: recorder.take(through: reader.position), modified: header.modified)
            // Holes are not stored, so the content is only the data.
            // A library's table of symbols has the offsets of the members after it.
            hasOffsets =
                hasOffsets
                || (framing == .ar && ["/ ", "/SYM64/", "__.SYMDEF"].contains { member.header.starts(with: $0.utf8) })
            member.isEditable = !header.isSparse && !hasOffsets
            member.content = try content(of: header, from: reader, recorder: recorder)
            try visit(member)
            index += 1
        }
        _ = recorder.take(through: recorder.position + Int64(framing.padding(at: recorder.position).count))
        return try [recorder.rest(), .memory(leftovers)] + (decompression.map { [$0.remainder] + $0.skipped } ?? [])
    }

    package func rewrite(to sink: @escaping Sink, keepingLeftovers: Bool, edit: (Member) throws -> MemberEdit) throws {
        var remainder: ByteSource?
        func produce(_ sink: @escaping Sink) throws {
            remainder = try rewritePlain(to: sink, keepingLeftovers: keepingLeftovers, edit: edit)
        }
        if let compression { try compression.compress(to: sink, produce) } else { try produce(sink) }
        if keepingLeftovers { try remainder?.forEachPiece(sink) }
    }

    package func hasSigningBlock() -> Bool { false }

    /// The same without compression. Returns what follows the compressed stream.
    @discardableResult
    func rewritePlain(to sink: @escaping Sink, keepingLeftovers: Bool, edit: (Member) throws -> MemberEdit) throws
        -> ByteSource?
    {
        var offset: Int64 = 0
        func put(_ bytes: [UInt8]) throws {
            offset += Int64(bytes.count)
            try sink(bytes)
        }
        if framing == .ar { try put(Array("!<arch>\n".utf8)) }
        let leftovers = try forEach { member in
            let edit = try edit(member)
            guard !edit.isDropped else {
                guard isTar else { return }
                let whiteout = member.name.parent.appending(BytePath(bytes: ".wh.".utf8 + member.name.name.bytes))
                return try put(
                    TarHeader(member.header).globalBytes
                        + (edit.leavesWhiteout ? TarHeader(name: whiteout, size: 0).bytes : []))
            }
            var header = member.header
            if isTar, let attributes = edit.attributes { header = try TarHeader(header).editingAttributes(attributes) }
            if isTar, case .hardLink = member.kind, edit.content != nil { header = TarHeader(header).asFile }
            if isTar, let rename = edit.rename { header = try TarHeader(header).renamed(member, by: rename) }
            if let content = edit.content {
                guard let resized = try framing.header(header, size: member.content.size, for: content) else {
                    throw ScrubJayError(.unsupported, "the size of member \(member.index + 1) cannot be changed")
                }
                header = resized
            }
            try put(header)
            try (edit.content ?? member.content).forEachPiece(put)
            try put(framing.padding(at: offset))
        }
        // A tar ends in two empty blocks, and cpio in an entry of its own.
        let needsEnd = isTar && (!keepingLeftovers || leftovers[0].size == 0)
        if needsEnd, try Self.holdsFurtherTar(leftovers[0]) {
            throw ScrubJayError(
                .unsupported, "another archive follows its end, and has findings",
                hint: "unpack all of it with 'tar -x --ignore-zeros', and sanitize that")
        }
        try (needsEnd ? .memory([UInt8](repeating: 0, count: 1024)) : leftovers[0]).forEachPiece(put)
        return leftovers.dropFirst(2).first
    }

    private static func holdsFurtherTar(_ tail: ByteSource) throws -> Bool {
        var isFound = false
        try tail.forEachPiece { piece in
            isFound =
                isFound
                || stride(from: 0, to: piece.count, by: 512).contains {
                    Framing(head: Array(piece[$0...].prefix(512))) == .tar
                }
        }
        return isFound
    }

    /// For a tar archive, by its headers alone. It stops beyond the limit, or where the members turn out to be large.
    private func countSmallMembers() throws -> Int {
        guard compression != nil || source.size > Allowance.members * 512 else { return 0 }
        let unpacking = Allowance(forSize: source.size, meter: allowance.meter)
        let next = compression.map { Decompression(source, as: $0, within: unpacking).next } ?? source.pieces()
        var count = 0
        // Both count from the start of the archive.
        var header = 0
        var start = 0
        var piece: [UInt8] = []
        while count <= Allowance.members, header <= (count + Self.manyMembers) * 4096 {
            if header + 512 > start + piece.count {
                // Damage is reported where the members are read.
                guard let more = try unlessMalformed(next) else { break }
                let passed = min(header - start, piece.count)
                piece = piece[passed...] + more
                start += passed
                continue
            }
            let offset = header - start
            guard let size = piece.number(in: offset + 124..<offset + 136, radix: 8), size >= 0 else { break }
            if !piece[offset + 156].isAny(of: "xgXLK") { count += 1 }
            header += 512 + (Int(size) + 511) / 512 * 512
        }
        return count
    }

    private func content(of header: LibraryReader.Header, from reader: LibraryReader, recorder: Recorder) throws
        -> ByteSource
    {
        let start = recorder.position
        if compression != nil, !header.isSparse { try allowance.expect(bytes: header.size - (1 << 18)) }
        let spool = compression == nil ? nil : Spool(expecting: header.size)
        while let block = try reader.nextBlock() {
            try spool?.append(block)
            recorder.skip(block.count)
        }
        guard !recorder.isPastEnd else { throw ScrubJayError.damagedArchive }
        return try spool?.finish() ?? source.slice(start..<recorder.position)
    }

    /// The name and the comment in a gzip header.
    private static func gzipLabels(_ source: ByteSource) throws -> [UInt8] {
        let head = try source.read(1 << 12, at: 0)
        guard head.count > 10, head[3] & 0x18 != 0 else { return [] }
        let start = head[3] & 4 == 0 ? 10 : 12 + head.littleEndian(at: 10, size: 2)
        return head.dropFirst(start).split(separator: 0, omittingEmptySubsequences: false).prefix(
            (head[3] & 0x18).nonzeroBitCount
        ).flatMap { $0 + [0] }
    }
}

/// Keeps what libarchive has been given, until its meaning is known.
private final class Recorder {
    /// No member's header is larger.
    private static let limit: Int = 4 << 20

    private let input: () throws -> [UInt8]?
    private var pieces: [ArraySlice<UInt8>] = []
    private var end: Int64 = 0
    /// How far the bytes have been accounted for.
    private(set) var position: Int64 = 0

    private let alignment: Int
    private var realEnd: Int64?

    /// Input that ends short of a multiple of `alignment` is filled up, since umoci leaves a tar's last padding out.
    init(input: @escaping () throws -> [UInt8]?, alignment: Int) {
        self.input = input
        self.alignment = alignment
    }

    /// Whether the filling has been taken for data.
    var isPastEnd: Bool { position > realEnd ?? .max }

    func next() throws -> [UInt8]? {
        guard end - position < Self.limit else {
            throw ScrubJayError(.tooLarge, "a member's header is over \(Self.limit >> 20) MiB")
        }
        let read: [UInt8]? = try input()
        if read == nil { realEnd = realEnd ?? end }
        let piece: [UInt8] = read ?? [UInt8](repeating: 0, count: Int(-end & Int64(alignment - 1)))
        guard !piece.isEmpty else { return nil }
        pieces.append(piece[...])
        end += Int64(piece.count)
        return piece
    }

    func take(through offset: Int64) -> [UInt8] {
        var taken: [UInt8] = []
        advance(by: Int(offset - position)) { taken += $0 }
        return taken
    }

    func skip(_ count: Int) { advance(by: count) { _ in } }

    func rest() throws -> ByteSource {
        let spool = Spool()
        try spool.append(take(through: end))
        while let piece = try input() { try spool.append(piece) }
        return try spool.finish()
    }

    private func advance(by count: Int, passing: (ArraySlice<UInt8>) -> Void) {
        var left = count
        while left > 0, let first = pieces.first {
            let part = first.prefix(left)
            passing(part)
            if part.count == first.count { pieces.removeFirst() } else { pieces[0] = first.dropFirst(left) }
            left -= part.count
            position += Int64(part.count)
        }
    }
}
