import ScrubJayFiles
import ScrubJayVault

/// A policy that ships inside scrubjay.
public enum Profile: String, CaseIterable, Sendable {
    /// The data container of an iOS app.
    case iosApp = "ios-app"
    /// The directory of an iOS simulator device.
    case simulator
    /// A Linux root file system.
    case rootfs
    /// The data directory of Chromium or of an Electron app, or one profile in it.
    case chromium
    /// A profile of Firefox, or the directory of all.
    case firefox
    /// Any directory. It only purges what a `CACHEDIR.TAG` marks.
    case plain

    package static let metadataName: BytePath = ".com.apple.mobile_container_manager.metadata.plist"

    /// The profile, in the policy format.
    public var json: String {
        switch self {
        case .iosApp: ProfileText.iosApp
        case .simulator: ProfileText.simulator
        case .rootfs: ProfileText.rootfs
        case .chromium: Browser.chromium.profileText
        case .firefox: Browser.firefox.profileText
        case .plain: ProfileText.plain
        }
    }

    /// Whether a command that changes things takes it unasked, where the layout suggests it.
    package var isChosenByLayout: Bool { [.iosApp, .chromium, .firefox].contains(self) }

    /// The profile that a directory's layout suggests.
    package init(layoutOf root: Directory) throws {
        // The home may be locked by now, so no key is asked for.
        let root = try root.reopened(keepingLender: false)
        func has(_ path: BytePath, _ kind: FileKind = .directory) throws -> Bool {
            do {
                return try Tree(root: root).directory(at: path.parent).status(of: path.name)?.kind == kind
            } catch let error as ScrubJayError
                where [.missing, .permission, .mount, .unsupported, .locked].contains(error.code)
            {
                return false
            }
        }
        // A Mac user's home has Documents and Library as well, among much else.
        let usual: [BytePath] = ["Documents", "Library", "StoreKit", "SystemData", "CloudKit", "tmp"]
        // A marker that cannot be read is the first-run check's to report.
        let marked = (try? Record(.installMarker, name: ReservedName.marker, in: root))?["layout"]
        if try marked == Profile.iosApp.rawValue || has(Self.metadataName, .regular)
            || (has("Documents") && has("Library")
                && root.names().allSatisfy { try usual.contains($0) || $0.hasPrefix(".") || !has($0) })
        {
            self = .iosApp
        } else if try has("device.plist", .regular) && has("data") {
            self = .simulator
        } else if try has("etc/passwd", .regular) && has("var") {
            self = .rootfs
        } else if try has("profiles.ini", .regular) && !Browser.firefox.profiles(in: root).isEmpty {
            self = .firefox
        } else {
            self = try Browser { try has($0, Browser.kind(ofMark: $0)) }?.profile ?? .plain
        }
    }
}
