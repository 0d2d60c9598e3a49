import ScrubJayFiles

extension Merge {
    /// Nil if every plausible reader gets the values that have returned.
    package func misreading(of entries: [LiftedEntry], name: BytePath) throws -> ScrubJayError? {
        try misread(of: entries, name: name).first.map { keyPath in
            ScrubJayError(
                .conflict,
                "the new value of '\(keyPath.printable)' needs quotes or escapes that not every reader undoes, so the app might get another",
                hint: "choose a value without blanks, quotes, $, # and ;, or write it into the file as the app needs it"
            )
        }
    }

    /// The key paths of the entries that have returned with a new value, which not every plausible reader gets.
    private func misread(of entries: [LiftedEntry], name: BytePath) throws -> [String] {
        let renewed: [(entry: LiftedEntry, origin: Origin)] = try entries.map {
            (entry: $0, origin: try Origin($0.origin))
        }.filter { entry, origin in
            origin.occurrences[origin.principal].node.bytes != entry.value
                && !(differing + homeless).contains(entry.keyPath)
        }
        let newlyQuoted = renewed.filter { entry, origin in
            let old = origin.occurrences[origin.principal]
            return origin.format == .words && old.spelling.literal == old.node.bytes && !WordsSyntax.isWord(entry.value)
        }.map(\.entry.keyPath)
        // python-dotenv replaces `${NAME}` whatever the quotes.
        let expanded = renewed.filter { entry, origin in
            origin.format == .dotenv
                && entry.value.split(separator: "${".utf8, maxSplits: 1, omittingEmptySubsequences: false).dropFirst()
                    .joined().contains(UInt8(ascii: "}"))
        }.map(\.entry.keyPath)
        let changed = renewed.filter { [.keyValue, .dotenv, .commonINI].contains($0.origin.format) }.map(\.entry)
        // A file that only the lenient reader takes has no other reading.
        guard !changed.isEmpty, let file = try? EditableDocument(bytes, name: name) else {
            return newlyQuoted + expanded
        }
        let roots = ([file.document] + file.rivals.map(\.document)).compactMap(\.root)
        return newlyQuoted + expanded
            + changed.filter { entry in
                roots.contains { root in
                    root.paths(to: entry.keyPath).last.map {
                        root[path: $0].bytes != entry.value || root[path: $0].place.handling == .computed
                    } == true
                }
            }
            .map(\.keyPath)
    }
}

extension EditableDocument {
    /// Throws for an entry that is one value to python-dotenv, and several variables to a shell.
    package func requireUnambiguous(_ keyPaths: [String]) throws {
        guard let own = document.root, let shell = rivals.first(where: { $0.document.format == .shell })?.document.root
        else { return }
        let keys = Set(own.children.map(\.key))
        let lines = Set(
            shell.children.filter { !keys.contains($0.key) && $0.key.contains(where: \.isUppercase) }.map(\.place.line))
        for keyPath in keyPaths {
            guard let line = own.paths(to: keyPath).map({ own[path: $0].place.line }).first(where: lines.contains)
            else {
                continue
            }
            throw ScrubJayError(
                .unsupported,
                "line \(line): a shell sees several variables there, and python-dotenv one, so the file was not changed",
                hint: "give each variable a line of its own, or give the rule \"format\": \"shell\" or \"dotenv\"")
        }
    }

    /// What the user should know before these entries are taken out. No value is quoted.
    package func caveats(ofRemoving keyPaths: [String]) -> [String] {
        guard let root = document.root, document.format.syntax != nil else { return [] }
        let references = References(in: document.source)
        return keyPaths.flatMap { keyPath -> [String] in
            guard let path = root.paths(to: keyPath).last else { return [] }
            let value = root[path: path].bytes
            var found: [String] = []
            let hasSections = document.format == .configParser || document.format == .commonINI
            let rival = rivals.first { _, rival in
                guard let other = rival.root.flatMap({ root in root.paths(to: keyPath).last.map { root[path: $0] } })
                else { return false }
                return other.bytes != value || other.place.handling == .computed
            }
            if let name = rival?.name
                ?? (hasSections && value.contains(UInt8(ascii: "%")) ? "a reader that interpolates %" : nil)
            {
                found.append(
                    "\(name) would read another value at '\(keyPath.printable)'; check its item, or give the rule a \"format\""
                )
            }
            if zip(value, value.dropFirst()).contains(where: { $0 == (0x20, UInt8(ascii: "-")) })
                || (value.first?.isAny(of: "{[") == true && value.contains(0x20))
            {
                found.append("'\(keyPath.printable)' looks like more than a secret, and is taken out whole")
            }
            let isAnchored =
                document.format == .yaml
                && path.indices.contains {
                    document.source[root[path: path[...$0]].place.value].first == UInt8(ascii: "&")
                }
            if references.name(keyPath) || isAnchored {
                found.append("another entry refers to '\(keyPath.printable)', and will not get its value from the file")
            }
            return found
        }
    }
}

/// The names in a text's `$NAME`, `${NAME}`, `${section:name}` and `%(name)s`.
private struct References {
    private var names: Set<String> = []

    init(in text: [UInt8]) {
        var cursor = TextCursor(text, nodeLimit: 0)
        while let byte = cursor.next() {
            guard byte == UInt8(ascii: "$") || (byte == UInt8(ascii: "%") && cursor.sees("(")) else { continue }
            let isBracketed = cursor.take("{") || cursor.take("(")
            let name = cursor.read { $0.isAlphanumeric || $0.isAny(of: isBracketed ? "_.:-" : "_") }.lossyText
            // After a colon comes either a key in that section or a default.
            names.formUnion([name] + name.split(separator: ":").prefix(1).map(String.init))
        }
    }

    func name(_ keyPath: String) -> Bool {
        let parts = keyPath.split(separator: "/")
        return [parts.joined(separator: "."), parts.joined(separator: ":"), String(parts.last ?? "")].contains(
            where: names.contains)
    }
}
