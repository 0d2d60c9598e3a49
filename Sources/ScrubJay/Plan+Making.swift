/// The plans that need no home, and the way to execute any plan.
extension Plan {
    /// Plans the destruction of files and trees.
    ///
    /// ```swift
    /// var options = Plan.Options()
    /// options.isRecursive = true
    /// try await Plan.wipe(["exports"], options: options).execute()
    /// ```
    ///
    /// - Parameters:
    ///   - targets: One that is missing or cannot be wiped becomes a failed step.
    ///   - options: A directory needs ``Options/isRecursive``.
    /// - Throws: `dangerousTarget`, or `usage` for an empty name or options that make no sense.
    public static func wipe(_ targets: [any PathConvertible], options: Options = Options()) async throws -> Plan {
        try await Meter.run(progress: nil) {
            try Session().planWiping(targets.map(\.bytePath), options: options, meter: $0)
        }
    }

    /// Plans the clearing of a file system's free space.
    ///
    /// - Parameters:
    ///   - mountPoint: Where the file system is mounted.
    ///   - options: With ``Options/isStrict``, anything out of reach is an error.
    /// - Throws: `usage` if that is no mount point of a file system on a device; `notAssured` if strict.
    public static func wipeFreeSpace(_ mountPoint: some PathConvertible, options: Options = Options()) throws -> Plan {
        try WipeFreeSpaceCommand.plan(mountPoint.bytePath, options: options)
    }

    /// Plans the wiping of a directory's caches.
    ///
    /// - Parameters:
    ///   - directory: The container.
    ///   - policy: Says what the caches are.
    ///   - options: How to plan and execute.
    /// - Throws: `usage`, `dangerousTarget`, or `busy` while another run has the container.
    public static func purge(_ directory: some PathConvertible, policy: Policy = Policy(), options: Options = Options())
        async throws -> Plan
    {
        try await make(
            .purge, on: Container(root: directory.bytePath, policy: policy, device: Device.standardIfAny), for: nil,
            options: options)
    }

    /// Plans the preparation of a directory for handoff. Executing it ends with a scan; see ``Report/remaining``.
    ///
    /// - Parameters:
    ///   - directory: The tree.
    ///   - policy: Says what to wipe, truncate, redact and accept.
    ///   - options: They may ask for a receipt.
    /// - Throws: `usage`, `dangerousTarget`, or `busy` while another run has the tree.
    public static func sanitize(
        _ directory: some PathConvertible, policy: Policy = Policy(), options: Options = Options()
    ) async throws -> Plan {
        try await make(
            .sanitize, on: Container(root: directory.bytePath, policy: policy, device: Device.standardIfAny), for: nil,
            options: options)
    }

    /// Does the steps. A file that has changed since the plan was made is left as it is.
    ///
    /// ```swift
    /// let report = try await plan.execute { print($0.fraction) }
    /// for step in report.failures + report.deferred { print(step.path, step.error?.message ?? "") }
    /// ```
    ///
    /// - Parameter progress: Called about ten times a second, on another thread.
    /// - Returns: Each step's outcome. If the task is cancelled, those that remain are ``Report/deferred``.
    /// - Throws: Only before the first change: `busy`, `planChanged`, `notAssured`, or an error about the keys.
    @discardableResult
    public func execute(progress: (@Sendable (WorkProgress) -> Void)? = nil) async throws -> Report {
        try await Meter.run(progress: progress) { try Session(resuming: self, meter: $0).execute(self, meter: $0) }
    }

    static func make(_ command: Command, on container: Container, for identity: AppIdentity?, options: Options)
        async throws -> Plan
    {
        try await Meter.run(progress: nil) { meter in
            try Session(container, lock: .shared, waits: options.waits, meter: meter)
                .plan(command, for: identity, options: options, meter: meter)
        }
    }
}

extension ScanReport {
    /// Scans files and directories. It needs no home and changes nothing.
    ///
    /// ```swift
    /// for finding in try await ScanReport.scan(["data"]).findings { print(finding.path, finding.rule) }
    /// ```
    ///
    /// - Parameters:
    ///   - paths: What cannot be read is listed as ``unreadable``.
    ///   - policy: Adds rules, sites and accepted findings.
    ///   - knownValuesFile: Values to look for, one a line.
    ///   - rulesFile: A gitleaks configuration, whose rules are applied too.
    ///   - progress: Called about ten times a second, on another thread.
    /// - Throws: `usage` for an empty name or a bad list of values; `policy` for bad rules; `cancelled`.
    public static func scan(
        _ paths: [any PathConvertible], policy: Policy = Policy(), knownValuesFile: (any PathConvertible)? = nil,
        rulesFile: (any PathConvertible)? = nil, progress: (@Sendable (WorkProgress) -> Void)? = nil
    ) async throws -> ScanReport {
        try await Meter.run(progress: progress) {
            try scan(
                paths.map(\.bytePath), policy: policy,
                options: ScanOptions(knownValuesFile: knownValuesFile?.bytePath, rulesFile: rulesFile?.bytePath),
                meter: $0)
        }
    }

    package static func scan(
        _ paths: [BytePath], policy: Policy, options: ScanOptions,
        device: @escaping @Sendable () throws -> Device? = Device.standardIfAny, meter: Meter
    ) throws -> ScanReport {
        func roots(of directory: Directory, under policy: Policy) throws -> [(Directory, Policy)] {
            guard !policy.roots.isEmpty else { return [] }
            let container = try Container(root: directory.path, policy: policy, device: device)
            return try RootFinder(of: container, app: nil).roots(under: policy).roots.filter { $0.origin == .policy }
                .compactMap(\.container).map { ($0.root, $0.policy) }
        }
        return try TreeScan.scan(
            paths, rules: ScanRules(policy, options),
            policy: { try PolicyRecall(for: $0, device: device).policyForScanning(given: policy) }, roots: roots,
            meter: meter)
    }
}
