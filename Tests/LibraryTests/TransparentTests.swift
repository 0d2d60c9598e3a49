import Foundation
import ScrubJay
import Testing

/// Returns whether the script succeeded.
private func shell(_ script: String, in directory: URL) -> Bool {
    guard
        let process = try? Process.run(
            URL(filePath: "/bin/sh"), arguments: ["-ec", "cd \"$0\"; \(script)", directory.path])
    else { return false }
    process.waitUntilExit()
    return process.terminationStatus == 0
}

private let canEncrypt =
    getuid() == 0 && FileManager.default.isWritableFile(atPath: "/dev/loop-control")
    && FileManager.default.fileExists(atPath: "/sys/fs/ext4/features/encryption")

@Suite struct TransparentTests {
    @Test(.enabled(if: canEncrypt, "needs root, loop mounts and fscrypt"))
    func anAppConvertsOpensAndClosesItsContainer() async throws {
        let scratch = FileManager.default.temporaryDirectory.appending(path: "scrubjay-test-\(UUID())")
        try FileManager.default.createDirectory(at: scratch, withIntermediateDirectories: true)
        defer { #expect(shell("umount v; rmdir v; rm image; rmdir \"$0\"", in: scratch)) }
        try #require(
            shell(
                "mkfs.ext4 -q -b 4096 -O encrypt image 16M; mkdir v; mount -o loop image v; mkdir v/c; echo old >v/c/f",
                in: scratch))
        let root = scratch.appending(path: "v/c")
        let device = try Device.temporary(passcode: Passcode("correct horse"))
        func use() async throws {
            let app = try AppContainer(id: "acme", root: root, device: device)
            var options = Plan.Options()
            options.isTransparent = true
            options.protection = .complete
            #expect(try await app.execute(app.plan(.migrate, options: options)).isComplete)
            #expect(try app.load(from: "f") == Data("old\n".utf8))
            try app.save(Data("new".utf8), to: "g")
            #expect(try await app.launch().isComplete)
            try app.openDirectories()
        }
        try await use()
        #expect(try String(contentsOf: root.appending(path: "g"), encoding: .utf8) == "new")
        #expect(try device.exportDirectoryKey(app: "acme", directory: root).count == 128)
        try device.lock()
        #expect(try Listing(of: root).directories.map(\.state) == [.closed])
        let error = #expect(throws: ScrubJayError.self) { try AppContainer(root: root, device: device) }
        #expect(error?.code == .locked)
        try device.unlock(passcode: Passcode("correct horse"))
        #expect(try DeviceStatus(of: device).directories.map(\.state) == [.open])
        #expect(try device.closeDirectories(in: root) == 1)
    }
}
