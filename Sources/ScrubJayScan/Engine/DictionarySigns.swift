import ScrubJayFormats

/// What some entries of a dictionary say about the others. It is read in one pass, since a document has thousands.
struct DictionarySigns {
    /// The telling name that one entry gives to its neighbour's value.
    private(set) var name: [UInt8]?
    /// For an object that Django has dumped, the name of its model if that tells.
    private(set) var model: [UInt8]?
    /// Whether an entry says that a value beside it is a secret.
    private(set) var isFlagged: Bool = false
    private(set) var isWebKey: Bool = false
    private(set) var isCookie: Bool = false
    /// Only the phone that has made a backup can unwrap its keys.
    private(set) var isBackups: Bool = false
    /// That of a Kubernetes object.
    private(set) var kind: String?
    /// For a resource in Terraform's state, the names of the attributes that it marks.
    private(set) var sensitive: [[UInt8]] = []

    init(of node: Node, isTelling: ([UInt8]) -> Bool) {
        var (hasDomain, hasVersion): (Bool, Bool) = (false, false)
        node.children.withUnsafeBufferPointer { all in
            for index in all.indices {
                let key = all[index].key
                if key.is("domain") { hasDomain = true }
                if key.is("kty") { isWebKey = true }
                if key.is("httpOnly") { isCookie = true }
                if key.is("IsEncrypted") { isBackups = true }
                if key.is("apiVersion") { hasVersion = true }
                if key.is("sensitive_attributes") { sensitive = Self.attributes(in: all[index].children) }
                // A browser's recorder lists the ways of finding the field that it types into.
                if key.is("selectors") {
                    name =
                        name
                        ?? all[index].children.lazy.flatMap(\.children).first { $0.isName && isTelling($0.bytes) }?
                        .bytes
                }
                // DynamoDB wraps each value in its type.
                if name == nil, all[index].children.count == 1, let own = all[index]["S"], own.isName,
                    Siblings.namesAValue(key), isTelling(own.bytes)
                {
                    name = own.bytes
                }
                guard !all[index].isContainer, case let value = all[index].bytes else { continue }
                if Self.flagsSecret(value, under: key) { isFlagged = true }
                if key.is("model"), let own = value.split(separator: UInt8(ascii: ".")).last.map(Array.init),
                    isTelling(own)
                {
                    model = own
                }
                let isSelector = key.is("target") && value.contains { $0.isAny(of: "=#") }
                if name == nil, isSelector || Siblings.namesAValue(key), all[index].isName, isTelling(value) {
                    name = value
                }
            }
        }
        if hasVersion { kind = node["kind"]?.bytes.lossyText ?? "" }
        // A cookie is "secure" too.
        if hasDomain { isFlagged = false }
    }

    /// Whether an entry may be a secret although it has no clue of its own.
    var tellOfEntries: Bool {
        isFlagged || isWebKey || isCookie || name != nil || model != nil || kind != nil || !sensitive.isEmpty
    }

    private static func attributes(in paths: [Node]) -> [[UInt8]] {
        paths.prefix(256).compactMap { $0.children.count == 1 ? $0.children[0]["value"]?.bytes : nil }
    }

    private static func flagsSecret(_ value: [UInt8], under key: [UInt8]) -> Bool {
        guard key.count <= 12, value.count <= 12 else { return false }
        return value.count == 4 && value.ends(inAnyCase: "true")
            ? Siblings.flags.contains(key.map(\.lowercased)[...])
            : key.ends(inAnyCase: "type") && Siblings.kinds.contains(value.map(\.lowercased)[...])
    }
}

extension [UInt8] {
    @inline(__always) fileprivate func `is`(_ word: StaticString) -> Bool {
        count == word.utf8CodeUnitCount && word.withUTF8Buffer(elementsEqual)
    }
}
