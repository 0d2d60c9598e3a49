import ScrubJay

extension Command {
    static let all: [Command] = looking + changing + data + keys + about

    private static let looking: [Command] = [
        Command(
            name: "scan", group: .look, operands: "PATH...", summary: "Find secrets and leak sites",
            details:
                "Opens archives, images, git packs and iOS backups too; - is standard input. "
                + "Needs no home and changes no byte. Never prints a value. Exits 3 on any finding, unless --fail-on "
                + "raises the bar, and 1 if anything could not be read.",
            own: [
                .findFile, .rules, .baseline, .personalData, .domain, .backupPasswordFile, .failOn, .strict,
                .allowUnexamined, .app, .format,
                .profile, .policy,
                .verbose,
            ],
            examples: [
                "scan container", "scan image --fail-on high --format sarif > scan.sarif",
                "scan . --find-file known.txt",
            ],
            run: LookCommands.scan),
        Command(
            name: "ls", group: .look, operands: "DIR", summary: "List files with their protection class",
            details: "In an iOS backup, each file has its real path and the class that it has on the device.",
            own: [.app, .backupPasswordFile],
            examples: ["ls container"], run: LookCommands.list),
        Command(
            name: "check", group: .look, operands: "DIR", summary: "Authenticate every protected file and item",
            details:
                "It also names what the app would not find: a plain file beside its protected twin, a stray sidecar, a lifted "
                + "secret that the keychain lacks. With --receipt it tells instead whether the tree is still the one receipted, and needs no home.",
            own: [.receipt], shared: [.container, .output, .keys],
            examples: ["check container", "check image --receipt receipt.json"],
            run: LookCommands.check),
        Command(
            name: "verify", group: .look, operands: "TARGET", summary: "Check what was handed over against its receipt",
            details:
                "Exits 0 only if the target is what the receipt binds, is clean by the receipt and by a new scan, and is signed by the key, if one is given. Only a receipt that is signed by --key can accept a finding. Needs no home.",
            own: [.receipt, .publicKey], shared: [.output],
            examples: ["verify clean.tar --receipt receipt.json --key signer.pem"],
            run: HandoffCommands.verify),
        Command(
            name: "status", group: .look, summary: "Show the home, its lock state and its apps",
            details:
                "With --check it exits 3 if no backup has the present keys or lifted secrets, a rotation is due, a directory has lost its "
                + "protection, a conversion or an attempt is unfinished, or a volume is 90% full.",
            own: [.needsAttention], examples: ["status", "status --check --json"],
            run: StatusCommand.run),
        Command(
            name: "policy", group: .look, operands: "[DIR]",
            summary: "Print a container's remembered policy or a built-in profile, or check a policy",
            own: [.profile, .policy],
            examples: ["policy /srv/acme", "policy --profile ios-app", "policy --policy acme.json"],
            run: PolicyCommands.show),
        Command(
            name: "policy suggest", group: .look, operands: "DIR", summary: "Print a policy to start from",
            details:
                "It has a rule for the secrets in configuration, databases and other stores, uploads, caches, logs and sessions that it finds, "
                + "and says whether --transparent is possible. It guesses by names, so read it. Needs no home and changes nothing.",
            own: [.app], examples: ["policy suggest /srv/acme --app acme > acme.json"], run: PolicyCommands.suggest),
    ]

    private static let changing: [Command] = [
        change(
            .migrate, "Protect files, lift secrets into the keychain, wipe caches",
            "A source is wiped only after its protected copy is durable and has been read back. From then on the app must read "
                + "its data through scrubjay, age or SQLCipher. Anything but an iOS app container needs --policy once; the home remembers it. "
                + "With --transparent it needs none, and the app runs unmodified through 'scrubjay run'.",
            own: [.transparent, .volume, .enableEncryption, .protection, .keepCaches, .onConflict],
            examples: [
                "/var/lib/acme --transparent --app acme --yes",
                "/var/lib/acme --transparent --volume 20G --app acme --yes", "container --dry-run",
                "container --yes --passcode-file pass", "/srv/acme --policy acme.json",
            ]),
        Command(
            name: "attempt", group: .change, operands: "DIR [COMMAND...]",
            summary: "Run an upgrade, and undo all of it if it fails",
            details:
                "Takes a snapshot of DIR and of the app's keys and items, and runs COMMAND, which follows '--'. If that exits 0, it wipes the snapshot. "
                + "Otherwise it puts everything back, sets the failed state aside, and exits 1. It exits 2 or 4 if COMMAND was not started, and 3 if "
                + "the attempt is left unfinished. Stop the app first.",
            own: [.keepChanges, .app, .policy, .sharedKeys, .wait, .allowDangerous, .neverAsks],
            examples: ["attempt /var/lib/acme -- ./upgrade-and-check.sh", "attempt /var/lib/acme --keep-changes"],
            run: AttemptCommand.run),
        change(
            .upgrade, "Give files that were written while locked their full class",
            "Those of class complete-unless-open become complete. For the upgrade of an app, see attempt.",
            examples: ["container --yes"]),
        change(
            .revert, "Decrypt everything and put lifted secrets back",
            "For a release that is rolled back. Data comes back as it is now; what was wiped stays gone.",
            own: [.only, .onConflict],
            examples: ["container --yes", "container --only plan.json --on-conflict protected --yes"]),
        change(
            .purge, "Wipe the caches", "Needs no home, except to read a remembered policy.", needsHome: false,
            examples: ["container --yes"]),
        change(
            .firstRun, "Tell a reinstall from an upgrade, and clear stale items",
            "Finds same-install, fresh-install (the app's items are cleared), adopted (data from before scrubjay) or unknown, "
                + "which changes nothing and exits 2.", own: [.assume, .ownID],
            examples: ["container --app com.acme.notes --yes", "container --assume same-install --yes"]),
        change(
            .logout, "Wipe the session and clear the app's keychain items",
            "Items that the policy's keepItems names stay. A lifted secret follows its file, and the key of data stays. It then scans what is left, and exits 3 if that holds a session.",
            own: [.oneAccount, .sharedKeys],
            examples: [
                "container --yes", "container --account ann --yes", "~/.config/chromium --app chromium --dry-run",
            ]),
        change(
            .reset, "Wipe the app's data, clear its items and erase its keys",
            "Afterwards no saved copy of the container opens, except with a backup or a copy of the home. It then scans what is left, as logout does.",
            own: [.sharedKeys], examples: ["container --yes"]),
        change(
            .sanitize, "Prepare a directory, an archive or an image for handoff, then scan it",
            "Wipes, truncates and redacts by the rules, rebuilds the databases that it keeps, verifies its overwrites and scans again. "
                + "Exits 3 if findings of medium severity or above remain, unless --fail-on says otherwise, and 1 if anything may hide text. "
                + "An archive, an image or a single file needs --output. Needs no home, except to read a remembered policy.",
            own: [
                .output, .mask, .wipeFindings, .personalData, .domain, .map, .backupPasswordFile, .failOn,
                .allowUnexamined, .findFile, .rules, .baseline,
                .receipt,
                .signKey, .page,
            ], needsHome: false,
            examples: [
                "container --output copy --mask", "image.tar --output clean.tar --mask --report report.html",
                "image --profile rootfs --yes --receipt receipt.json --sign-key key.pem",
            ]),
        Command(
            name: "wipe", group: .change, operands: "[PATH...]", summary: "Overwrite and remove files",
            details:
                "Links are removed and never followed, and mounts are not entered. Each file gets an assurance: in-place, "
                + "memory, or not-assured with its cause. Needs no home.",
            own: [.recursive, .force, .passes, .zero, .keep, .verify, .filesFrom, .null],
            shared: [.planning, .output, .keys],
            examples: ["wipe secrets.txt", "wipe -rf --yes exports", "wipe --yes --files-from list -0"],
            run: ChangeCommands.wipe),
        Command(
            name: "wipe-free-space", group: .change, operands: "MOUNT",
            summary: "Destroy what earlier deletes left on a file system",
            details:
                "Fills the free space, clears the ext4 journal, then trims. The fill briefly leaves other programs no room. "
                + "Most of it needs root. It names what it cannot reach, and --strict then refuses.",
            shared: [.planning, .output, .keys], examples: ["wipe-free-space /mnt/data --yes"],
            run: ChangeCommands.wipeFreeSpace),
    ]

    private static let itemFlags: [Flag] = [.app, .group, .service, .account, .server, .port, .scheme]

    private static let data: [Command] = [
        Command(
            name: "run", group: .data, operands: "DIR COMMAND...",
            summary: "Start an unmodified program on protected data",
            details:
                "Opens the app's transparent directories, reads the secrets and becomes COMMAND, which follows '--'. The directories stay "
                + "open until they are locked. Its own failures exit 125; 126 means that COMMAND cannot be run, and 127 that there is none.",
            own: [.environmentFile, .overrideEnvironment, .variable, .file, .app, .policy], shared: [.keys],
            examples: [
                "run /var/lib/acme -- acme-server",
                "run /srv/acme --env-from .env --file CONF=app.ini -- acme -c {CONF}",
            ],
            run: RunCommand.run),
        Command(
            name: "volume mount", group: .data, operands: "DIR", summary: "Mount a directory's volume",
            details: "It needs root and no key, and leaves the directory closed. Other commands do it too if they may.",
            examples: ["volume mount /var/lib/acme"], run: VolumeCommands.mount),
        Command(
            name: "volume unmount", group: .data, operands: "DIR", summary: "Unmount it, which closes it",
            details:
                "DIR then holds only the image, which any backup tool can copy as ciphertext, and takes no new files.",
            examples: ["volume unmount /var/lib/acme"], run: VolumeCommands.unmount),
        Command(
            name: "volume grow", group: .data, operands: "DIR SIZE", summary: "Enlarge it to SIZE",
            details: "Stop the app first, since the volume is unmounted meanwhile.", own: [.neverAsks],
            examples: ["volume grow /var/lib/acme 40G"], run: VolumeCommands.grow),
        Command(
            name: "put", group: .data, operands: "DIR PATH", summary: "Write standard input to a protected file",
            details: "A new file gets the class that its rule names, or else complete.",
            own: [.protection, .fallBack, .allowEmpty, .app, .policy],
            examples: ["put container Documents/notes.txt < notes.txt"],
            run: DataCommands.put),
        Command(
            name: "cat", group: .data, operands: "DIR PATH", summary: "Print a protected file",
            own: [.withSecrets, .app, .policy],
            shared: [.keys],
            examples: ["cat container Documents/notes.txt"], run: DataCommands.cat),
        Command(
            name: "sql", group: .data, operands: "DIR PATH",
            summary: "Run statements from standard input on a protected database",
            details: "A database is refused if its class is weaker than one that --class or its rule names.",
            own: [.create, .protection, .app, .policy], shared: [.keys],
            examples: ["sql container Library/app.db < query.sql"],
            run: DataCommands.sql),
        Command(
            name: "keychain set", group: .data, summary: "Store standard input as an item's value",
            details: "The exact bytes are stored, up to 1 MiB.",
            own: itemFlags + [.accessible, .label, .ifAbsent, .ifPresent, .allowEmpty],
            examples: ["keychain set --app com.acme.notes --service api --account me < token"],
            run: KeychainCommands.set),
        Command(
            name: "keychain get", group: .data, summary: "Print an item's value", own: itemFlags, shared: [.keys],
            examples: ["keychain get --app com.acme.notes --service api --account me"], run: KeychainCommands.get),
        Command(
            name: "keychain list", group: .data, summary: "List items, without their values", own: itemFlags,
            examples: ["keychain list --app com.acme.notes"], run: KeychainCommands.list),
        Command(
            name: "keychain delete", group: .data, summary: "Delete an item", own: itemFlags,
            examples: ["keychain delete --app com.acme.notes --service api --account me"], run: KeychainCommands.delete),
    ]

    private static let keys: [Command] = [
        Command(
            name: "init", group: .keys, summary: "Create the home",
            details: "On an existing home it changes nothing. Losing the home loses the data, so make a backup.",
            own: [.noPasscode, .owner],
            examples: ["init", "init --home /var/lib/acme/keys --owner acme --passcode-file pass"],
            run: KeyCommands.initialize),
        Command(
            name: "unlock", group: .keys, summary: "Unlock for all your processes, until lock or reboot",
            own: [.timeout],
            examples: ["unlock --timeout 15m"], run: KeyCommands.unlock),
        Command(
            name: "lock", group: .keys, operands: "[DIR]",
            summary: "Lock the classes complete and complete-unless-open",
            details:
                "With DIR it closes that app's transparent directories instead, in any class, with or without a passcode, and unmounts its volume. It exits 1 "
                + "and names the processes if one is in use.",
            own: [.all], examples: ["lock", "lock /var/lib/acme"], run: KeyCommands.lock),
        Command(
            name: "passcode", group: .keys, summary: "Change, set or remove the passcode",
            details: "No data is touched. Removing it destroys the items that are when-passcode-set-this-device-only.",
            own: [.newPasscodeFile, .remove], examples: ["passcode --passcode-file old --new-passcode-file new"],
            run: KeyCommands.passcode),
        Command(
            name: "key export", group: .keys, summary: "Print an app's keys as an age identity file",
            own: [.app, .database, .directory, .formerKeys], shared: [.keys],
            examples: ["key export --app com.acme.notes | age -d -i - container/Documents/notes.txt.age"],
            run: KeyCommands.export),
        Command(
            name: "key rotate", group: .keys, operands: "[DIR]", summary: "Replace an app's keys, or the home's",
            details:
                "With DIR it re-encrypts the app's files, databases, transparent directories and items, and erases the old keys "
                + "once nothing in DIR needs them. Older copies of DIR then open only with an older backup. With --device it "
                + "replaces the home's class keys, the keys of all items, and a device key that is in the home; that needs "
                + "the passcode itself. The same command finishes an interrupted run.",
            own: [.device, .newDeviceKeyFile, .newDeviceKeyCommand, .allOrNothing, .sharedKeys],
            shared: [.planning, .container, .output, .keys],
            examples: ["key rotate container --yes", "key rotate --device --yes --passcode-file pass"],
            run: ChangeCommands.rotate),
        Command(
            name: "backup", group: .keys, operands: "FILE", summary: "Write keys and keychain items to one age file",
            details:
                "It covers all apps and groups unless some are named. Items that are this-device-only are left out. "
                + "--replace refuses another home's backup, and keeps one that may hold other keys as FILE.1.",
            own: [.recipient, .passphraseFile, .app, .group, .replace],
            examples: ["backup keys.age --recipient age1..."], run: BackupCommands.backup),
        Command(
            name: "restore", group: .keys, operands: "FILE", summary: "Add a backup's keys and items to this home",
            details:
                "It takes all apps and groups unless some are named. An item that has another value here stays, unless --replace is given.",
            own: [.identity, .passphraseFile, .app, .group, .replace],
            examples: ["restore keys.age --identity key.txt"], run: BackupCommands.restore),
    ]

    private static let about: [Command] = [
        Command(
            name: "help", group: .about, operands: "[COMMAND...]", summary: "Explain a command", shared: [],
            examples: ["help migrate"], run: Help.run),
        Command(
            name: "generate", group: .about, operands: "KIND", summary: "Print the manual page or shell completions",
            details: "KIND is man, markdown, bash, zsh or fish.", shared: [], examples: ["generate bash"],
            run: Manual.run),
    ]

    private static func change(
        _ command: Plan.Command, _ summary: String, _ details: String, own: [Flag] = [], needsHome: Bool = true,
        examples: [String]
    ) -> Command {
        Command(
            name: command.rawValue, group: .change, operands: "DIR", summary: summary, details: details,
            own: own + (command == .firstRun ? [] : [.allOrNothing]),
            shared: [.planning, .container, .output, .keys], examples: examples.map { "\(command.rawValue) \($0)" }
        ) { try ChangeCommands.run(command, needsHome: needsHome, $0) }
    }
}
