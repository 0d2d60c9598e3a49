import ScrubJayFiles
import ScrubJayFormats

/// The text of the browsers' profiles. Only what is known to be the browser's is named, since an Electron app keeps its own files beside that.
extension Browser {
    private struct Places {
        /// In the directory that is given: itself, and the usual names of profiles.
        var tops: [String]
        var caches: [String]
        var extensionData: [String]
        var sessions: [String]
        var traces: [String]
        /// The databases that hold traces beside what stays, with the statements that take those out.
        var mixed: (names: [String], sql: [String])
        var passwords: [String]
        /// Files with tokens of the browser's own, which let nobody in.
        var settings: [String]
        var programs: [String]
    }

    /// The rules for files of this kind are the first to be searched for the values that a logout destroys.
    package static let sessionReason: String = "cookies or local storage"

    var profileText: String {
        """
        {
          "version": 1,
          "rules": [
        \(rules(in: places.tops)),
            {"match": "**", "reset": "wipe", "reason": "the browser's data"}
          ],
          "accept": [
        \(acceptances(in: places.tops))
          ]
        }

        """
    }

    /// The same rules, for profiles with other names.
    func rules(inProfiles directories: [BytePath]) -> String {
        let tops = Self.tops(directories)
        return #"{"version": 1, "rules": [\#(rules(in: tops))], "accept": [\#(acceptances(in: tops))]}"#
    }

    /// For a cache that lies at `prefix` in a root, and has a directory for each profile.
    package func cacheRules(at prefix: BytePath, profiles: [BytePath]) -> String {
        let start = Self.tops([prefix]).joined()
        return
            #"{"version": 1, "rules": [\#(cacheRule(in: (places.tops + ["*/"] + Self.tops(profiles)).map { start + $0 }))]}"#
    }

    private static func tops(_ directories: [BytePath]) -> [String] {
        // A name that is no text is matched by a wildcard.
        directories.filter { !$0.isEmpty }.map { ($0.text.map(Glob.escaped) ?? "*") + "/" }
    }

    private func list(_ names: [String], in tops: [String]) -> String {
        ProfileText.list(tops.flatMap { top in names.map { top + $0 } })
    }

    private func cacheRule(in tops: [String]) -> String {
        """
            {"match": \(list(places.caches, in: tops)),
             "purge": "wipe", "logout": "wipe", "reset": "wipe", "sanitize": "wipe", "reason": "the browser's cache"}
        """
    }

    private func rules(in tops: [String]) -> String {
        let sql = ProfileText.list(places.mixed.sql.map { "/* optional */ " + $0 })
        return """
            \(cacheRule(in: tops)),
                {"match": \(list(places.extensionData, in: tops)),
                 "logout": "keep", "reason": "an extension's own data"},
                {"match": \(list(places.sessions, in: tops)),
                 "logout": "wipe", "sanitize": "wipe", "reason": "\(Self.sessionReason)"},
                {"match": \(list(places.traces, in: tops)),
                 "logout": "wipe", "sanitize": "wipe", "reason": "site data, open tabs or history"},
                {"match": \(list(places.mixed.names, in: tops)),
                 "logout": "redact", "sanitize": "redact", "reason": "history, among data that stays",
                 "sql": \(sql)},
                {"match": \(list(places.passwords, in: tops)),
                 "sanitize": "wipe", "reason": "saved passwords"}
            """
    }

    private func acceptances(in tops: [String]) -> String {
        """
            {"match": \(list(places.settings, in: tops)),
             "rule": "token", "reason": "the browser's own ids and checksums"},
            {"match": \(list(places.programs, in: tops)),
             "rule": "token", "reason": "an extension's code"},
            {"match": \(list(places.programs, in: tops)),
             "rule": "credential", "reason": "an extension's code"}
        """
    }

    private var places: Places { self == .chromium ? Self.chromiumPlaces : Self.firefoxPlaces }

    /// Each with its sidecars, which may outlive it.
    private static func databases(_ names: String...) -> [String] {
        names.flatMap { [$0, $0 + "-[jsw][ahlmo][lmu]*"] }
    }

    private static let chromiumPlaces: Places = Places(
        tops: ["", "Default/", "Profile [0-9]*/", "Partitions/*/"],
        caches: [
            "Cache", "Code Cache", "GPUCache", "GPUPersistentCache", "Dawn*Cache", "GraphiteDawnCache", "GrShaderCache",
            "ShaderCache", "Media Cache", "Application Cache",
        ],
        extensionData: ["IndexedDB/chrome-extension_*"],
        sessions: databases("Cookies", "Network/Cookies") + ["Local Storage", "Session Storage"],
        traces: [
            "IndexedDB", "Service Worker", "File System", "WebStorage", "blob_storage", "Shared Dictionary", "Sessions",
            "Sessions_Encrypted", "Current Session", "Current Tabs", "Last Session", "Last Tabs", "Visited Links",
            "DownloadMetadata",
            "History Provider Cache", "databases/http*_[0-9]*", "databases/file__0", "shared_proto_db",
            "Network/Device Bound Sessions*", "Device Bound Sessions*", "Network/Trust Tokens*", "Trust Tokens*",
            "Network/Reporting and NEL*", "Reporting and NEL*", "Network Action Predictor*", "Crashpad/*/*.dmp",
            "Crash Reports/*/*.dmp", "segmentation_platform/ukm_db*", "ukm_db*",
        ] + databases("History", "HistoryEmbeddings", "Top Sites", "Shortcuts", "Favicons", "SharedStorage", "DIPS"),
        mixed: (
            ["Web Data", "Account Web Data"],
            ["DELETE FROM autofill", "DELETE FROM autocomplete", "DELETE FROM token_service"]
        ),
        passwords: databases("Login Data", "Login Data For Account"),
        settings: ["Preferences", "Secure Preferences", "Local State"], programs: ["Extensions"])

    private static let firefoxPlaces: Places = Places(
        tops: [""],
        caches: [
            "cache2", "startupCache", "thumbnails", "OfflineCache", "shader-cache", "activity-stream.*", "safebrowsing",
        ],
        extensionData: ["storage/default/moz-extension*"],
        sessions: ["cookies.sqlite*", "webappsstore.sqlite*", "storage/default/*/ls", "signedInUser.json"],
        traces: [
            "storage/default/**", "storage/temporary", "storage/private", "storage/to-be-removed",
            "storage/permanent/http*",
            "storage/ls-archive*", "storage.sqlite*", "serviceworker.txt", "notificationstore.json", "sessionstore*",
            "formhistory.sqlite*", "favicons.sqlite*", "bounce-tracking-protection.sqlite*", "synced-tabs.db*",
            "minidumps/**",
        ],
        mixed: (
            ["places.sqlite"],
            [
                "DELETE FROM moz_historyvisits", "DELETE FROM moz_inputhistory", "DELETE FROM moz_places_metadata",
                "DELETE FROM moz_places_metadata_search_queries",
                "DELETE FROM moz_places WHERE id NOT IN (SELECT fk FROM moz_bookmarks WHERE fk NOT NULL)",
                "DELETE FROM moz_annos WHERE place_id NOT IN (SELECT id FROM moz_places)",
                "DELETE FROM moz_origins WHERE id NOT IN (SELECT origin_id FROM moz_places WHERE origin_id NOT NULL)",
                "UPDATE moz_places SET visit_count = 0, last_visit_date = NULL WHERE visit_count > 0",
            ]
        ),
        passwords: ["logins*.json", "logins.db*", "key[34].db*"], settings: ["extensions.json", "addons.json"],
        programs: ["extensions"])
}
