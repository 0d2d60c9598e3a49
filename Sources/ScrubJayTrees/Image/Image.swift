import ScrubJayFiles
import ScrubJayFormats

/// A container image, or several, as an OCI layout, in skopeo's directory, or as `docker save` or crane writes it.
package struct Image {
    /// One platform's image.
    package struct Manifest {
        package let configuration: BytePath?
        /// From the lowest up.
        package let layers: [BytePath]
    }

    private static let documentLimit: Int64 = 16 << 20

    package let files: ImageFiles
    package private(set) var manifests: [Manifest] = []
    /// The files that describe it, such as manifests, configurations and attestations, each once.
    package private(set) var documents: [BytePath] = []
    /// Layers that a manifest names, and that are not here.
    package private(set) var missing: [BytePath] = []

    /// Manifests that are here, and are no JSON.
    package private(set) var unreadable: [BytePath] = []

    /// The digests that stand in its documents.
    private var named: Set<BytePath> = []

    /// Nil if the files are no image.
    package init?(_ files: ImageFiles) throws {
        self.files = files
        var seen: Set<BytePath> = []
        if files.has("oci-layout"), files.has("index.json") { try follow("index.json", seen: &seen, depth: 0) }
        if files.has("manifest.json"), let manifest = try json("manifest.json") {
            if manifest["schemaVersion"] != nil, files.has("version") {
                try follow("manifest.json", seen: &seen, depth: 0)
            }
            for entry in manifest.array ?? [] {
                guard let configuration = entry["Config"]?.string, let layers = entry["Layers"]?.array else { continue }
                for name: BytePath in ["manifest.json", "repositories"] { note(name, seen: &seen) }
                add(
                    configuration: BytePath(member: configuration.utf8),
                    layers: layers.compactMap { $0.string.map { BytePath(member: $0.utf8) } }, seen: &seen)
            }
        }
        guard !manifests.isEmpty else { return nil }
        // Older versions of Docker describe each layer once more.
        for name in files.names where name.name == "json" && files.has(name.parent.appending("layer.tar")) {
            note(name, seen: &seen)
        }
        // A kind of manifest that is not known may name blobs in any way.
        for name in documents {
            let text = try files.open(name).read(Int(Self.documentLimit), at: 0)
            named.formUnion(text.sha256Digests.map { BytePath(bytes: Array(text[$0])) })
        }
    }

    /// Each once, in the order in which they first appear.
    package var layers: [BytePath] {
        var seen: Set<BytePath> = []
        return manifests.flatMap(\.layers).filter { files.has($0) && seen.insert($0).inserted }
    }

    /// The blobs that nothing refers to.
    package var unreferenced: [BytePath] {
        guard unreadable.isEmpty else { return [] }
        let used = Set(layers + documents)
        return files.names.filter {
            ($0.isWithin("blobs") || $0.name == "layer.tar") && files.has($0) && files.resolved($0) == $0
                && !used.contains($0) && !named.contains($0.name)
        }
    }

    /// The build step of each layer, from a configuration's text.
    package static func buildSteps(in configuration: [UInt8]) -> [String?] {
        // Without a history that can be read, findings only lack this detail.
        let history = (try? JSONNode.parse(configuration))?["history"]?.array ?? []
        return history.filter { $0["empty_layer"]?.bool != true }.map { $0["created_by"]?.string }
    }

    /// Where an OCI layout has it, unless it lies where skopeo puts it.
    private func blob(_ descriptor: JSONNode?) -> BytePath? {
        guard let digest = descriptor?["digest"]?.string else { return nil }
        let bare = BytePath(member: digest.utf8.drop { $0 != UInt8(ascii: ":") }.dropFirst())
        let usual = BytePath(member: ("blobs/" + digest.replacing(":", with: "/")).utf8)
        return [usual, bare, bare.adding(suffix: ".manifest.json")].first(where: files.has) ?? usual
    }

    /// An index may name platforms that were never fetched.
    private mutating func follow(_ name: BytePath, seen: inout Set<BytePath>, depth: Int) throws {
        guard depth < 16, note(name, seen: &seen) else { return }
        guard let node = try json(name) else { return unreadable.append(name) }
        for child in (node["manifests"]?.array ?? []).compactMap(blob)
            + [blob(node["subject"])].compactMap({ $0 })
        {
            try follow(child, seen: &seen, depth: depth + 1)
        }
        guard let descriptors = node["layers"]?.array else { return }
        let isText: (JSONNode) -> Bool = { $0["mediaType"]?.string?.hasSuffix("json") == true }
        for name in descriptors.filter(isText).compactMap(blob) { note(name, seen: &seen) }
        add(
            configuration: blob(node["config"]), layers: descriptors.filter { !isText($0) }.compactMap(blob),
            seen: &seen)
    }

    private mutating func add(configuration: BytePath?, layers: [BytePath], seen: inout Set<BytePath>) {
        if let configuration { note(configuration, seen: &seen) }
        missing += layers.filter { !files.has($0) && !missing.contains($0) }
        manifests.append(Manifest(configuration: configuration, layers: layers.map(files.resolved)))
    }

    /// Returns whether the document is here, and new.
    @discardableResult private mutating func note(_ name: BytePath, seen: inout Set<BytePath>) -> Bool {
        guard files.has(name), seen.insert(name).inserted else { return false }
        documents.append(name)
        return true
    }

    /// Nil if it is no JSON.
    private func json(_ name: BytePath) throws -> JSONNode? {
        let source = try files.open(name)
        guard source.size <= Self.documentLimit else { return nil }
        let bytes = try source.bytes()
        return try? JSONNode.parse(bytes)
    }
}
