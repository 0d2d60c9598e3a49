import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan
import ScrubJayTrees

/// Chooses what to do about a secret that is known only by its key, by what the file allows.
struct Advice {
    private let isDatabase: Bool
    private let isMaskable: Bool
    /// The entries with a finding that could be taken out one by one. Nil if the file cannot be edited at all.
    private var removable: [Match]?
    /// Whether a `lift` rule without keys would work.
    private var isLiftable: Bool = false

    init(for source: ByteSource, at path: BytePath, scanner: Scanner, meter: Meter) throws {
        let head = try source.read(512, at: 0)
        isDatabase = SQLiteFile.hasMagic(head) || Sidecar.mainName(of: path.name) != nil
        isMaskable = Masker.canMask(head)
        guard !isDatabase, source.size <= 1 << 20 else { return }
        let bytes = try source.read(Int(source.size), at: 0)
        // Why an edit would be refused is for the plan to say.
        guard let document = try? EditableDocument(bytes, name: path) else { return }
        let found = try scanner.scan(entriesOf: document.document, path: path, meter: meter).matches.filter {
            $0.keyPath != nil
        }
        func canRemove(_ matches: [Match]) -> Bool { (try? document.removing(matches.compactMap(\.keyPath))) != nil }
        isLiftable = canRemove(found.filter { $0.severity == .high })
        removable = canRemove(found) ? found : found.prefix(32).filter { canRemove([$0]) }
    }

    func fix(for match: Match) -> String {
        if isDatabase {
            return match.isRemnant
                ? "it is in a database's deleted data: rebuild the database with 'scrubjay sanitize'"
                : "it is in a database: protect that with 'scrubjay migrate', or delete the rows with a \"redact\" rule"
        }
        guard let removable else {
            let first =
                isMaskable
                ? "it is in text that has no entries to lift: mask it with 'scrubjay sanitize --mask', "
                : "it is in a file that cannot be edited: "
            return first + "take it out by hand, or protect or wipe the whole file"
        }
        guard
            let entry = removable.first(where: {
                $0.line == match.line && ($0.line != nil || $0.keyPath == match.keyPath)
            })
        else {
            return "it is outside the entries that can be lifted: take it out by hand, or protect or wipe the file"
        }
        if isLiftable, entry.severity == .high { return match.rule.fix }
        return "if it is a secret, give a \"lift\" rule the \"keys\" [\"\(entry.location)\"], or wipe the file"
    }
}
