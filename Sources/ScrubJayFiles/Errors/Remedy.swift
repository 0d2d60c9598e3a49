/// What to do about an error. The command has its own words for those that involve an option or another command.
package enum Remedy: Equatable, Sendable {
    /// Words that suit a program and the command line alike.
    case text(String)
    case relaxStrictness(then: String?)
    case giveDeviceKey(recorded: BytePath)
    case deleteStaleSecret
    case correctPolicy
    case leaveOutProfile
    case reviewPlan
    case readAsFile
    case openAsDatabase
    case createDatabase
    case raiseClass
    case listFiles
    case listItems
    case listApps
    case force
    case chooseHardLinks
    case nameApp
    case wait
    case givePolicy
    case recurse
    case allowDangerous
    case checkFirstRun
    case assumeInstall
    case replaceBackup
    case backUpEachApp
    case giveCurrentPasscode
    case avoidKeyring
    case unlock
    case setPasscode
    case nameHome
    case nameOthersHome
    case makeHome
    case openDirectory
    case finishConversion
    case convertAgain

    /// In terms of the library's API.
    package var forPrograms: String {
        switch self {
        case .text(let text): text
        case .relaxStrictness(let advice): "turn isStrict off" + (advice.map { ", and afterwards \($0)" } ?? "")
        case .giveDeviceKey(let path): "name the device key file; this home was made with \(path)"
        case .deleteStaleSecret: "remove the stale one, from the file or the keychain, then try again"
        case .correctPolicy: "correct the policy; Profile.iosApp.json is an example"
        case .leaveOutProfile: "name the profile in one place only"
        case .reviewPlan: "review the new plan"
        case .readAsFile: "open it as a file"
        case .openAsDatabase: "open it as a database"
        case .createDatabase: "check the path, or name a class to create it with"
        case .raiseClass: "check that it is the app's own; migrating raises it under a rule that names the class"
        case .listFiles: "a Listing shows what there is; leave out the .age suffix"
        case .listItems: "items() shows what there is"
        case .listApps: "DeviceStatus shows what there is"
        case .force: "it is yours, so the option forces gains permission"
        case .chooseHardLinks:
            "set the option hardLinks: unlink removes this name only, and overwrite destroys the content"
        case .nameApp: "give the app's id"
        case .wait: "try again later, or set the option waits"
        case .givePolicy: "say what to protect in a Policy, or use the profile iosApp"
        case .recurse: "set the option isRecursive to wipe all that is in it"
        case .allowDangerous: "if you do mean it, set the option allowsDangerousTargets"
        case .checkFirstRun: "call launch() on it; nothing was changed"
        case .assumeInstall:
            "nothing was changed; assuming sameInstall keeps the app's items, and freshInstall clears them"
        case .replaceBackup: "name a new file, or ask to replace it"
        case .backUpEachApp: "make one for each app"
        case .giveCurrentPasscode: "pass it as the old passcode"
        case .avoidKeyring: "the kernel keyring is blocked here, so open the Device with its passcode"
        case .unlock: "unlock the device, or open it with its passcode"
        case .setPasscode: "set one with changePasscode"
        case .nameHome: "set SCRUBJAY_HOME, or name a home"
        case .nameOthersHome: "to work in another user's home, name it"
        case .openDirectory: "go through its AppContainer, or open it first with the tool that encrypted it"
        case .finishConversion: "repeat the migrate or revert that was interrupted"
        case .convertAgain: "check that its volume is mounted; migrating it again protects it, and reverting forgets it"
        case .makeHome: "check the path and SCRUBJAY_HOME, or make one with Device.initialize"
        }
    }
}
