import ScrubJayFiles
import ScrubJayFormats
import Testing

struct Edit: Sendable, CustomTestStringConvertible {
    let name: BytePath
    let text: String
    let paths: [String]
    let left: String
    var testDescription: String { text.debugDescription }

    init(_ name: BytePath, _ text: String, _ paths: [String], _ left: String) {
        (self.name, self.text, self.paths, self.left) = (name, text, paths, left)
    }

    static let all: [Edit] = [
        Edit("c.json", #"{"a": 1, "p": "S3", "b": 2}"#, ["p"], #"{"a": 1, "b": 2}"#),
        Edit("c.json", #"{ "a": 1, "p": "S3", "q": "\u00533" }"#, ["p", "q"], #"{ "a": 1 }"#),
        Edit("c", #"{"p":"S3"}"#, ["p"], "{}"),
        Edit(
            "c.json", "{\n  \"a\": 1, // one\n  /* c */\n  \"p\": \"S3\"\n}\n", ["p"],
            "{\n  \"a\": 1 // one\n  /* c */\n}\n"),
        Edit("c.json", "{\n  \"a\": 1,\n  \"p\": \"S3\",\n}", ["p"], "{\n  \"a\": 1,\n}"),
        Edit("c.json", "{ \"a\": 1\n, \"p\": \"S3\"\n}", ["p"], "{ \"a\": 1\n\n}"),
        Edit("c.json", #"{"l": ["x", "S3", "y"]}"#, ["l/1"], #"{"l": ["x", "", "y"]}"#),
        Edit("c.json", #"{"a/b": {"~": "S3", "": "S3"}}"#, ["a~1b/~0", "a~1b/"], #"{"a/b": {}}"#),
        Edit("c.json", #"{"p": "old", "a": 1, "p": "S3", "p": ""}"#, ["p"], #"{"a": 1}"#),
        Edit("c.json", #"{"d": {"p": "old"}, "d": {"p": "S3"}}"#, ["d/p"], #"{"d": {}, "d": {}}"#),
        Edit("c.json", "{\"\u{E9}\": \"S3\", \"e\u{301}\": \"x\"}", ["\u{E9}"], "{\"e\u{301}\": \"x\"}"),
        Edit(".env", "A=1\n# why\nexport P='S3'\n\nQ=\"S3\" # prod\nB=2\n", ["P", "Q"], "A=1\n# why\n\n# prod\nB=2\n"),
        Edit(".env", "A=1\nP = S3", ["P"], "A=1\n"),
        Edit("settings", "P=S3\n", ["P"], ""),
        Edit(".env", "P=old\nset -a\nP=S3\n", ["P"], "set -a\n"),
        Edit(
            "a.conf", "[db]\n\tuser = me\n\tp = S3 ; why\nflag\n[web]\np: S3\n", ["db/p", "web/p"],
            "[db]\n\tuser = me\n; why\nflag\n[web]\n"),
        Edit(".npmrc", "//r.example/:_authToken=S3\n", ["~1~1r.example~1:_authToken"], ""),
        Edit(
            "a.plist", "// c\n{\n\ta = 1;\n\tp = S3;\n\tl = (x, \"S3\");\n}", ["p", "l/1"],
            "// c\n{\n\ta = 1;\n\tl = (x, \"\");\n}"),
        Edit("a.strings", "\"p\" = \"S3\";", ["p"], ""),
        Edit(".env", "P=S3\n(stray)\n", ["P"], "(stray)\n"),
        Edit("state", "{ p = S3; }", ["p"], "{  }"),
        Edit("a.strings", "\"a\" = \"b\";\n\"p\" = \"S3\";\n", ["p"], "\"a\" = \"b\";\n"),
        Edit(
            "a.plist",
            "<plist>\n<dict>\n\t<!-- c -->\n\t<key>p</key>\n\t<string>S<![CDATA[3]]></string>\n</dict>\n</plist>\n",
            ["p"], "<plist>\n<dict>\n\t<!-- c -->\n</dict>\n</plist>\n"),
        Edit("etc/shadow", "root:S3:19000:0:::\nbin:!:1::\n", ["root", "bin"], "root:*:19000:0:::\nbin:!:1::\n"),
    ]
}

@Suite struct EditingTests {
    @Test(arguments: Edit.all)
    func onlyTheEntryGoesAndItReturnsByteForByteHoweverTheFileWasSaved(edit: Edit) throws {
        for encoding in TextEncoding.allCases {
            for (mark, lineEnd) in [("", "\n"), ("\u{FEFF}", "\n"), ("", "\r\n"), ("\u{FEFF}", "\r\n"), ("", "\r")] {
                func saved(_ text: String) -> [UInt8] {
                    encoding.encode(Array(mark.utf8) + text.utf8.flatMap { $0 == 10 ? Array(lineEnd.utf8) : [$0] })
                }
                let result = try roundTrip(saved(edit.text), edit.name, edit.paths)
                #expect(!result.entries.isEmpty && result.entries.allSatisfy { $0.value.lossyText == "S3" })
                #expect(result.left == saved(edit.left))
                #expect(result.restored == saved(edit.text))
                #expect(
                    try EditableDocument(result.restored, name: edit.name).restoring(result.entries) == result.restored)
            }
        }
    }

    @Test(arguments: Edit.all, ["new", "a \"b\" 'c' $d \\ <&> #é", "two\r\nlines", " "])
    func aChangedValueIsWhatReturns(edit: Edit, value: String) throws {
        if edit.name == "etc/shadow", value != "new" { return }
        var entries = try roundTrip(Array(edit.text.utf8), edit.name, edit.paths).entries
        entries[0].value = Array(value.utf8)
        let left = try open(edit.left, edit.name)
        let restored = try EditableDocument.merging(entries, into: left.bytes, name: edit.name, overriding: false).bytes
        let format = try open(edit.text, edit.name).document.format
        let document = try EditableDocument(restored, name: edit.name, liftedAs: format)
        #expect(try entries.map { try document.entry(at: $0.keyPath)?.value } == entries.map(\.value))
        #expect(try document.restoring(entries) == restored)
    }

    @Test(arguments: Edit.all.dropLast())
    func entriesReturnToAnEmptyFileOneAtATime(edit: Edit) throws {
        let entries = try roundTrip(Array(edit.text.utf8), edit.name, edit.paths).entries
        var document = try open("", edit.name)
        for entry in entries.reversed() {
            document = try EditableDocument(document.restoring([entry]), name: edit.name)
        }
        #expect(try entries.map { try document.entry(at: $0.keyPath)?.value } == entries.map(\.value))
    }

    @Test(arguments: [
        Edit("c.json", #"{"a": 1, "p": "S3"}"#, [#"{"z":0}"#], #"{"z":0, "p": "S3"}"#),
        Edit("c.json", #"{"p": "S3", "a": 1}"#, ["{}"], #"{"p": "S3"}"#),
        Edit("c.json", #"{"p": "S3"}"#, [#"{"p": null}"#], #"{"p": "S3"}"#),
        Edit("c.json", #"{"a": 1, "p": "S3"}"#, ["{\n  \"a\": 1 // c\n}"], "{\n  \"a\": 1, \"p\": \"S3\" // c\n}"),
        Edit(".env", "A=1\nexport p=S3", ["A=1\nB=2\n"], "A=1\nexport p=S3\nB=2\n"),
        Edit(".env", "A=1\np=S3\n", ["B=2"], "B=2\np=S3\n"),
        Edit("a.ini", "A=1\np=S3\n", ["[s]\nA=1\n"], "p=S3\n[s]\nA=1\n"),
        Edit(
            "a.plist", "{p = S3;}", ["<plist><dict/></plist>"],
            "<plist><dict><key>p</key><string>S3</string></dict></plist>"),
    ])
    func anEntryReturnsToAFileThatWasEditedMeanwhile(edit: Edit) throws {
        let entry = try #require(try open(edit.text, edit.name).entry(at: "p"))
        #expect(try open(edit.paths[0], edit.name).restoring([entry]).lossyText == edit.left)
    }

    @Test(arguments: [
        Edit("a.ini", "[s]\nk = v \nk = w \n", ["s/k/0"], "[s]\nk = \nk = w \n"),
        Edit("a.properties", "a=1\rk=v\n\n", ["k"], "a=1\rk=\n\n"),
        Edit("a.yml", "e:\n- f: v\ne:\n- f:\n  h: 1\n", ["e/0/f"], "e:\n- f: \"\"\ne:\n- f:\n  h: 1\n"),
    ])
    func blanksAroundAnEmptiedValueReturnToo(edit: Edit) throws {
        let (entries, left) = try open(edit.text, edit.name).lifting(edit.paths)
        #expect(left.lossyText == edit.left)
        #expect(try EditableDocument.restoring(entries, into: left, name: edit.name).lossyText == edit.text)
    }

    @Test func anotherValueIsAConflict() throws {
        let entry = try #require(try open(#"{"d": {"p": "S3"}}"#, "c.json").entry(at: "d/p"))
        for text in [#"{"d": {"p": "other"}}"#, #"{"d": 5}"#, #"{"d": [1]}"#, "[1]"] {
            #expect(code { try open(text, "c.json").restoring([entry]) } == .conflict)
        }
        let hash = try #require(try open("sam:$y$x:1\n", "shadow").entry(at: "sam"))
        #expect(code { try open("root:*:1\n", "shadow").restoring([hash]) } == .conflict)
    }

    @Test func aChangedValueKeepsItsTypeWhereItCan() throws {
        let document = try open(#"{"n": 12, "b": true, "o": {"k": [1]}}"#, "c.json")
        func restored(_ path: String, _ value: String) throws -> String {
            var entry = try #require(try document.entry(at: path))
            entry.value = Array(value.utf8)
            return try open("{}", "c.json").restoring([entry]).lossyText
        }
        #expect(try document.entry(at: "o")?.value.lossyText == "{\"k\": [1]}\n")
        #expect(try restored("n", "34") == #"{"n": 34}"#)
        #expect(try restored("n", "1, \"x\": 2") == #"{"n": "1, \"x\": 2"}"#)
        #expect(try restored("b", "false") == #"{"b": false}"#)
        #expect(try restored("o", #"{"z": null}"#) == #"{"o": {"z": null}}"#)
    }

    @Test func valuesThatSpanLinesGoWhole() throws {
        let env = try roundTrip(Array("K=\"one\r\ntwo\"\r\nA=1\r\n".utf8), ".env", ["K"])
        #expect(env.entries.map(\.value.lossyText) == ["one\ntwo"] && env.left.lossyText == "A=1\r\n")
        let ini = try roundTrip(Array("[s]\nk = one\n  dHc=\nb = 2\n  c = 3\n".utf8), "a.ini", ["s/k"])
        #expect(ini.entries.map(\.value.lossyText) == ["one\ndHc="] && ini.left.lossyText == "[s]\nb = 2\n  c = 3\n")
    }

    @Test func damagedFilesAndOtherFormatsAreToldApart() {
        let damaged: [(String, BytePath)] = [
            (#"{"a": "#, "x"), ("bplist00\u{1}", "x"), ("<?xml?><plist><dict>", "x"), ("\0\0\0\0\0", "a.plist"),
            ("not json", "a.json"), ("A=\"open\nB=1\n", ".env"), ("words", "shadow"),
            ("<html><br></html>", "x"),
        ]
        for (text, name) in damaged { #expect(code { try open(text, name) } == .damaged, "\(text)") }
        for text in ["Dear Sam, hello", "a: 1\nb: 2\n", "SQLite format 3\0", "\u{1}\0\0\u{2}PNG"] {
            #expect(code { try open(text, "x") } == .unsupported, "\(text)")
        }
    }

    @Test func anOriginFromTheFutureOrCutShortIsRefused() throws {
        let entry = try #require(try open("P=S3\n", ".env").entry(at: "P"))
        func restore(_ origin: [UInt8]) -> ScrubJayError.Code? {
            code { try open("", ".env").restoring([LiftedEntry(keyPath: "P", value: entry.value, origin: origin)]) }
        }
        #expect(restore([2] + entry.origin.dropFirst()) == .tooNew)
        for count in entry.origin.indices { #expect(restore(Array(entry.origin[..<count])) == .damaged) }
    }

    @Test func aStoredOriginOfVersionOneStillRestores() throws {
        let hex = [
            "01", "00000005 00000000 00000001 00000000 00000001", "00000001 0000000a 00000001 00000000 0000000150",
            "0000000141",
            "00000006 00000000 0000000150 000000025333", "00000000 00000000 000000010a 00000000 00000000 000000010a",
            "00000000 00000002503d 0000000427533327 00000001",
        ]
        let origin = try #require([UInt8](hex: hex.joined().filter { $0 != " " }))
        let entry = LiftedEntry(keyPath: "P", value: Array("S3".utf8), origin: origin)
        #expect(try open("A=1\n", ".env").restoring([entry]).lossyText == "A=1\nP='S3'\n")
    }
}
