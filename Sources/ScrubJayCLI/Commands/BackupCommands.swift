import ScrubJay
import ScrubJayFormats

/// Writes and restores backups.
enum BackupCommands {
    static func backup(_ arguments: Arguments) throws -> Exit {
        try arguments.refuse(.recipient, with: .passphraseFile)
        let device = try arguments.device()
        let path = arguments.operands[0]
        let texts: (Flag) -> [String] = { arguments.all($0).map(\.jsonText) }
        let key: BackupKey =
            arguments.has(.recipient)
            ? try .recipients(texts(.recipient))
            : try .passphrase(
                arguments.passcode(
                    from: arguments[.passphraseFile], prompt: "Passphrase for the backup", twice: true,
                    otherwise: "give --recipient or --passphrase-file"))
        let summary: BackupSummary = try device.backup(
            to: path, key: key, apps: texts(.app), groups: texts(.group), replacing: arguments.has(.replace))
        try report(summary, "Wrote \(path)", arguments)
        if let kept = summary.keptBackup {
            Console.warn("the earlier backup may hold keys or items that this one lacks, so it was kept as \(kept)")
        }
        if !summary.skippedItems.isEmpty {
            Console.warn("left out, being for this device only: \(summary.skippedItems.count.of("item"))")
        }
        Console.report(summary.problems)
        return Exit(errors: summary.problems)
    }

    static func restore(_ arguments: Arguments) throws -> Exit {
        try arguments.refuse(.identity, with: .passphraseFile)
        let device = try arguments.device()
        let path = arguments.operands[0]
        let key: RestoreKey =
            try arguments[.identity].map { try .identityFile($0) }
            ?? .passphrase(
                arguments.passcode(
                    from: arguments[.passphraseFile], prompt: "Passphrase of the backup",
                    otherwise: "give --identity or --passphrase-file"))
        let summary = try device.restore(
            from: path, key: key, apps: arguments.all(.app).map(\.jsonText),
            groups: arguments.all(.group).map(\.jsonText), replacing: arguments.has(.replace))
        try report(summary, "Restored \(path)", arguments)
        let conflicts: [ScrubJayError] = summary.skippedItems.map {
            ScrubJayError(
                .conflict, "the keychain item \($0) has another value here, which was kept",
                hint:
                    "back this home up to a new file first; --replace then takes the backup's value, and destroys this one"
            )
        }
        Console.report(conflicts)
        return Exit(errors: conflicts)
    }

    private static func report(_ summary: BackupSummary, _ what: String, _ arguments: Arguments) throws {
        let skipped: [JSONValue] = summary.skippedItems.map {
            .members(["service": $0.service, "server": $0.server, "account": $0.account])
        }
        try arguments.report(
            .members([
                "apps": summary.apps, "groups": summary.groups, "items": summary.items, "skippedItems": skipped,
                "keptBackup": summary.keptBackup?.jsonText,
                "error": summary.problems.first.map(JSONForms.command.json),
            ]),
            text: [
                "\(what): \(summary.apps.count.of("app")), \(summary.groups.count.of("shared group")), \(summary.items.of("keychain item"))."
            ])
    }
}
