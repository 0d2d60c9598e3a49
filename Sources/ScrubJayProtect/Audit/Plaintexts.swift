import ScrubJayFormats
import ScrubJayTrees
import ScrubJayVault
import Synchronization

/// Reads the app's files as the app would, whether they are protected or not. Any thread can use it.
final class Plaintexts: Sendable {
    let files: FileKeys
    private let mayPrompt: Bool
    /// A wrong passcode is not tried again.
    private let classes: Mutex<[ProtectionClass: Result<Void, any Error>]> = Mutex([:])

    init(of identity: AppIdentity, mayPrompt: Bool) {
        files = identity.fileKeys()
        self.mayPrompt = mayPrompt
    }

    /// Nil for a file that is not protected under the app's keys.
    func decrypted(_ file: StoredFile) throws -> ByteSource? {
        try Stores.first { try $0.plaintext(of: file, with: self) }
    }

    func requireKey(_ protection: ProtectionClass) throws {
        try classes.withLock { classes in
            let result =
                classes[protection] ?? Result { _ = try files.device.key(protection.keyClass, mayPrompt: mayPrompt) }
            classes[protection] = result
            try result.get()
        }
    }
}
