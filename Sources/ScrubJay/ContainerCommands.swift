extension Plan.Command {
    /// The table of the commands that work on a container. It throws for any other.
    func onContainer(_ container: Container, of identity: AppIdentity?, options: Plan.Options) throws
        -> any ContainerCommand
    {
        switch self {
        case .migrate: MigrateCommand(options: options.migrate)
        case .upgrade: options.keys.rotation == nil ? UpgradeCommand() : RotateCommand()
        case .revert where options.rollback.undoesPlans:
            try UndoCommand(options.rollback, in: identity.map { AppStore(container: container, identity: $0) })
        case .revert: RevertCommand()
        case .purge: PurgeCommand()
        case .firstRun: FirstRunCommand(assumption: options.keys.assumption)
        case .logout: LogoutCommand(isForOneAccount: options.keys.account != nil)
        case .reset: ResetCommand()
        case .sanitize: SanitizeCommand(options.sanitize)
        case .wipe, .wipeFreeSpace:
            throw ScrubJayError(
                .usage, "\(rawValue) is not a command on a container", hint: "use Plan.wipe or Plan.wipeFreeSpace")
        }
    }
}
