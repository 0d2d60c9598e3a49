import ScrubJay

/// The library's options, as the flags give them. A command can be given only the flags of its own group.
extension Arguments {
    func planOptions() throws -> Plan.Options {
        var options = Plan.Options()
        options.isStrict = has(.strict)
        options.expectedPlan = text(.expectPlan)
        options.isAllOrNothing = has(.allOrNothing)
        options.waits = has(.wait)
        options.hardLinks = choice(.hardLinks)
        options.allowsDangerousTargets = has(.allowDangerous)
        options.spared = sparedPaths
        options.overwrite = try overwriteOptions()
        options.wipe = wipeOptions
        options.migrate = try migrateOptions()
        options.rollback = rollbackOptions
        options.keys = try keyOptions()
        options.sanitize = sanitizeOptions
        return options
    }

    private var sparedPaths: [BytePath] {
        let passcode = command?.name == "wipe" ? self[.passcodeFile] : passcodeFile
        let readByCommand = self[.deviceKeyCommand].map { DeviceKeySource.command($0).inputs } ?? []
        return [self[.home], self[.deviceKeyFile], passcode].compactMap { $0 } + readByCommand
    }

    private func overwriteOptions() throws -> Plan.OverwriteOptions {
        var options = Plan.OverwriteOptions()
        options.passes = try number(.passes) ?? options.passes
        options.endsWithZeros = has(.zero)
        options.verifies = has(.verify)
        return options
    }

    private var wipeOptions: Plan.WipeOptions {
        var options = Plan.WipeOptions()
        options.isRecursive = has(.recursive)
        options.forces = has(.force)
        options.keepsFiles = has(.keep)
        return options
    }

    private func migrateOptions() throws -> Plan.MigrateOptions {
        if has(.protection), !has(.transparent) { throw mistake("--class needs --transparent") }
        if has(.volume), !has(.transparent) { throw mistake("--volume needs --transparent") }
        try refuse(.volume, with: .enableEncryption)
        var options = Plan.MigrateOptions()
        options.volumeSize = try text(.volume).map { try VolumeSize($0).bytes }
        options.enablesEncryption = has(.enableEncryption)
        options.keepsCaches = has(.keepCaches)
        options.isTransparent = has(.transparent)
        options.protection = choice(.protection)
        return options
    }

    private var rollbackOptions: Plan.RollbackOptions {
        var options = Plan.RollbackOptions()
        options.conflictWinner = choice(.onConflict)
        options.planFiles = all(.only)
        return options
    }

    private func keyOptions() throws -> Plan.KeyOptions {
        var options = Plan.KeyOptions()
        options.sharesKeys = has(.sharedKeys)
        options.account = try self[.oneAccount].map {
            guard let text = $0.text else { throw mistake("--\(Flag.oneAccount.name) must be UTF-8") }
            return text
        }
        options.assumption = choice(.assume)
        options.newDeviceKeyFile = self[.newDeviceKeyFile]
        options.newDeviceKeyCommand = try self[.newDeviceKeyCommand].map {
            guard let text = $0.text else { throw mistake("--\(Flag.newDeviceKeyCommand.name) must be UTF-8") }
            return text
        }
        return options
    }

    private var sanitizeOptions: Plan.SanitizeOptions {
        var options = Plan.SanitizeOptions()
        options.threshold = choice(.failOn) ?? options.threshold
        options.wipesFindings = has(.wipeFindings)
        options.masks = has(.mask)
        options.knownValuesFile = self[.findFile]
        options.rulesFile = self[.rules]
        options.baselineFile = self[.baseline]
        options.findsPersonalData = has(.personalData)
        options.allowedUnexamined = all(.allowUnexamined).map(\.jsonText)
        options.domains = all(.domain).map(\.jsonText)
        options.mapFile = self[.map]
        options.backupPasswordFile = self[.backupPasswordFile]
        options.page = self[.page]
        options.receipt = self[.receipt]
        options.signingKey = self[.signKey]
        return options
    }
}
