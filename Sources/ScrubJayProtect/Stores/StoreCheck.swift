import ScrubJayFiles
import ScrubJayFindings
import ScrubJayTrees
import ScrubJayVault

/// Authenticates all that an app has protected, and tells whether the app would find it. It changes nothing.
package final class StoreCheck {
    package let app: AppStore
    package let keys: FileKeys
    package let meter: Meter
    package var report: CheckReport = CheckReport()

    package init(of app: AppStore, meter: Meter) {
        self.app = app
        keys = app.identity.fileKeys()
        self.meter = meter
    }

    package func run() throws -> CheckReport {
        let roots = try app.roots()
        for tree in [app.container] + roots.compactMap(\.container) { try checkFiles(in: tree) }
        report.problems += roots.filter { $0.isAway && !$0.isReplaced }.map {
            Problem(path: $0.path, error: $0.absence)
        }
        try checkItems()
        for store in Stores.all { try store.checkRecords(in: self) }
        return report
    }

    private func checkFiles(in tree: Container) throws {
        let problems = try tree.forEachFile(meter: meter, keys: KeyProbe(app.identity)) { file in
            if Aside.originalPath(of: file.path) != nil { report.setAside.append(tree.shown(file.path)) }
            for store in Stores.all { try store.check(file, in: self) }
        } transparent: {
            try TransparentStore.check(directory: $0, label: $1, in: self)
        }
        report.problems.insert(contentsOf: problems.map { Problem(path: tree.shown($0.path), error: $0.error) }, at: 0)
    }

    /// For sidecars that were not written for this file.
    package func note(strays: [StoredFile], of file: StoredFile) {
        report.problems += strays.map { Problem(path: $0.path, error: .straySidecar($0.fullPath, of: file.fullPath)) }
    }

    private func checkItems() throws {
        let device = keys.device
        try attempt(app.identity.keychain.checkIntegrity)
        for owner in try [keys.app] + device.withHome(.shared, { try $0.owners() }).filter(\.isGroup) {
            let keychain = Keychain(owner: owner, device: device)
            guard let (items, damaged) = try attempt({ try keychain.sortedEntries() }) else { continue }
            report.problems += damaged.map { Problem(path: Keychain.fileName, error: $0) }
            for item in items where try attempt({ try keychain.secret(item.id) != nil }) == true { report.items += 1 }
        }
    }

    /// Returns nil if `body` meets a problem of the keychain, which is noted.
    @discardableResult
    private func attempt<Value>(_ body: () throws -> Value) throws -> Value? {
        do {
            return try body()
        } catch let error as ScrubJayError where !error.endsInspection {
            report.problems.append(Problem(path: Keychain.fileName, error: error))
            return nil
        }
    }
}
