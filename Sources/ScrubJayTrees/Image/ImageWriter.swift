import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// Gives an image new layers and documents, and brings every digest and size that names them up to date.
package final class ImageWriter {
    package enum Part {
        case directory
        case file(ByteSource)
        case link(to: BytePath)
    }

    private let image: Image
    private let meter: Meter
    private var contents: [BytePath: ByteSource] = [:]
    /// Old digests with the new ones, in hexadecimal.
    private var digests: [[UInt8]: [UInt8]] = [:]
    /// The digest of each changed layer's plain tar.
    private var diffIDs: [BytePath: [UInt8]] = [:]
    /// Those that were given in another algorithm, each with the new one.
    private var otherDiffIDs: [[UInt8]: [UInt8]] = [:]
    private var blobs: [[UInt8]: ByteSource] = [:]

    package init(_ image: Image, meter: Meter) {
        self.image = image
        self.meter = meter
    }

    /// `edit` returns nil for a member that stays. A layer in which all stay keeps its bytes.
    package func rewrite(
        layer name: BytePath, from tar: FramedArchive, keepingLeftovers: Bool, edit: (Member) throws -> MemberEdit?
    ) throws {
        let (spool, plain) = try (Spool(), SHA256())
        var isChanged = !keepingLeftovers
        func produce(_ sink: @escaping Sink) throws {
            let both: Sink = {
                try plain.update($0)
                try sink($0)
            }
            try tar.rewritePlain(to: both, keepingLeftovers: keepingLeftovers) { member in
                guard let edit = try edit(member) else { return MemberEdit() }
                isChanged = true
                return edit
            }
        }
        if let compression = tar.compression {
            try compression.compress(to: spool.append, produce)
        } else {
            try produce(spool.append)
        }
        guard isChanged else { return }
        try replace(name, with: spool.finish())
        diffIDs[name] = try Array(plain.finish().hex.utf8)
    }

    /// A configuration names a layer by the digest of the plain tar, at the layer's position.
    private func renewDiffIDs() throws {
        var renewed: [[UInt8]: [UInt8]] = [:]
        for manifest in image.manifests where !diffIDs.isEmpty {
            // One that cannot be read names no layer.
            guard let name = manifest.configuration, image.files.has(name),
                case let text = try image.files.open(name).bytes(),
                let ids = (try? JSONNode.parse(text))?["rootfs"]?["diff_ids"]?.array
            else { continue }
            for (layer, id) in zip(manifest.layers, ids) {
                if let id = id.string, !id.hasPrefix("sha256:") {
                    otherDiffIDs[Array(id.utf8)] = diffIDs[layer].map { "sha256:".utf8 + $0 }
                    continue
                }
                let old = Array((id.string ?? "").utf8.suffix(64))
                let new = diffIDs[layer] ?? old
                guard renewed.updateValue(new, forKey: old) ?? new == new else {
                    throw ScrubJayError(
                        .unsupported, "it stores the layer \(layer) twice, and the two would change in different ways",
                        hint: "copy each of its images to a layout of its own with skopeo, and sanitize those")
                }
                if new != old { digests[old] = new }
            }
        }
    }

    /// `edit` gives a document's new text, or nil. Each is finished after those that it names.
    package func rewriteDocuments(edit: (BytePath, [UInt8]) throws -> [UInt8]?) throws {
        try renewDiffIDs()
        let byDigest = Dictionary(
            image.documents.compactMap { name in
                name.name.bytes.sha256Digests.first.map { (Array(name.name.bytes[$0]), name) }
            }
        ) { $1 }
        var begun: Set<BytePath> = []
        func finish(_ name: BytePath, depth: Int) throws {
            guard depth < 64, begun.insert(name).inserted else { return }
            let old = try image.files.open(name).bytes()
            for range in old.sha256Digests {
                try byDigest[Array(old[range])].map { try finish($0, depth: depth + 1) }
            }
            let new = try describing(
                otherDiffIDs.reduce(renamed(edit(name, old) ?? old)) { $0.replacing($1.key, with: $1.value) })
            if new != old { try replace(name, with: .memory(new)) }
        }
        for name in image.documents { try finish(name, depth: 0) }
    }

    /// The image's entries under their new names, without those that are `dropped`.
    package func forEachFile(
        dropping dropped: Set<BytePath>, _ visit: (_ old: BytePath, _ new: BytePath, Part) throws -> Void
    ) throws {
        var written: Set<BytePath> = []
        for name in image.files.names
        where !name.isEmpty && !dropped.contains(name) && !dropped.contains(image.files.resolved(name)) {
            let new = BytePath(bytes: renamed(name.bytes))
            guard image.files.has(name) || image.files.kinds[name] == .directory, written.insert(new).inserted else {
                continue
            }
            switch image.files.kinds[name] {
            case .directory: try visit(name, new, .directory)
            case .link(let target): try visit(name, new, .link(to: BytePath(bytes: renamed(target.bytes))))
            case .file, .hardLink, .other, nil:
                try visit(name, new, .file(contents[image.files.resolved(name)] ?? image.files.open(name)))
            }
        }
    }

    /// Writes one member of a tar archive.
    package static func writeTar(_ name: BytePath, _ entry: Part, to sink: Sink) throws {
        switch entry {
        case .directory: try sink(TarHeader(name: name, size: 0, isDirectory: true).bytes)
        case .link(let target): try sink(TarHeader(name: name, size: 0, target: target).bytes)
        case .file(let content):
            try sink(TarHeader(name: name, size: content.size).bytes)
            try content.forEachPiece(sink)
            try sink(Framing.tar.padding(at: content.size))
        }
    }

    private func replace(_ name: BytePath, with content: ByteSource) throws {
        contents[name] = content
        guard let range = name.name.bytes.sha256Digests.first else {
            guard name.isWithin("blobs") else { return }
            throw ScrubJayError(
                .unsupported, "\(name) is not named by SHA-256, so it cannot be replaced",
                hint: "copy the image with skopeo first")
        }
        let new = try Array(SHA256.hash(content, meter: meter).hex.utf8)
        digests[Array(name.name.bytes[range])] = new
        blobs[new] = content
    }

    private func renamed(_ text: [UInt8]) -> [UInt8] {
        text.sha256Digests.reduce(into: text) { text, range in
            if let new = digests[Array(text[range])] { text.replaceSubrange(range, with: new) }
        }
    }

    /// zstd:chunked and eStargz note where a layer has its table of contents. A new layer has none.
    private func withoutTablesOfContents(_ text: [UInt8]) throws -> [UInt8] {
        let document = try EditableDocument(text, name: "a.json")
        let layers = document.document.root?["layers"]?.children ?? []
        let stale = layers.enumerated().flatMap { index, layer -> [String] in
            guard layer["digest"].flatMap({ blobs[Array($0.bytes.suffix(64))] }) != nil else { return [] }
            let names = (layer["annotations"]?.children ?? []).map(\.escapedKey)
            return names.filter { $0.contains("zstd-chunked") || $0.contains("stargz") }.map {
                "layers/\(index)/annotations/\($0)"
            }
        }
        return try stale.isEmpty ? text : document.removing(stale)
    }

    /// Gives each descriptor of a new blob its size and, if it carries a copy, that.
    private func describing(_ text: [UInt8]) throws -> [UInt8] {
        guard text.sha256Digests.contains(where: { blobs[Array(text[$0])] != nil }) else { return text }
        return try EditableDocument(withoutTablesOfContents(text), name: "a.json").replacing { node, parent in
            guard let blob = parent["digest"].flatMap({ blobs[Array($0.bytes.suffix(64))] }) else { return nil }
            if node.key.elementsEqual("size".utf8) { return Node(.integer, Array(String(blob.size).utf8)) }
            return try node.key.elementsEqual("data".utf8) ? Node(.string, Base64.encode(blob.bytes())) : nil
        }
    }
}

extension [UInt8] {
    /// The runs of exactly 64 hexadecimal digits.
    var sha256Digests: [Range<Int>] { split { $0.hexValue == nil }.filter { $0.count == 64 }.map(\.indices) }
}
