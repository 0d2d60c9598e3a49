import ScrubJayFiles
import ScrubJayVault

/// Puts a copy of a directory in its place, under another key or under none, so that its name never leads to half a tree.
protocol DirectoryReplacer: AnyObject {
    var wiper: TreeWiper { get }
    /// Those of the new tree. It may be the container, whose rivals must find it locked under either inode.
    var locks: [Directory] { get }

    /// Nil for a plain directory.
    func label() throws -> DirectoryLabel?
    func openTree() throws -> Directory
    /// Whether an interruption now would leave it unusable until it is finished.
    func isSplit() throws -> Bool
    /// A plain directory on the file system that has its key; nil if that has gone.
    func keyHolder() throws -> Directory?

    /// `lend` gives the label's key to the file system of a directory.
    func replace(as conversion: Conversion, with label: DirectoryLabel?, lend: (Directory) throws -> Void) throws
    /// Wipes the files in both halves of a move, so that none is copied only to be destroyed.
    func discardFiles(except stays: (Entry) throws -> Bool) throws
    /// Completes a move that has begun, and destroys whatever is not the only copy.
    func finish() throws
    /// The same, even in a run that has been cancelled.
    func finishUnhurried() throws
}

extension Directory {
    /// Makes and opens an empty directory that inherits no ACL. Messages call it `path`.
    func makeTree(_ name: BytePath, label: DirectoryLabel?, as path: BytePath? = nil) throws -> Directory {
        try makeDirectory(name)
        let empty = try openShell(name)
        for inherited in try empty.file.attributeNames() where inherited.hasPrefix("system.posix_acl_") {
            try empty.file.removeAttribute(inherited)
        }
        if let label {
            try empty.file.setAttribute(DirectoryLabel.attributeName, to: label.text)
            try label.key.encrypt(empty)
        }
        return try openDirectory(name, label: path)
    }

    /// Nil if it is taken. After an interruption this run may hold it already, as the container's.
    func lockIfFree() throws -> Directory? {
        let holder = try reopened()
        return try holder.file.lock(.exclusive, wait: false) ? holder : nil
    }
}
