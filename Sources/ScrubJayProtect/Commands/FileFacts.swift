import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// What a decision may ask about a regular file of any tree. Each answer is found when it is asked for, since most
/// cost a read.
package protocol ContentFacts {
    /// The path in its tree, and the one for messages.
    var path: BytePath { get }
    var fullPath: BytePath { get }
    var size: Int64 { get }
    var obstacleToEditing: ScrubJayError? { get }

    func form() throws -> StoredForm
    func role() throws -> FileRole
    /// Whether a database has sidecars, or pages that hold deleted rows.
    func mayHoldDeletedRows() throws -> Bool
    /// Whether a database is known to be as these statements and a rebuild would leave it.
    func isRedacted(by sql: [String]) throws -> Bool
    /// Throws what keeps a database from being rebuilt with all that its sidecars have committed.
    func requireRebuildable() throws
    /// The entries of a document that are selected, and can be taken out.
    func keyPaths(_ selection: EntrySelection) throws -> [String]
}

/// What a command may also ask about a file in a container.
package protocol FileFacts: ContentFacts {
    var transparency: Transparency { get }

    /// For somebody else's age file: whether it may be the app's after all, which only a locked key could tell.
    var mayBeOurs: Bool { get }
    /// Whether it is under the keys that an unfinished rotation has made.
    func isUnderNewKeys() throws -> Bool
    /// For a protected file of the app's, its class, whatever its name.
    func classOfFile() throws -> ProtectionClass?
    /// Whether the file or one of its sidecars has a protected copy beside it already.
    func hasProtectedTwin() throws -> Bool
    func obstacleToRenaming() throws -> ScrubJayError?
    /// The error for a protected file that is too damaged to be known for one.
    func damageToHeader() throws -> ScrubJayError?
    /// The same, also for one that only its name or key id shows to have been protected.
    func damage() throws -> ScrubJayError?
    /// The error for a file that is under a key which the home lacks.
    func unknownKeyError() -> ScrubJayError

    /// Why what a database's sidecars have committed cannot be written into it.
    func obstacleToCheckpoint() throws -> ScrubJayError?
    /// Why a plain database cannot become a live, protected one.
    func obstacleToConverting() throws -> String?

    /// Whether a plain file begins as this scheme's do.
    func begins(like scheme: OldScheme) throws -> Bool
    /// Whether it is still to be decrypted from this scheme. Throws for a file that should be, and cannot.
    func isUnder(_ scheme: OldScheme) throws -> Bool

    /// The selected entries of a document, and what taking them out leaves.
    func entries(_ selection: EntrySelection) throws -> Entries
    /// The value of one of those entries.
    func value(at keyPath: String) throws -> [UInt8]?
    /// Whether a document speaks of a database that is a file.
    func namesDatabaseFile() throws -> Bool
    /// Whether the keychain has the entry, or any inside it, already. For nil, whether it has any of the file's.
    func wasLifted(_ keyPath: String?) throws -> Bool
}

package struct Entries {
    var keyPaths: [String] = []
    /// Where the scanner finds a secret that taking these out leaves in the file.
    var secretsLeft: [String] = []
    /// Those of them that it rates high.
    var certainlyLeft: [String] = []
    /// Where readers would disagree about one, or another entry refers to one.
    var caveats: [String] = []

    package func warnings(for path: BytePath, as action: Plan.Step.Action) -> [String] {
        let doubts = caveats.map { "\(path): \($0)" }
        guard !secretsLeft.isEmpty else { return doubts }
        let places = secretsLeft.prefix(3).joined(separator: ", ") + (secretsLeft.count > 3 ? ", ..." : "")
        let edited = keyPaths.isEmpty ? "" : " (in the edited file)"
        return ["\(path) keeps what may be a secret, which \(action.rawValue) does not take out: \(places)\(edited)"]
            + doubts
    }
}

/// Whether a path lies in a directory that is transparent when the run has ended.
package enum Transparency {
    case outside, inside
    /// It does once this run has converted the directory.
    case pending
}

extension String {
    /// This key path, and those of the containers above it.
    var withEnclosingKeyPaths: [String] {
        [self] + unicodeScalars.indices.filter { unicodeScalars[$0] == "/" }.map { String(self[..<$0]) }
    }
}
