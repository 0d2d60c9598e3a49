import ScrubJayFormats

/// The text of the built-in profiles.
package enum ProfileText {
    package static let iosApp: String = """
        {
          "version": 1,
          "rules": [
            {"match": "\(browserState)", "logout": "wipe", "reset": "wipe", "sanitize": "wipe",
             "reason": "the cookies and storage of the app's Safari view"},
            {"match": \(list(alwaysKept)),
             "migrate": "keep", "purge": "keep", "logout": "keep", "reset": "keep", "sanitize": "keep", "rebuild": false,
             "reason": "belongs to the system"},
            {"match": \(list(caches)),
             "migrate": "wipe", "purge": "wipe", "logout": "wipe", "reset": "wipe", "sanitize": "wipe",
             "reason": "cache or temporary file"},
            {"match": \(list(sessions)),
             "migrate": "protect", "logout": "wipe", "sanitize": "wipe", "reason": "session state or log"},
            {"match": \(list(keyValueStores)),
             "migrate": "protect", "logout": "wipe", "sanitize": "wipe", "reason": "AsyncStorage or MMKV, where apps keep their session"},
            {"match": "Library/Preferences/*.plist",
             "migrate": "lift", "logout": "redact", "sanitize": "redact", "reason": "secrets in preferences"},
            {"match": ["CloudKit", "Library/SyncedPreferences"], "migrate": "keep", "reason": "the system syncs it"},
            {"match": "**", "migrate": "protect", "reset": "wipe", "reason": "the app's data"}
          ],
          "keepDirectories": \(list(standardDirectories)),
          "sites": [
        \(appleSites)
          ]
        }

        """

    static let simulator: String = """
        {
          "version": 1,
          "rules": [
            {"match": \(list(inContainers([browserState]))),
             "sanitize": "wipe", "reason": "the cookies and storage of an app's Safari view"},
            {"match": \(list(["device.plist", "data/Containers/Bundle"] + inContainers(alwaysKept))),
             "purge": "keep", "sanitize": "keep", "rebuild": false, "reason": "belongs to the system"},
            {"match": \(list(inContainers(caches) + ["data/Library/Caches/**", "data/tmp/**"])),
             "purge": "wipe", "sanitize": "wipe", "reason": "cache, pasteboard or temporary file"},
            {"match": \(list(inContainers(sessions + keyValueStores))),
             "sanitize": "wipe", "reason": "session state or log"},
            {"match": \(list(inContainers(["Library/Preferences/*.plist"]))),
             "sanitize": "redact", "reason": "secrets in preferences"},
            {"match": "data/Library/Keyboard/**", "purge": "wipe", "sanitize": "wipe", "reason": "words that were typed"},
            {"match": "data/Library/Keychains/**", "sanitize": "wipe", "reason": "the device's keychain"},
            {"match": ["data/Library/Logs/**", "data/var/db/diagnostics/**"], "sanitize": "wipe", "reason": "log"},
            {"match": ["data/Library/Accounts/**", "data/Library/AddressBook/**", "data/Library/Safari/**", "data/Media/**"],
             "sanitize": "wipe", "reason": "the user's accounts, contacts, browsing or media"}
          ],
          "keepDirectories": \(list(inContainers(standardDirectories))),
          "sites": [
        \(appleSites)
          ]
        }

        """

    package static let rootfs: String = """
        {
          "version": 1,
          "rules": [
            {"match": ["etc/machine-id", "var/lib/dbus/machine-id"], "sanitize": "truncate",
             "reason": "the machine's identity"},
            {"match": ["etc/shadow", "etc/gshadow"], "sanitize": "redact", "reason": "password hashes"},
            {"match": "etc/ssh/ssh_host_*", "sanitize": "wipe", "reason": "SSH host key",
             "warning": "sshd needs new host keys, and Debian makes none unaided: run 'ssh-keygen -A' at the first boot"},
            {"match": ["etc/dropbear/**/*_host_key*", "etc/dropbear-initramfs/*_host_key*"], "sanitize": "wipe",
             "reason": "SSH host key", "warning": "Dropbear needs new host keys: start it with -R"},
            {"match": ["etc/passwd-", "etc/shadow-", "etc/group-", "etc/gshadow-", "etc/subuid-", "etc/subgid-",
                       "etc/security/opasswd", "var/backups/**"],
             "sanitize": "wipe", "reason": "earlier copy of account data"},
            {"match": ["etc/krb5.keytab", "etc/pki/consumer/**", "etc/pki/entitlement/**", "etc/ssl/private/**",
                       "etc/NetworkManager/system-connections/**", "etc/letsencrypt/**", "etc/wireguard/**",
                       "etc/credstore*", "etc/apt/auth.conf*", "var/lib/systemd/credential.secret",
                       "var/cache/debconf/passwords.dat", "root/*-ks.cfg", "var/lib/NetworkManager/secret_key",
                       "var/lib/tailscale/**"],
             "sanitize": "wipe", "reason": "the machine's keys and credentials"},
            {"match": "var/lib/cloud/seed", "sanitize": "keep", "reason": "how the image sets itself up"},
            {"match": ["var/lib/systemd/random-seed", "var/lib/urandom/random-seed", "boot/loader/random-seed",
                       "boot/efi/loader/random-seed", "efi/loader/random-seed", "var/lib/random-seed", "var/lib/seedrng/*", "etc/hostid",
                       "etc/iscsi/initiatorname.iscsi", "etc/nvme/hostnqn", "etc/nvme/hostid", "var/lib/iscsi/nodes/**",
                       "etc/iscsi/nodes/**", "etc/dhcpcd.duid", "etc/dhcpcd.secret", "etc/salt/minion_id", "etc/salt/pki/**",
                       "etc/insights-client/machine-id", "etc/sysconfig/rhn/systemid",
                       "var/lib/cloud/**", "var/lib/waagent/**", "var/lib/dhcp/**",
                       "var/lib/dhclient/**", "var/lib/dhcpcd/**", "var/lib/sss/db/**", "run/**",
                       "var/lib/NetworkManager/**", "etc/netplan/*-cloud-init.yaml",
                       "etc/network/interfaces.d/*-cloud-init*"],
             "sanitize": "wipe", "reason": "state of this instance"},
            {"match": ["var/log/journal/**", "var/log/audit/**", "var/log/installer/**", "var/log/**/*.[0-9]",
                       "var/log/**/*.[0-9][0-9]", "var/log/**/*.gz", "var/log/**/*.xz", "var/log/**/*.zst",
                       "var/log/**/*.bz2", "var/log/**/*.old", "var/log/**/*-20[0-9][0-9][0-9][0-9][0-9][0-9]"],
             "sanitize": "wipe", "reason": "journal or rotated log"},
            {"match": "var/log/**", "sanitize": "truncate", "reason": "live log"},
            {"match": ["etc/**/*~", "root/**/*~", "home/**/*~"], "sanitize": "wipe", "reason": "an editor's backup"},
            {"match": ["var/spool/cron/**", "var/spool/at/**"], "sanitize": "wipe", "reason": "a user's scheduled jobs"},
            {"match": ["var/crash/**", "var/spool/abrt/**", "var/lib/systemd/coredump/**", "var/mail/**", "var/spool/mail/**"],
             "sanitize": "wipe", "reason": "crash dump or mail"},
            {"match": \(list(["tmp/**", "var/tmp/**", "var/cache/apt/archives/**", "var/cache/dnf/**", "var/cache/yum/**"] + inHomes([".cache"]))),
             "purge": "wipe", "sanitize": "wipe", "reason": "cache or temporary file"},
            {"match": \(list(inHomes(histories))),
             "sanitize": "wipe", "reason": "a user's history"},
            {"match": \(list(inHomes(credentials))),
             "sanitize": "wipe", "reason": "a user's keys and credentials"},
            {"match": \(list(packaged)),
             "sanitize": "keep", "rebuild": false, "reason": "belongs to the package manager"}
          ],
          "keepDirectories": "**",
          "accept": [
            {"match": \(list(packaged + ["var/lib/apt", "var/cache/debconf/templates.dat*"])),
             "upTo": "medium", "reason": "authors' addresses, examples and test keys in packaged files"}
          ],
          "sites": [
            {"match": ["**/.env", "**/.env.*"], "rule": "environment-file", "fix": "check it, or add a rule that wipes it"},
            {"match": "**/.git/HEAD", "rule": "git-repository", "fix": "check its history, which 'sanitize --mask --output' rewrites, or add a rule that wipes it"},
            {"match": "**/*~", "rule": "editor-backup", "fix": "check it, or add a rule that wipes it"},
            {"match": ["swapfile", "swap.img", "var/swap"], "rule": "swap-file", "fix": "wipe it, and make a new one at boot"}
          ]
        }

        """

    package static let plain: String = """
        {
          "version": 1,
          "rules": [
            {"match": "**", "if": "cachedir-tag", "purge": "wipe", "reason": "its directory has a CACHEDIR.TAG"}
          ],
          "sites": [
        \(appleSites)
          ]
        }

        """

    /// For `sanitize` on what holds iOS containers further in.
    static let iosExport: String = sanitizing(
        containers: ["AppData/", "Container/", "Groups/*/", "AppGroups/*/", "AppDomain*/"]
            + ["", "mobile/", "var/mobile/", "private/var/mobile/"].flatMap { top in
                containerKinds.map { "\(top)Containers/\($0)/*/" }
            })
    static let appGroup: String = sanitizing(containers: [""])

    /// What `rootfs` does in `root` and `home/*`, for other homes.
    package static func homes(_ homes: [String]) -> String {
        func within(_ globs: [String]) -> String { list(homes.flatMap { home in globs.map { "\(home)/\($0)" } }) }
        return """
            {"version": 1, "rules": [
              {"match": \(within(histories)), "sanitize": "wipe", "reason": "a user's history"},
              {"match": \(within(credentials)), "sanitize": "wipe", "reason": "a user's keys and credentials"}]}
            """
    }

    private static func sanitizing(containers: [String]) -> String {
        func within(_ globs: [String]) -> String { list(containers.flatMap { top in globs.map { top + $0 } }) }
        return """
            {"version": 1, "rules": [
              {"match": \(within([browserState] + sessions + keyValueStores)), "sanitize": "wipe", "reason": "session state or log"},
              {"match": \(within(alwaysKept)), "sanitize": "keep", "rebuild": false, "reason": "belongs to the system"},
              {"match": \(within(caches)), "sanitize": "wipe", "reason": "cache or temporary file"},
              {"match": \(within(["Library/Preferences/*.plist"])), "sanitize": "redact", "reason": "secrets in preferences"}],
             "keepDirectories": \(within(standardDirectories))}
            """
    }

    private static let browserState: String = "SystemData/com.apple.SafariViewService/**"
    private static let histories: [String] = [".*_history", ".viminfo", ".lesshst"]
    private static let containerKinds: [String] = ["Data/Application", "Data/PluginKitPlugin", "Shared/AppGroup"]
    package static let alwaysKept: [String] = [Profile.metadataName.description, "StoreKit", "SystemData"]
    private static let caches: [String] = ["Library/Caches/**", "Library/SplashBoard/**", "tmp/**"]
    private static let sessions: [String] = ["Cookies", "HTTPStorages", "WebKit", "Saved Application State", "Logs"].map
    {
        "Library/\($0)/**"
    }
    private static let keyValueStores: [String] = [
        "Library/Application Support/**/R[CN][TC]AsyncLocalStorage*/**", "Documents/**/R[CN][TC]AsyncLocalStorage*/**",
        "Documents/mmkv/**", "Library/mmkv/**",
    ]
    private static let standardDirectories: [String] =
        ["Documents", "Library", "Library/Preferences", "Library/Application Support"]
        + (caches + sessions).map { String($0.dropLast(3)) }
    private static let packaged: [String] = [
        "bin", "sbin", "lib", "lib32", "lib64", "boot", "usr/bin", "usr/sbin", "usr/lib*", "usr/share", "usr/include",
        "etc/ssl/certs", "etc/pki/ca-trust", "var/lib/dpkg", "var/lib/rpm",
    ]
    private static let credentials: [String] = [
        ".ssh", ".aws", ".azure", ".kube", ".docker", ".gnupg", ".netrc", ".git-credentials", ".npmrc", ".pypirc",
        ".pgpass", ".my.cnf", ".vault-token", ".config/gcloud", ".config/gh",
    ]

    private static let appleSites: String = """
            {"match": ["**/Library/SplashBoard/Snapshots/**", "**/Library/Caches/Snapshots/**"],
             "rule": "screen-snapshot", "fix": "purge it, and hide sensitive views when the app leaves the screen"},
            {"match": ["**/Library/Keyboard/*dynamic-text.dat", "**/Library/Keyboard/*-dynamic.lm"],
             "rule": "keyboard-cache", "fix": "purge it, and turn autocorrection off in sensitive fields"},
            {"match": ["**/Library/Caches/com.apple.UIKit.pboard", "**/Library/Caches/com.apple.Pasteboard"],
             "rule": "pasteboard", "fix": "purge it, and give copied secrets an expiry"},
            {"match": ["**/mmkv/**", "**/RCTAsyncLocalStorage_V1/**", "**/Library/Application Support/firestore/**",
                       "**/Library/Application Support/Google/**"],
             "rule": "unencrypted-store", "fix": "protect it with 'scrubjay migrate'"}
        """

    private static func inContainers(_ globs: [String]) -> [String] {
        containerKinds.flatMap { kind in
            globs.map { "data/Containers/\(kind)/*/\($0)" }
        }
    }

    private static func inHomes(_ globs: [String]) -> [String] { globs.flatMap { ["root/\($0)", "home/*/\($0)"] } }

    /// A JSON list, wrapped into lines.
    static func list(_ globs: [String]) -> String {
        var lines: [String] = [""]
        for glob in globs {
            if lines[lines.count - 1].utf8.count + glob.utf8.count > 92 { lines.append("") }
            lines[lines.count - 1] += "\(glob.json.line), "
        }
        return "[" + lines.map { $0.dropLast() }.joined(separator: "\n               ").dropLast() + "]"
    }
}
