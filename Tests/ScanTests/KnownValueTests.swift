import Foundation
import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan
import Testing

@Suite struct KnownValueTests {
    static let value = "Zoë's \"key\"/<a&b> 💳?"
    static let spellings: [[UInt8]] =
        TextEncoding.allCases.map { $0.encode(value.bytes) }
        + [
            #"Zo\u00eb's \"key\"\/<a&b> \ud83d\udcb3?"#, #"Zo\\u00EB's \\\"key\\\"/\\u003ca&b> 💳?"#,
            #"Zo\303\253's "key"/<a&b> \xf0\x9f\x92\xb3?"#,
            "Zo&#235;&apos;s &quot;key&quot;/&lt;a&amp;b&gt; &#x1F4B3;?",
            "Zo%C3%AB%27s+%22key%22%2f%3Ca%26b%3E+%F0%9F%92%B3%3F", "Zoë''s \"key\"/<a&b> 💳?", value.bytes.hex,
            value.bytes.map { [$0].hex.uppercased() }.joined(separator: " "),
        ].map(\.bytes)
        + (0..<3).map { shift in
            Data([UInt8](repeating: 0x81, count: 39 + shift) + value.bytes + [0xFF]).base64EncodedString(
                options: .lineLength64Characters
            ).bytes
        } + [compressed(value.bytes)]

    @Test(arguments: spellings.indices)
    func aValueIsFoundInEverySpelling(index: Int) throws {
        let file = [UInt8](repeating: 1, count: 701) + Self.spellings[index] + [2, 0]
        #expect(try Set(scan(file, known: ["unrelated", Self.value]).matches.map(\.rule.id)) == ["known-value"])
        #expect(try scan(file, known: ["Zoë's \"key\"/<a&b> 💳!!"]).matches.isEmpty)
    }

    @Test func aValueIsReportedOnceAtItsBestLocation() throws {
        #expect(try scan(#"{"a": {"b": "x opensesame"}}"#.bytes, known: ["opensesame"]).high == ["known-value at a/b"])
        #expect(try scan(#"{"n": 1234567890}"#.bytes, known: ["1234 567 890"]).high == ["known-value at n"])
        #expect(try scan("A=1\nuser=sam\n".bytes, ".env", known: ["user=sam"]).high == ["known-value at line 2"])
        let text = TextEncoding.utf16LittleEndian.encode("\u{FEFF}one\nopensesame".bytes)
        #expect(try scan(text, known: ["opensesame"]).high == ["known-value at line 2"])
    }

    @Test(arguments: TextEncoding.allCases)
    func aListReadsTheSameHoweverItWasSaved(encoding: TextEncoding) throws {
        for list in [
            "pä55\n#hash\nQUJD=\n", "\u{FEFF}pä55\r\n\r\n#hash\r\nQUJD=",
            "# secrets\n 'pä55' \n\"#hash\" # old\nQUJD= # x\npä55\n",
            "export pw=\"pä55\"\rAPI_KEY=#hash\rQUJD=\r",
        ] {
            #expect(
                try ValueList(parsing: encoding.encode(list.bytes)).map { Array($0).lossyText } == [
                    "pä55", "#hash", "QUJD=",
                ])
        }
    }

    @Test func aListThatWouldMatchEverythingOrNothingIsRefused() {
        let short = #expect(throws: ScrubJayError.self) { try ValueList(parsing: "long enough\nq7\n".bytes) }
        #expect(
            short?.code == .usage && short?.message.hasPrefix("line 2") == true
                && short?.message.contains("q7") == false)
        #expect(#expect(throws: ScrubJayError.self) { try ValueList(parsing: "\n".bytes) }?.code == .usage)
    }
}
