import ScrubJayFiles
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// One way in which an app's data is kept protected. The commands ask every store, and know none by its kind.
///
/// A question about a file gets nil, or no action, from a store that the file is nothing to.
protocol Store: Sendable {
    /// For `migrate`, outside the transparent directories.
    func migrating(_ file: some FileFacts, under ruling: Ruling?) throws -> Decision?
    func reverting(_ file: some FileFacts) throws -> Decision?
    /// For `key rotate`, of a file that is under the old keys.
    func rotating(_ file: some FileFacts) throws -> Decision?

    /// Each adds the steps for what is no file of the walk.
    func planMigration(in context: PlanningContext, after walk: WalkSummary) throws
    func planRevert(in context: PlanningContext, after walk: WalkSummary) throws
    func planRotation(in context: PlanningContext, after walk: WalkSummary) throws

    /// Before keys are erased: what of the container as a whole is still under them.
    func dependent(on keys: KeysInQuestion) throws -> BytePath?
    /// The same for an entry of any kind. It throws for what is in doubt.
    func depends(_ entry: StoredFile, on keys: KeysInQuestion) throws -> Bool

    /// For `check`. It throws for a file that is damaged.
    func check(_ file: StoredFile, in check: StoreCheck) throws
    func checkRecords(in check: StoreCheck) throws

    /// For an audit: the content as the app would read it.
    func plaintext(of file: StoredFile, with keys: Plaintexts) throws -> ByteSource?
}

enum Stores {
    /// A new store needs a folder beside theirs, and a place here. The first to decide on a file has it.
    static let all: [any Store] = [
        OldSchemeStore(), LiftedSecretStore(), TransparentStore(), DatabaseStore(), AgeFileStore(),
    ]

    static func first<Answer>(_ ask: (any Store) throws -> Answer?) rethrows -> Answer? {
        for store in all { if let answer = try ask(store) { return answer } }
        return nil
    }
}

/// A store answers only what concerns it.
extension Store {
    func migrating(_ file: some FileFacts, under ruling: Ruling?) throws -> Decision? { nil }
    func reverting(_ file: some FileFacts) throws -> Decision? { nil }
    func rotating(_ file: some FileFacts) throws -> Decision? { nil }
    func planMigration(in context: PlanningContext, after walk: WalkSummary) throws {}
    func dependent(on keys: KeysInQuestion) throws -> BytePath? { nil }
    func check(_ file: StoredFile, in check: StoreCheck) throws {}
    func checkRecords(in check: StoreCheck) throws {}
    func plaintext(of file: StoredFile, with keys: Plaintexts) throws -> ByteSource? { nil }
    func planRevert(in context: PlanningContext, after walk: WalkSummary) throws {}
    func planRotation(in context: PlanningContext, after walk: WalkSummary) throws {}
}

/// The keys of an app that are about to be erased.
final class KeysInQuestion {
    enum Age {
        case all
        /// All but those that an unfinished rotation has made.
        case old
    }

    let app: AppStore
    let age: Age
    let probe: KeyProbe
    let strays: StrayFinder

    init(_ age: Age, of app: AppStore) throws {
        self.app = app
        self.age = age
        probe = try KeyProbe(app.identity)
        strays = StrayFinder(identity: app.identity, loans: app.container.loans)
    }

    /// For a file that is encrypted by itself. One under an unknown key is in doubt.
    func cover(_ file: StoredFile) throws -> Bool {
        let form = try file.form()
        if form.isUnderUnknownKey { throw ScrubJayError.unknownKey(file.fullPath, app.identity.app.name) }
        return try form.isOurs && (age == .all || !file.isUnderNewKeys())
    }
}
