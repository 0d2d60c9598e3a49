import ScrubJay

extension Remedy {
    /// In terms of commands and flags.
    var forCommandLine: String {
        switch self {
        case .text(let text): text
        case .relaxStrictness(let advice): "leave out --strict" + (advice.map { ", and afterwards \($0)" } ?? "")
        case .giveDeviceKey(let path): "give --device-key-file; this home was made with \(path)"
        case .deleteStaleSecret:
            "remove the stale one, from the file or with 'scrubjay keychain delete', then repeat the command"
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
        case .givePolicy: "say what to protect with --policy FILE, or give --profile ios-app"
        case .recurse: "give -r to wipe all that is in it"
        case .allowDangerous: "if you do mean it, give --allow-dangerous"
        case .checkFirstRun: "run 'scrubjay first-run' on it; nothing was changed"
        case .assumeInstall:
            "nothing was changed; --assume same-install keeps the app's items, --assume fresh-install clears them"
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
        case .finishConversion: "repeat the 'scrubjay migrate' or 'scrubjay revert' that was interrupted"
        case .convertAgain:
            "check that its volume is mounted; repeating 'scrubjay migrate' protects it, and 'scrubjay revert' forgets it"
        case .makeHome: "check --home and SCRUBJAY_HOME, or make one with 'scrubjay init'"
        }
    }
}

extension JSONForms {
    /// With the hints of the command line.
    static let command: JSONForms = JSONForms { $0.forCommandLine }
}
