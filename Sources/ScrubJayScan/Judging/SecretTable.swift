import ScrubJayFormats

/// A table whose name says what one of its columns holds, as `api_keys` does for `key`.
struct SecretTable {
    /// The key by which those columns are judged.
    let key: [UInt8]
    let columns: [Int]

    /// Nil for any other table.
    init?(_ table: [UInt8], columns names: [[UInt8]], isTelling: ([UInt8]) -> Bool) {
        let own = Array(table.split(separator: UInt8(ascii: ".")).last ?? []).map(\.lowercased)
        let names = names.map { $0.map(\.lowercased) }
        let words = own.split(separator: UInt8(ascii: "_"))
        let end = words.suffix(words.last?.starts(with: "key".utf8) == true ? 2 : 1).joined(separator: "_".utf8)
        key = own.holds("totp".utf8) ? Array("secret".utf8) : Array(end)
        guard key.count <= 120, isTelling(key) else { return nil }
        // A chat has sessions too, but those do not expire.
        let isOfLogins =
            own.holds("session".utf8) && names.contains { $0.holds("expir".utf8) || $0.holds("payload".utf8) }
        let holders = ["key", "value"] + (isOfLogins ? ["id"] : [])
        columns = names.indices.filter { index in holders.contains { names[index].elementsEqual($0.utf8) } }
        if columns.isEmpty { return nil }
    }
}
