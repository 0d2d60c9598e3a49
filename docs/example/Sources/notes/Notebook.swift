import Foundation
import ScrubJay

struct Note: Codable {
    var id: Int?
    var body: String
    var tags: [String]
    var written: Date
}

struct Login: Codable {
    var user: String
    var token: String
}

/// A note-taking app's storage. Its first release kept all of this in plain files.
struct Notebook {
    let app: AppContainer

    /// Does what an app does at every start. With nothing left to migrate, that changes nothing.
    init(directory: URL, device: Device) async throws {
        let policy = try Policy(
            app: "com.acme.notes",
            rules: [
                PolicyRule("notes.db", migrate: .protect(.untilFirstUnlock)),
                PolicyRule("drafts", migrate: .protect, logout: .wipe),
                PolicyRule("thumbnails", migrate: .wipe, purge: .wipe, logout: .wipe),
            ])
        app = try AppContainer(root: directory, device: device, policy: policy)
        try await app.launch()
        try await app.migrate()
    }

    func logIn(_ login: Login) throws { try app.keychain.set(login, service: "sync", account: "current") }

    func login() throws -> Login? { try app.keychain.get(Login.self, service: "sync", account: "current") }

    /// Adds all of the notes, or none.
    func add(_ notes: [Note]) throws {
        let database = try database()
        try database.transaction { for note in notes { try database.insert(note, into: "notes") } }
    }

    func notes(with word: String = "") throws -> [Note] {
        try database().fetchAll(Note.self, "SELECT * FROM notes WHERE instr(body, ?) ORDER BY id", arguments: [word])
    }

    func draft(named name: String) throws -> String? {
        try app.load(from: "drafts/\(name)").map { String(decoding: $0, as: UTF8.self) }
    }

    private func database() throws -> ProtectedDatabase {
        let database = try app.openDatabase(at: "notes.db", creating: .untilFirstUnlock)
        try database.execute(
            "CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY, body TEXT, tags TEXT, written TEXT)")
        return database
    }
}
