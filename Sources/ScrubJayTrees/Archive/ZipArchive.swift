internal import CScrubJayArchive
import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// A zip file, and so also a jar, a wheel or an office document.
struct ZipArchive: EditableArchive {
    /// Where a member lies: its local header, its data, and the end of any sizes after that.
    private typealias Extent = (header: [UInt8], data: Range<Int64>, end: Int64)

    private static let memberMagic: [UInt8] = [0x50, 0x4B, 3, 4]

    private let source: ByteSource
    private let allowance: Allowance

    init(_ source: ByteSource, allowance: Allowance) {
        self.source = source
        self.allowance = allowance
    }

    /// One that follows a program is known by its end.
    static func isOne(_ source: ByteSource, head: [UInt8]) throws -> Bool {
        guard !head.starts(with: memberMagic) else { return true }
        let reach: Int64 = head.starts(with: "#!".utf8) || head.starts(with: "MZ".utf8) ? 1 << 16 : 1 << 10
        guard
            try source.read(Int(reach), at: max(0, source.size - reach)).offset(of: ZipDirectory.endMagic, from: 0)
                != nil,
            let first = try unlessMalformed({ try ZipDirectory(source).entries()() })
        else { return false }
        return try source.read(4, at: Int64(first.offset)) == memberMagic
    }

    func forEach(_ visit: (Member) throws -> Void) throws -> [ByteSource] {
        let directory = try ZipDirectory(source)
        var leftovers: [ByteSource] = [.memory(directory.comment), .memory(directory.trailer)]
        var (offset, hasStray): (Int64, Bool) = (0, false)
        func pass(to end: Int64) throws {
            guard end >= offset else { throw ScrubJayError(.damaged, "its members overlap") }
            guard end > offset else { return }
            leftovers.append(source.slice(offset..<end))
            hasStray = try hasStray || source.read(4, at: offset) == Self.memberMagic
        }
        try allowance.expect(members: directory.count)
        try directory.forEachByOffset { entry in
            try allowance.spendMember(nameLength: entry.name.count)
            let extent = try extent(of: entry)
            try pass(to: Int64(entry.offset))
            offset = extent.end
            try visit(member(entry, at: extent))
        }
        try pass(to: Int64(directory.start))
        if hasStray { throw ScrubJayError(.damaged, "it holds a member that its list does not name") }
        return leftovers
    }

    func rewrite(to sink: @escaping Sink, keepingLeftovers: Bool, edit: (Member) throws -> MemberEdit) throws {
        let directory = try ZipDirectory(source)
        var offset = 0
        var count = 0
        let records = Spool()
        var isAndroids = false
        try directory.forEachByOffset { isAndroids = isAndroids || $0.name.elementsEqual("AndroidManifest.xml".utf8) }
        // The list keeps its order, so a record waits here for those that stood before it.
        var waiting: [Int: [UInt8]] = [:]
        var listed = 0
        func list(_ record: [UInt8], at index: Int) throws {
            waiting[index] = record
            while let next = waiting.removeValue(forKey: listed) {
                try records.append(next)
                listed += 1
            }
        }
        func put(_ bytes: [UInt8]) throws {
            offset += bytes.count
            try sink(bytes)
        }
        // What comes before the first member may be a program, and always stays.
        var done: Int64 = 0
        func pass(to end: Int) throws {
            if keepingLeftovers || done == 0 { try source.slice(done..<max(done, Int64(end))).forEachPiece(put) }
        }
        try directory.forEachByOffset { entry in
            let extent = try extent(of: entry)
            try pass(to: entry.offset)
            done = extent.end
            let member = try member(entry, at: extent)
            var edit = try edit(member)
            if member.obstacle != nil { edit.rename = nil }
            guard !edit.isDropped else { return try list([], at: entry.index) }
            guard max(offset, entry.size, entry.packedSize, Int(edit.content?.size ?? 0)) < 0xF000_0000 else {
                throw ScrubJayError(
                    .tooLarge, "a zip file with sizes or offsets beyond 32 bits cannot be written",
                    hint: "unpack it, and sanitize the directory")
            }
            var record = entry.narrowRecord
            record.put(littleEndian: offset - directory.base, at: 42, size: 4)
            let name = try edit.rename?(BytePath(bytes: Array(entry.name))).bytes
            if let name { Self.rename(&record, to: name) }
            let content = edit.content ?? (name == nil ? nil : member.content)
            let (header, data) =
                try content.map { try Self.pack($0, record: &record) } ?? (
                    extent.header, source.slice(extent.data.lowerBound..<extent.end)
                )
            try put(Self.aligned(header, at: offset, to: isAndroids ? Self.alignment(of: entry, at: extent) : 1))
            try data.forEachPiece(put)
            try list(record, at: entry.index)
            count += 1
        }
        try pass(to: directory.start)
        let start = offset
        try records.finish().forEachPiece(put)
        try put(
            ZipDirectory.end(
                count: count, size: offset - start, offset: start - directory.base,
                comment: keepingLeftovers ? directory.comment : []))
        if keepingLeftovers { try put(directory.trailer) }
    }

    func names() throws -> [BytePath] {
        var names: [BytePath] = []
        try ZipDirectory(source).forEachByOffset { names.append(BytePath(member: $0.name)) }
        return names
    }

    func hasSigningBlock() throws -> Bool {
        try source.read(16, at: max(0, Int64(ZipDirectory(source).start) - 16)).elementsEqual("APK Sig Block 42".utf8)
    }

    /// A script, a program, a Java module or a browser's extension only comes before it. With data on both sides, it lies in something else.
    func isEmbedded() throws -> Bool {
        let head = try source.read(4, at: 0)
        guard !head.starts(with: "PK".utf8) else { return false }
        let followsProgram = ["#!", "MZ", "\u{7F}ELF", "JM", "Cr24"].contains { head.starts(with: $0.utf8) }
        return try !followsProgram || !ZipDirectory(source).trailer.isEmpty
    }

    /// Android maps what is stored, and so wants it at a multiple of 4, and a library at one of a page's size.
    private static func alignment(of entry: ZipDirectory.ListedFile, at extent: Extent) -> Int {
        guard entry.method == 0, entry.size > 0 else { return 1 }
        let wanted = entry.name.suffix(3).elementsEqual(".so".utf8) ? [1 << 14, 1 << 12, 4] : [4]
        return wanted.first { extent.data.lowerBound.isMultiple(of: Int64($0)) } ?? 1
    }

    /// A local header that is to be written at `offset`, with zeros after its extra fields so that the data is aligned.
    private static func aligned(_ header: [UInt8], at offset: Int, to alignment: Int) -> [UInt8] {
        let padding = -(offset + header.count) & (alignment - 1)
        let extra = header.littleEndian(at: 28, size: 2) + padding
        guard extra <= 0xFFFF else { return header }
        var padded = header + repeatElement(0, count: padding)
        padded.put(littleEndian: extra, at: 28, size: 2)
        return padded
    }

    /// Its extra fields go, since one of them may repeat the name.
    private static func rename(_ record: inout [UInt8], to name: [UInt8]) {
        record.replaceSubrange(
            46..<46 + record.littleEndian(at: 28, size: 2) + record.littleEndian(at: 30, size: 2), with: name)
        record.put(littleEndian: name.count, at: 28, size: 2)
        record.put(littleEndian: 0, at: 30, size: 2)
    }

    /// What was stored stays stored, as a jar inside a jar must. All else is deflated.
    private static func pack(_ content: ByteSource, record: inout [UInt8]) throws -> (header: [UInt8], data: ByteSource)
    {
        let isStored = record.littleEndian(at: 10, size: 2) == 0
        let spool = Spool()
        let deflater = Deflater(to: spool.append)
        var sum: UInt32 = 0
        try content.forEachPiece {
            sum = CRC.ieee($0[...], continuing: sum)
            if !isStored { try deflater.write($0) }
        }
        try deflater.finish()
        let packed = try isStored ? content : spool.finish()
        // Of the flags, only the one for a name in UTF-8 still holds.
        let fields: [(offset: Int, size: Int, value: Int)] = [
            (6, 2, 20), (8, 2, record.littleEndian(at: 8, size: 2) & 0x800), (10, 2, isStored ? 0 : 8),
            (16, 4, Int(sum)),
            (20, 4, Int(packed.size)), (24, 4, Int(content.size)),
        ]
        for field in fields { record.put(littleEndian: field.value, at: field.offset, size: field.size) }
        let name = record[46..<46 + record.littleEndian(at: 28, size: 2)]
        return (memberMagic + record[6..<30] + [0, 0] + name, packed)
    }

    private func extent(of entry: ZipDirectory.ListedFile) throws -> Extent {
        let fixed = try source.read(30, at: Int64(entry.offset))
        guard fixed.starts(with: Self.memberMagic) else { throw ScrubJayError.damagedArchive }
        let header = try source.read(
            30 + fixed.littleEndian(at: 26, size: 2) + fixed.littleEndian(at: 28, size: 2), at: Int64(entry.offset))
        let start = Int64(entry.offset + header.count)
        let end = start + Int64(entry.packedSize)
        guard entry.flags & 8 != 0 else { return (header, start..<end, end) }
        // The sizes after the data have a mark or none, and four bytes each or eight.
        let after = try source.read(28, at: end)
        let mark = after.starts(with: [0x50, 0x4B, 7, 8]) ? 4 : 0
        let isWide =
            !after.dropFirst(mark + 12).starts(with: [0x50, 0x4B])
            && after.dropFirst(mark + 20).starts(with: [0x50, 0x4B])
        return (header, start..<end, end + Int64(mark + (isWide ? 20 : 12)))
    }

    private func member(_ entry: ZipDirectory.ListedFile, at extent: Extent) throws -> Member {
        var member = Member(
            index: entry.index, name: BytePath(member: entry.name), kind: Self.kind(of: entry),
            header: extent.header + entry.record[46...], modified: entry.modified)
        do {
            guard entry.flags & 1 == 0 else { throw ScrubJayError(.unsupported, "it is encrypted") }
            // Other programs go by the member's own header, and may see other content.
            guard extent.header.littleEndian(at: 8, size: 2) == entry.method else {
                throw ScrubJayError(.damaged, "its header and the list of members disagree on how it is packed")
            }
            member.content = try entry.method == 0 ? source.slice(extent.data) : unpack(entry, at: extent)
            if entry.method == 0 { try requireChecksum(of: entry, member.content) }
        } catch let error as ScrubJayError where [.damaged, .unsupported].contains(error.code) {
            member.obstacle = error.message
            member.storedSize = Int64(entry.packedSize)
            member.isEditable = false
        }
        // A link's target is its content.
        if entry.isLink { member.kind = .link(to: BytePath(bytes: try member.content.read(4096, at: 0))) }
        return member
    }

    private static func kind(of entry: ZipDirectory.ListedFile) -> Member.Kind {
        entry.name.last == BytePath.separator && entry.size == 0 ? .directory : .file
    }

    /// libarchive does this for what it unpacks.
    private func requireChecksum(of entry: ZipDirectory.ListedFile, _ content: ByteSource) throws {
        var sum: UInt32 = 0
        try content.forEachPiece { sum = CRC.ieee($0[...], continuing: sum) }
        guard sum == entry.record.littleEndian(at: 16, size: 4) else {
            throw ScrubJayError(.damaged, "its checksum is wrong")
        }
    }

    private func unpack(_ entry: ZipDirectory.ListedFile, at extent: Extent) throws -> ByteSource {
        try allowance.expect(bytes: Int64(entry.size))
        // libarchive gets the member as a plain file of the listed sizes, so that no name or mode has a say in it.
        var header: [UInt8] =
            Self.memberMagic + entry.record[6..<28] + [1, 0, 20, 0, UInt8(ascii: "a"), 1, 0, 16, 0]
            + repeatElement(0, count: 16)
        header[6] &= ~8
        header.replaceSubrange(18..<26, with: repeatElement(0xFF, count: 8))
        header.put(littleEndian: entry.size, at: 35, size: 8)
        header.put(littleEndian: entry.packedSize, at: 43, size: 8)
        var first: [UInt8]? = header
        let data = source.slice(extent.data).pieces()
        let reader = try LibraryReader([archive_read_support_format_zip_streamable]) { try first.take() ?? data() }
        guard try reader.nextHeader() != nil else { throw ScrubJayError.damagedArchive }
        let spool = Spool(expecting: Int64(entry.size))
        while let block = try reader.nextBlock() {
            try allowance.spend(bytes: block.count)
            try spool.append(block)
        }
        return try spool.finish()
    }
}
