import ScrubJayPolicy
import ScrubJayVault

/// The open things that a plan was made from and is executed on.
package struct Workspace: Sendable {
    package let container: Container
    /// The container's policy without its profile.
    let ownPolicy: Policy
    package let identity: AppIdentity?
    /// The marker and the record as the plan saw them.
    package var installation: Installation?
    /// Whether the container is a copy of one that still exists.
    let isCopy: Bool
    package let handoff: (any HandoffWork)?
    /// The app's further directories, present or not.
    var roots: [AppRoot] = []

    /// The container as it was before planning added the profile, which is what a second plan must start from.
    package var ownContainer: Container {
        var own = container
        own.policy = ownPolicy
        return own
    }
}
