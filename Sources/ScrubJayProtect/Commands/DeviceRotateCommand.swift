import ScrubJayFiles
import ScrubJayVault
import ScrubJayWipe

/// Gives the home new class keys, and all keychain items new keys under those.
package enum DeviceRotateCommand {
    package static func plan(_ device: Device, passcode: Passcode?, options given: Plan.Options) throws -> Plan {
        // Its copy of the keys would no longer open.
        if let attempt = try AttemptJournal.all(in: device.directory).first { throw attempt.refusal }
        let destination = try DeviceKeySource(
            file: given.keys.newDeviceKeyFile?.bytePath, command: given.keys.newDeviceKeyCommand?.bytePath)
        let rotation = try DeviceRotation(of: device, passcode: passcode, movingKeyTo: destination)
        var options = given
        options.keys.rotation = .device(rotation)
        let builder = try PlanBuilder(.upgrade, options: options)
        let assurance = try VolumeAssurances().assurance(in: device.directory)
        try builder.includeInID(device.directory.openFile(Home.recordName).readAll(limit: Record.sizeLimit))
        builder.add(
            Instruction(.makeKeys, .makeDeviceKeys, "new class keys" + deviceKeyClause(rotation)),
            path: Home.recordName,
            assurance: assurance)
        let owners = try device.withHome(.shared) { try $0.owners() }
        for owner in owners {
            guard let (instruction, path) = try RotateCommand.itemRotation(of: owner, on: device, after: .newKeys)
            else {
                continue
            }
            builder.add(instruction, path: path, assurance: assurance)
        }
        let keyed = try device.withHome(.shared) { home in
            try owners.filter { try KeySet.id(.files, of: $0, in: home) != nil }
        }
        for app in keyed {
            builder.warnOfEntry(
                "an old copy of the home opens the files of \(app.name) until 'scrubjay key rotate' has run on its container"
            )
        }
        if try device.hasPasscode {
            builder.warn("the passcode stays; an unlock with a timeout ends, and so does another user's")
        }
        if let path = destination?.file,
            try Host.resolve(path).flatMap(Host.status)?.kind ?? Host.status(of: path)?.kind ?? .regular != .regular
        {
            builder.warn("\(path) is not a file, so nothing here stores the new device key; make sure that you have it")
        }
        if rotation.keepsKey {
            builder.warn("the new device key is the one in use already; if that has leaked, give another")
        }
        if destination != nil { builder.warn("from then on, every command on this home needs the new device key") }
        var plan = try builder.finish()
        plan.root = device.home
        return plan
    }

    private static func deviceKeyClause(_ rotation: DeviceRotation) -> String {
        switch rotation.destination {
        case .file(let path): ", under the device key in \(path); one in the home is wiped"
        case .command: ", under the device key of the new command; one in the home is wiped"
        case .home, nil: rotation.replacesKeyInHome ? ", under a new device key in the home" : "; the device key stays"
        }
    }
}
