extension AppContainer {
    /// Plans the re-encryption of the app's files, databases, transparent directories and items under new keys.
    ///
    /// ```swift
    /// let report = try await app.planKeyRotation().execute()
    /// if report.isComplete { try app.device.backup(to: "new-keys.age", key: key) }
    /// ```
    ///
    /// The old keys are erased once nothing in the container needs them. Older copies of it then open only with an older
    /// backup. A rotation that was interrupted is finished by the next.
    ///
    /// - Throws: `locked`; otherwise as ``plan(_:options:)`` does.
    public func planKeyRotation(options: Plan.Options = Plan.Options()) async throws -> Plan {
        var options = options
        options.keys.rotation = .app
        return try await plan(.upgrade, options: options)
    }
}

extension Device {
    /// Plans new class keys for the home, new keys for all items and, if it is in the home, a new device key.
    ///
    /// The apps' files keep their keys until each has had ``AppContainer/planKeyRotation(options:)``.
    ///
    /// - Parameters:
    ///   - passcode: The home's, if it has one. It stays.
    ///   - options: They may name a new place for the device key.
    /// - Throws: `wrongPasscode`; `locked` if a device key command fails; `usage` for a new key that will not do.
    public func planKeyRotation(passcode: Passcode?, options: Plan.Options = Plan.Options()) throws -> Plan {
        try Session().planRotation(of: self, passcode: passcode, options: options)
    }
}
