import Foundation
import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTestSupport
import Testing

@Suite struct PlistTests {
    func random(_ format: Format, depth: Int, using generator: inout SeededGenerator) -> Node {
        let words = ["", "a", "b", "a/b", "~1", "\u{E9}", "e\u{301}", "日本語 💳", "<&>\"'\\", "x\r\ny", "0", "// c"]
        var kinds: [Node.Kind] = [.string, .string, .integer, .real, .bool]
        kinds += format == .json ? [.null] : format == .binaryPlist ? [.data, .date, .uid, .null] : [.data, .date]
        kinds += depth > 3 ? [] : [.dictionary, .dictionary, .array] + (format == .binaryPlist ? [.set] : [])
        let kind = depth == 0 ? .dictionary : generator.pick(kinds)
        let texts: [Node.Kind: [String]] = [
            .string: words, .integer: ["0", "-1", "70000", "9223372036854775808"], .real: ["0.1", "-1e+100"],
            .bool: ["true", "false"], .date: ["2024-02-29T12:00:00Z", "0001-01-01T00:00:00Z"], .uid: ["0", "300"],
        ]
        var node = Node(kind, kind == .data ? generator.bytes(20) : Array(generator.pick(texts[kind] ?? [""]).utf8))
        for _ in 0..<(node.isContainer ? generator.pick([0, 1, 3, 6]) : 0) {
            node.children.append(random(format, depth: depth + 1, using: &generator))
            if kind == .dictionary { node.children[node.children.count - 1].key = Array(generator.pick(words).utf8) }
        }
        return node
    }

    @Test(arguments: [
        ("", "a&#27;b&#x1;", "a\u{1B}b\u{1}"), ("", "a]]>b", "a]]>b"), ("", "a<!-- b -- c --->d", "ad"),
        ("<!-- first -->\n<?xml version=\"1.0\"?>", "<![CDATA[<!--&#1;]]>&#228;", "<!--&#1;ä"),
        ("\n<?xml version=\"1.0\"?><!DOCTYPE plist [\n<!ENTITY a \"b\">]>", "a&amp;\u{2}", "a&\u{2}"),
    ])
    func whatAppleReadsIsReadThoughItIsNoXML(prologue: String, written: String, value: String) throws {
        let text = "\(prologue)<plist><dict><key>k</key><string>\(written)</string></dict></plist>"
        let document = try Document(Array(text.utf8), hint: .openStep, nodeLimit: 100)
        #expect(document.root?["k"]?.bytes == Array(value.utf8))
    }

    @Test(arguments: [Format.binaryPlist, .xmlPlist, .openStep, .json])
    func aRandomPlistSurvivesAnEdit(format: Format) throws {
        for seed in 0..<200 {
            var generator = SeededGenerator(seed: seed)
            let root = random(format, depth: 0, using: &generator)
            let bytes = try TextWriter.document(root, as: format)
            #expect(try EditableDocument(bytes, name: "x").document.root?.hasSameValue(as: root) == true, "\(seed)")
            let paths = keyPaths(below: root).filter { _ in generator.pick([true, false, false]) }
            let outermost = paths.filter { path in !paths.contains { path.utf8.starts(with: ($0 + "/").utf8) } }
            #expect(try roundTrip(bytes, "x", outermost).restored == bytes, "seed \(seed)")
        }
    }

    @Test func foundationReadsWhatIsLeftOfItsOwnPlist() throws {
        let kept: [String: Any] = [
            "when": Date(timeIntervalSince1970: 1e9 + 0.25), "n": [-1, 1 << 40], "é": Data([1]),
        ]
        let whole = kept.merging(["password": "pä55-secret"]) { $1 }
        let bytes = Array(try PropertyListSerialization.data(fromPropertyList: whole, format: .binary, options: 0))
        let result = try roundTrip(bytes, "a.plist", ["password"])
        #expect(result.entries.map(\.value.lossyText) == ["pä55-secret"])
        #expect(try EditableDocument(bytes, name: "a.plist").string(at: "when") == "2001-09-09T01:46:40Z")
        #expect(Data(result.left).range(of: Data(TextEncoding.utf16BigEndian.encode(Array("secret".utf8)))) == nil)
        for (file, expected) in [(result.left, kept), (result.restored, whole)] {
            let read = try PropertyListSerialization.propertyList(from: Data(file), format: nil) as? [String: Any]
            #expect(NSDictionary(dictionary: try #require(read)) == NSDictionary(dictionary: expected))
        }
    }

    func binary(_ objects: [[UInt8]]) -> [UInt8] {
        var (bytes, offsets) = (Array("bplist00".utf8), [UInt8]())
        for object in objects {
            offsets += [UInt8(bytes.count >> 8), UInt8(bytes.count & 255)]
            bytes += object
        }
        let numbers = [objects.count, 0, bytes.count].flatMap { withUnsafeBytes(of: $0.bigEndian, Array.init) }
        return bytes + offsets + [0, 0, 0, 0, 0, 0, 2, 1] + numbers
    }

    @Test func cyclesBombsAndDeepNestingAreRefused() {
        func open(_ bytes: [UInt8]) -> ScrubJayError.Code? {
            code { try Document(bytes, hint: nil, nodeLimit: 10_000) }
        }
        #expect(open(binary([[0xC1, 1], [0x09]])) == nil)
        #expect(open(binary([[0xA1, 0]])) == .damaged)
        #expect(open(binary([[0x4F, 0x13] + [UInt8](repeating: 255, count: 8)])) == .damaged)
        #expect(open(binary((1...60).map { [0xA2, $0, $0] } + [[0x09]])) == .tooLarge)
        for unit in ["<array>", "[", "("] {
            #expect(open(Array(String(repeating: unit, count: 100_000).utf8)) == .tooLarge)
        }
    }

    @Test(.enabled(if: Shared.isPresent, "needs ../shared"))
    func everyEntryOfEverySampleGoesAndReturns() throws {
        let names = try FileManager.default.subpathsOfDirectory(atPath: Shared.samples.path)
            .filter { $0.hasSuffix(".plist") || $0.hasSuffix(".archive") || $0.hasSuffix(".json") }
        #expect(names.count > 40)
        for name in names {
            let bytes = Array(try Data(contentsOf: Shared.samples.appending(path: name)))
            let document = try EditableDocument(bytes, name: name.bytePath).document
            for path in keyPaths(below: document.root).prefix(25) {
                let restored = try roundTrip(bytes, name.bytePath, [path]).restored
                let root = try #require(try EditableDocument(restored, name: name.bytePath).document.root)
                #expect(document.root?.hasSameValue(as: root) == true, "\(name) \(path)")
                #expect(document.format == .binaryPlist || restored == bytes, "\(name) \(path)")
            }
        }
    }

    @Test(.enabled(if: Shared.isPresent, "needs ../shared"))
    func octalEscapesMeanWhatTheyMeanToFoundation() throws {
        let roots = try ["octal", "octal_expected"].map { name in
            let file = Shared.samples.appending(
                path: "swift-foundation/test_oldStylePlist_getSlashedChars_\(name).plist")
            return try EditableDocument(Array(Data(contentsOf: file)), name: "a.plist").document.root?.children ?? []
        }
        #expect(roots[0].count == 580)
        for (read, expected) in zip(roots[0], roots[1]) { #expect(read.bytes == expected.bytes) }
    }
}
