import ScrubJayFiles

/// What a tree or an archive is, by the names in it.
package struct Layout: Hashable, Sendable {
    private static let exportMarks: [BytePath] = [
        "AppData/Library", "AppDataInfo.plist", "Container/Library", "private/var/mobile/Containers",
        "var/mobile/Containers",
        "mobile/Containers", "Containers/Data", "Containers/Shared",
    ]

    /// All the paths that `init(has:accounts:)` asks about.
    package static let marks: [BytePath] =
        exportMarks + [
            Profile.metadataName, "Documents", "Library/Preferences", "Desktop", "device.plist", "data", "etc/passwd",
            "var", "var/lib/dpkg",
        ] + Browser.marks

    package var profile: Profile = .plain
    /// Whether it has iOS containers further in, as Xcode's and iMazing's exports and a whole device's tree do.
    package var holdsIOSContainers: Bool = false
    /// Whether it is an App Group's container that lacks its metadata.
    var isAppGroup: Bool = false
    /// The homes of a root file system's accounts, beyond `root` and `home/*`.
    package var homes: [String] = []

    /// The directories of a browser's profiles, beyond those with the usual names.
    package var browserProfiles: [BytePath] = []

    /// For the files of an iOS backup, by their domains.
    package static var ofDeviceBackup: Layout {
        var layout = Layout()
        layout.holdsIOSContainers = true
        return layout
    }

    package init(_ profile: Profile = .plain) { self.profile = profile }

    package init(of root: Directory) throws {
        profile = try Profile(layoutOf: root)
        let tree = Tree(root: try root.reopened(keepingLender: false))
        // What cannot be read here is named by the walk that follows.
        func entry(_ path: BytePath) -> Entry? { (try? tree.entry(at: path)) ?? nil }
        holdsIOSContainers = profile == .plain && Self.exportMarks.contains { entry($0) != nil }
        isAppGroup =
            profile == .plain && root.path.withoutTrailingSlashes.name.hasPrefix("group.") && entry("Library") != nil
        let accounts = entry("etc/passwd").flatMap { try? $0.directory.openFile($0.name).readAll(limit: 1 << 22) }
        homes = Self.homes(in: accounts ?? [])
    }

    /// `has` tells whether a member has that name, or lies below it.
    package init(has: (BytePath) -> Bool, accounts: [UInt8]) {
        let isApp = has(Profile.metadataName) || (has("Documents") && has("Library/Preferences") && !has("Desktop"))
        if isApp {
            profile = .iosApp
        } else if has("device.plist"), has("data") {
            profile = .simulator
        } else if has("etc/passwd") && has("var") || has("var/lib/dpkg") {
            profile = .rootfs
        } else {
            profile = Browser(has: has)?.profile ?? .plain
        }
        holdsIOSContainers = profile == .plain && Self.exportMarks.contains(where: has)
        homes = Self.homes(in: accounts)
    }

    /// The profile that a command which changes things takes unasked.
    package var safeProfile: Profile { profile.isChosenByLayout ? profile : .plain }

    /// The same, with what the profile that this policy comes to needs to know of the directory.
    package func completed(for policy: Policy, in root: Directory) throws -> Layout {
        var layout = self
        let browser = Browser(policy.profile ?? policy.rememberedProfile ?? safeProfile)
        layout.browserProfiles = try browser?.profiles(in: root) ?? []
        return layout
    }

    package static func homes(in accounts: [UInt8]) -> [String] {
        let all = accounts.split(whereSeparator: \.isLineBreak).compactMap { line -> BytePath? in
            line.split(separator: UInt8(ascii: ":"), omittingEmptySubsequences: false).dropFirst(5).first.map {
                BytePath(member: $0)
            }
        }
        // A home is written into a glob, so only plain names count.
        return Set(
            all.filter {
                $0 != "root" && $0.parent != "home" && !$0.isEmpty
                    && $0.bytes.allSatisfy { $0.isAlphanumeric || $0.isAny(of: "/._-@+ ") }
            }.compactMap(\.text)
        ).sorted()
    }
}
