import ScrubJay
import ScrubJayFormats

/// The commands on the home and its keys.
enum KeyCommands {
    private static let backupAdvice: String =
        "Losing the home or its device key loses the data: run 'scrubjay backup' once there is some."

    static func initialize(_ arguments: Arguments) throws -> Exit {
        try arguments.refuse(.noPasscode, with: .passcodeFile)
        let home = try arguments[.home] ?? Device.defaultHome()
        // Nobody is asked for a passcode that would not be used.
        let exists = try Host.status(of: home.appending(Home.recordName)) != nil
        let passcode: Passcode? =
            exists || arguments.has(.noPasscode)
            ? nil
            : try arguments.passcode(
                from: arguments.passcodeFile, prompt: "New passcode", twice: true,
                otherwise: "give --passcode-file or --no-passcode")
        let keySource = try arguments.keySource()
        let created = try HomeSetup.initialize(
            arguments[.home], keySource: keySource, passcode: passcode, owner: arguments.text(.owner))
        let warnings: [String] =
            created
            ? try DeviceStatus.warnings(about: Device(home: home, keySource: keySource, source: nil)) : []
        try arguments.report(
            .members([
                "home": home.jsonText, "changed": created, "warnings": warnings + (created ? [backupAdvice] : []),
            ]),
            text: created
                ? ["Created the home \(home).", backupAdvice]
                : ["The home \(home) exists already; nothing was changed."])
        warnings.forEach(Console.warn)
        return .done
    }

    static func unlock(_ arguments: Arguments) throws -> Exit {
        let timeout: Duration? = try arguments.text(.timeout).map { text in
            let unit: Int? = text.last.flatMap { ["s": 1, "m": 60, "h": 3600, "d": 86400][$0] }
            guard let count = UInt32(unit == nil ? text[...] : text.dropLast()) else {
                throw arguments.mistake("--timeout needs a time such as 90, 15m or 8h")
            }
            return .seconds(Int(count) * (unit ?? 1))
        }
        let device = try arguments.device()
        let hasPasscode = try device.hasPasscode
        if hasPasscode {
            try device.unlock(
                passcode: arguments.passcode(
                    from: arguments.passcodeFile, prompt: "Passcode", otherwise: "give --passcode-file"),
                timeout: timeout)
        } else {
            try device.openDirectories(of: [.complete, .untilFirstUnlock])
        }
        try arguments.report(
            .members(["locked": false]),
            text: [hasPasscode ? "Unlocked." : "There is no passcode, so it is always unlocked."])
        return .done
    }

    static func lock(_ arguments: Arguments) throws -> Exit {
        let device = try arguments.device()
        if let container = arguments.operands.first {
            if arguments.has(.all) { throw arguments.mistake("--all and DIR do not go together") }
            let count = try device.closeDirectories(in: container)
            try arguments.report(
                .members(["closed": count]),
                text: [count == 0 ? "\(container) has no transparent directory. Any former key is closed." : "Closed."])
            return .done
        }
        try device.lock(all: arguments.has(.all))
        let isLocked = try device.hasPasscode
        if !isLocked {
            Console.warn("there is no passcode, so nothing can be locked; set one with 'scrubjay passcode'")
        }
        if !device.directory.status.isOwnedByUser {
            Console.warn("this locks your own access only; the home's owner must run 'scrubjay lock' too")
        }
        try arguments.report(.members(["locked": isLocked]), text: isLocked ? ["Locked."] : [])
        return .done
    }

    static func passcode(_ arguments: Arguments) throws -> Exit {
        try arguments.refuse(.remove, with: .newPasscodeFile)
        let device = try arguments.device()
        let needsOld = try device.hasPasscode && (arguments.passcodeFile != nil || Terminal.isPresent)
        let old: Passcode? =
            needsOld
            ? try arguments.passcode(
                from: arguments.passcodeFile, prompt: "Current passcode", otherwise: "give --passcode-file") : nil
        let new: Passcode? =
            arguments.has(.remove)
            ? nil
            : try arguments.passcode(
                from: arguments[.newPasscodeFile], prompt: "New passcode", twice: true,
                otherwise: "give --new-passcode-file or --remove")
        let assurance: Assurance? = try device.changePasscode(from: old, to: new)
        try arguments.report(
            .members([
                "changed": assurance != nil, "passcode": new != nil, "assurance": assurance?.name,
                "cause": assurance?.cause?.rawValue,
            ]),
            text: [
                assurance == nil
                    ? "That was in force already."
                    : new == nil ? "The passcode is removed." : "The new passcode is in force."
            ])
        if let cause = assurance?.cause {
            Console.warn(
                "not-assured (\(cause.rawValue)): the keys as the old passcode wrapped them may survive; \(cause.advice)"
            )
        }
        if new == nil { Console.warn(DeviceStatus.warning(withoutPasscodeOn: device)) }
        return .done
    }

    static func export(_ arguments: Arguments) throws -> Exit {
        try arguments.refuse(.database, with: .directory)
        let app = try arguments.require(.app).jsonText
        let device = try arguments.device()
        guard !arguments.has(.formerKeys) else {
            for flag in [Flag.database, .directory] { try arguments.refuse(.formerKeys, with: flag) }
            try Console.print(device.exportFormerDirectoryKeys(app: app))
            return .done
        }
        let text: String =
            try arguments[.database].map { try device.exportDatabaseKey(app: app, database: $0) + "\n" }
            ?? arguments[.directory].map { try device.exportDirectoryKey(app: app, directory: $0) + "\n" }
            ?? device.exportIdentities(app: app)
        try File.standardOutput.write(Array(text.utf8), at: nil)
        return .done
    }
}
