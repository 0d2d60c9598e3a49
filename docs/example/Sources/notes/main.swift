import Foundation
import ScrubJay

// A throwaway device, and a directory as the first release left it. A real app opens its home with `Device()`.
let passcode: Passcode = try Passcode("correct horse")
let device: Device = try Device.temporary(passcode: passcode)
let directory: URL = FileManager.default.temporaryDirectory.appending(path: "notes-\(UUID())")
try FileManager.default.createDirectory(at: directory.appending(path: "drafts"), withIntermediateDirectories: true)
defer { try? FileManager.default.removeItem(at: directory) }
try Data("Dear Bob".utf8).write(to: directory.appending(path: "drafts/letter"))

let notebook: Notebook = try await Notebook(directory: directory, device: device)
print("on disk:", try FileManager.default.contentsOfDirectory(atPath: directory.path + "/drafts"))
try notebook.logIn(Login(user: "ann", token: UUID().uuidString))
try notebook.add(["Buy milk", "Call home"].map { Note(body: $0, tags: ["today"], written: Date()) })
print("found:", try notebook.notes(with: "milk").map(\.body))

// While the device is locked, the database goes on, and a draft cannot be read until it has a weaker class.
try device.lock()
print("notes while locked:", try notebook.notes().count)
do {
    _ = try notebook.draft(named: "letter")
} catch let error as ScrubJayError where error.code == .locked {
    print("draft: locked")
}
try device.unlock(passcode: passcode)
try await notebook.app.setProtection(.untilFirstUnlock, at: "drafts/letter")
try device.lock()
print("draft:", try notebook.draft(named: "letter") ?? "none")
try device.unlock(passcode: passcode)

// Each of these throws if it leaves anything.
print("user:", try notebook.login()?.user ?? "nobody")
try await notebook.app.logout()
print("after logout:", try notebook.login()?.user ?? "nobody", try notebook.notes().count)
try await notebook.app.reset()
print("after reset:", try notebook.notes().count)
