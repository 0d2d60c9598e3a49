import ScrubJayFiles
import ScrubJayFindings
import ScrubJayVault

/// The outcome of authenticating all that an app has protected.
public struct CheckReport: Sendable {
    /// How many protected files and databases are sound.
    public internal(set) var files: Int = 0
    /// The transparent directories that open with the home's keys. Their content cannot be authenticated.
    public internal(set) var directories: [TransparentDirectory] = []
    /// How many keychain items are sound.
    public internal(set) var items: Int = 0
    /// The files that lost a conflict and were set aside. They are no problem.
    public internal(set) var setAside: [BytePath] = []
    /// Each that is damaged, that the app would not find, or that could not be checked, as while it is locked. A damaged
    /// item has the path `keychain.db`.
    public internal(set) var problems: [Problem] = []
}
