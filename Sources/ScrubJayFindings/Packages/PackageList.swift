import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees
import ScrubJayVault

/// The checksums that a package manager has recorded of one package's files.
struct PackageList: Sendable {
    /// Where the system's package managers keep their lists, from the top of a root file system.
    static let systemPlaces: [BytePath] = [
        "var/lib/dpkg", "var/lib/dpkg/info", "var/lib/dpkg/status.d", "lib/apk/db", "usr/lib/apk/db", "var/lib/rpm",
        "usr/lib/sysimage/rpm",
    ]
    static let pacmanPlace: BytePath = "var/lib/pacman/local"
    private static let sizeLimit: Int = 64 << 20

    /// Such as `dpkg:bash`.
    let name: String
    let algorithm: Fingerprint
    let digests: [Digest]

    private init(_ manager: String, _ name: some Collection<UInt8>, _ algorithm: Fingerprint, _ digests: [Digest]) {
        self.name = "\(manager):\(Array(name.prefix(200)).lossyText.printable)"
        self.algorithm = algorithm
        self.digests = digests
    }

    /// None if the file is no list. One that cannot be understood vouches for nothing.
    static func lists(at path: BytePath, content: () throws -> ByteSource) throws -> [PackageList] {
        func text() throws -> [UInt8] { try content().read(sizeLimit, at: 0) }
        let (name, folder) = (path.name, path.parent)
        if name == "RECORD", let package = folder.name.removing(suffix: ".dist-info") {
            return [try python(package, text())]
        }
        if folder.name == "conda-meta", let package = name.removing(suffix: ".json") {
            return try conda(package, text())
        }
        if name == "paths.json", folder.name == "info" { return try conda(folder.parent.name, text()) }
        if let package = name.removing(suffix: ".md5sums"), folder.parent.name == "dpkg" {
            let digests = try text().split(separator: 0x0A).compactMap { Digest(hex: $0.prefix(32)) }
            return [PackageList("dpkg", package.bytes.prefix { $0 != UInt8(ascii: ":") }, .md5, digests)]
        }
        if name == "status", folder.name == "dpkg" { return try settings(ofDpkg: text()) }
        if name == "installed", folder.name == "db", folder.parent.name == "apk" { return try apk(text()) }
        if name == "rpmdb.sqlite" { return try rpm(content()) }
        guard name == "mtree", folder.parent.name == "local", folder.parent.parent.name == "pacman" else { return [] }
        return try pacman(folder.name, content())
    }

    /// Whether it is what conda writes beside a package that it has fetched and unpacked.
    static func isCondasReceipt(_ path: BytePath, content: () throws -> ByteSource) throws -> Bool {
        guard path.name == "repodata_record.json", path.parent.name == "info" else { return false }
        let text = try content().read(sizeLimit, at: 0)
        return (try? JSONNode.parse(text))?["url"]?.string?.hasPrefix("http") == true
    }

    /// Lines of `path,sha256=DIGEST,size`.
    private static func python(_ package: BytePath, _ text: [UInt8]) -> PackageList {
        PackageList(
            "python", package.bytes, .sha256,
            text.values(after: ",sha256=", count: 43).compactMap { Base64.decode(Array($0)).flatMap(Digest.init) })
    }

    /// One that was built on this machine is the user's own. A file into which conda has written its prefix has a second checksum.
    private static func conda(_ package: BytePath, _ text: [UInt8]) -> [PackageList] {
        guard let list = try? JSONNode.parse(text), list["url"]?.string?.hasPrefix("file:") != true else { return [] }
        let files = (list["paths_data"] ?? list)["paths"]?.array ?? []
        let digests = files.flatMap { [$0["sha256"]?.string, $0["sha256_in_prefix"]?.string] }.compactMap {
            $0.flatMap { Digest(hex: $0.utf8) }
        }
        return [PackageList("conda", package.bytes, .sha256, digests)]
    }

    /// A package's files in `etc` are not in its own list, but under `Conffiles:`, as lines of a blank, a path and a checksum.
    private static func settings(ofDpkg status: [UInt8]) -> [PackageList] {
        paragraphs(of: status).compactMap { lines in
            let digests = lines.filter { $0.starts(with: " /".utf8) }.compactMap { line in
                line.split(separator: 0x20).lazy.filter { $0.count == 32 }.compactMap(Digest.init(hex:)).first
            }
            return digests.isEmpty
                ? nil : PackageList("dpkg", lines[0].dropFirst("Package: ".utf8.count), .md5, digests)
        }
    }

    /// `P:` names a package, and `Z:Q1` begins the SHA-1 of a file in base64.
    private static func apk(_ text: [UInt8]) -> [PackageList] {
        paragraphs(of: text).flatMap { lines in
            [("Z:Q1", Fingerprint.sha1), ("Z:Q2", .sha256)].map { mark, algorithm in
                let digests = lines.filter { $0.starts(with: mark.utf8) }.compactMap {
                    Base64.decode(Array($0.dropFirst(4))).flatMap(Digest.init)
                }
                return PackageList(
                    "apk", lines.first { $0.starts(with: "P:".utf8) }?.dropFirst(2) ?? [], algorithm, digests)
            }
        }
    }

    private static func pacman(_ package: BytePath, _ packed: ByteSource) throws -> [PackageList] {
        let stream = Decompression(packed, as: .gzip, within: Allowance(forSize: 0, meter: Meter()))
        guard let text = try? stream.whole().read(sizeLimit, at: 0) else { return [] }
        return [
            PackageList(
                "pacman", package.bytes, .sha256,
                text.values(after: " sha256digest=", count: 64).compactMap(Digest.init(hex:)))
        ]
    }

    private static func rpm(_ database: ByteSource) throws -> [PackageList] {
        var reader = try SQLiteReader(database, head: database.read(512, at: 0), database: nil)
        var lists: [PackageList] = []
        try reader?.read(rowLimit: sizeLimit, carving: { _ in false }) { item in
            guard case .row(let row) = item, !row.isDeleted, row.table?.name.elementsEqual("Packages".utf8) == true,
                let header = row.values.last?.bytes
            else { return }
            let digests = strings(tagged: 1035, in: header).filter { $0.count == 64 }.compactMap(Digest.init(hex:))
            lists.append(PackageList("rpm", strings(tagged: 1000, in: header).first ?? [], .sha256, digests))
        }
        return lists
    }

    /// A header is the number of its entries, the size of their data, the entries (a tag, a type, an offset and a count), and the data.
    private static func strings(tagged tag: UInt64, in header: [UInt8]) -> [ArraySlice<UInt8>] {
        let data = min(header.count, 8 + 16 * Int(header.bigEndian(at: 0, size: 4) ?? 0))
        guard let entry = stride(from: 8, to: data, by: 16).first(where: { header.bigEndian(at: $0, size: 4) == tag }),
            let offset = header.bigEndian(at: entry + 8, size: 4), let count = header.bigEndian(at: entry + 12, size: 4)
        else { return [] }
        return header.dropFirst(data + Int(offset)).split(
            separator: 0, maxSplits: Int(count), omittingEmptySubsequences: false
        ).dropLast()
    }

    private static func paragraphs(of text: [UInt8]) -> [ArraySlice<ArraySlice<UInt8>>] {
        text.split(separator: 0x0A, omittingEmptySubsequences: false).split(separator: []).map { ArraySlice(Array($0)) }
    }
}

extension [UInt8] {
    fileprivate func values(after mark: String, count: Int) -> [ArraySlice<UInt8>] {
        let mark = Array(mark.utf8)
        var values: [ArraySlice<UInt8>] = []
        while let start = offset(of: mark, from: values.last?.startIndex ?? 0) {
            values.append(self[(start + mark.count)...].prefix(count))
        }
        return values
    }
}
