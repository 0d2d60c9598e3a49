import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// The keys that tell what else an app has: further directories, items in the desktop's keyring, and data under an old scheme.
extension PolicyReader {
    static func roots(_ node: JSONNode) throws -> [Policy.Root] {
        try members(of: node).map { name, value in
            let place = try text(value, name)
            do {
                return try Policy.Root(name: name, place: RootPlace(place))
            } catch let error as ScrubJayError {
                throw mistake(
                    value, "the root '\(place.printable)' \(error.message)",
                    hint: "write it as \"$XDG_CACHE_HOME/acme\"")
            }
        }
    }

    /// Nil for what is about the container.
    static func root(of item: JSONNode, among roots: [Policy.Root]) throws -> Int? {
        guard let name = try text("root", in: item) else { return nil }
        guard let index = roots.firstIndex(where: { $0.name == name }) else {
            throw mistake(
                item, "'roots' has no '\(name.printable)'",
                hint: roots.isEmpty ? "name it under 'roots'" : name.suggestion(among: roots.map(\.name)))
        }
        return index
    }

    static func attributes(_ node: JSONNode) throws -> [String: String] {
        let pairs = try members(of: node).map { ($0.name, try text($0.value, $0.name)) }
        // The service would take that for all that the keyring has.
        guard pairs.contains(where: { $1 != Glob.account && !isSharedSchema($0, $1) }) else {
            throw mistake(
                node, "name an attribute that only this app's items have", hint: #"such as {"application": "acme"}"#)
        }
        guard
            !pairs.contains(where: { ($0 + $1).utf8.contains(0) || ($1.contains(Glob.account) && $1 != Glob.account) })
        else { throw mistake(node, "an attribute's value must be a plain text, or \(Glob.account) alone") }
        return Dictionary(pairs) { $1 }
    }

    private static func isSharedSchema(_ name: String, _ value: String) -> Bool {
        name == "xdg:schema"
            && ["org.freedesktop.Secret.", "org.gnome.keyring.", "org.qt.keychain"].contains(where: value.hasPrefix)
    }

    static func oldScheme(_ node: JSONNode, for protecting: Protecting) throws -> OldScheme {
        guard node.members != nil else { throw mistake(node, "'from' must be an object with a 'format' and a 'key'") }
        guard !protecting.isTransparent else {
            throw mistake(node, "'from' is for files, and 'transparent' for a directory")
        }
        let name: OldScheme.Name = try choice(required("format", in: node), "format")
        let format: OldScheme.Format
        switch name {
        case .rncryptor:
            try allow(["format", "key"], in: node)
            format = .rncryptor
        case .openssl:
            let derivation: OpenSSLFile.Derivation = try choice(required("kdf", in: node), "kdf")
            try allow(["format", "key", "kdf"] + (derivation == .pbkdf2 ? ["iterations"] : []), in: node)
            format = .openssl(derivation, iterations: try count("iterations", in: node))
        case .sqlcipher:
            try allow(["format", "key", "version", "iterations", "pageSize"], in: node)
            guard protecting.rebuilds, protecting.namedClass != .completeUnlessOpen else {
                throw mistake(
                    node, "a SQLCipher database stays a live one, so it is rebuilt, and cannot be complete-unless-open")
            }
            format = .sqlcipher(try sqlcipher(node))
        }
        return OldScheme(format, key: try item(required("key", in: node)))
    }

    private static func sqlcipher(_ node: JSONNode) throws -> SQLCipherSettings {
        let version = try required("version", in: node)
        guard var settings = version.integer.flatMap({ SQLCipherSettings(version: Int($0)) }) else {
            throw mistake(version, "'version' must be 3 or 4")
        }
        settings.iterations = try count("iterations", in: node) ?? settings.iterations
        settings.layout.pageSize = try count("pageSize", in: node).map(Int.init) ?? settings.layout.pageSize
        guard settings.layout.isValid else {
            throw mistake(node, "'pageSize' must be a power of two from 1024 to 65536")
        }
        return settings
    }

    private static func item(_ node: JSONNode) throws -> Keychain.ItemID {
        let parts = try text(node, "key").split(separator: ":", maxSplits: 1, omittingEmptySubsequences: false)
        guard parts.count == 2, !parts[0].isEmpty else {
            throw mistake(
                node, "'key' must name a keychain item, as SERVICE:ACCOUNT", hint: "it is never the password itself")
        }
        return Keychain.ItemID(service: String(parts[0]), account: String(parts[1]))
    }

    private static func count(_ key: String, in node: JSONNode) throws -> Int32? {
        guard let value = node[key] else { return nil }
        guard let number = value.integer, (1...10_000_000).contains(number) else {
            throw mistake(value, "'\(key)' must be a whole number from 1 to 10,000,000")
        }
        return Int32(number)
    }

    /// Of an object whose keys are the user's own.
    private static func members(of node: JSONNode) throws -> [(name: String, value: JSONNode)] {
        let names = node.members?.map(\.key) ?? []
        try allow(names, in: node)
        return try names.map { ($0, try required($0, in: node)) }
    }
}
