import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan
import ScrubJayVault
import Synchronization

/// What the scanner has found in each content, by a hash of that. A run of `sanitize` meets the same bytes three times: when it
/// looks for secrets to follow, when it decides, and in the result.
///
/// It is keyed by all that a scan depends on, so it never stands in for a look at other bytes.
package final class ScanMemory: Sendable {
    private struct Entry {
        var reading: Coverage.Kind
        var isFlat: Bool
        /// Whether the scanner has had the followed values.
        var hasFollowed: Bool
        var isQuiet: Bool
    }

    private struct State {
        var entries: [Digest: Entry] = [:]
        var scans: [Digest: FileScan] = [:]
        var matchCount: Int = 0
        var decoded: [Digest: [UInt8]] = [:]
        var decodedSize: Int = 0
    }

    /// Beyond these, content is simply scanned again.
    private static let entryLimit: Int = 1_500_000
    private static let matchLimit: Int = 10_000
    private static let decodedLimit: Int = 24 << 20
    private static let sizeLimit: Int64 = 1 << 35

    private let tagger: ContentTagger
    private let state: Mutex<State> = Mutex(State())

    package init() throws { tagger = try ContentTagger() }

    /// `scan` does the work where there is no answer.
    func scan(
        _ source: ByteSource, head: [UInt8], at place: ContentPlace, rules: ScanRules, meter: Meter,
        or scan: () throws -> FileScan
    ) throws -> FileScan {
        guard source.size <= Self.sizeLimit,
            let bearing = rules.scanner.bearing(of: place.fullPath, head: head, provenance: place.provenance),
            case let name = place.fullPath.name.bytes,
            let key = try tagger.tag(of: source, after: name.lengthPrefixed + Array(bearing.utf8).lengthPrefixed)
                .flatMap(Digest.init)
        else { return try scan() }
        func holdsKnownValue() throws -> Bool {
            try rules.scanner.holdsKnownValue(source)
                || rules.scanner.holdsKnownValue(.memory(state.withLock { $0.decoded[key] } ?? []))
        }
        if var (entry, known) = recall(key),
            try entry.hasFollowed == rules.follows || (entry.isFlat && !holdsKnownValue())
        {
            if entry.hasFollowed != rules.follows {
                entry.hasFollowed = rules.follows
                state.withLock { $0.entries[key] = entry }
            }
            try meter.advance(source.size)
            known.reading = entry.reading
            return known
        }
        let result = try scan()
        remember(result, as: key, hasFollowed: rules.follows)
        return result
    }

    private func recall(_ key: Digest) -> (Entry, FileScan)? {
        state.withLock { state in
            guard let entry = state.entries[key], let scan = entry.isQuiet ? FileScan() : state.scans[key] else {
                return nil
            }
            return (entry, scan)
        }
    }

    private func remember(_ scan: FileScan, as key: Digest, hasFollowed: Bool) {
        state.withLock { state in
            state.matchCount -= state.scans.removeValue(forKey: key).map { $0.matches.count + 1 } ?? 0
            guard state.entries.count < Self.entryLimit || state.entries[key] != nil else { return }
            let hasRoom = scan.decoded.isEmpty || state.decodedSize < Self.decodedLimit
            if hasRoom, !scan.decoded.isEmpty {
                state.decoded[key] = scan.decoded
                state.decodedSize += scan.decoded.count + 100
            }
            state.entries[key] = Entry(
                reading: scan.reading, isFlat: scan.isFlat && hasRoom, hasFollowed: hasFollowed, isQuiet: scan.isQuiet)
            guard !scan.isQuiet, state.matchCount + scan.matches.count < Self.matchLimit else { return }
            state.scans[key] = scan
            state.scans[key]?.decoded = []
            state.matchCount += scan.matches.count + 1
        }
    }
}
