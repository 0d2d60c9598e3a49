import ScrubJayFiles
import ScrubJayFormats

/// The digests of the files that a root file system's packages have brought, as dpkg lists them.
package struct SystemPackages: Sendable {
    /// Where dpkg keeps its lists, and where images without dpkg keep them.
    package static let places: [BytePath] = ["var/lib/dpkg/info", "var/lib/dpkg/status.d"]
    /// The databases of other package managers.
    static let opaquePlaces: [BytePath] = ["var/lib/rpm", "usr/lib/sysimage/rpm", "lib/apk/db", "var/lib/pacman"]

    /// Where package managers keep their records.
    package static let recordPlaces: [BytePath] = opaquePlaces + ["var/lib/dnf", "var/lib/yum", "var/cache/dnf"]

    /// Whether its package database cannot be read here, so that only a file's path tells.
    var isOpaque: Bool = false
    private var digests: Set<UInt128> = []

    func vouch(for digest: [UInt8]?) -> Bool {
        digest.flatMap { UInt128($0.hex, radix: 16) }.map(digests.contains) == true
    }

    package mutating func note(_ path: BytePath, content: () throws -> ByteSource) throws {
        if Self.opaquePlaces.contains(where: path.isWithin) { isOpaque = true }
        guard path.removing(suffix: ".md5sums") != nil, Self.places.contains(path.parent), digests.count < 4_000_000
        else { return }
        let lines = try content().read(16 << 20, at: 0).split(separator: 0x0A)
        digests.formUnion(lines.compactMap { UInt128(String(decoding: $0.prefix(32), as: UTF8.self), radix: 16) })
    }

    package mutating func add(_ other: SystemPackages) {
        isOpaque = isOpaque || other.isOpaque
        digests.formUnion(other.digests)
    }
}
