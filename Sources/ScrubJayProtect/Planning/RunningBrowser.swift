import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayWipe

/// A browser keeps its session in memory and writes it out again, so nothing is changed under one that runs.
enum RunningBrowser {
    /// Throws `busy` if the container's profile is a browser's, and that is using it.
    static func refuse(in context: PlanningContext) throws {
        let container = context.container
        guard let browser = Browser(container.policy.profile) else { return }
        let top = try browser == .chromium ? directoryOfAllProfiles(above: container.root) : nil
        if let top, context.builder.command != .purge {
            context.builder.warn(
                "this is one profile; the browser keeps the addresses that it has visited in \(top.path) too, so give that directory"
            )
        }
        guard try isRunning(browser, in: container.root) || top.map(hasLiveSingleton) == true else { return }
        throw ScrubJayError(
            .busy, "a browser is running on \(container.root.path); nothing was changed",
            hint: "quit it, then repeat the command")
    }

    private static func directoryOfAllProfiles(above root: Directory) throws -> Directory? {
        try ignoring(.accessDenied) {
            let above = try Directory(root: (Host.resolve(root.path) ?? root.path).parent)
            return try above.status(of: "Local State") == nil ? nil : above
        } ?? nil
    }

    private static func isRunning(_ browser: Browser, in root: Directory) throws -> Bool {
        if try hasLiveSingleton(root) { return true }
        let tree = Tree(root: root)
        let uses = UseDetector()
        for path in try ([""] + browser.profiles(in: root)).flatMap({ browser.heldFiles.map($0.appending) }) {
            // What cannot be examined is named by the walk.
            guard let entry = try? tree.entry(at: path), entry.status.kind == .regular else { continue }
            do {
                try uses.requireUnused(entry)
            } catch let error as ScrubJayError where error.code == .busy {
                return true
            }
            // A lease does not show another user's process, and its lock does.
            let file = try ignoring(.accessDenied) { try entry.directory.openFile(entry.name) }
            if try file?.isRangeLocked(start: 0, length: 0) == true { return true }
        }
        return false
    }

    /// Chromium's link has `HOST-ID` for its target, and stays after a crash.
    private static func hasLiveSingleton(_ root: Directory) throws -> Bool {
        let name: BytePath = "SingletonLock"
        guard let link = try root.status(of: name), link.kind == .link, case let target = try root.readLink(name),
            target.hasPrefix(Host.name + "-"), let id = Int32(target.description.dropFirst(Host.name.count + 1))
        else { return false }
        // A process that began later has only been given the same id.
        return ProcessTable.startTime(of: id).map { $0 <= link.modified.tv_sec + 1 } == true
    }
}
