import ScrubJayFiles
import ScrubJayPolicy

/// The globs of what need not have been examined.
package struct Exemptions {
    private let globs: GlobSet

    /// - Throws: `usage` for one that is no glob.
    package init(_ texts: [String]) throws {
        globs = try GlobSet([
            texts.map { text in
                do { return try Glob(text.replacing("!", with: "/")) } catch {
                    throw ScrubJayError(
                        .usage, "the glob '\(text.printable)' \(ScrubJayError(error).message)",
                        hint: "write it as in a policy")
                }
            }
        ])
    }

    /// A glob may match the file, the member, the one after the other, or just the last name.
    package func cover(_ problem: Problem) -> Bool {
        let member = problem.member?.throughArchives ?? ""
        let whole = problem.path.appending(member)
        return [whole, member, whole.name].contains { !globs.state(of: $0, isDirectory: false).matched.isEmpty }
    }
}

extension ScanReport {
    /// What may hide text, apart from what one of the globs covers. A glob that is none covers nothing.
    package func unexamined(allowing globs: [String]) -> [Problem] {
        let exemptions = try? Exemptions(globs)
        return notExamined.filter { $0.mayHideText && exemptions?.cover($0) != true }
    }
}
