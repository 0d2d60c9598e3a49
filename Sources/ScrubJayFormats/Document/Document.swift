import ScrubJayFiles

/// A file that was read as a tree.
package struct Document: Sendable {
    package let format: Format
    /// Nil if the file holds no value at all.
    package let root: Node?
    /// The text as UTF-8, or the bytes of a binary format.
    package let source: [UInt8]
    let encoding: TextEncoding
    let hasMark: Bool
    let hint: Format?

    /// Tells the format by content; `hint` only settles a doubt. An error quotes nothing from the file.
    ///
    /// - Throws: `damaged`, `unsupported` for another format, or `too-large`.
    package init(_ bytes: [UInt8], hint: Format?, nodeLimit: Int) throws {
        if bytes.starts(with: BinaryPlistReader.magic) {
            try self.init(bytes, as: .binaryPlist, hint: hint, nodeLimit: nodeLimit)
            return
        }
        guard !bytes.starts(with: "bplist".utf8), !SQLiteFile.hasMagic(bytes) else { throw Self.otherFormat }
        var isMarked = false
        var failure: ScrubJayError?
        do {
            let text = try DecodedText(bytes)
            let candidates: [Format]
            (candidates, isMarked) = Self.candidates(for: text.utf8, hint: hint)
            for format in candidates {
                do {
                    try self.init(text, as: format, hint: hint, nodeLimit: nodeLimit)
                    return
                } catch let error as ScrubJayError where error.code == .damaged {
                    failure = failure ?? error
                }
            }
        } catch let error as ScrubJayError where error.code == .damaged {
            failure = error
        }
        throw hint != nil || isMarked ? failure ?? Self.otherFormat : Self.otherFormat
    }

    init(_ bytes: [UInt8], as format: Format, hint: Format?, nodeLimit: Int = NodeBudget.editingLimit) throws {
        guard format == .binaryPlist else {
            try self.init(DecodedText(bytes), as: format, hint: hint, nodeLimit: nodeLimit)
            return
        }
        self.init(
            format: format, root: try format.read(bytes, hint: hint, nodeLimit: nodeLimit), source: bytes,
            encoding: .utf8, hasMark: false, hint: hint)
    }

    private init(_ text: DecodedText, as format: Format, hint: Format?, nodeLimit: Int) throws {
        self.init(
            format: format, root: try format.read(text.utf8, hint: hint, nodeLimit: nodeLimit), source: text.utf8,
            encoding: text.encoding, hasMark: text.hasMark, hint: hint)
    }

    init(format: Format, root: Node?, source: [UInt8], encoding: TextEncoding, hasMark: Bool, hint: Format?) {
        self.format = format
        self.root = root
        self.source = source
        self.encoding = encoding
        self.hasMark = hasMark
        self.hint = hint
    }

    /// Another source in this one's encoding, with its byte order mark.
    func encode(_ source: [UInt8]) -> [UInt8] { (hasMark ? encoding.byteOrderMark : []) + encoding.encode(source) }

    /// Whether the root is a list of entries with no brackets around it, so that an empty text is one too.
    var isBare: Bool {
        format.syntax != nil || format != .binaryPlist && root.map { interior(of: $0) == $0.place.value } == true
    }

    /// Whether the node holds nothing that could be lifted.
    package func isVacant(_ node: Node) -> Bool {
        format == .shadow ? node.bytes.allSatisfy { $0.isAny(of: "*!x") } : node.bytes.isEmpty && node.children.isEmpty
    }

    static let otherFormat: ScrubJayError = ScrubJayError(
        .unsupported, "it is in none of the formats that can be edited")

    /// The formats to try in turn, and whether the text begins as only they do.
    private static func candidates(for text: [UInt8], hint: Format?) -> (formats: [Format], isMarked: Bool) {
        if hint == .shadow { return ([.shadow], true) }
        let cursor = TextCursor(atFirstTokenOf: text)
        if hint == .keyValue, !cursor.sees("{\""), !cursor.sees("{\n"), !cursor.sees("{\r"), !cursor.sees("<?xml") {
            return ([.keyValue], true)
        }
        if cursor.sees("<") {
            // Most XML is no property list, and need not be parsed to know that.
            let mayBeOne =
                hint != nil
                || ["<plist", "<dict", "<array", "<string", "<data"].contains {
                    text.offset(of: Array($0.utf8), from: 0) != nil
                }
            return (mayBeOne ? [.xmlPlist] : [], cursor.sees("<?xml") || cursor.sees("<plist"))
        }
        if cursor.sees("{") { return (hint == .openStep ? [.openStep, .json] : [.json, .openStep], true) }
        if cursor.sees("(") { return ([.openStep], false) }
        if cursor.sees("[") {
            return (
                hint == .json ? [.json] : [.json, .keyValue], cursor.sees("[{") || cursor.sees("[\"")
            )
        }
        return (hint.map { [$0] } ?? (cursor.sees("\"") ? [.openStep] : [.keyValue]), false)
    }
}

extension TextCursor {
    /// A cursor after any space and comments; at the start, if a comment is not closed.
    init(atFirstTokenOf text: [UInt8]) {
        self.init(text, nodeLimit: 0)
        do { try skipSpaceAndComments(hashes: true) } catch { offset = 0 }
    }
}
