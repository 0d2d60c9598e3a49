import ScrubJayFiles

/// The app's keys, for those who look at its data and must get by without them while they are locked.
package final class KeyProbe {
    /// The ids of the app's file keys, which need no key.
    package let ids: [String]
    private let keys: FileKeys?
    /// A wrong passcode or device key is not tried again. Executing the plan reports it.
    private var isRefused: Bool = false
    private var rotation: FileKeyRotation.State?

    package init(_ identity: AppIdentity?) throws {
        keys = identity?.fileKeys()
        ids =
            try identity.map { app in try app.device.withHome(.shared) { try KeySet.fileKeyIDs(of: app.app, in: $0) } }
            ?? []
    }

    /// The id of the keys that an unfinished rotation has made.
    package func newID() throws -> String? {
        let state = try rotation ?? keys.map { try FileKeyRotation(of: $0.app, on: $0.device).state() }
        rotation = state
        return if case .unfinished(let id) = state { id } else { nil }
    }

    /// Whether those keys are the directory's.
    package func areNew(for label: DirectoryLabel) throws -> Bool {
        try newID() != nil && keys.map(label.isUnder) == true
    }

    /// Nil if `body` needs a key that cannot be had now.
    package func attempt<Value>(_ body: (FileKeys) throws -> Value) throws -> Value? {
        guard let keys, !isRefused else { return nil }
        do {
            return try body(keys)
        } catch let error as ScrubJayError where error.isLock {
            isRefused = error.code != .locked
            return nil
        }
    }
}
