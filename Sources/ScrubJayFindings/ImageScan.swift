import ScrubJayFiles
import ScrubJayScan
import ScrubJayTrees

/// Examines an image: its layers, what describes it, and the blobs that nothing refers to.
package struct ImageScan {
    private static let hiddenFix: String = "change it; 'scrubjay sanitize --output' writes the image without it"

    package let image: Image
    /// For each of the image's files.
    package private(set) var found: [BytePath: Examination] = [:]
    package let layers: [BytePath: ArchiveScan]
    /// How the members of its layers are judged.
    package let judging: ArchiveScan.Judging
    /// What belongs to none of its files.
    package private(set) var rest: Examination = Examination()
    private let scan: ContentScan

    package init(of image: Image, by scan: ContentScan, depth: Int = 0) throws {
        self.image = image
        self.scan = scan
        var packages = PackageLedger()
        var layers: [BytePath: ArchiveScan] = [:]
        for name in image.layers {
            let source = try image.files.open(name)
            let allowance = Allowance(forSize: source.size, meter: scan.meter)
            guard let tar = try source.archive(head: source.read(512, at: 0), within: allowance) as? FramedArchive,
                tar.isTar
            else { continue }
            let layer = try ArchiveScan(
                of: tar, in: source, at: ContentPlace(fullPath: "", depth: depth + 1), allowance: allowance, by: scan,
                isLayer: true)
            packages.add(layer.marks.packages)
            layers[name] = layer
        }
        for name in layers.keys { try layers[name]?.vouch(by: packages) }
        self.layers = layers
        let judging = ArchiveScan.Judging(judge: try scan.rules.judge(for: .rootfs), packages: packages)
        self.judging = judging
        let view = try ContainerView(of: image, layers: layers) { member, layer in
            layer.hasFindings(member) || judging.judge.hasSite(at: member.name)
        }
        var steps: [BytePath: String] = [:]
        for manifest in image.manifests {
            for (name, step) in try zip(manifest.layers, buildSteps(of: manifest)) { steps[name] = steps[name] ?? step }
        }
        let (unreferenced, documents) = (Set(image.unreferenced), Set(image.documents))
        for name in image.files.names where image.files.kinds[name] == .file {
            var result =
                try layers[name].map { try judged($0, named: name, in: view) }
                ?? scan.examine(
                    image.files.open(name),
                    at: ContentPlace(fullPath: documents.contains(name) ? Self.documentName : name, depth: depth + 1))
            result.coverage = try result.coverage.packed(into: image.files.open(name).size)
            if documents.contains(name) { result.userData = UserData() }
            result.updateFindings {
                ($0.blob, $0.layer, $0.createdBy) = (name, view.number(ofLayer: name), steps[name])
                if unreferenced.contains(name) { $0.isHidden = true }
                if $0.isHidden || (documents.contains(name) && !$0.isSeenByContainer) {
                    $0.fix = Self.hiddenFix
                } else if documents.contains(name) {
                    $0.fix = "change it; 'scrubjay sanitize --output --mask' writes the image without it"
                }
            }
            found[name] = result
        }
        for leftover in image.files.leftovers { rest.add(try scan.examine(raw: leftover)) }
        rest.add(try scan.examine(raw: .memory(image.files.headers)))
        for name in image.unreadable { rest.addGap("the manifest \(name) is damaged, so its image cannot be followed") }
        for name in image.missing { rest.addGap("the layer \(name) is not in the image") }
    }

    /// What a manifest or a configuration is taken for.
    package static let documentName: BytePath = "config.json"

    /// For an image that is one file. What lies in a layer goes by its path there, and the rest by its file.
    func asMembers() -> Examination {
        image.files.names.reduce(into: rest) { whole, name in
            guard var result = found[name] else { return }
            if layers[name] == nil, !result.findings.contains(where: { $0.member != nil }) {
                result.enclose(in: scan.rules.censor.path(name))
            }
            whole.add(result)
        }
    }

    private func judged(_ layer: ArchiveScan, named name: BytePath, in view: ContainerView) throws -> Examination {
        try layer.judged(by: judging) { member, found in
            let isHidden = view.hides(member, inLayer: name)
            found.updateFindings { $0.isHidden = isHidden }
        }
    }

    private func buildSteps(of manifest: Image.Manifest) throws -> [String?] {
        guard let name = manifest.configuration, image.files.has(name), case let source = try image.files.open(name),
            source.size <= 8 << 20
        else { return [] }
        let masker = Masker(
            scan.rules.scanner, book: scan.rules.book, path: Self.documentName, provenance: .unknown, meter: scan.meter
        ) { $0.severity > .low }
        return try Image.buildSteps(in: (masker.masked(source) ?? source).bytes())
    }
}

extension Finding {
    fileprivate var isSeenByContainer: Bool { Image.isSeenByContainer(keyPath) }
}

extension Image {
    /// Whether an entry of an image's configuration is its command, its environment or the like, and no mere record.
    package static func isSeenByContainer(_ keyPath: String?) -> Bool {
        keyPath.map { $0.hasPrefix("config/") && !$0.hasPrefix("config/Labels/") } == true
    }
}
