import CScrubJayShim
import Glibc

/// One entry in the user's kernel keyring, which outlives a process and which a reboot empties; see keyctl(2).
package struct KeyringEntry {
    private enum Call: Int32 {
        case setPermissions = 5
        case link = 8
        case unlink = 9
        case read = 11
        case setTimeout = 15
        case invalidate = 21
    }

    private static let threadKeyring: Int32 = -1
    private static let userKeyring: Int32 = -4
    /// Everything for the possessor and the owner. Under a private session keyring the owner is not a possessor.
    private static let permissions: Int = 0x3F3F_0000

    let description: String

    package init(description: String) { self.description = description }

    /// Nil if there is no entry, or if the kernel refuses keyring calls altogether, as it then refused `store` too.
    package func read() throws -> [UInt8]? {
        try ignoring(ENOKEY, EKEYEXPIRED, EKEYREVOKED, EPERM, ENOSYS) {
            let key = try find()
            var payload = [UInt8](repeating: 0, count: 256)
            let count: Int = try payload.withUnsafeMutableBytes {
                try control(.read, key, Int(bitPattern: $0.baseAddress), $0.count)
            }
            return Array(payload.prefix(count))
        }
    }

    package func store(_ payload: [UInt8], seconds: Int?) throws {
        do {
            // It is set up in a keyring that only this thread possesses, then linked over any earlier entry.
            let key: Int = try systemCall("use the kernel keyring") {
                scrubjay_add_key(description, payload, payload.count, Self.threadKeyring)
            }
            try control(.setPermissions, key, Self.permissions)
            try control(.setTimeout, key, seconds ?? 0)
            try invalidate()
            try control(.link, key, Int(Self.userKeyring))
            try control(.unlink, key, Int(Self.threadKeyring))
        } catch let error as ScrubJayError {
            throw error.recoded(as: .keyringUnavailable, remedy: .avoidKeyring)
        }
    }

    /// An entry that is only unlinked would stay readable through any other link.
    package func invalidate() throws {
        do {
            try ignoring(ENOKEY, EKEYEXPIRED, EKEYREVOKED) { try control(.invalidate, find()) }
        } catch let error as ScrubJayError {
            guard !isKnownToBeAbsent() else { return }
            throw ScrubJayError(
                .keyringUnavailable, "an earlier unlock may still be in force: \(error.message)",
                hint: "lock from where the device was unlocked; if it never was, it is locked already",
                systemError: error.systemError)
        }
    }

    /// Whether the kernel's list of keys shows the entry, without a timeout.
    package var isKnownToLast: Bool { listed()?.allSatisfy { $0.contains(" perm ") } == true && !isKnownToBeAbsent() }

    private func isKnownToBeAbsent() -> Bool { listed()?.isEmpty == true }

    /// Its lines in the kernel's list of keys. Nil where that is masked, as container runtimes do.
    private func listed() -> [Substring]? {
        guard let list = try? File(userPath: "/proc/keys"), (try? list.status().kind) == .regular,
            let text = try? list.readAll(limit: 1 << 26)
        else { return nil }
        return String(decoding: text, as: UTF8.self).split(separator: "\n").filter {
            $0.contains(" \(description):") && !$0.contains(" expd ")
        }
    }

    /// Why the keyring cannot be used, or nil if it can.
    package static func obstacle() -> ScrubJayError? {
        let found = scrubjay_search_key(userKeyring, "scrubjay")
        let number = errno
        return found >= 0 || number == ENOKEY ? nil : ScrubJayError(systemError: number, "use the kernel keyring")
    }

    private func find() throws -> Int {
        try systemCall("search the kernel keyring") { scrubjay_search_key(Self.userKeyring, description) }
    }

    @discardableResult
    private func control(_ operation: Call, _ key: Int, _ third: Int = 0, _ fourth: Int = 0) throws -> Int {
        try systemCall("use the kernel keyring") { scrubjay_keyctl(operation.rawValue, key, third, fourth) }
    }
}
