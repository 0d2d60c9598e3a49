import ScrubJayFiles
import ScrubJayVault

/// Gives the app new file keys.
struct FileKeyMaking: LoneOperation {
    func perform(_ step: Plan.Step, at site: Worksite) throws -> OperationResult {
        let identity = try site.keys.identity()
        _ = try FileKeyRotation(of: identity.app, on: identity.device).makeNewKeys()
        return .done
    }
}

/// Gives the home new class keys.
struct DeviceKeyMaking: LoneOperation {
    func perform(_ step: Plan.Step, at site: Worksite) throws -> OperationResult {
        guard case .device(let rotation) = site.options.keys.rotation else {
            throw ScrubJayError(.usage, "this step needs a device")
        }
        return OperationResult(result: .done(try rotation.perform()))
    }
}

/// Moves an app's or a group's keychain items to a new key.
struct ItemRotation: LoneOperation {
    let owner: KeyOwner

    func perform(_ step: Plan.Step, at site: Worksite) throws -> OperationResult {
        let device: Device =
            if case .device(let rotation) = site.options.keys.rotation { rotation.device } else {
                try site.keys.identity().device
            }
        return OperationResult(result: .done(try ItemEraser(Keychain(owner: owner, device: device)).renewKey()))
    }
}

/// Erases the app's old file keys. It looks at the whole container again, since the app may have written to it after the
/// plan was made.
struct OldKeyErasure: LoneOperation {
    func perform(_ step: Plan.Step, at site: Worksite) throws -> OperationResult {
        let identity = try site.keys.identity()
        try KeyDependents(on: .old, in: site.store(), doubts: .count).requireNone(meter: site.meter)
        try ScrubJayError.throwFirst(of: DirectoryOpener(store: site.store()).recorded().faults().map(\.error))
        // A run that was killed may have published copies whose names have not reached the device.
        for tree in try [site.container()] + site.store().roots().compactMap(\.container) {
            try tree.root.file.syncFileSystem()
        }
        return OperationResult(result: .done(try FileKeyRotation(of: identity.app, on: identity.device).eraseOldKeys()))
    }
}
