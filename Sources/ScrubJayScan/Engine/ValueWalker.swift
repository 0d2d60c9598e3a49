import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees

/// Walks a tree of values, each with the key that says what it is.
struct ValueWalker {
    /// Keys that say nothing themselves, so that the key above them counts.
    private static let neutralKeys: Set<[UInt8]> = Set(
        ["value", "val", "data", "current", "NS.string", "NS.data", "NS.bytes", "NS.objects"].map { Array($0.utf8) })

    /// In a Kubernetes manifest these name a secret that is kept elsewhere.
    private static let namingKeys: Set<[UInt8]> = [Array("secret".utf8), Array("secretKey".utf8)]

    /// The keys under these are the names of a package's parts, and say less of their values.
    private static let catalogs: Set<[UInt8]> = Set(
        ["scripts", "bin", "features", "rules", "exports", "imports"].map { Array($0.utf8) })
    private static let stores: [StaticString] = ["tokens", "sessions", "apikeys", "api_keys"]
    private static let environments: Set<[UInt8]> = Set(["environment", "Env"].map { Array($0.utf8) })
    private static let wrappedKeys: Set<[UInt8]> = [Array("BackupKeyBag".utf8), Array("ManifestKey".utf8)]
    /// Ends a key that only hints at what a value is, so that no rule takes it for exact.
    private static let inexact: [UInt8] = Array(".of".utf8)

    private let inspection: Inspection
    private var detector: Detector { inspection.detector }

    private let marks: Marks?

    /// With `marks`, an entry that has none is passed over, unless something around it says what it is.
    init(_ inspection: Inspection, marks: Marks? = nil) {
        self.inspection = inspection
        self.marks = marks
    }

    func walk(_ document: Document) throws {
        guard let root = document.root else { return }
        // The search for known values undoes JSON's escapes itself.
        if document.format != .json, detector.gathers, inspection.isFlat {
            root.forEachRespelled(in: document.source, inspection.keep)
        }
        if root.describesEncryptedBackup { inspection.matches.addGap("it describes an encrypted iOS backup") }
        guard document.format == .shadow else { return try walk(root, key: [], setting: .parsed) }
        for account in root.children where !document.isVacant(account) {
            try entry(account, at: .key(account.key)) {
                // Anything shorter than the oldest kind of hash is a mark, such as `*LK*`.
                if account.bytes.count >= 13 { inspection.matches.add(.passwordHash, .high, secret: account.bytes) }
                try searchKnownValues(in: account.bytes)
            }
        }
    }

    /// `isManifest` inside a Kubernetes object that holds no data itself.
    func walk(_ node: Node, key: [UInt8], setting: Setting, isManifest: Bool = false) throws {
        guard node.isContainer else { return try examine(value: node, key: key, setting: setting) }
        guard node.kind != .dictionary else {
            return try walk(dictionary: node, key: key, setting: setting, isManifest: isManifest)
        }
        // A list of two, a name and a value, is how headers are often kept.
        let isPair = node.children.count == 2 && node.children[0].isName && detector.isTelling(node.children[0].bytes)
        let marks = isPair || detector.mayHoldKey(key) ? nil : marks
        // In a list of a command's words, an option says what the next one is.
        var option: [UInt8]?
        let passwords = node.commandsPasswords
        for index in node.children.indices
        where option != nil || passwords[index] != nil || marks?.touch(node.children[index].span) ?? true {
            let child = node.children[index]
            let isOption = child.isName && child.bytes.starts(with: "-".utf8)
            let own =
                option.flatMap { isOption ? nil : $0 }
                ?? (isPair && index == 1 ? node.children[0].bytes + Self.inexact : key)
            option =
                isOption && !child.bytes.contains(UInt8(ascii: "=")) && detector.isTelling(child.bytes)
                ? child.bytes : nil
            try entry(child, at: .index(index)) {
                try walk(child, key: own, setting: setting, isManifest: isManifest)
                guard let (password, setting) = passwords[index] else { return }
                for (_, severity) in verdicts(on: password, under: Array("password".utf8), setting: setting) {
                    inspection.matches.add(.commandPassword, severity, secret: password)
                }
            }
        }
    }

    /// `secretKeys` are those of which the document says elsewhere that their values are secret.
    private func walk(
        dictionary node: Node, key: [UInt8], setting: Setting, isManifest: Bool, secretKeys: [[UInt8]] = []
    ) throws {
        let signs = DictionarySigns(of: node, isTelling: detector.isTelling)
        let inherits = detector.isTelling(key)
        let isManifest = signs.kind.map { !["Secret", "ConfigMap"].contains($0) } ?? isManifest
        // Its keys name what was hashed.
        let holdsHashes = !inherits && key.ends(inAnyCase: "hashes")
        let marks = inherits || signs.tellOfEntries || !secretKeys.isEmpty ? nil : marks
        for index in node.children.indices where marks?.touch(node.children[index].span) ?? true {
            let child = node.children[index]
            if signs.isBackups, child.kind == .data, Self.wrappedKeys.contains(child.key) { continue }
            if inherits { examine(keyOf: child, under: key) }
            try entry(child, at: .key(child.key)) {
                if child.kind == .array, child.key.elementsEqual("$objects".utf8) {
                    return try walk(archive: child, top: node["$top"])
                }
                if !signs.sensitive.isEmpty, child.kind == .dictionary, child.key.elementsEqual("attributes".utf8) {
                    return try walk(
                        dictionary: child, key: child.key, setting: setting, isManifest: isManifest,
                        secretKeys: signs.sensitive)
                }
                let isName =
                    (isManifest && Self.namingKeys.contains(child.key) && Shape(child.bytes).isResourceName)
                    || (inherits && child.isCertificate)
                var own =
                    isName || (holdsHashes && child.kind == .data)
                    ? [] : child.key.count > 4096 ? Array(child.key.suffix(4096)) : child.key
                if child.isForServerOnly
                    || (child.key.elementsEqual("value".utf8) && node["httpOnly"]?.bytes.first == UInt8(ascii: "t")
                        && signs.name == nil),
                    !detector.isTelling(own), child.bytes.count >= 20, Shape(child.bytes).isRandom
                {
                    own = Array("session".utf8)
                }
                if secretKeys.contains(own), !detector.isTelling(own) { own = Array("secret".utf8) }
                if signs.isWebKey, own.count == 1, own[0].isAny(of: "dkpq") { own = Array("private_key".utf8) }
                if signs.kind == "Secret", own.ends(inAnyCase: "data"), !own.starts(with: "meta".utf8) {
                    own = Array("secret".utf8)
                } else if let model = signs.model, own.elementsEqual("pk".utf8), case let shape = Shape(child.bytes),
                    shape.isToken, !shape.isUUID
                {
                    own = model
                } else if let name = signs.name, Self.neutralKeys.contains(own) || Siblings.holdsTheValue(own) {
                    own = name
                } else if signs.isFlagged, Siblings.holdsTheValue(own) {
                    own = Array("secret".utf8)
                } else if inherits, Self.neutralKeys.contains(own) || (own.count == 5 && own.ends(inAnyCase: "value")) {
                    own = key
                } else if inherits, !isName, !child.isContainer, !detector.isTelling(own),
                    !Shape(child.bytes).isDottedName
                {
                    own = key + [UInt8(ascii: ".")] + own + Self.inexact
                } else if key.count <= 8, Self.catalogs.contains(key), own.contains(where: \.isLowercase) {
                    own += Self.inexact
                }
                try walk(child, key: own, setting: setting, isManifest: isManifest)
            }
        }
    }

    /// A store of tokens may file what it knows of each under the token itself.
    private func examine(keyOf child: Node, under key: [UInt8]) {
        guard Self.stores.contains(where: key.ends(inAnyCase:)), child.key.count >= 20,
            !child.key.starts(with: "0x".utf8), !child.children.contains(where: Self.describesCoin),
            case let shape = Shape(child.key), shape.isToken, !shape.isUUID, !shape.hasWord,
            shape.count >= 32 || min(shape.lowercase, shape.uppercase) > 0, let line = child.line
        else { return }
        inspection.trail.at(.line(line), line: line, isScalar: false) {
            inspection.trail.anchoring(inspection.trail.depth == 0 ? .line(line) : .nowhere) {
                for (compiled, severity) in verdicts(on: child.key, under: key, setting: .parsed) {
                    inspection.matches.add(compiled.rule, severity, secret: child.key)
                }
            }
        }
    }

    /// Such a token has a public address.
    private static func describesCoin(_ field: Node) -> Bool {
        ["symbol", "decimals"].contains { field.key.elementsEqual($0.utf8) }
    }

    /// A keyed archive keeps its values in one list, apart from the keys that refer to them.
    private func walk(archive objects: Node, top: Node?) throws {
        // In a backup's record of a file, the file's key is wrapped.
        let isBackups = objects.children.contains { $0["$classname"]?.bytes.elementsEqual("MBFile".utf8) == true }
        let labels = KeyedArchive.labels(for: objects.children, top: top) { !isBackups && detector.isTelling($0) }
        for (index, object) in objects.children.enumerated() {
            try entry(object, at: .index(index)) {
                try inspection.trail.at(labels[index].map(Segment.label)) {
                    // A class description is no data, whatever refers to it.
                    try walk(object, key: object["$classname"] == nil ? labels[index] ?? [] : [], setting: .parsed)
                }
            }
        }
    }

    private func entry(_ node: Node, at segment: Segment, _ body: () throws -> Void) rethrows {
        try inspection.trail.at(segment, line: node.line, isScalar: !node.isContainer) {
            if node.isContainer { try body() } else { try inspection.trail.anchoring(.entry(node), body) }
        }
    }

    /// Looks into a scalar, and then asks whether its key makes a secret of it.
    func examine(value node: Node, key: [UInt8], setting: Setting) throws {
        guard
            node.kind == .string || node.kind == .data || node.kind == .integer
                || (node.kind == .real && detector.findsPersonalData), !node.bytes.isEmpty
        else {
            guard !detector.known.values.isEmpty else { return }
            return try searchKnownValues(in: node.bytes)
        }
        let before = inspection.matches.tally
        let wide: [UInt8]? = node.kind == .data || node.bytes.contains(0) ? Self.wideText(node.bytes) : nil
        let value = wide ?? node.bytes
        if let wide { inspection.keep(wide) }
        let stringOfJSON = value.first == UInt8(ascii: "\"") ? value.arrayElements?.first : nil
        let judged =
            value.withUnsafeBufferPointer { $0.defaultValue ?? Self.afterArrow(in: $0) ?? stringOfJSON }.map {
                Array(value[$0])
            }
            ?? value
        let cookies = value.withUnsafeBufferPointer { detector.cookies(in: $0, from: 0, under: key) }
        for (_, range) in cookies {
            let cookie = Array(value[range])
            for (compiled, severity) in verdicts(on: cookie, under: key, setting: .cookie) {
                inspection.matches.add(compiled.rule, severity, secret: cookie)
            }
        }
        let verdicts =
            node.isCommand || node.isReference || inspection.matches.tally.high > before.high
                || Self.holdsMaskedDocument(value) ? [] : verdicts(on: judged, under: key, setting: setting)
        // Compose and Docker list a container's variables so, and the value is all the rest.
        if Self.environments.contains(key), case let name = value.prefix(while: \.isInName),
            value.dropFirst(name.count).first == UInt8(ascii: "="),
            case let own = Array(value.dropFirst(name.count + 1)),
            own.contains(where: { $0.isAny(of: " \"'&;,") })
        {
            for (compiled, severity) in self.verdicts(on: own, under: Array(name), setting: setting)
            where severity == .high {
                inspection.matches.add(compiled.rule, severity, secret: own)
            }
        }
        if value.starts(with: "[\"".utf8), detector.isTelling(key) {
            for element in value.secretElements {
                for (compiled, severity) in self.verdicts(on: element, under: key, setting: setting) {
                    inspection.matches.add(compiled.rule, severity, secret: element)
                }
            }
        }
        if value.mayBeNested {
            try inspection.examine(decoded: value, as: .inside)
        } else {
            // Without a key that says otherwise, a number is an identifier.
            let key = node.kind == .integer ? key + "id".utf8 : key
            try inspection.account.amongOthers { try TextSearch(inspection).search(value, placing: .nowhere, key: key) }
        }
        if inspection.matches.tally.high > before.high, cookies.isEmpty { addRest(of: value, under: key) }
        for (compiled, severity) in verdicts {
            let isCovered: Bool =
                severity == .high
                ? inspection.matches.tally.high > before.high : inspection.matches.tally.medium > before.medium
            if compiled.isCustom || !isCovered { inspection.matches.add(compiled.rule, severity, secret: judged) }
        }
    }

    private func addRest(of value: [UInt8], under key: [UInt8]) {
        guard let compiled = ValueRest.rule(among: key.withUnsafeBufferPointer(detector.keys.matches)) else { return }
        value.withUnsafeBufferPointer { text in
            for range in ValueRest.secrets(in: text.indices, of: text, beside: { detector.hits(in: text) }) {
                inspection.matches.add(compiled.rule, .high, secret: text[range])
            }
        }
    }

    private func verdicts(on value: [UInt8], under key: [UInt8], setting: Setting) -> [(CompiledRule, Severity)] {
        let matches = key.withUnsafeBufferPointer(detector.keys.matches)
        guard !matches.isEmpty else { return [] }
        // Words may be in an older encoding.
        let isWords = value.count { $0 == 0x20 } >= 2 && !value.contains { $0 < 0x20 }
        let isText = isWords || (String(validating: value, as: UTF8.self) != nil && !value.contains { $0 < 9 })
        let isDocument = isText && value.first?.isAny(of: "{[") == true && value.last?.isAny(of: "]}") == true
        // Binary data under a telling key is judged by its base64.
        let text: [UInt8] = isText ? value : Base64.encode(Array(value.suffix(96)))
        let judged: [KeyJudge.KeyMatch] = matches.filter {
            $0.compiled.isCustom || (isText ? !isDocument : $0.key.isExact && value.count >= 8 && Set(value).count > 2)
        }
        return text.withUnsafeBufferPointer { detector.keys.verdicts(on: $0, under: judged, setting: setting) }
    }

    /// Of `key => "value"`, a reader of settings leaves all after the equals sign.
    private static func afterArrow(in value: Text) -> Range<Int>? {
        guard value.first == UInt8(ascii: ">"), case let rest = value.dropFirst().drop(while: \.isBlank),
            let quote = rest.first, quote.isAny(of: "\"'"), let end = rest.dropFirst().lastIndex(of: quote)
        else { return nil }
        return rest.startIndex + 1..<end
    }

    /// A document in base64 whose secrets have been masked is no secret itself. Its other values are judged where it is decoded.
    private static func holdsMaskedDocument(_ value: [UInt8]) -> Bool {
        (value.starts(with: "eyJ".utf8) || value.starts(with: "ewo".utf8))
            && Base64.decode(value).map(MaskBook.occurs) == true
    }

    private func searchKnownValues(in bytes: [UInt8]) throws {
        try TextSearch(inspection, scope: .missingKnownValues).search(bytes, placing: .nowhere)
    }

    /// The text, if the bytes are nothing but UTF-16 or UTF-32. Snappy leaves most of such text as it is.
    private static func wideText(_ bytes: [UInt8]) -> [UInt8]? {
        let (encoding, mark): (TextEncoding, Int) = TextEncoding.detect(bytes)
        guard encoding != .utf8, bytes.count <= Limits.window, let text = encoding.decode(bytes[mark...]),
            !text.contains(where: { $0 < 9 }), bytes.count(where: { $0 == 0 }) * 3 > bytes.count,
            Block.snappy(bytes) == nil
        else { return nil }
        return text
    }
}

extension Node {
    /// As it stands or in base64. A key between two certificates is found by its own form.
    fileprivate var isCertificate: Bool {
        let text = bytes.starts(with: "LS0t".utf8) ? Base64.decode(bytes) ?? [] : bytes
        return Following.isCertificate(text) && text.trimmed.ends(inAnyCase: "end certificate-----")
    }

    /// For a list that is the words of a command: what its program takes for passwords, by their indices.
    fileprivate var commandsPasswords: [Int: ([UInt8], Setting)] {
        guard (2...64).contains(children.count),
            children.indices.contains(where: { children[$0].bytes.first == UInt8(ascii: "-") })
        else { return [:] }
        let line = children.flatMap { $0.bytes.map { $0 <= 0x20 ? UInt8(ascii: "_") : $0 } + [0x20] }
        return line.withUnsafeBufferPointer { text in
            CommandWords.secrets(inCommand: text).reduce(into: [:]) { all, found in
                all[text[..<found.value.lowerBound].count { $0 == 0x20 }] = (Array(text[found.value]), found.setting)
            }
        }
    }

    /// Whether this could be the name of a setting or a header.
    var isName: Bool { kind == .string && (3...120).contains(bytes.count) && !bytes.contains(where: \.isSpace) }
}
