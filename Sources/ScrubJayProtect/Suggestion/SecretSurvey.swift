import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayTrees

/// Tells what can be done about the secrets in one file.
struct SecretSurvey {
    enum Outcome {
        /// These entries can be lifted, and then nothing that is rated high is left.
        case liftable([String])
        case embedded([String])
        /// These places may hold secrets, but `lift` would not take them unasked.
        case doubtful([String])
        case nothing
    }

    private static let sizeLimit: Int64 = 16 << 20
    let finder: LeakFinder
    let meter: Meter

    func outcome(for file: StoredFile) throws -> Outcome {
        guard file.entry.status.size <= Self.sizeLimit else { return .nothing }
        let found = try findings(in: ByteSource(file.file()), of: file.entry)
        let high: [Finding] = found.filter { $0.severity == .high }
        guard !high.isEmpty else { return found.isEmpty ? .nothing : .doubtful(Self.places(of: found)) }
        // A file that cannot be edited, for whatever cause, is protected whole.
        guard let document = try? EditableDocument(file: file.file(), name: file.entry.path),
            let (entries, rest) = try? document.lifting(
                finder.vantage(at: document.name, meter: meter).secrets(in: document)),
            try !findings(in: .memory(rest), of: file.entry).contains(where: { $0.severity == .high })
        else { return .embedded(Self.places(of: high)) }
        return .liftable(
            entries.map { finder.rules.censor.keyPath($0.keyPath).printable })
    }

    private func findings(in source: ByteSource, of entry: Entry) throws -> [Finding] {
        try finder.examine(source, path: entry.path, fullPath: entry.fullPath, meter: meter).findings.filter(
            \.mayBeSecret)
    }

    private static func places(of findings: [Finding]) -> [String] {
        var seen: Set<String> = []
        return findings.map { $0.location.isEmpty ? $0.line.map { "line \($0)" } ?? $0.rule : $0.location }.filter {
            seen.insert($0).inserted
        }
    }
}

extension [String] {
    /// The first few, for a sentence.
    var abridged: String { prefix(6).joined(separator: ", ") + (count > 6 ? " and \(count - 6) more" : "") }
}
