extension Device {
    /// An identity file with which stock `age` opens all of an app's protected files. Whoever has it has them.
    ///
    /// - Throws: `locked`, or `notFound` if the app has no file keys.
    public func exportIdentities(app: String) throws -> String {
        try FileKeys(device: self, app: KeyOwner(app)).identityFile()
    }

    /// The raw key of a protected database, in hexadecimal, for SQLCipher's `PRAGMA key = "x'…'"`.
    ///
    /// - Parameters:
    ///   - app: The app's id.
    ///   - database: The database's file.
    /// - Throws: `locked`, `unknownKey`, or `conflict` if that is no protected database.
    public func exportDatabaseKey(app: String, database: some PathConvertible) throws -> String {
        let file = try File(userPath: database.bytePath)
        guard case .database(let salt) = try Protection(of: file) else {
            throw ScrubJayError.notProtectedDatabase(file.path)
        }
        return try FileKeys(device: self, app: KeyOwner(app)).rawKey(salt, path: file.path).withBytes { $0.hex }
    }
}
