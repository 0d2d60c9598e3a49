import CScrubJayShim
import Glibc

/// The calls that a copy of a whole tree needs.
extension Directory {
    /// Makes a directory that only the user can enter. The caller syncs.
    package func makeDirectory(_ name: BytePath) throws {
        try systemCall("create the directory \(path.appending(name))") {
            name.withCString { mkdirat(file.descriptor, $0, 0o700) }
        }
    }

    /// Gives an entry of another directory a further name here.
    package func link(_ name: BytePath, to original: BytePath, in other: Directory) throws {
        try systemCall("link \(path.appending(name))") {
            original.withCString { old in
                name.withCString { linkat(other.file.descriptor, old, file.descriptor, $0, 0) }
            }
        }
    }

    package func makeLink(_ name: BytePath, to target: BytePath) throws {
        try systemCall("create the link \(path.appending(name))") {
            target.withCString { text in name.withCString { symlinkat(text, file.descriptor, $0) } }
        }
    }

    /// Makes the like of a symbolic link or a special file, with its owner, mode and times.
    package func makeNode(like entry: Entry, as name: BytePath? = nil) throws {
        let status = entry.status
        let target = try status.kind == .link ? entry.directory.readLink(entry.name) : nil
        let group = Host.mayUse(group: status.owner.group) ? status.owner.group : .max
        let calls: [(UnsafePointer<CChar>) -> Int32] = [
            { [file] name in
                target?.withCString { symlinkat($0, file.descriptor, name) }
                    ?? mknodat(file.descriptor, name, status.node.type | 0o600, dev_t(status.node.device))
            },
            { [file] in fchownat(file.descriptor, $0, status.owner.user, group, AT_SYMLINK_NOFOLLOW) },
            { [file] in target == nil ? fchmodat(file.descriptor, $0, status.permissions, 0) : 0 },
            { [file] in utimensat(file.descriptor, $0, [status.accessed, status.modified], AT_SYMLINK_NOFOLLOW) },
        ]
        for call in calls { try systemCall("copy \(entry.fullPath)") { (name ?? entry.name).withCString(call) } }
    }

    /// A link is not followed.
    package func setOwner(_ owner: Ownership, of name: BytePath) throws {
        try systemCall("give \(path.appending(name)) to \(owner.user):\(owner.group)") {
            name.withCString { fchownat(file.descriptor, $0, owner.user, owner.group, AT_SYMLINK_NOFOLLOW) }
        }
    }

    /// Makes two entries trade names in one step.
    package func exchange(_ first: BytePath, _ second: BytePath) throws {
        try systemCall("replace \(path.appending(first))") {
            first.withCString { one in second.withCString { scrubjay_exchange(file.descriptor, one, $0) } }
        }
    }
}

extension Directory {
    /// Removes what this program has made and does not keep, with all that is in it. Nothing is overwritten.
    package func discard(_ name: BytePath) throws {
        guard let status = try status(of: name) else { return }
        if status.kind == .directory {
            try setPermissions(0o700, of: name, identity: status.identity)
            let inner = try openDirectory(name)
            for child in try inner.names() { try inner.discard(child) }
        }
        try remove(name, isDirectory: status.kind == .directory)
    }
}
