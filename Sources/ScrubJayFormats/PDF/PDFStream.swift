import ScrubJayFiles

/// A stream of a PDF file. Streams are found by their keywords, so that those of earlier revisions are among them.
package struct PDFStream {
    private let dictionary: [UInt8]
    private let data: ArraySlice<UInt8>

    /// Returns false if the end of a stream was met whose start was not understood.
    package static func forEach(in file: [UInt8], _ visit: (PDFStream) throws -> Void) rethrows -> Bool {
        var (offset, floor, isWhole): (Int, Int, Bool) = (0, 0, true)
        while let word = file.offset(of: Array("stream".utf8), from: offset) {
            if file[..<word].suffix(3).elementsEqual("end".utf8) { isWhole = false }
            offset = file[(word + 6)...].firstIndex { !$0.isBlank } ?? file.count
            guard offset < file.count, file[offset].isLineBreak,
                file[floor..<word].last(where: { !$0.isSpace }) == UInt8(ascii: ">")
            else { continue }
            let start = offset + (file[offset...].starts(with: [0x0D, 0x0A]) ? 2 : 1)
            let end = file.offset(of: Array("endstream".utf8), from: start) ?? file.count
            let earliest = max(floor, word - 4096)
            let object = (earliest..<word).last {
                file[$0] == UInt8(ascii: "o") && file[$0...].starts(with: "obj".utf8)
                    && file[earliest..<$0].last(where: { !$0.isSpace })?.isDigit == true && !file[$0 + 3].isLetter
            }
            try visit(PDFStream(dictionary: compacted(file[(object ?? earliest)..<word]), data: file[start..<end]))
            (offset, floor) = (min(end + 9, file.count), end)
        }
        return isWhole
    }

    /// Without white space, but for one blank between two words.
    private static func compacted(_ text: ArraySlice<UInt8>) -> [UInt8] {
        text.split(whereSeparator: \.isSpace).reduce(into: []) { result, word in
            if result.last?.isAlphanumeric == true, word.first?.isAlphanumeric == true { result.append(0x20) }
            result += word
        }
    }

    package var isPictureOrFont: Bool {
        ["/Subtype/Image", "/Length1", "/Subtype/Type1C", "/Subtype/CIDFontType0C"].contains(where: has)
    }
    package var isAttachment: Bool { has("/EmbeddedFile") }
    package var size: Int { data.count }
    package var isPacked: Bool { has("/Filter") }

    /// Nil if that cannot be done in full.
    package func decoded(limit: Int) throws -> [UInt8]? {
        var bytes = Array(data)
        guard let key = dictionary.offset(of: Array("/Filter".utf8), from: 0) else { return bytes }
        let value = dictionary[(key + 7)...]
        let names =
            (value.first == UInt8(ascii: "[")
            ? value.prefix { $0 != UInt8(ascii: "]") } : value.dropFirst().prefix(while: \.isAlphanumeric)).split {
                !$0.isAlphanumeric
            }
        for name in names {
            switch Array(name).lossyText {
            case "FlateDecode":
                let inflater = try Inflater(.memory(bytes))
                bytes = []
                while inflater.state == .reading, bytes.count <= limit { bytes += try inflater.next() }
                guard inflater.state == .finished else { return nil }
            case "ASCII85Decode":
                guard bytes.count + 3 * bytes.count(of: UInt8(ascii: "z")) <= limit else { return nil }
                bytes = Self.undoBase85(bytes)
            case "ASCIIHexDecode": bytes = PDFText.hexadecimal(bytes[...])
            default: return nil
            }
        }
        // Only the table of offsets is usually stored as differences.
        return has("/Predictor") && !has("/XRef") ? nil : bytes
    }

    private func has(_ text: String) -> Bool { dictionary.offset(of: Array(text.utf8), from: 0) != nil }

    private static func undoBase85(_ text: [UInt8]) -> [UInt8] {
        let digits = text.prefix { $0 != UInt8(ascii: "~") }.flatMap {
            $0 == UInt8(ascii: "z") ? [33, 33, 33, 33, 33] : $0 < 33 ? [] : [$0]
        }
        return stride(from: 0, to: digits.count, by: 5).flatMap { start -> [UInt8] in
            let group = digits[start...].prefix(5)
            var bytes: [UInt8] = []
            bytes.append(
                bigEndian: (group + repeatElement(117, count: 5 - group.count)).reduce(0) { $0 * 85 + UInt64($1 - 33) },
                size: 4)
            return Array(bytes.prefix(group.count - 1))
        }
    }
}
