import ScrubJayFiles

/// How a browser's directory is known, and where its profiles and its cache lie.
package enum Browser {
    case chromium, firefox

    /// Any two of these show a profile.
    private static let chromiumFiles: [BytePath] = [
        "Preferences", "Secure Preferences", "Cookies", "Network/Cookies", "Login Data", "Network Persistent State",
    ]
    private static let chromiumDirectories: [BytePath] = [
        "Local Storage", "Session Storage", "IndexedDB", "blob_storage", "Code Cache", "GPUCache",
    ]
    private static let firefoxFiles: [BytePath] = [
        "prefs.js", "times.json", "compatibility.ini", "places.sqlite", "cookies.sqlite", "key4.db", "profiles.ini",
        "installs.ini",
    ]
    /// Either shows the directory of all of Chromium's profiles.
    private static let chromiumTops: [BytePath] = ["Local State", "Default/Preferences"]

    /// All the paths that `init(has:)` asks about.
    static let marks: [BytePath] = chromiumTops + chromiumFiles + chromiumDirectories + firefoxFiles

    /// `reset` wipes these last, so that the directory is still known after an interruption.
    package static let lastMarks: Set<BytePath> = [
        "Local State", "Preferences", "Secure Preferences", "prefs.js", "times.json", "profiles.ini", "installs.ini",
    ]

    static func kind(ofMark path: BytePath) -> FileKind { chromiumDirectories.contains(path) ? .directory : .regular }

    package init?(_ profile: Profile?) {
        switch profile {
        case .chromium: self = .chromium
        case .firefox: self = .firefox
        case .iosApp, .simulator, .rootfs, .plain, nil: return nil
        }
    }

    init?(has: (BytePath) throws -> Bool) rethrows {
        if try Self.chromiumTops.contains(where: has) || Self.chromium.isProfile(has: has) {
            self = .chromium
        } else if try Self.firefox.isProfile(has: has) {
            self = .firefox
        } else {
            return nil
        }
    }

    var profile: Profile { self == .chromium ? .chromium : .firefox }

    /// The files that the browser keeps open or locked in a profile while it runs.
    package var heldFiles: [BytePath] {
        switch self {
        case .chromium: ["LOCK", "Local Storage/leveldb/LOCK", "History", "Cookies", "Network/Cookies"]
        case .firefox: [".parentlock", "cookies.sqlite", "places.sqlite"]
        }
    }

    /// The directories just below `root` that are profiles. What cannot be examined is named by the walk that follows.
    package func profiles(in root: Directory) throws -> [BytePath] {
        let tree = Tree(root: try root.reopened(keepingLender: false))
        func below(_ path: BytePath) -> [BytePath] {
            ((try? tree.directory(at: path).names()) ?? []).map(path.appending)
        }
        return (below("") + below(self == .chromium ? "Partitions" : "Profiles")).sorted().filter { directory in
            isProfile { (try? tree.entry(at: directory.appending($0)))?.status.kind == Self.kind(ofMark: $0) }
        }
    }

    /// Where the browser keeps the caches of a directory, if that is elsewhere. `path` has no links in it.
    package func cache(of path: BytePath) throws -> BytePath? {
        // Without a home directory, the browser has no such place either.
        guard let caches = try? RootPlace.directory("XDG_CACHE_HOME"), let home = try? RootPlace.directory("HOME"),
            let settings = try? RootPlace.directory("XDG_CONFIG_HOME")
        else { return nil }
        for (top, mirror) in [(settings, caches), (home.appending(".mozilla"), caches.appending("mozilla"))] {
            guard let real = try ignoring(.accessDenied, in: { try Host.resolve(top) }) ?? nil,
                let rest = path.relative(to: real), !rest.isEmpty
            else { continue }
            return mirror.appending(rest)
        }
        return nil
    }

    private func isProfile(has: (BytePath) throws -> Bool) rethrows -> Bool {
        let found = try (self == .chromium ? Self.chromiumFiles + Self.chromiumDirectories : Self.firefoxFiles).filter(
            has)
        // Any app may have those two.
        return found.count >= 2 && found != ["Preferences", "Cookies"]
    }
}
