import ScrubJayFiles
import ScrubJayFindings
import ScrubJayTrees

/// Gives the names that a copy has, with stand-ins for the addresses and host names in them.
struct Renaming {
    static let reason: String = "an address in its name has a stand-in"

    let rules: ScanRules

    func renamed(_ path: BytePath) throws -> BytePath {
        try BytePath(bytes: renamed(path.bytes, between: BytePath.separator))
    }

    /// For a receipt or a page, which names the source's files. A host may be named as one of their keys or tags is.
    func renamed(text: [UInt8]) throws -> [UInt8] { try renamed(text, between: 0x0A) }

    private func renamed(_ bytes: [UInt8], between separator: UInt8) throws -> [UInt8] {
        guard rules.options.findsPersonalData else { return bytes }
        let parts = try bytes.split(separator: separator, omittingEmptySubsequences: false).map(Array.init).map {
            part in
            let found = try rules.scanner.addresses(in: part).filter { range, _ in
                let opensTag =
                    part[..<range.lowerBound].suffix(2).contains(UInt8(ascii: "<"))
                    && part[range.upperBound...].first?.isAny(of: "> ") == true
                return separator == BytePath.separator
                    || !(opensTag || ["\":", "\" :"].contains { part[range.upperBound...].starts(with: $0.utf8) })
            }
            return rules.book.renamed(part, at: found)
        }
        return Array(parts.joined(separator: [separator]))
    }

    func changes(_ member: Member) throws -> Bool { try member.names.contains { try renamed($0) != $0 } }
}
