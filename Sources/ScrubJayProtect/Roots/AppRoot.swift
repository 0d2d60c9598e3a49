import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayVault

/// A further directory of an app. It is planned and changed as a container is, but has no marker, and its paths are shown whole.
package struct AppRoot: Sendable {
    package enum Origin: Sendable {
        case policy
        /// The cache that a browser keeps apart from its profile.
        case browser
        /// Only the home's record names it, so no rule is for it.
        case record
    }

    package let name: String
    let text: String
    /// Absolute. It had no links when the home first recorded it, and stays its name if it is moved and a link takes its place.
    package let path: BytePath
    package let origin: Origin
    /// Resolved.
    package let policy: Policy
    /// Whether the policy's words lead elsewhere by now, or nowhere.
    var isFormer: Bool = false
    /// Nil if it is absent.
    package internal(set) var container: Container?
    var holdsProtectedData: Bool = false
    /// Whether the file system that the home has seen it on is not mounted.
    var isUnmounted: Bool = false
    /// Whether it had protected data, and another directory has taken its place.
    var isReplaced: Bool = false

    /// Whether it had protected data, which may still exist elsewhere.
    var isAway: Bool { holdsProtectedData && (container == nil || isReplaced) }

    var absence: ScrubJayError {
        ScrubJayError(
            .missing,
            "the root '\(name.printable)' is not at \(path), \(isUnmounted ? "since its disk is not mounted" : "as it was when data was protected there")",
            hint:
                "mount it or put it back, for which a link will do; if its data is gone for good, or has been restored here, say so with 'scrubjay key rotate DIR --shared-keys'"
        )
    }

    func line(holdsProtectedData: Bool) throws -> RootRecord.Line {
        // What was in memory does not come back with a mount.
        let volume = try container.map { try Volume(of: $0.root) }.flatMap { $0.type == "tmpfs" ? nil : $0 }
        return RootRecord.Line(
            name: name, text: text, path: path, mountPoint: volume?.mountPoint ?? "/",
            inode: container?.root.status.identity.inode ?? 0,
            holdsProtectedData: holdsProtectedData)
    }
}

extension Container {
    /// Whether it is a root of an app, and not the app's container itself.
    package var isRoot: Bool { !scope.isEmpty }

    /// A path in it, as plans and keychain items name it.
    package func shown(_ path: BytePath) -> BytePath { scope.appending(path) }

    /// The whole path for one that is shown so.
    package func fullPath(of shown: BytePath) -> BytePath { shown.isAbsolute ? shown : root.path.appending(shown) }
}

extension BytePath {
    /// An absolute path, and each directory above it up to `/`.
    var withAncestors: [BytePath] { Array(sequence(first: self) { $0.parent == $0 ? nil : $0.parent }) }
}

extension ScrubJayError {
    static func encryptedInRoot(_ path: BytePath) -> ScrubJayError {
        ScrubJayError(
            .unsupported, "\(path) is a transparent directory in one of the app's roots, where none can be",
            hint: "move it back into the container that it came from")
    }
}
