import ScrubJayFiles

/// An app, and the home that holds its keys.
package struct AppIdentity: Sendable {
    package let device: Device
    package let app: KeyOwner

    package init(device: Device, app: KeyOwner) {
        self.device = device
        self.app = app
    }

    package var keychain: Keychain { Keychain(owner: app, device: device) }

    /// The keys for one operation.
    package func fileKeys() -> FileKeys { FileKeys(device: device, app: app) }

    /// Where one of the app's key files lies in the home.
    package func path(of purpose: KeySet.Purpose) -> BytePath { app.description.bytePath.appending(purpose.fileName) }
}
