import ScrubJayFiles

/// For notes that belong to no app's keys, and may be lost: a rotation of the device's keys makes them unreadable.
extension Device {
    private static let purpose: String = "scrubjay 1 note"

    /// Under the strongest class that needs no prompt.
    package func seal(_ bytes: [UInt8]) throws -> (keyClass: KeyClass, box: [UInt8]) {
        for keyClass in [KeyClass.complete, .sinceBoot] {
            do {
                return (keyClass, try seal(bytes, under: keyClass))
            } catch let error as ScrubJayError where [.locked, .wrongPasscode].contains(error.code) {
                continue
            }
        }
        return (.always, try seal(bytes, under: .always))
    }

    /// Nil if that key has been replaced.
    package func unseal(_ box: [UInt8], under keyClass: KeyClass) throws -> [UInt8]? {
        try key(keyClass, mayPrompt: true).derive(Self.purpose).open(box, context: Self.purpose)?.withBytes {
            Array($0)
        }
    }

    private func seal(_ bytes: [UInt8], under keyClass: KeyClass) throws -> [UInt8] {
        let key = try key(keyClass, mayPrompt: false).derive(Self.purpose)
        return try bytes.withUnsafeBytes { try key.seal($0, context: Self.purpose) }
    }
}
