import ScrubJayFiles

/// A configuration file as its app is taken to read it, and as other plausible readers would.
package struct Reading: Sendable {
    package let document: Document
    /// Each with its name. There are none if a rule has named the dialect.
    var rivals: [(name: String, document: Document)] = []

    /// Without a `dialect`, the name and the content decide.
    package init(_ bytes: [UInt8], name: BytePath, dialect: Dialect?, nodeLimit: Int = NodeBudget.editingLimit) throws {
        let guess = Guess(bytes: bytes, name: name, nodeLimit: nodeLimit)
        guard let dialect else {
            self = try guess.reading()
            return
        }
        let isPlist = dialect.format.isPlist
        document = try isPlist ? Document(bytes, hint: .openStep, nodeLimit: nodeLimit) : guess.read(dialect.format)
    }

    init(_ document: Document, rivals: [(name: String, document: Document)] = []) {
        self.document = document
        self.rivals = rivals
    }
}

/// Finds the dialect of a file whose rule names none.
private struct Guess {
    let bytes: [UInt8]
    let name: BytePath
    let nodeLimit: Int

    func read(_ format: Format) throws -> Document {
        try Document(bytes, as: format, hint: Format(name: name), nodeLimit: nodeLimit)
    }

    func reading() throws -> Reading {
        let common = Result { try Document(bytes, hint: Format(name: name), nodeLimit: nodeLimit) }
        let named = Dialect(name: name)?.format
        // A property list or JSON shows what it is. But JSON is YAML too, and the start of a TOML file may be JSON.
        if case .success(let document) = common, document.format != .keyValue, named != .yaml, named != .toml {
            return Reading(document)
        }
        guard name.suffixes.last(where: { Int($0) == nil }) != "log" else {
            throw ScrubJayError(.unsupported, "it is a log, whose lines only look like entries")
        }
        guard let named else { return try byContent(common) }
        switch named {
        case .json, .openStep: return Reading(try common.get())
        case .dotenv: return try variables(common)
        case .configParser: return try sections(common)
        default: return Reading(try read(named))
        }
    }

    private func byContent(_ common: Result<Document, any Error>) throws -> Reading {
        let text = try DecodedText(bytes).utf8.drop(while: \.isSpace)
        if text.starts(with: "#!".utf8), text.prefix(while: { !$0.isLineBreak }).firstRange(of: "sh".utf8) != nil {
            return Reading(try read(.shell))
        }
        if text.starts(with: "<?php".utf8) { throw ScrubJayError(.unsupported, "it is a PHP program") }
        if text.first == UInt8(ascii: "<"), Array(text).offset(of: Array("<plist".utf8), from: 0) == nil {
            return Reading(try read(.xml))
        }
        guard case .success(let document) = common, let entries = document.root?.children else {
            let isWords = name.name.bytes.firstRange(of: "conf".utf8) != nil
            return Reading(try (isWords ? attempt(.words) : nil) ?? common.get())
        }
        guard !entries.contains(where: \.isContainer) else {
            let isUnit = ["Service", "Unit"].contains { document.root?[$0]?.isContainer == true }
            return try isUnit ? Reading(read(.systemd)) : sections(common)
        }
        guard Set(entries.map(\.key)).count == entries.count else {
            throw ScrubJayError(.unsupported, "its keys repeat as in a log, and nothing says that it is configuration")
        }
        return try variables(common)
    }

    private func variables(_ common: Result<Document, any Error>) throws -> Reading {
        // No shell is meant to read a file that has carriage returns, and it would keep them in the values.
        let text = try DecodedText(bytes).utf8
        let shell = try? Document(text.withUnixLineEnds, as: .shell, hint: nil, nodeLimit: nodeLimit)
        let hasReturns = text.contains(UInt8(ascii: "\r"))
        let dotenv = attempt(.dotenv)
        guard let dotenv, dotenv.root?.place.handling != .ambiguous else {
            if case .success(let document) = common, document.root?.children.contains(where: \.isContainer) == true {
                return try sections(common)
            }
            guard let shell else { throw try otherLines() }
            guard hasReturns else { return Reading(try read(.shell)) }
            guard let dotenv, shell.root?.children.allSatisfy({ $0.place.handling == .cut }) == true else {
                throw try otherLines()
            }
            return Reading(dotenv, rivals: [("a shell", shell)])
        }
        let rivals = shell.map { [("a shell", $0)] } ?? []
        return Reading(dotenv, rivals: rivals)
    }

    /// Throws python-dotenv's own objection, if it has one.
    private func otherLines() throws -> ScrubJayError {
        _ = try read(.dotenv)
        return ScrubJayError(.damaged, "it has lines that are neither KEY=value nor a shell's")
    }

    /// Many programs that read INI drop quotes and comments, which configparser does not. Entries on one line get that.
    private func sections(_ common: Result<Document, any Error>) throws -> Reading {
        let rivals =
            try [("configparser", read(.configParser))] + ((try? common.get()).map { [("some readers", $0)] } ?? [])
        return Reading(try read(.commonINI), rivals: rivals)
    }

    /// Nil if the file is not valid in that format.
    private func attempt(_ format: Format) -> Document? { try? read(format) }
}
