import ScrubJayFormats

/// How one file is scanned where it lies: as it is, or with other content in its place.
package struct Vantage {
    package var place: ContentPlace
    package let scan: ContentScan
    /// Takes out the findings that the policy accepts in this file.
    package let accept: (inout Examination) -> Void
    /// Those of the file as it is, with its name and attributes.
    package var findings: () throws -> [Finding]

    package init(
        place: ContentPlace, scan: ContentScan, accept: @escaping (inout Examination) -> Void,
        findings: @escaping () throws -> [Finding]
    ) {
        self.place = place
        self.scan = scan
        self.accept = accept
        self.findings = findings
    }

    package func examine(_ content: ByteSource) throws -> [Finding] {
        var found = try scan.examine(content, at: place)
        accept(&found)
        return found.findings
    }

    /// The entries that hold what a scan of the file rates high, in the file's order.
    package func secrets(in document: EditableDocument) throws -> [String] {
        let matches = try scan.rules.scanner.scan(entriesOf: document.document, path: document.name, meter: scan.meter)
        var found = Examination(matches) { _ in nil }
        accept(&found)
        // By their bytes, since `String` merges Unicode's normal forms.
        var taken: Set<[UInt8]> = []
        return found.findings.filter { $0.severity == .high }.compactMap(\.keyPath).filter {
            taken.insert(Array($0.utf8)).inserted
        }
    }
}
