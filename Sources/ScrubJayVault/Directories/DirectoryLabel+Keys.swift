import ScrubJayFiles

extension DirectoryLabel {
    /// The label for a new directory of this class.
    package init(_ protection: ProtectionClass, under keys: FileKeys) throws {
        self.init(app: keys.app, protection: protection, key: try keys.directoryKey(protection).kernelKey())
    }

    /// Whether it names the app's present key, and no spare one.
    package func isUnder(_ keys: FileKeys) throws -> Bool { try DirectoryLabel(protection, under: keys) == self }

    /// The key that it names.
    package func secret(on device: Device) throws -> SecretBytes {
        for keys in try FileKeys(device: device, app: app).withSpares() where try isUnder(keys) {
            return try keys.directoryKey(protection)
        }
        guard let former = try FormerKeys(of: app, on: device).secret(of: self, on: device) else {
            throw ScrubJayError.unknownDirectoryKey(of: app)
        }
        return former
    }

    /// Those of the app's directories, past and present, and all that its keys could give without an unlock.
    package static func allPossible(of app: KeyOwner, on device: Device) throws -> [DirectoryLabel] {
        var labels = try AppDirectories(of: app, on: device).labels()
        for protection in [ProtectionClass.alwaysAvailable, .untilFirstUnlock, .complete] {
            do {
                _ = try device.key(protection.keyClass, mayPrompt: false)
            } catch let error as ScrubJayError where error.code == .locked {
                continue
            }
            let derived = try FileKeys(device: device, app: app).withSpares().map {
                try DirectoryLabel(protection, under: $0)
            }
            labels += derived.filter { !labels.contains($0) }
        }
        return labels
    }
}

extension SecretBytes {
    /// The id that the kernel gives this key; see "Key hierarchy" in its fscrypt documentation.
    func kernelKey() throws -> KernelKey {
        let id = try derive("fscrypt\0\u{1}", count: 16, digest: "SHA512").withBytes(Array.init)
        guard let key = KernelKey(id: id) else { throw ScrubJayError(.io, "libcrypto gave no key id") }
        return key
    }
}

extension ScrubJayError {
    static func unknownDirectoryKey(of app: KeyOwner) -> ScrubJayError {
        ScrubJayError(
            .unknownKey, "it is encrypted under a key that this home does not hold for \(app.name)",
            hint: "use the home that protected it, or restore a backup of its time; keys that were reset are gone")
    }
}
