import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// Makes a package's own list of checksums true again, once its members have changed: a wheel's `RECORD`, or a Debian package's
/// `md5sums`.
package struct ChecksumRenewal {
    private typealias Sums = [BytePath: (digest: [UInt8], size: Int64)]

    private let source: ByteSource
    private let list: BytePath
    private let meter: Meter

    /// `list` is the wheel's `RECORD`, or `debian-binary`.
    package init(of source: ByteSource, list: BytePath, meter: Meter) {
        self.source = source
        self.list = list
        self.meter = meter
    }

    package func write(to sink: @escaping Sink) throws {
        guard let archive = try open(source) else { return try source.forEachPiece(sink) }
        guard list == "debian-binary" else {
            let sums = try sums(of: archive, by: .sha256)
            return try replace(list, in: archive, to: sink) { Self.renewed(record: $0, by: sums) }
        }
        var sums: Sums?
        _ = try archive.forEach {
            if $0.name.hasPrefix("data.tar") { sums = try open($0.content).map { try self.sums(of: $0, by: .md5) } }
        }
        try archive.rewrite(to: sink, keepingLeftovers: true) { member in
            var edit = MemberEdit()
            guard member.name.hasPrefix("control.tar"), let sums, let control = try open(member.content) else {
                return edit
            }
            let spool = Spool()
            try replace("md5sums", in: control, to: spool.append) { Self.renewed(md5sums: $0, by: sums) }
            edit.content = try spool.finish()
            return edit
        }
    }

    private func open(_ source: ByteSource) throws -> (any EditableArchive)? {
        try source.archive(
            head: source.read(512, at: 0), within: Allowance(forSize: source.size, meter: meter, passes: 2))
            as? any EditableArchive
    }

    private func sums(of archive: some Archive, by algorithm: Fingerprint) throws -> Sums {
        var sums: Sums = [:]
        _ = try archive.forEach { member in
            if case .hardLink(let target) = member.kind { return sums[member.name] = sums[target] }
            guard let digest = try algorithm.of(member.content) else {
                throw ScrubJayError(
                    .unsupported,
                    "libcrypto is set up without \(String(describing: algorithm)), so its checksums cannot be renewed")
            }
            sums[member.name] = (digest, member.content.size)
        }
        return sums
    }

    /// `renew` gives each line anew without its line end, or nil for one that goes.
    private func replace(
        _ name: BytePath, in archive: some EditableArchive, to sink: @escaping Sink, renew: ([UInt8]) -> [UInt8]?
    ) throws {
        try archive.rewrite(to: sink, keepingLeftovers: true) { member in
            var edit = MemberEdit()
            guard member.name == name, member.isEditable else { return edit }
            let lines = try member.content.read(64 << 20, at: 0).split(separator: 0x0A)
            edit.content = .memory(
                lines.flatMap { line -> [UInt8] in
                    let ending: [UInt8] = line.last == 0x0D ? [0x0D, 0x0A] : [0x0A]
                    return renew(line.dropLast(ending.count - 1)).map { $0 + ending } ?? []
                })
            return edit
        }
    }

    /// `path,sha256=DIGEST,size`, with the path in quotes if it has a comma.
    private static func renewed(record line: [UInt8], by sums: Sums) -> [UInt8]? {
        let fields = line.split(separator: UInt8(ascii: ","), omittingEmptySubsequences: false)
        guard fields.count >= 3, !fields[fields.count - 2].isEmpty else { return line }
        let path = line[..<(fields[fields.count - 2].startIndex - 1)]
        let name =
            path.first == UInt8(ascii: "\"")
            ? Array(path.dropFirst().dropLast()).replacing("\"\"".utf8, with: "\"".utf8) : Array(path)
        guard let (digest, size) = sums[BytePath(member: name)] else { return nil }
        return Array(path) + ",sha256=".utf8 + Base64.forURLs(Base64.encode(digest)).dropLast() + ",\(size)".utf8
    }

    /// A digest, two blanks and a path.
    private static func renewed(md5sums line: [UInt8], by sums: Sums) -> [UInt8]? {
        sums[BytePath(member: line.dropFirst(34))].map { $0.digest.hexDigits(uppercase: false) + line.dropFirst(32) }
    }
}
