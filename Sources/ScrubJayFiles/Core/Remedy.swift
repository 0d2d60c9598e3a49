/// What to do about an error. The command has its own words for those that involve an option or another command.
package enum Remedy: Equatable, Sendable {
    /// Words that suit a program and the command line alike.
    case text(String)
    /// Command lines to type, in order.
    case commands([String])
    case relaxStrictness(then: String?)
    case giveDeviceKey(recorded: BytePath)
    case giveDeviceKeyCommand
    case findDeviceKey
    case retryOrRestore
    case chooseWinner
    case setSidecarAside
    case restoreOrRename
    case restoreHome
    case useOwnID
    case shareKeys
    case adoptContainer
    case rotateOriginal
    case relaxAllOrNothing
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
    case recallPolicy
    case mergeKeptTree
    /// The flag of `migrate` that suits the host, and the size of a volume that holds the data.
    case useVolume(size: String)
    case enableEncryption(orVolume: String)
    case endAttempt(BytePath)

    /// For a host that cannot encrypt as it is: each way out, with the best first.
    package var flagsOfMigrate: [String]? {
        if case .useVolume(let size) = self { return ["--volume \(size)"] }
        guard case .enableEncryption(let size) = self else { return nil }
        return [
            "--volume \(size)  # either this, which leaves the file system as it is",
            "--enable-encryption  # or this, which changes it for good",
        ]
    }

    /// In terms of the library's API.
    package var forPrograms: String {
        switch self {
        case .text(let text): text
        case .commands(let lines): lines.joined(separator: "\n")
        case .relaxStrictness(let advice): "turn isStrict off" + (advice.map { ", and afterwards \($0)" } ?? "")
        case .giveDeviceKey(let path): "name the device key file; this home's key was at \(path)"
        case .giveDeviceKeyCommand: "give the device key command that this home was made with"
        case .findDeviceKey: "use this home's device.key; if that is lost, restore a backup into a new home"
        case .retryOrRestore:
            "try again; spaces at its ends count; if it is forgotten, restore a backup into a new home"
        case .chooseWinner: "migrate or revert with the option conflictWinner; what loses is set aside, not deleted"
        case .setSidecarAside: "move it away, or migrate with the conflictWinner protected, which sets it aside"
        case .restoreOrRename: "restore it first, or name a new file"
        case .restoreHome:
            "use the home that protected it, or restore that home's backup; if neither exists, assume sameInstall"
        case .useOwnID: "if this is a second instance, give it an id of its own, such as ID@second; nothing was changed"
        case .shareKeys:
            "wipe the copy instead; the option sharesKeys goes ahead, and destroys the original's secrets too"
        case .adoptContainer:
            "if this has replaced that one for good, the option sharesKeys goes ahead; if not, wipe this copy instead"
        case .rotateOriginal:
            "rotate that one, wherever it is now; if this has replaced it, the option sharesKeys goes ahead"
        case .relaxAllOrNothing: "mend what the failed steps name, then plan again"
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
        case .recurse: "the option isRecursive destroys all that is in it"
        case .allowDangerous:
            "check the path; the option allowsDangerousTargets goes ahead, and may destroy the system or your keys"
        case .checkFirstRun: "check the path; planning firstRun tells what it is; nothing was changed"
        case .assumeInstall:
            "nothing was changed; check the path and its mount; assuming sameInstall keeps the app's items, while freshInstall destroys them"
        case .replaceBackup: "name a new file, or ask to replace it"
        case .backUpEachApp: "make one for each app"
        case .giveCurrentPasscode: "pass it as the old passcode"
        case .avoidKeyring: "the kernel keyring is blocked here, so open the Device with its passcode"
        case .unlock: "unlock the device, or open it with its passcode"
        case .setPasscode: "set one with changePasscode"
        case .nameHome: "set SCRUBJAY_HOME, or name a home"
        case .nameOthersHome: "to work in another user's home, name it"
        case .openDirectory: "go through its AppContainer, or open it first with the tool that encrypted it"
        case .finishConversion: "repeat the migrate, revert or rotation that was interrupted"
        case .convertAgain:
            "check that its volume is mounted; migrating it again protects it, while reverting forgets it and decrypts all else"
        case .mergeKeptTree:
            "stop the program, take over what it wrote to the old tree, and only then wipe that, which destroys it"
        case .useVolume(let size): "as root, migrate with the options isTransparent and volumeSize, such as \(size)"
        case .enableEncryption(let size):
            "as root, migrate with the option enablesEncryption, which changes the file system for good; or with a volumeSize such as \(size)"
        case .endAttempt(let path):
            "'scrubjay attempt \(path) -- true' puts everything back; 'scrubjay attempt \(path) --keep-changes' keeps the data as it is now"
        case .recallPolicy: "use the home that migrated it, restore a later backup of that, or give the Policy"
        case .makeHome: "check the path and SCRUBJAY_HOME, or make one with Device.initialize"
        }
    }
}
