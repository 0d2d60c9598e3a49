import ScrubJayFiles
import ScrubJayVault

/// Reaches the directories that a plan's steps lie in, and lends the user's own ones the permission that a step needs.
final class Places {
    private struct Loan {
        let root: Int32
        let path: BytePath
        let status: FileStatus
    }

    private(set) var locks: [Directory] = []
    private let lender: KeyLoans?
    private let roots: [Plan.Root]
    private let lendsPermission: Bool
    private var current: (index: Int32, tree: Tree)?
    private var loans: [Loan] = []
    private var lent: Set<FileIdentity> = []

    /// `root` is the plan's only root, if the caller has it open.
    init(_ plan: Plan, root: Directory?) {
        roots = plan.roots
        lender = plan.options.wipe.loans
        lendsPermission = plan.lendsPermission && !plan.options.wipe.keepsFiles
        current = root.map { (0, Tree(root: $0)) }
    }

    func root(of step: Plan.Step) throws -> Directory { try tree(step.root).root }

    /// The same for work on its file system, which needs no key.
    func mountPoint(of step: Plan.Step) throws -> Directory {
        let root = roots[Int(step.root)]
        let directory = try Directory(shellOf: root.path)
        guard directory.status.identity == root.identity else { throw ScrubJayError.changed(root.path) }
        return directory
    }

    func hold(_ more: [Directory]) { locks += more }

    /// Goes on in the trees that a conversion has put in the place of the old ones.
    func follow(_ container: Container) throws {
        try container.followConversion()
        current = (0, Tree(root: container.root))
    }

    /// The step's path below its root.
    func path(of step: Plan.Step) -> BytePath {
        let prefix: Int = roots[Int(step.root)].prefix
        return prefix == 0 ? step.path : BytePath(bytes: Array(step.path.bytes.dropFirst(prefix)))
    }

    /// The directory that holds the step's entry, ready to be changed.
    func directory(holding step: Plan.Step, creating: Bool = false) throws -> Directory {
        try directory(at: path(of: step).parent, root: step.root, creating: creating)
    }

    /// Any directory below a root, ready to be changed.
    func directory(at path: BytePath, root: Int32 = 0, creating: Bool = false) throws -> Directory {
        let directory = try tree(root).directory(at: path, creating: creating)
        let status = directory.status
        if lendsPermission, status.permissions & 0o300 != 0o300, status.isOwnedByUser,
            Host.userID != 0,
            lent.insert(status.identity).inserted
        {
            try directory.file.setPermissions(status.permissions | 0o700)
            loans.append(Loan(root: root, path: path, status: status))
        }
        return directory
    }

    /// Opens the step's own directory, whose mode forbids even that.
    func unlock(_ step: Plan.Step) throws -> Directory {
        let parent = try directory(holding: step)
        let path = path(of: step)
        guard let status = try parent.status(of: path.name), step.stamp?.matches(status) == true else {
            throw ScrubJayError.changed(step.path)
        }
        try parent.setPermissions(status.permissions | 0o700, of: path.name, identity: status.identity)
        loans.append(Loan(root: step.root, path: path, status: status))
        return try parent.openDirectory(path.name)
    }

    /// Gives the directories that are still there their modes back.
    func restorePermissions(failed: (BytePath, ScrubJayError) -> Void) {
        for loan in loans.reversed() {
            do {
                guard
                    let directory: Directory = try ignoring(
                        .noSuchEntry, in: { try tree(loan.root).directory(at: loan.path) }),
                    directory.status.identity == loan.status.identity
                else { continue }
                try directory.file.setPermissions(loan.status.permissions)
            } catch {
                failed(loan.path, ScrubJayError(error))
            }
        }
    }

    private func tree(_ index: Int32) throws -> Tree {
        if let current, current.index == index { return current.tree }
        let root = roots[Int(index)]
        let directory = try Directory(root: root.path, lender: lender)
        guard directory.status.identity == root.identity else { throw ScrubJayError.changed(root.path) }
        let tree = Tree(root: directory)
        current = (index, tree)
        return tree
    }
}
