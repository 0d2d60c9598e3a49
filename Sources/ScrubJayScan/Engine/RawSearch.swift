import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees

/// Searches what no opener reads, and tells the account what kind of data that is.
struct RawSearch {
    private let inspection: Inspection
    private var search: TextSearch { TextSearch(inspection) }

    init(_ inspection: Inspection) { self.inspection = inspection }

    func search(_ subject: Subject) throws {
        guard subject.isBinary || Media.isFont(subject.head) else { return try search.search(subject.source) }
        try examineNamedStrings(in: subject)
        if let form = try BinaryForm(of: subject.source, head: subject.head, name: subject.name) {
            return try search(subject, as: form)
        }
        if subject.source.size <= Limits.window, let words = try subject.source.bytes().asWords {
            inspection.isFlat = false
            return try search.search(words, placing: .offsets(0))
        }
        guard try !CompressionOpener(inspection).open(unmarked: subject) else { return }
        let before = (inspection.streamCount, inspection.account.opaqueBytes)
        try search.search(subject.source)
        if subject.source.size <= subject.head.count, before == (inspection.streamCount, inspection.account.opaqueBytes)
        {
            inspection.account.weigh(whole: subject.head)
        }
    }

    /// Compilers part a string from its name.
    private func examineNamedStrings(in subject: Subject) throws {
        let isClass = JavaClass.hasMagic(subject.head)
        guard isClass || AndroidResources.hasMagic(subject.head), subject.source.size <= Limits.editing.parsedBytes
        else { return }
        let bytes = try subject.source.bytes()
        for node in isClass
            ? JavaClass.strings(in: bytes, where: inspection.detector.isTelling)
            : AndroidResources.strings(in: bytes, limit: Limits.editing.parsedValues)
        where inspection.detector.isTelling(node.key) {
            try inspection.trail.at(.key(node.key)) {
                try inspection.trail.anchoring(.nowhere) {
                    try ValueWalker(inspection).examine(value: node, key: node.key, setting: .parsed)
                }
            }
        }
    }

    private func search(_ subject: Subject, as form: BinaryForm) throws {
        let source = subject.source
        let end = try min(source.size, BinaryForm.end(of: source, head: subject.head))
        let own = { try search.search(source, in: 0..<end) }
        switch form {
        case .program: try inspection.account.weighing(programOfSize: end, own)
        case .media, .digests: try inspection.account.explaining(own)
        }
        if form == .media { inspection.note(.media) }
        guard end < source.size else { return }
        let rest = source.slice(end..<source.size)
        try inspection.descend(.offset(end)) {
            try inspection.examine(Subject(source: rest, head: rest.read(512, at: 0), isLone: false))
        }
    }
}

extension [UInt8] {
    /// For words with a zero after each, as `/proc` gives a command and its environment: the same with blanks.
    var asWords: [UInt8]? {
        guard count >= 8, first != 0, hasZero, EncodedRuns.isText(lazy.map { $0 == 0 ? 0x20 : $0 }),
            count(where: { $0 == 0 }) * 3 < count
        else { return nil }
        return map { $0 == 0 ? 0x20 : $0 }
    }
}
