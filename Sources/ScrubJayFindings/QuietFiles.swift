import ScrubJayFiles
import ScrubJayScan
import Synchronization

/// The files in which a scan on all cores has found nothing that counts, so that the walk which decides need not read them.
///
/// No verdict rests on it, since the closing scan reads every file.
package final class QuietFiles: Sendable {
    private let threshold: Severity
    private let keys: Mutex<Set<Int>> = Mutex([])

    package init(below threshold: Severity) { self.threshold = threshold }

    func note(_ report: ScanReport, of entry: Entry) {
        guard !report.findings.contains(where: { $0.severity >= threshold }) else { return }
        let key = Self.key(of: entry)
        keys.withLock { _ = $0.insert(key) }
    }

    func has(_ entry: Entry) -> Bool {
        let key = Self.key(of: entry)
        return keys.withLock { $0.contains(key) }
    }

    private static func key(of entry: Entry) -> Int {
        var hasher = Hasher()
        hasher.combine(entry.path)
        hasher.combine(entry.status.identity)
        hasher.combine(entry.status.size)
        hasher.combine(entry.status.stamp.modified)
        return hasher.finalize()
    }
}
