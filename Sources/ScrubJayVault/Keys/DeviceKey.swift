import ScrubJayFiles

/// The file that holds a device key.
enum DeviceKey {
    private static let minimumSize: Int = 16

    static func generate() throws -> [UInt8] { try SecretBytes.random().withBytes { Array($0.hex.utf8) + [0x0A] } }

    /// The key is the file's bytes. Where they are text, what editors and secret stores add around it does not count.
    /// Nil if it is too short to be a key.
    static func read(_ file: File) throws -> SecretBytes? {
        var bytes = try file.readAll(limit: Record.sizeLimit)
        defer { bytes.cleanse() }
        let body: ArraySlice<UInt8> = bytes.starts(with: [0xEF, 0xBB, 0xBF]) ? bytes.dropFirst(3) : bytes[...]
        let isText = body.allSatisfy { (0x20...0x7E).contains($0) || (0x09...0x0D).contains($0) }
        var key: [UInt8] = isText ? body.filter { $0 > 0x20 } : bytes
        defer { key.cleanse() }
        return key.count >= minimumSize ? try SecretBytes(copying: key) : nil
    }
}
