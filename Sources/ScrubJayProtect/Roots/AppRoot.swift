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
    /// Absolute, and without links as far as it exists.
    package let path: BytePath
    package let origin: Origin
    /// Resolved.
    package let policy: Policy
    /// Nil if it is absent.
    package internal(set) var container: Container?
    var holdsProtectedData: Bool = false

    func line(holdsProtectedData: Bool) -> RootRecord.Line {
        RootRecord.Line(name: name, text: text, path: path, holdsProtectedData: holdsProtectedData)
    }
}

extension Container {
    /// Whether it is a root of an app, and not the app's container itself.
    package var isRoot: Bool { !scope.isEmpty }

    /// A path in it, as plans and keychain items name it.
    package func shown(_ path: BytePath) -> BytePath { scope.appending(path) }

    /// The whole path for one that is shown so.
    func fullPath(of shown: BytePath) -> BytePath { shown.isAbsolute ? shown : root.path.appending(shown) }
}

extension ScrubJayError {
    static func encryptedInRoot(_ path: BytePath) -> ScrubJayError {
        ScrubJayError(
            .unsupported, "\(path) is a transparent directory in one of the app's roots, where none can be",
            hint: "move it back into the container that it came from")
    }
}
