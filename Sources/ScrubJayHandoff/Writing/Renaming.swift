import ScrubJayFiles
import ScrubJayFindings
import ScrubJayTrees

/// Gives the names that a copy has, with stand-ins for the addresses and host names in them.
struct Renaming {
    static let reason: String = "an address in its name has a stand-in"

    let rules: ScanRules

    func renamed(_ path: BytePath) throws -> BytePath {
        guard rules.options.findsPersonalData else { return path }
        let names = try path.bytes.split(separator: BytePath.separator, omittingEmptySubsequences: false).map(
            Array.init
        ).map {
            try rules.book.renamed($0, at: rules.scanner.addresses(in: $0))
        }
        return BytePath(bytes: Array(names.joined(separator: [BytePath.separator])))
    }

    func changes(_ member: Member) throws -> Bool { try member.names.contains { try renamed($0) != $0 } }
}
