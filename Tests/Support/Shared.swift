import Foundation

/// The checkout, and the optional `shared` folder beside it that holds other projects' test files.
package enum Shared {
    package static let checkout: URL = URL(filePath: #filePath).deletingLastPathComponent()
        .deletingLastPathComponent().deletingLastPathComponent()
    package static let folder: URL = checkout.deletingLastPathComponent().appending(path: "shared")
    package static let samples: URL = folder.appending(path: "samples")

    /// For `.enabled(if: Shared.isPresent, "needs ../shared")`.
    package static var isPresent: Bool { FileManager.default.fileExists(atPath: samples.path) }
}
