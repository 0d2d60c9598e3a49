/// The commands that change things.
public enum PlanCommand: String, Sendable {
    /// Protects, lifts, upgrades and wipes, as the policy says.
    case migrate
    /// Re-encrypts `completeUnlessOpen` files as `complete`.
    case upgrade
    /// Decrypts everything, and puts lifted secrets back.
    case revert
    /// Wipes the caches.
    case purge
    /// Tells a reinstall from an upgrade, and clears stale keychain items.
    case firstRun = "first-run"
    /// Wipes the session, and clears the app's keychain items.
    case logout
    /// Wipes the app's data, clears its items and erases its keys.
    case reset
    /// Prepares a directory for handoff, then scans it.
    case sanitize
    /// Destroys named files.
    case wipe
    /// Destroys what earlier deletes left on a file system.
    case wipeFreeSpace = "wipe-free-space"
}

/// Where the rules of a plan come from.
public enum PlanPolicySource: String, Sendable {
    /// A policy that the caller has given.
    case given
    /// The policy of the container's last `migrate`.
    case remembered
    /// A built-in profile alone.
    case profile
}
