import ScrubJayFiles
import ScrubJayFormats

/// Reads a file a second time, as the program would that its name suggests. That only ever adds findings.
struct ConfigurationSearch {
    private let inspection: Inspection
    private let path: BytePath
    private var budget: Budget { inspection.budget }

    init(_ inspection: Inspection, path: BytePath) {
        self.inspection = inspection
        self.path = path
    }

    func search(_ source: ByteSource, head: [UInt8]) throws {
        (inspection.matches.skipsRepeats, inspection.matches.skipsLines) = (true, true)
        let (name, dialect) = (path.name.bytes, Dialect(name: path))
        let (encoding, mark) = TextEncoding.detect(head)
        if head.first == UInt8(ascii: "{"), try DocumentOpener.isJSONLines(source) {
            return try search(jsonLines: source)
        }
        if inspection.format != .json { try TableSearch(inspection).search(source, named: path) }
        guard dialect?.format != .json, dialect?.format != .openStep, !head.contains(0) || mark > 0 else { return }
        let list = PasswordList(name: name)
        let isNamed = dialect != nil || name.map(\.lowercased).holds("conf".utf8)
        guard list != nil || isNamed || inspection.format == .keyValue || source.size <= 1024 else { return }
        guard source.size <= budget.limits.documentBytes else {
            if dialect != nil || (list != nil && list != .logins && list != .codes) { inspection.matches.addRawGap() }
            return
        }
        try budget.parsing(isLarge: source.size > Limits.largeDocument) {
            let bytes = try source.read(Int(source.size), at: 0)
            // The first reader may have cut a URL, a hash or a key in two.
            if inspection.format == .keyValue {
                try TextSearch(inspection, scope: .patterns).search(bytes, placing: .lines)
            }
            guard let text = encoding.decode(bytes.dropFirst(mark)) else { return }
            let fields = list?.fields(in: text) ?? []
            try fields.forEach(examine)
            let mayBeLone = list == nil || (fields.isEmpty && (list == .logins || !text.contains(UInt8(ascii: ":"))))
            if mayBeLone, text.count <= 1024, let field = Field(lone: text.trimmed, in: path) { try examine(field) }
            if isNamed,
                text.contains(UInt8(ascii: "\\")) || !inspection.detector.known.values.isEmpty
                    || inspection.detector.gathers || inspection.detector.mayHoldKey(text)
            {
                try search(document: bytes)
            }
        }
    }

    /// Whether a file of that name is read in a way that one of the `other` name is not.
    static func readsMore(_ path: BytePath, than other: BytePath) -> Bool {
        func readings(_ path: BytePath) -> [AnyHashable?] {
            let name = path.name.bytes
            return [
                PasswordList(name: name), Dialect(name: path),
                DelimitedTable.isOne(name: path) || SQLDump.isOne(name: path, start: []) ? true : nil,
            ]
        }
        return zip(readings(path), readings(other)).contains { $0 != nil && $0 != $1 }
    }

    /// For a file whose name is lost, as a loose object of git's is.
    static func likelyName(for text: [UInt8]) -> BytePath {
        let lines = text.prefix(1 << 14).split(whereSeparator: \.isLineBreak).filter { $0.first != UInt8(ascii: "#") }
            .prefix(2)
        func fields(_ separator: Unicode.Scalar) -> [[ArraySlice<UInt8>]] {
            lines.map { $0.split(separator: UInt8(ascii: separator), omittingEmptySubsequences: false) }
        }
        if fields(":").allSatisfy({ $0.count == 5 && $0[1].allSatisfy { $0.isDigit || $0 == UInt8(ascii: "*") } }) {
            return ".pgpass"
        }
        if lines.first?.first == UInt8(ascii: "<") { return "a.xml" }
        let isTable = [",", ";", "\t"].map(fields).contains {
            $0.count == 2 && $0[0].count > 1 && $0[0].count == $0[1].count && $0[0].last?.isEmpty == false
        }
        return isTable ? "a.csv" : "a.yaml"
    }

    /// A line that is no JSON, or is longer than a window, has been searched as text.
    private func search(jsonLines source: ByteSource) throws {
        var (offset, number): (Int64, Int) = (0, 1)
        while offset < source.size {
            try inspection.meter.advance()
            var window = try source.read(Limits.window, at: offset)
            if window.count == Limits.window, let end = window.lastIndex(of: 0x0A) {
                window.removeSubrange((end + 1)...)
            }
            let lines = window.split(separator: 0x0A, omittingEmptySubsequences: false).map(Array.init)
            for (index, line) in lines.enumerated() where inspection.detector.mayHoldKey(line) {
                guard let document = try? Document(line, hint: .json, nodeLimit: budget.spareValues) else { continue }
                try inspection.trail.at(.line(number + index), line: number + index, isScalar: false) {
                    try inspection.trail.anchoring(.line(number + index)) {
                        try inspection.descend(nil) { try ValueWalker(inspection).walk(document) }
                    }
                }
            }
            (offset, number) = (offset + Int64(window.count), number + lines.count - 1)
        }
    }

    private func search(document bytes: [UInt8]) throws {
        let hasLeftBlocks = !inspection.syntax.hasBlocks
        inspection.syntax.hasBlocks = true
        do {
            let document = try Reading(bytes, name: path, dialect: nil, nodeLimit: budget.spareValues).document
            // XML often has all its entries in one line.
            if document.format == .xml { inspection.matches.skipsLines = false }
            guard document.format.isDialect else { return }
            inspection.note(.understood)
            try ValueWalker(inspection).walk(document)
        } catch let error as ScrubJayError where error.code != .cancelled {
            // What is not valid has been searched as text, and is none of that program's configuration.
            if error.code == .tooLarge { inspection.matches.addRawGap() }
            if hasLeftBlocks, [": |", ": >"].contains(where: { bytes.holds($0.utf8) }) {
                try TextSearch(inspection, scope: .narrowText).search(bytes, placing: .lines)
            }
        }
    }

    private func examine(_ field: Field) throws {
        try inspection.trail.at(.line(field.line), line: field.line, isScalar: false) {
            try inspection.trail.anchoring(.line(field.line)) {
                guard let key = field.key else {
                    return inspection.matches.add(.passwordHash, .high, secret: field.value)
                }
                try ValueWalker(inspection).examine(value: Node(.string, field.value), key: key, setting: .parsed)
            }
        }
    }
}
