import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan
import ScrubJayTrees
import ScrubJayVault

/// What must be kept of a member until its archive's lists are known, which may come after it.
struct VouchingClaim: Sendable, BitwiseCopyable {
    let index: Int
    let checksums: Checksums
    let coverage: Coverage
    /// A source of Python's and what is compiled from it have the same one, if the size fits.
    private let kin: Int?
    private let looseKin: Int?
    private let isCompiled: Bool

    /// Nil for a member that nothing can vouch for.
    init?(_ member: Member, coverage: Coverage) throws {
        let (name, content) = (member.name, member.content)
        guard content.size > 0, !name.isDotenv else { return nil }
        index = member.index
        self.coverage = coverage
        checksums = try Checksums(of: content, by: name.mayBeSystems ? [.md5, .sha1, .sha256] : [.sha256])
        isCompiled = name.pythonSource != nil
        if let source = name.pythonSource {
            kin = try [AnyHashable(source), content.sizeOfPythonSource()].hashValue
            looseKin = nil
        } else {
            let isSource = name.removing(suffix: ".py") != nil
            kin = isSource ? [AnyHashable(name), Int64?.some(content.size)].hashValue : nil
            looseKin = isSource ? [AnyHashable(name), Int64?.none].hashValue : nil
        }
    }

    /// All the claims of one archive. A long list lies in a temporary file.
    struct List: Sendable {
        fileprivate let records: ByteSource

        init(_ spool: Spool) throws { records = try spool.finish() }

        /// Visits each claim that a package vouches for, with its name.
        func forEachVouched(by ledger: PackageLedger, _ body: (VouchingClaim, String) -> Void) throws {
            guard !ledger.isEmpty else { return }
            var sources: [Int: String] = [:]
            try forEach { claim in
                guard let name = ledger.package(with: claim.checksums) else { return }
                body(claim, name)
                for kin in [claim.kin, claim.looseKin] where !claim.isCompiled { if let kin { sources[kin] = name } }
            }
            try forEach { claim in
                guard claim.isCompiled, ledger.package(with: claim.checksums) == nil else { return }
                if let name = claim.kin.flatMap({ sources[$0] }) { body(claim, name) }
            }
        }

        private func forEach(_ body: (VouchingClaim) -> Void) throws {
            let size = MemoryLayout<VouchingClaim>.stride
            for offset in stride(from: 0, to: records.size, by: 256 * size) {
                try records.read(256 * size, at: offset).withUnsafeBytes { page in
                    for start in stride(from: 0, to: page.count, by: size) {
                        body(page.loadUnaligned(fromByteOffset: start, as: VouchingClaim.self))
                    }
                }
            }
        }
    }

    func append(to spool: Spool) throws { try [self].withUnsafeBytes(spool.append) }
}
