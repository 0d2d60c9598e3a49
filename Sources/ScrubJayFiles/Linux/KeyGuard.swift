import CScrubJayShim

/// A process of its own that takes a directory's key from the kernel when this one no longer can.
package struct KeyGuard: Sendable {
    /// Where the runs that have a key on loan show that.
    package struct Ledger: Sendable {
        /// Each loan is a read lock on the byte `slot` of this directory.
        package let folder: File
        package let slot: Int64
        /// A file in the folder, by which the key stays when the last loan ends.
        package let keptName: BytePath

        package init(folder: File, slot: Int64, keptName: BytePath) {
            self.folder = folder
            self.slot = slot
            self.keptName = keptName
        }
    }

    private let line: File

    /// Ends the loan if this process dies first. The guard shares the ledger's locks, so the loan shows until then.
    package init(endingLoanOf key: KernelKey, on volume: File, in ledger: Ledger) throws {
        line = try Self.start(key, in: ledger) { request in
            request.volume = volume.descriptor
            return scrubjay_start_key_guard(&request)
        }
    }

    /// Has the key removed when a keyring entry expires. `volume` is an absolute path, so that it can be unmounted.
    package static func remove(_ key: KernelKey, on volume: BytePath, in ledger: Ledger, after entry: KeyringEntry)
        throws
    {
        _ = try start(key, in: ledger) { request in
            entry.description.withCString { description in
                volume.withCString { path in
                    request.keyring_entry = description
                    request.volume_path = path
                    return scrubjay_start_key_guard(&request)
                }
            }
        }
    }

    /// Ends the guard, and leaves the key as it is.
    package func dismiss() { scrubjay_dismiss_key_guard(line.descriptor) }

    private static func start(_ key: KernelKey, in ledger: Ledger, call: (inout scrubjay_key_guard) -> Int32) throws
        -> File
    {
        var request = scrubjay_key_guard()
        withUnsafeMutableBytes(of: &request.id) { $0.copyBytes(from: key.id) }
        request.folder = ledger.folder.descriptor
        request.slot = ledger.slot
        let descriptor: Int32 = try systemCall("start the process that closes a transparent directory") {
            ledger.keptName.withCString { name in
                request.kept_name = name
                return LockedMemory.withAll { regions in
                    request.secrets = regions.baseAddress
                    request.secret_count = regions.count / 2
                    return call(&request)
                }
            }
        }
        return File(descriptor: descriptor, path: "the guard of a key")
    }
}
