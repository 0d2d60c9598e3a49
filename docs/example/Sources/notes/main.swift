import Foundation
import ScrubJay

struct State: Codable {
    var launches: Int
}

// A throwaway device and directory. A real app opens its home with `Device()`.
let passcode: Passcode = try Passcode("correct horse")
let device: Device = try Device.temporary(passcode: passcode)
let directory: URL = FileManager.default.temporaryDirectory.appending(path: "notes-\(UUID())")
try FileManager.default.createDirectory(at: directory, withIntermediateDirectories: false)
defer { try? FileManager.default.removeItem(at: directory) }
try Data("Buy milk".utf8).write(to: directory.appending(path: "note.txt"))

// The first release with scrubjay finds the old release's plain files, and protects them.
let app: AppContainer = try AppContainer(
    id: "com.acme.notes", root: directory, device: device, policy: Policy(profile: .iosApp))
print("first run:", try await app.launch().plan.firstRun?.rawValue ?? "")
let report: Report = try await app.execute(app.plan(.migrate))
for step in report.steps { print(step.action.rawValue, step.path, step.status) }
print("note:", String(decoding: try app.load(from: "note.txt") ?? Data(), as: UTF8.self))

try app.save(State(launches: 1), to: "state")
try app.keychain.set(Data("token".utf8), service: "api", account: "me")
let database: ProtectedDatabase = try app.openDatabase(at: "notes.db", creating: .untilFirstUnlock)
try database.execute("CREATE TABLE notes (body); INSERT INTO notes VALUES ('Call home')")

// While locked, the state cannot be read, but new mail can be stored and the database goes on.
try device.lock()
do {
    _ = try app.load(State.self, from: "state")
} catch let error as ScrubJayError where error.code == .locked {
    print("state: locked")
}
print("mail:", try app.save(Data("Hello".utf8), to: "mail", fallsBack: true).rawValue)
print("rows:", try database.execute("SELECT body FROM notes").count)

try device.unlock(passcode: passcode)
print("upgraded:", try await app.launch().steps.map(\.path))
try await app.execute(app.plan(.logout))
print("items after logout:", try app.keychain.items().count)
