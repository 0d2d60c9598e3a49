/// The plans that need no home, and the way to execute any plan.
extension Plan {
    /// Plans the destruction of files and, with ``Options/isRecursive``, of trees.
    public static func wipe(_ targets: [any PathConvertible], options: Options = Options()) async throws -> Plan {
        try await Meter.run(progress: nil) { try wipe(targets.map(\.bytePath), options: options, meter: $0) }
    }

    /// Plans the clearing of a file system's free space.
    public static func wipeFreeSpace(_ mountPoint: some PathConvertible, options: Options = Options()) throws -> Plan {
        try FreeSpacePlanner.plan(mountPoint.bytePath, options: options)
    }

    /// Plans the wiping of a directory's caches.
    public static func purge(_ directory: some PathConvertible, policy: Policy = Policy(), options: Options = Options())
        async throws -> Plan
    {
        try await Container(root: directory.bytePath, policy: policy).plan(.purge, identity: nil, options: options)
    }

    /// Plans the preparation of a directory for handoff.
    public static func sanitize(
        _ directory: some PathConvertible, policy: Policy = Policy(), options: Options = Options()
    ) async throws -> Plan {
        try await Container(root: directory.bytePath, policy: policy).plan(.sanitize, identity: nil, options: options)
    }

    /// Does the steps. It throws only before the first change; whatever fails later is in the report.
    ///
    /// A file that has changed since the plan was made is left as it is. If the task is cancelled, the steps that
    /// remain are ``Report/deferred``.
    @discardableResult
    public func execute(progress: (@Sendable (WorkProgress) -> Void)? = nil) async throws -> Report {
        try await Meter.run(progress: progress) { meter in
            let lock: Directory? = try container?.lock(.exclusive, wait: options.waits, meter: meter)
            return try withExtendedLifetime(lock) { try execute(meter: meter) }
        }
    }

    package static func wipe(_ targets: [BytePath], options: Options, meter: Meter) throws -> Plan {
        try WipePlanner.plan(targets, options: options, meter: meter)
    }

    /// The caller holds the container's exclusive lock.
    package func execute(meter: Meter) throws -> Report { try Executor.execute(self, meter: meter) }
}

extension Container {
    /// The caller holds the lock.
    package func plan(
        _ command: Plan.Command, identity: (device: Device, app: KeyOwner)?, options: Plan.Options, meter: Meter
    ) throws -> Plan {
        guard command != .wipe, command != .wipeFreeSpace else {
            throw ScrubJayError(
                .usage, "\(command.rawValue) is not a command on a container",
                hint: "use Plan.wipe or Plan.wipeFreeSpace")
        }
        var planner: ContainerPlanner = try ContainerPlanner(
            command, container: self, identity: identity, options: options, meter: meter)
        return try planner.plan()
    }

    func plan(_ command: Plan.Command, identity: (device: Device, app: KeyOwner)?, options: Plan.Options) async throws
        -> Plan
    {
        try await Meter.run(progress: nil) { meter in
            try withExtendedLifetime(lock(.shared, wait: options.waits, meter: meter)) {
                try plan(command, identity: identity, options: options, meter: meter)
            }
        }
    }
}

extension ScanReport {
    /// Scans files and directories. It needs no home and changes nothing.
    ///
    /// `knownValuesFile` lists values to look for, one a line.
    public static func scan(
        _ paths: [any PathConvertible], policy: Policy = Policy(), knownValuesFile: (any PathConvertible)? = nil,
        progress: (@Sendable (WorkProgress) -> Void)? = nil
    ) async throws -> ScanReport {
        try await Meter.run(progress: progress) {
            try scan(paths.map(\.bytePath), policy: policy, knownValuesFile: knownValuesFile?.bytePath, meter: $0)
        }
    }

    package static func scan(_ paths: [BytePath], policy: Policy, knownValuesFile: BytePath?, meter: Meter) throws
        -> ScanReport
    {
        try LeakFinder.scan(paths, policy: policy, knownValuesFile: knownValuesFile, meter: meter)
    }
}
