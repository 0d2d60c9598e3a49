extension Device {
    /// Closes a container's transparent directories, whatever their class, and unmounts its volume. It needs no unlock.
    ///
    /// - Parameter container: No ``AppContainer`` of it may be alive if it is itself transparent, since that is a use.
    /// - Returns: How many there are.
    /// - Throws: `busy`, with the processes, if one is in use and so only half closed; `permission` if another user has
    ///   opened it too.
    @discardableResult
    public func closeDirectories(in container: some PathConvertible) throws -> Int {
        let path = container.bytePath.withoutTrailingSlashes
        if let underlay = try ImageVolume(at: path)?.underlay() { return try closeUnmounted(underlay) }
        let own = try ignoring(.notADirectory, .noSuchEntry) { try DirectoryLabel(on: Directory(shellOf: path)) } ?? nil
        let app: KeyOwner
        do {
            app = try own?.app ?? Container(root: path, policy: Policy()).app(named: nil)
        } catch let error as ScrubJayError where error.remedy == .nameApp {
            throw error.recoded(as: .usage, remedy: .text("name the directory that was migrated"))
        }
        let directories = try AppDirectories(of: app, on: self, container: path)
        try ScrubJayError.throwFirst(of: directories.close(ProtectionClass.allCases, also: own.map { (path, $0) }))
        return max(own == nil ? 0 : 1, directories.count)
    }

    /// Its label cannot be seen, so the home's record tells whose it is.
    private func closeUnmounted(_ underlay: Underlay) throws -> Int {
        let path = try Host.resolve(underlay.directory.path)
        for app in try AppDirectories.all(on: self) where app.root == path {
            try ScrubJayError.throwFirst(of: app.close(ProtectionClass.allCases))
        }
        return 1
    }

    /// The key of a transparent directory: 64 bytes in hexadecimal, for `fscryptctl add_key`.
    ///
    /// - Parameters:
    ///   - app: The app's id.
    ///   - directory: The top of the directory.
    /// - Throws: `locked`, `unknownKey`, or `conflict` if that is no transparent directory of the app.
    public func exportDirectoryKey(app: String, directory: some PathConvertible) throws -> String {
        let path = directory.bytePath
        try ImageVolume(at: path)?.mount()
        guard let label = try DirectoryLabel(on: Directory(shellOf: path)), label.app.name == app else {
            throw ScrubJayError(
                .conflict, "\(path) is not a transparent directory of \(app.printable)", remedy: .listFiles)
        }
        return try label.secret(on: self).withBytes { $0.hex }
    }

    /// The keys that the app's transparent directories have given up, or had until they went missing, in the same form
    /// and the oldest first. What was moved out of such a directory is still under one of them.
    ///
    /// - Throws: `locked`.
    public func exportFormerDirectoryKeys(app: String) throws -> [String] {
        let owner = try KeyOwner(app)
        var labels = try FormerKeys(of: owner, on: self).labels
        for label in try AppDirectories(of: owner, on: self).lostLabels() where !labels.contains(label) {
            labels.append(label)
        }
        return try labels.map { try $0.secret(on: self).withBytes { $0.hex } }
    }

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
