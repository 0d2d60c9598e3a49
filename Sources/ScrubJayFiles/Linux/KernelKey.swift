import CScrubJayShim
import Glibc

/// Gives the kernel the key of an encrypted directory, for as long as anything that was opened through it is open.
package protocol KeyLender: AnyObject, Sendable {
    /// Does nothing for a directory that is not scrubjay's.
    func lendKey(to directory: Directory) throws
    /// For an encrypted entry of a plain directory, which cannot be asked for its key: lends all that it may be under.
    func lendKeys(forStrayIn directory: Directory) throws
}

/// Names a key with which the kernel encrypts directories; see https://docs.kernel.org/filesystems/fscrypt.html
///
/// A key is added to a whole file system, so `volume` is any file on that. Each user who adds it has a claim on it.
package struct KernelKey: Hashable, Sendable {
    package enum State: Sendable {
        case absent, present
        /// It was removed, and files that were in use then can still be read.
        case stillInUse
    }

    package let id: [UInt8]

    package init?(id: [UInt8]) {
        guard id.count == 16 else { return nil }
        self.id = id
    }

    package init(adding secret: UnsafeRawBufferPointer, to volume: File) throws {
        var id = [UInt8](repeating: 0, count: 16)
        let added = try ignoring(EDQUOT) {
            try systemCall("add a key to the file system of \(volume.path)") {
                scrubjay_crypt_add_key(volume.descriptor, secret.baseAddress, secret.count, &id)
            }
        }
        guard added != nil else {
            throw ScrubJayError(
                .keyringUnavailable, "this user may give the kernel no more keys",
                hint: "close some directories, or raise the sysctl kernel.keys.maxkeys")
        }
        self.id = id
    }

    package func state(on volume: File) throws -> State { try status(on: volume).state }
    package func isClaimed(on volume: File) throws -> Bool { try status(on: volume).isClaimed }

    /// Takes away this user's claim or, as root `forEveryone`, all claims. The key goes with the last.
    package func remove(from volume: File, forEveryone: Bool = false) throws {
        try ignoring(ENOKEY) {
            try systemCall("remove a key from the file system of \(volume.path)") {
                scrubjay_crypt_remove_key(volume.descriptor, id, forEveryone && Host.userID == 0)
            }
        }
    }

    /// Makes the kernel encrypt all that is put into an empty directory.
    package func encrypt(_ directory: Directory) throws {
        try systemCall("encrypt \(directory.path)") { scrubjay_crypt_set_policy(directory.file.descriptor, id) }
    }

    private func status(on volume: File) throws -> (state: State, isClaimed: Bool) {
        var isClaimed = false
        let state = try systemCall("ask for the key of \(volume.path)") {
            scrubjay_crypt_key_state(volume.descriptor, id, &isClaimed)
        }
        return (state == 2 ? .present : state == 3 ? .stillInUse : .absent, isClaimed)
    }
}

extension File {
    package enum EncryptionSupport {
        case available
        /// The file system could encrypt, were the feature turned on.
        case turnedOff
        case absent
    }

    /// Nil unless it is encrypted under a policy of version 2.
    package func encryptionKey() throws -> KernelKey? {
        var id = [UInt8](repeating: 0, count: 16)
        let version = try ignoring(ENODATA, ENOTTY, EOPNOTSUPP) {
            try systemCall("read the encryption policy of \(path)") { scrubjay_crypt_get_policy(descriptor, &id) }
        }
        return version == 2 ? KernelKey(id: id) : nil
    }

    package var encryptionSupport: EncryptionSupport {
        var id = [UInt8](repeating: 0, count: 16)
        if scrubjay_crypt_get_policy(descriptor, &id) >= 0 || errno == ENODATA { return .available }
        return errno == EOPNOTSUPP ? .turnedOff : .absent
    }
}
