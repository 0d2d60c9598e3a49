import ScrubJay

/// One option. A name means the same in every command that takes it.
struct Flag: Sendable {
    let name: String
    let short: Character?
    /// What its value is called; nil for a switch.
    let value: String?
    let choices: [String]
    let repeats: Bool
    let help: String

    init(
        _ name: String, short: Character? = nil, value: String? = nil, choices: [String] = [], repeats: Bool = false,
        _ help: String
    ) {
        self.name = name
        self.short = short
        self.value = value
        self.choices = choices
        self.repeats = repeats
        self.help = help
    }

    var takesPath: Bool { value == "FILE" || value == "DIR" }
    /// Such as `-n, --passes N`.
    var synopsis: String { (short.map { "-\($0), " } ?? "") + "--\(name)" + (value.map { " \($0)" } ?? "") }
    var explanation: String { choices.isEmpty ? help : "\(help): \(choices.joined(separator: ", "))" }

    private static func names<Value: RawRepresentable<String> & CaseIterable>(_: Value.Type) -> [String] {
        Value.allCases.map(\.rawValue)
    }

    static let help: Flag = Flag("help", short: "h", "Show help")
    static let version: Flag = Flag("version", "Show the version")
    static let json: Flag = Flag("json", "Print one JSON object, also on failure")
    static let verbose: Flag = Flag("verbose", short: "v", "List every step or finding")

    static let home: Flag = Flag("home", value: "DIR", "The home; default $SCRUBJAY_HOME, else $XDG_DATA_HOME/scrubjay")
    static let deviceKeyFile: Flag = Flag(
        "device-key-file", value: "FILE", "The device key, if outside the home; default $SCRUBJAY_DEVICE_KEY_FILE")
    static let deviceKeyCommand: Flag = Flag(
        "device-key-command", value: "COMMAND",
        "A shell command that prints the device key; default $SCRUBJAY_DEVICE_KEY_COMMAND")
    static let passcodeFile: Flag = Flag(
        "passcode-file", value: "FILE", "Unlock for this command alone; default $SCRUBJAY_PASSCODE_FILE")

    static let dryRun: Flag = Flag("dry-run", "Print the plan and its id; change nothing")
    static let check: Flag = Flag("check", "A dry run that exits 3 if there is something to do")
    static let expectPlan: Flag = Flag(
        "expect-plan", value: "ID", "Run only if steps and files are those of the reviewed plan")
    static let yes: Flag = Flag("yes", short: "y", "Do not ask; without it a script gets the plan and exit 2")
    static let strict: Flag = Flag(
        "strict", "Refuse up front if any overwrite would not be assured; for scan, exit 1 if anything may hide text")
    static let allOrNothing: Flag = Flag(
        "all-or-nothing", "Refuse up front if any step is busy, locked, in conflict or without room")
    static let onConflict: Flag = Flag(
        "on-conflict", value: "SIDE", choices: names(Plan.Side.self), "The side that wins; the other is set aside")
    static let only: Flag = Flag(
        "only", value: "FILE", repeats: true, "Undo only the steps in this output of migrate --json")
    static let sharedKeys: Flag = Flag(
        "shared-keys", "Go ahead on what is or may be a copy, although the original loses its keys or items too")
    static let oneAccount: Flag = Flag(
        "account", value: "NAME", "Only what rules match with this name for {account}, and only this account's items")
    static let ownID: Flag = Flag("own-id", "If the app has another container, give this one an id of its own")
    static let wait: Flag = Flag("wait", "Wait for another run on the container")
    static let hardLinks: Flag = Flag(
        "hard-links", value: "HOW", choices: names(Plan.HardLinks.self), "For a file with names outside the plan")
    static let allowDangerous: Flag = Flag(
        "allow-dangerous", "Lift the guards on system directories, your home and scrubjay homes")

    static let app: Flag = Flag("app", value: "ID", repeats: true, "The app's id")
    static let profile: Flag = Flag("profile", value: "NAME", choices: names(Profile.self), "Built-in rules")
    static let policy: Flag = Flag(
        "policy", value: "FILE", "Your own rules, which come before the profile's; default those of the last migrate")
    static let keepCaches: Flag = Flag("keep-caches", "Leave the caches")
    static let assume: Flag = Flag(
        "assume", value: "WHAT", choices: ["fresh-install", "same-install"], "Settle an unknown first run")

    static let recursive: Flag = Flag("recursive", short: "r", "Go into directories")
    static let force: Flag = Flag("force", short: "f", "Gain permission on your own files and directories")
    static let passes: Flag = Flag(
        "passes", short: "n", value: "N", "Overwrite N times, the last with random bytes; default 3")
    static let zero: Flag = Flag("zero", short: "z", "Add a final pass of zeros")
    static let keep: Flag = Flag("keep", "Overwrite, and remove nothing")
    static let verify: Flag = Flag("verify", "Read the last pass back from the device")
    static let filesFrom: Flag = Flag(
        "files-from", value: "FILE", "Read targets from FILE, one a line; - is standard input")
    static let null: Flag = Flag("null", short: "0", "Targets in that file end in NUL, as from find -print0")

    static let rules: Flag = Flag("rules", value: "FILE", "Also apply the rules of this gitleaks configuration")
    static let findFile: Flag = Flag("find-file", value: "FILE", "Also look for the values in FILE, one a line")
    static let baseline: Flag = Flag("baseline", value: "FILE", "Accept the findings in this output of scan --json")
    static let failOn: Flag = Flag(
        "fail-on", value: "SEVERITY", choices: names(Severity.self), "The lowest severity that gives exit 3")
    static let format: Flag = Flag("format", value: "FORMAT", choices: ["text", "json", "sarif"], "How to print")
    static let wipeFindings: Flag = Flag("wipe-findings", "Also wipe the files in which findings would remain")
    static let mask: Flag = Flag("mask", "Replace the values of the findings that would remain with masks")
    static let output: Flag = Flag(
        "output", value: "FILE", "Write a sanitized copy there, in the same form, and leave the source as it is")
    static let personalData: Flag = Flag(
        "personal-data", "Addresses, phone numbers, places and device ids count as well")
    static let domain: Flag = Flag(
        "domain", value: "NAME", repeats: true, "With --personal-data: the host names under this domain count too")
    static let map: Flag = Flag(
        "map", value: "FILE", "With --personal-data: keep stand-ins the same from run to run, in this private file")
    static let backupPasswordFile: Flag = Flag(
        "backup-password-file", value: "FILE", "The password of an encrypted iOS backup")
    static let allowUnexamined: Flag = Flag(
        "allow-unexamined", value: "GLOB", repeats: true, "What matches need not have been examined")
    static let page: Flag = Flag("report", value: "FILE", "Write the verdict as one HTML page")
    static let publicKey: Flag = Flag("key", value: "FILE", "The signer's Ed25519 public key, in PEM form")
    static let receipt: Flag = Flag(
        "receipt", value: "FILE", "The record of a verdict, which sanitize writes and verify checks")
    static let signKey: Flag = Flag(
        "sign-key", value: "FILE", "Sign the receipt with this Ed25519 PEM key, into RECEIPT.sig")

    static let protection: Flag = Flag(
        "class", value: "CLASS", choices: names(ProtectionClass.self),
        "The class; by default data keeps the one that it has")
    static let allowEmpty: Flag = Flag("allow-empty", "Replace what is there even if standard input is empty")
    static let overrideEnvironment: Flag = Flag(
        "override-env", "With --env-from: replace the variables that are set already")
    static let formerKeys: Flag = Flag(
        "former-keys", "Print the keys that transparent directories have given up instead")
    static let fallBack: Flag = Flag("fall-back", "While locked, write as complete-unless-open")
    static let create: Flag = Flag("create", "Create the database if there is none")
    static let transparent: Flag = Flag(
        "transparent", "Make all of DIR a directory that the kernel encrypts")
    static let volume: Flag = Flag(
        "volume", value: "SIZE",
        "With --transparent, as root: keep DIR in an image of this size, such as 20G, on any file system")
    static let enableEncryption: Flag = Flag(
        "enable-encryption", "As root: turn encryption on in DIR's ext4 file system, for good")
    static let keepChanges: Flag = Flag("keep-changes", "End an interrupted attempt, and keep the data as it is now")
    static let needsAttention: Flag = Flag("check", "Exit 3 if a person is needed")
    static let neverAsks: Flag = Flag("yes", short: "y", "Has no effect, since this command never asks")
    static let withSecrets: Flag = Flag(
        "with-secrets", "Print a file from which secrets were lifted, with them in place")
    static let environmentFile: Flag = Flag(
        "env-from", value: "PATH", repeats: true, "Export all that was lifted from this dotenv file in DIR")
    static let variable: Flag = Flag("env", value: "NAME=SERVICE:ACCOUNT", repeats: true, "Export a keychain item")
    static let file: Flag = Flag(
        "file", value: "NAME=PATH", repeats: true,
        "Hold a file's plaintext in memory; its path is $NAME, and {NAME} in the arguments")
    static let directory: Flag = Flag(
        "directory", value: "DIR", "Print this transparent directory's key in hex instead")
    static let database: Flag = Flag("database", value: "FILE", "Print this database's raw key in hex instead")

    static let group: Flag = Flag("group", value: "NAME", repeats: true, "A shared keychain group")
    static let service: Flag = Flag("service", value: "NAME", "The service of a generic password")
    static let account: Flag = Flag("account", value: "NAME", "The account")
    static let server: Flag = Flag("server", value: "HOST", "The server of an internet password")
    static let port: Flag = Flag("port", value: "N", "Its port")
    static let scheme: Flag = Flag("protocol", value: "NAME", "Its protocol")
    static let label: Flag = Flag("label", value: "TEXT", "A note for people")
    static let accessible: Flag = Flag(
        "accessible", value: "WHEN", choices: names(Keychain.Accessibility.self),
        "When it can be read; a new item gets the first")
    static let ifAbsent: Flag = Flag("add", "Only add: refuse if the item exists")
    static let ifPresent: Flag = Flag("update", "Only update: exit 5 if there is no such item")

    static let noPasscode: Flag = Flag("no-passcode", "Have no passcode, so that every class is always available")
    static let owner: Flag = Flag("owner", value: "USER[:GROUP]", "As root, make the home for this user")
    static let timeout: Flag = Flag("timeout", value: "TIME", "Lock again after this long, such as 90, 15m or 8h")
    static let all: Flag = Flag("all", "Lock until-first-unlock too, as a reboot does")
    static let newPasscodeFile: Flag = Flag("new-passcode-file", value: "FILE", "The new passcode")
    static let device: Flag = Flag("device", "Replace the home's own keys, not an app's")
    static let newDeviceKeyFile: Flag = Flag(
        "new-device-key-file", value: "FILE", "With --device: use this device key from now on; it is made if missing")
    static let newDeviceKeyCommand: Flag = Flag(
        "new-device-key-command", value: "COMMAND", "With --device: use the device key that this prints from now on")
    static let remove: Flag = Flag("remove", "Remove the passcode")
    static let recipient: Flag = Flag("recipient", value: "KEY", repeats: true, "Encrypt to this age recipient")
    static let identity: Flag = Flag("identity", value: "FILE", "The age identity file that opens it")
    static let passphraseFile: Flag = Flag("passphrase-file", value: "FILE", "The backup's passphrase")
    static let replace: Flag = Flag("replace", "Replace what exists already")
}
