import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayVault
import ScrubJayWipe

/// The targets that are refused unless the user insists.
struct Guards {
    private static let systemDirectories: [BytePath] = [
        "/", "/bin", "/boot", "/boot/efi", "/dev", "/dev/shm", "/etc", "/home", "/lib", "/lib32", "/lib64", "/libx32",
        "/media", "/mnt", "/opt", "/proc", "/root", "/run", "/sbin", "/srv", "/sys", "/tmp", "/usr", "/usr/bin",
        "/usr/include", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/local", "/usr/local/bin", "/usr/local/lib",
        "/usr/sbin", "/usr/share", "/var", "/var/cache", "/var/lib", "/var/log", "/var/run", "/var/spool", "/var/tmp",
    ]
    private static let kernelFileSystems: Set<String> = ["proc", "sysfs", "devtmpfs", "devpts", "efivarfs", "cgroup2"]

    private var known: [FileIdentity: String] = [:]
    private var clearedParents: Set<FileIdentity> = []
    private let volumes: VolumeAssurances = VolumeAssurances()

    /// A service's home directory is where its app keeps its data, so it is no guarded place for a container.
    init(forContainer: Bool) throws {
        let homes = [Host.variable("HOME"), Host.account(String(Host.userID))?.home].compactMap { $0 }
        for home in forContainer && Host.isServiceAccount ? [] : homes {
            let real: BytePath = try ignoring(.accessDenied, .link) { try Host.resolve(home) }.flatMap { $0 } ?? home
            for status in try Host.entriesOnTheWay(to: real) { known[status.identity] = "above your home directory" }
            if let status = try ignoring(.accessDenied, in: { try Host.status(of: real) }) ?? nil {
                known[status.identity] = "your home directory"
            }
        }
        // Both the name, which may be a link, and what it leads to.
        for path in Self.systemDirectories.flatMap({ [$0, $0.appending(".")] }) {
            if let status: FileStatus = try ignoring(.accessDenied, .link, in: { try Host.status(of: path) }) ?? nil {
                known[status.identity] =
                    known[status.identity] == "your home directory" ? "your home directory" : "a system directory"
            }
        }
    }

    /// A policy names a root by variables, so one must not come to stand for what all of a user's apps share.
    static func forRoot() throws -> Guards {
        var guards = try Guards(forContainer: false)
        // Without a home directory there are no such places.
        let home = try? RootPlace.directory("HOME")
        let usual = (Array(RootPlace.shared.values) + [".local", ".mozilla", ".var/app"]).compactMap {
            home?.appending($0)
        }
        let named = (Array(RootPlace.shared.keys) + ["XDG_RUNTIME_DIR"]).compactMap { try? RootPlace.directory($0) }
        for path in usual + named {
            guard let real = try ignoring(.accessDenied, .link, in: { try Host.resolve(path) }) ?? nil else { continue }
            for place in real.withAncestors {
                guard let identity = try Host.status(of: place)?.identity, guards.known[identity] == nil else {
                    continue
                }
                guards.known[identity] = "\(place == real ? "" : "above ")a directory that all apps share"
            }
        }
        return guards
    }

    /// `directory` is the target itself if that is one, and otherwise the directory that holds it.
    mutating func check(_ path: BytePath, status: FileStatus, within directory: Directory) throws {
        if let what = known[status.identity] { throw Self.refusal(path, "is \(what)") }
        guard clearedParents.insert(directory.status.identity).inserted else { return }
        if try Self.kernelFileSystems.contains(volumes.volume(of: directory).type)
            || directory.status.identity == Host.status(of: "/dev")?.identity
        {
            throw Self.refusal(path, "belongs to the kernel")
        }
        // Nothing in a home lies deeper than this.
        var level: Directory? = directory
        for _ in 0..<3 {
            guard let current = level else { return }
            if try ignoring(.accessDenied, in: { try Home.isHome(current) }) == true {
                throw Self.refusal(
                    path, current.status.identity == status.identity ? "is a scrubjay home" : "is in a scrubjay home")
            }
            level = try ignoring(.accessDenied) { try current.openParent() }
        }
    }

    static func refusal(_ path: BytePath, _ cause: String) -> ScrubJayError {
        ScrubJayError(
            .dangerousTarget, "\(path) \(cause), and was left as it is",
            remedy: .allowDangerous)
    }
}
