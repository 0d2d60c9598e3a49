import CScrubJayShim
import Glibc

/// What carries over from a file to its replacement.
package struct FileMetadata: Sendable {
    package var owner: Ownership?
    package var permissions: UInt32
    package var times: [FileTime]?
    package var attributes: [BytePath: [UInt8]]?
    package var flags: InodeFlags?

    /// For a new file. Without an owner it belongs to the user.
    package init(owner: Ownership?, permissions: UInt32) {
        self.owner = owner
        self.permissions = permissions
    }

    package init(of file: File) throws {
        let status = try file.status()
        self.init(owner: status.owner, permissions: status.permissions)
        times = [status.accessed, status.modified]
        // The kernel computes these two from the content, so the old values would be false of the new file.
        let names = try file.attributeNames().filter { $0 != "security.ima" && $0 != "security.evm" }
        attributes = Dictionary(try names.map { ($0, try file.attribute($0)) }) { first, _ in first }
        flags = try file.flags()
    }
}

package struct InodeFlags: OptionSet, Sendable {
    package let rawValue: Int32

    package init(rawValue: Int32) { self.rawValue = rawValue }

    package static let immutable: InodeFlags = InodeFlags(rawValue: 0x10)
    package static let noCopyOnWrite: InodeFlags = InodeFlags(rawValue: 0x80_0000)
    package static let noDump: InodeFlags = InodeFlags(rawValue: 0x40)
    package static let journalsData: InodeFlags = InodeFlags(rawValue: 0x4000)
    package static let inlineData: InodeFlags = InodeFlags(rawValue: 0x1000_0000)
    /// `c`, `m` and `C` in chattr(1). They decide how data is written, so a file must have them while it is empty.
    package static let layout: InodeFlags = InodeFlags(rawValue: 0x4 | 0x400 | 0x80_0000)
    /// `S`, `d` and `A`.
    static let common: InodeFlags = InodeFlags(rawValue: 0x8 | 0x40 | 0x80)
    /// The layout's, and `s u S d A j t D T x`: all that a user sets, but for the two that forbid a replacement.
    static let carried: InodeFlags = layout.union(
        InodeFlags(rawValue: 0x1 | 0x2 | 0x8 | 0x40 | 0x80 | 0x4000 | 0x8000 | 0x1_0000 | 0x2_0000 | 0x200_0000))
}

extension File {
    /// The order matters: a new owner clears set-id bits and capabilities, and attributes need write permission.
    package func apply(_ metadata: FileMetadata) throws {
        var permissions = metadata.permissions
        if let owner = metadata.owner, try status().owner != owner {
            if owner.user != Host.userID || Host.mayUse(group: owner.group) {
                try setOwner(owner)
            } else {
                // It stays in the user's own group, which gets no more than everybody had.
                permissions &= 0o5707 | (permissions & 0o7) << 3
            }
        }
        if let attributes = metadata.attributes {
            let access: BytePath = "system.posix_acl_access"
            let present = try attributeNames()
            // A default ACL of the directory would otherwise give the new file readers that the old one lacked.
            if present.contains(access), attributes[access] == nil { try removeAttribute(access) }
            for (name, value) in attributes.sorted(by: { $0.key > $1.key }) {
                guard try !present.contains(name) || attribute(name) != value else { continue }
                do {
                    try setAttribute(name, to: value)
                } catch let error as ScrubJayError where error.isDue(to: .unsupported) && name.hasPrefix("btrfs.") {
                    // It tells btrfs how to store the file, and the copy is on another file system.
                }
            }
        }
        if let flags = metadata.flags, try ignoring(.unsupported, in: { try adopt(flags, among: .carried) }) == nil {
            // A copy on another kind of file system keeps those that all know.
            try ignoring(.unsupported) { try adopt(flags, among: .common) }
        }
        try setPermissions(permissions)
        if let times = metadata.times { try setTimes(times) }
    }

    package func setOwner(_ owner: Ownership) throws {
        guard try status().owner != owner else { return }
        try systemCall("give \(path) to \(owner.user):\(owner.group)") { fchown(descriptor, owner.user, owner.group) }
    }

    package func setPermissions(_ permissions: UInt32) throws {
        guard try status().permissions != permissions else { return }
        try systemCall("set the mode of \(path)") { fchmod(descriptor, permissions) }
    }

    /// Sets the access and modification times.
    package func setTimes(_ times: [timespec]) throws {
        try systemCall("set the times of \(path)") { futimens(descriptor, times) }
    }

    package func attributeNames() throws -> [BytePath] {
        let list: [UInt8]? = try ignoring(EOPNOTSUPP, ENOSYS) {
            try sized("list the attributes of \(path)") {
                scrubjay_list_attributes(descriptor, $0?.assumingMemoryBound(to: CChar.self), $1)
            }
        }
        return (list ?? []).split(separator: 0).map { BytePath(bytes: Array($0)) }
    }

    package func attribute(_ name: BytePath) throws -> [UInt8] {
        try sized("read attribute \(name) of \(path)") { buffer, count in
            name.withCString { scrubjay_get_attribute(descriptor, $0, buffer, count) }
        }
    }

    package func setAttribute(_ name: BytePath, to value: [UInt8]) throws {
        try systemCall("set attribute \(name) of \(path)") {
            name.withCString { scrubjay_set_attribute(descriptor, $0, value, value.count) }
        }
    }

    package func removeAttribute(_ name: BytePath) throws {
        try systemCall("remove attribute \(name) of \(path)") {
            name.withCString { scrubjay_remove_attribute(descriptor, $0) }
        }
    }

    /// The flags that `lsattr` shows; none on a file system that has no flags.
    package func flags() throws -> InodeFlags {
        var raw: Int32 = 0
        try ignoring(ENOTTY, EOPNOTSUPP, EINVAL, ENOSYS) {
            try systemCall("read the flags of \(path)") { scrubjay_get_flags(descriptor, &raw) }
        }
        return InodeFlags(rawValue: raw)
    }

    package func setExcludedFromBackup(_ excluded: Bool) throws { try adopt(excluded ? .noDump : [], among: .noDump) }

    /// Sets or clears each flag in `mask`, as it is in `model`.
    package func adopt(_ model: InodeFlags, among mask: InodeFlags) throws {
        let present = try flags()
        let wanted = present.subtracting(mask).union(model.intersection(mask))
        guard wanted != present else { return }
        do {
            try systemCall("set the flags of \(path)") { scrubjay_set_flags(descriptor, wanted.rawValue) }
        } catch let error as ScrubJayError where error.isDue(to: .notPermitted) && mask.contains(.journalsData) {
            // Only root may change that one.
            try adopt(model, among: mask.subtracting(.journalsData))
        }
    }

    /// Runs a call that reports the size it needs when given no buffer.
    private func sized(_ action: @autoclosure () -> Message, _ call: (UnsafeMutableRawPointer?, Int) -> Int) throws
        -> [UInt8]
    {
        let needed = try systemCall(action()) { call(nil, 0) }
        guard needed > 0 else { return [] }
        return try [UInt8](unsafeUninitializedCapacity: needed) { buffer, count in
            count = try systemCall(action()) { call(buffer.baseAddress, needed) }
        }
    }
}
