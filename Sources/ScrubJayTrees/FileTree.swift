import ScrubJayFiles

/// A directory, an archive or an image's layer, as far as a decision about its entries needs to know it.
package protocol FileTree {
    associatedtype Source: TreeFile

    /// Visits all but what belongs to scrubjay. It is cheap, and may be repeated.
    func forEachEntry(_ body: (TreeEntry<Source>) throws -> Void) throws
}

package enum TreeEntry<Source: TreeFile> {
    case file(Source)
    case directory(BytePath)
    /// A symbolic link or a special file.
    case node(BytePath, modified: Int, target: BytePath?)

    package var path: BytePath {
        switch self {
        case .file(let file): file.path
        case .directory(let path), .node(let path, _, _): path
        }
    }
}
