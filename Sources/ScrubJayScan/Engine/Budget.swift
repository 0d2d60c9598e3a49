import ScrubJayFiles

/// What is left of the limits for one file.
final class Budget {
    let limits: Limits
    private(set) var spareBytes: Int
    private(set) var spareValues: Int
    private var spareExpansion: Int64
    private let workbench: Workbench
    private var isOnWorkbench: Bool = false

    /// How much of what is unpacked out of the file is worth keeping, so that it need not be scanned again.
    let keptBytes: Int

    init(_ limits: Limits, fileSize: Int64, workbench: Workbench) {
        keptBytes = Int(min(max(fileSize, 1 << 18), 1 << 23))
        self.limits = limits
        self.workbench = workbench
        spareBytes = limits.parsedBytes
        spareValues = limits.parsedValues
        spareExpansion = Limits.expansion(ofSize: fileSize)
    }

    var canExpand: Bool { spareExpansion >= 0 }

    func spend(expansion count: Int) { spareExpansion -= Int64(count) }

    /// Runs `body` with that many bytes and values less to spare.
    func holding(bytes: Int = 0, values: Int = 0, _ body: () throws -> Void) rethrows {
        let held = min(bytes, spareBytes)
        spareBytes -= held
        spareValues -= values
        defer {
            spareBytes += held
            spareValues += values
        }
        try body()
    }

    /// Runs `body`, on the workbench if it `isLarge`.
    func parsing(isLarge: Bool, _ body: () throws -> Void) throws {
        guard isLarge, !isOnWorkbench else { return try body() }
        isOnWorkbench = true
        defer { isOnWorkbench = false }
        try workbench.run(body)
    }
}
