import Foundation
import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTestSupport
import Testing

@testable import ScrubJayVault

private let vectors = Shared.samples.appending(path: "age-vectors")

@Suite struct AgeTests {
    @Test(
        .enabled(if: Shared.isPresent, "needs ../shared"),
        arguments: (try? FileManager.default.contentsOfDirectory(atPath: vectors.path)) ?? ["none"])
    func publishedVectorGivesItsOutcome(name: String) throws {
        let bytes = Array(try Data(contentsOf: vectors.appending(path: name)))
        let gap = try #require(bytes.firstRange(of: [0x0A, 0x0A]))
        let fields = String(decoding: bytes[..<gap.lowerBound], as: UTF8.self).split(separator: "\n")
        func values(_ key: String) -> [String] {
            fields.filter { $0.hasPrefix("\(key): ") }.map { String($0.dropFirst(key.count + 2)) }
        }
        var body = Array(bytes[gap.upperBound...])
        if values("compressed") == ["zlib"] {
            let inflater = try Inflater(.memory(body))
            body = []
            while inflater.state == .reading { body += try inflater.next() }
        }
        let scratch = try Scratch()
        try scratch.write("vector", body)
        let identities: [any AgeIdentity] =
            try values("identity").map { try #require(try X25519Identity(text: $0)) }
            + values("passphrase").map { AgePassphrase(try Passcode($0)) }
        var outcome = "no match"
        do {
            if let reader = try AgeReader(scratch.directory().openFile("vector"), identities: identities) {
                let digest = try reader.digest().hex
                #expect([digest] == values("payload"))
                outcome = "success"
            }
        } catch let error as ScrubJayError where error.code == .damaged {
            outcome =
                error.message.contains("header is malformed")
                ? "header failure" : error.message.contains("header fails") ? "HMAC failure" : "payload failure"
        }
        #expect([outcome] == values("expect"))
    }

    @Test(arguments: [0, 1, 65535, 65536, 65537, 262_143, 262_144, 262_145, 700_000], [1000, 65536, 1 << 20])
    func anyRangeOfAnySizeReadsBack(size: Int, piece: Int) throws {
        let (scratch, content) = (try Scratch(), try [UInt8].random(count: size))
        let (file, identity) = (try scratch.directory().createFile("x"), try X25519Identity(.random()))
        let writer = try AgeWriter(to: file, recipients: [identity.recipient])
        for start in stride(from: 0, to: size, by: piece) {
            try content[start...].prefix(piece).withUnsafeBytes(writer.write)
        }
        try writer.finish()
        let reader = try #require(try AgeReader(file, identities: [identity]))
        #expect(reader.size == Int64(size))
        for range in [0..<size, size / 3..<size / 2, size..<size, max(0, size - 1)..<size] {
            #expect(try reader.bytes(Int64(range.lowerBound)..<Int64(range.upperBound)) == Array(content[range]))
        }
    }

    @Test func aComparisonSeesOneChangedByteInAnyPlace() throws {
        let scratch = try Scratch()
        var content = [UInt8](repeating: 7, count: (1 << 25) + 300_000)
        try scratch.write("one", content)
        for place in [nil, 0, 1 << 25, content.count - 1] {
            if let place { content[place] = 8 }
            try scratch.write("other", content)
            if let place { content[place] = 7 }
            let sides = try (["one", "other"] as [BytePath]).map { try PlainContent(scratch.directory().openFile($0)) }
            #expect(try sides[0].hasSameBytes(as: sides[1], meter: Meter()) == (place == nil))
        }
    }

    @Test func aKeyWithOneWrongCharacterIsRefused() throws {
        let text = try X25519Identity(.random()).recipient.text
        #expect(X25519Recipient(text)?.text == text)
        for index in text.indices {
            let wrong = text.replacingCharacters(in: index...index, with: text[index] == "q" ? "p" : "q")
            #expect(X25519Recipient(wrong) == nil)
        }
    }
}
