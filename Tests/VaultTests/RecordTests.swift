import ScrubJayFiles
import Testing

@testable import ScrubJayVault

@Suite struct RecordTests {
    private func sample() throws -> [UInt8] {
        var record = Record(.device)
        record.add("id", [1, 2, 3])
        record.add("note", "two words")
        return try record.serialized()
    }

    @Test func everyFlippedBitAndEveryCutIsRefused() throws {
        let sound = try sample()
        #expect(try Record(.device, parsing: sound)["note"] == "two words")
        for index in sound.indices.dropLast() {
            #expect(throws: ScrubJayError.self) { try Record(.device, parsing: Array(sound[..<index])) }
            for bit in 0..<8 {
                var bytes = sound
                bytes[index] ^= 1 << bit
                #expect(throws: ScrubJayError.self) { try Record(.device, parsing: bytes) }
            }
        }
    }

    @Test func lineEndingsDoNotCountAndALaterVersionIsNamed() throws {
        let converted = try sample().flatMap { $0 == 0x0A ? [0x0D, 0x0A] : [$0] }
        #expect(try Record(.device, parsing: converted).bytes("id") == [1, 2, 3])
        let error = #expect(throws: ScrubJayError.self) {
            try Record(.device, parsing: Array("scrubjay device 2\n?".utf8))
        }
        #expect(error?.code == .tooNew)
    }
}
