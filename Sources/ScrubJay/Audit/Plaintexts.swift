import ScrubJayFormats
import Synchronization

/// Reads the app's files as the app would, whether they are protected or not. Any thread can use it.
final class Plaintexts: Sendable {
    private let keys: FileKeys
    private let mayPrompt: Bool
    /// A wrong passcode is not tried again.
    private let classes: Mutex<[ProtectionClass: Result<Void, any Error>]> = Mutex([:])

    init(of identity: AppIdentity, mayPrompt: Bool) {
        keys = identity.fileKeys()
        self.mayPrompt = mayPrompt
    }

    /// Nil for a file that is not protected under the app's keys.
    func decrypted(_ file: StoredFile) throws -> ByteSource? {
        switch try file.protection() {
        case .plain, .plainDatabase: return nil
        case .foreignAge: return try keys.impliedLabel(of: file.file()).flatMap { try content(of: file, label: $0) }
        case .file(let label): return try content(of: file, label: label)
        case .database(let salt):
            guard try keys.holds(salt.isUnder) else { return nil }
            try requireKey(salt.protection)
            let key = try keys.databaseKey(salt, path: file.entry.fullPath)
            return try file.databaseFiles(with: file.sidecars(), key: key).committedBytes()
        }
    }

    private func content(of file: StoredFile, label: FileLabel) throws -> ByteSource? {
        guard try keys.holds({ $0 == label.keyID }) else { return nil }
        try requireKey(label.protection)
        let reader = try keys.reader(of: file.file(), label: label)
        return .computed(size: reader.size) { count, offset in try reader.bytes(offset..<offset + Int64(count)) }
    }

    private func requireKey(_ protection: ProtectionClass) throws {
        try classes.withLock { classes in
            let result =
                classes[protection] ?? Result { _ = try keys.device.key(protection.keyClass, mayPrompt: mayPrompt) }
            classes[protection] = result
            try result.get()
        }
    }
}
