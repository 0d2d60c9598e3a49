import ScrubJayFormats
import Testing

/// Passcode keys derive from these bytes, so they can never change.
@Suite struct NormalizationTests {
    @Test(arguments: [
        ("cafe\u{301}", "636166c3a9"), ("\u{212B}", "c385"), ("\u{1112}\u{1161}\u{11AB}", "ed959c"),
        ("d\u{307}\u{323}", "e1b88dcc87"), ("\u{958}", "e0a495e0a4bc"), ("\u{344}", "cc88cc81"),
        ("\u{FB01}\u{B2}", "efac81c2b2"), ("\u{304B}\u{3099}", "e3818c"), ("\u{F900}", "e8b188"),
        ("\u{1F469}\u{200D}\u{1F4BB}", "f09f91a9e2808df09f92bb"), ("\u{E9}\0a", "c3a90061"),
        ("\u{1D15E}", "f09d8597f09d85a5"), ("\u{AC00}\u{11A7}", "eab080e186a7"), ("\u{FFFF}", "efbfbf"),
    ])
    func theComposedFormIsThatOfRelease1(text: String, hex: String) {
        #expect(Array(text.utf8).composed.hex == hex)
        #expect(Array(text.utf8).decomposed.composed.hex == hex)
    }

    @Test func bytesThatAreNotUTF8StayAsTheyAre() {
        for bytes: [UInt8] in [[0x65, 0xCC, 0x81, 0xFF], [0xED, 0xA0, 0x80], []] { #expect(bytes.composed == bytes) }
    }
}
