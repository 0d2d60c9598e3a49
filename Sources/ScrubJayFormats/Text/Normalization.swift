internal import CScrubJayUnicode

extension [UInt8] {
    /// UTF-8 text in Unicode's composed form, NFC. Other bytes stay as they are.
    package var composed: [UInt8] { normalized(UTF8PROC_COMPOSE) }

    /// The same in the decomposed form, NFD.
    package var decomposed: [UInt8] { normalized(UTF8PROC_DECOMPOSE) }

    /// Works in one buffer, which becomes the result, so that a passcode leaves no copy that its owner cannot clear.
    private func normalized(_ form: utf8proc_option_t) -> [UInt8] {
        guard contains(where: { $0 >= 0x80 }) else { return self }
        // Some versions of utf8proc drop U+11A7 after a syllable. It combines with nothing, so the text can be cut there.
        let jamo = Array("\u{11A7}".utf8)
        if contains(jamo) {
            let parts = split(separator: jamo, omittingEmptySubsequences: false)
            return Array(parts.map { Array($0).normalized(form) }.joined(separator: jamo))
        }
        let options = utf8proc_option_t(UTF8PROC_STABLE.rawValue | form.rawValue)
        let needed = utf8proc_decompose(self, count, nil, 0, options)
        guard needed > 0 else { return self }
        return [UInt8](unsafeUninitializedCapacity: 4 * (needed + 1)) { buffer, length in
            buffer.withMemoryRebound(to: Int32.self) { points in
                let count = utf8proc_decompose(self, count, points.baseAddress, needed, options)
                length = Swift.max(0, utf8proc_reencode(points.baseAddress, count, options))
            }
            buffer[length...].initialize(repeating: 0)
        }
    }
}
