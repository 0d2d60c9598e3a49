import ScrubJay

extension Remedy {
    private static let recovery: String =
        "rename the home, run 'scrubjay init', then 'scrubjay restore' on its backup"

    /// In terms of commands and flags.
    var forCommandLine: String {
        switch self {
        case .text(let text): text
        case .commands(let lines): lines.joined(separator: "\n")
        case .relaxStrictness(let advice): "leave out --strict" + (advice.map { ", and afterwards \($0)" } ?? "")
        case .giveDeviceKey(let path):
            "give --device-key-file; this home's key was at \(path); if that is lost, \(Self.recovery)"
        case .giveDeviceKeyCommand:
            "give this home's --device-key-command, or set SCRUBJAY_DEVICE_KEY_COMMAND; if its key is lost, \(Self.recovery)"
        case .findDeviceKey: "use this home's device.key; if that is lost, \(Self.recovery)"
        case .retryOrRestore: "try again; spaces at its ends count; if it is forgotten, \(Self.recovery)"
        case .chooseWinner:
            "give migrate or revert --on-conflict protected or --on-conflict plain; what loses is set aside, not deleted"
        case .setSidecarAside: "move it away, or give migrate or revert --on-conflict protected, which sets it aside"
        case .restoreOrRename: "run 'scrubjay restore' on it first, or name a new file"
        case .restoreHome:
            "check --home; if the home was lost, run 'scrubjay restore' on its backup; only without one, 'scrubjay first-run --assume same-install'"
        case .useOwnID:
            "check the path; if this is a second instance, 'scrubjay first-run --own-id' gives it an id of its own; nothing was changed"
        case .shareKeys:
            "'scrubjay wipe -r' destroys the copy alone; --shared-keys goes ahead, and destroys the original's secrets too"
        case .rotateOriginal: "rotate that one, wherever it is now; if this has replaced it, give --shared-keys"
        case .relaxAllOrNothing: "mend what the failed steps name, then repeat the command"
        case .correctPolicy: "correct the policy; 'scrubjay policy --profile ios-app' prints an example"
        case .leaveOutProfile: "leave out --profile"
        case .reviewPlan: "review it again with --dry-run"
        case .readAsFile: "read it with 'scrubjay cat'"
        case .openAsDatabase: "use 'scrubjay sql' on it"
        case .createDatabase: "check the path, or give --create"
        case .raiseClass: "check that it is the app's own; 'migrate' raises it under a rule that names the class"
        case .listFiles: "'scrubjay ls' shows what there is; leave out the .age suffix"
        case .listItems: "'scrubjay keychain list --app ID' shows the items"
        case .listApps: "see 'scrubjay status'"
        case .force: "it is yours, so -f gains permission"
        case .chooseHardLinks: "give --hard-links unlink to remove this name only, or overwrite to destroy the content"
        case .nameApp: "give --app ID"
        case .wait: "repeat it later, or give --wait"
        case .givePolicy:
            "say what to protect with --policy FILE, which 'scrubjay policy suggest' drafts; or give --transparent, or --profile ios-app"
        case .recurse: "-r destroys all that is in it"
        case .allowDangerous: "check the path; --allow-dangerous goes ahead, and may destroy the system or your keys"
        case .checkFirstRun: "check the path; 'scrubjay first-run --dry-run' tells what it is; nothing was changed"
        case .assumeInstall:
            "nothing was changed; check the path and its mount; a second instance needs --own-id; else --assume same-install keeps the app's items, while --assume fresh-install destroys them"
        case .replaceBackup: "name a new file, or give --replace"
        case .backUpEachApp: "make one for each app, with --app"
        case .giveCurrentPasscode: "give it with --passcode-file"
        case .avoidKeyring:
            "the kernel keyring is blocked here, as in default Docker, so give each command --passcode-file"
        case .unlock: "run 'scrubjay unlock', or give --passcode-file"
        case .setPasscode: "set one with 'scrubjay passcode'"
        case .nameHome: "set SCRUBJAY_HOME, or give --home"
        case .nameOthersHome: "to work in another user's home, name it with --home"
        case .openDirectory:
            "open it with 'scrubjay run CONTAINER -- true' and the home that has its key, or with the tool that encrypted it"
        case .finishConversion:
            "repeat the 'scrubjay migrate', 'revert' or 'key rotate' that was interrupted; 'scrubjay reset' destroys the data instead"
        case .convertAgain:
            "check that its volume is mounted; repeating 'scrubjay migrate' protects it, while 'scrubjay revert' forgets it and decrypts all else"
        case .mergeKeptTree:
            "stop the program; under 'scrubjay run', take over what it wrote to the old tree; only then 'scrubjay wipe -r' that"
        case .useVolume(let size): "as root, give migrate --transparent --volume \(size)"
        case .enableEncryption(let size):
            "as root, give migrate --enable-encryption, which changes the file system for good; or --transparent --volume \(size)"
        case .endAttempt: forPrograms
        case .recallPolicy:
            "give --home of the home that migrated it, 'scrubjay restore' a later backup of that, or give --policy FILE"
        case .adoptContainer:
            "if this has replaced that one for good, as after a restore, give --shared-keys once; if not, 'scrubjay wipe -r' destroys this copy alone"
        case .makeHome:
            "check --home and SCRUBJAY_HOME, or make one with 'scrubjay init'; if it was lost, 'scrubjay restore' its backup next"
        }
    }
}

extension JSONForms {
    /// With the hints of the command line.
    static var command: JSONForms { JSONForms(censor: Console.censor) { $0.forCommandLine } }
}
