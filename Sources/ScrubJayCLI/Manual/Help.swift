import ScrubJay

/// The text of `--help`.
enum Help {
    static let purpose: String =
        "find unprotected data, move what must be kept into encrypted stores, and destroy the rest"
    private static let width: Int = 100
    private static let heading: [String] = ["scrubjay: \(purpose)", "", "Usage: scrubjay COMMAND [OPTIONS]"]

    /// The four jobs, each with its guide and its commands in their order.
    private static let jobs: [(title: String, guide: String, commands: [String])] = [
        (
            "Protect a service", "protect",
            [
                "init", "migrate DIR --app NAME --transparent    # as root, add --volume SIZE on any host",
                "run DIR -- PROGRAM",
            ]
        ),
        (
            "Upgrade and roll back", "upgrade",
            ["attempt DIR --app NAME -- ./upgrade.sh    # puts everything back if it fails"]
        ),
        ("Hand something over", "handoff", ["scan DIR", "sanitize DIR --output COPY --mask"]),
        (
            "Log out and reset", "logout",
            [
                "policy suggest DIR --app NAME > policy.json", "logout DIR --policy policy.json",
                "reset DIR --policy policy.json",
            ]
        ),
    ]

    /// What the command prints without any argument.
    static var overview: [String] {
        heading + introduction + ["'scrubjay --help' lists all commands."]
    }

    private static var introduction: [String] {
        jobs.flatMap { ["", "\($0.title) (docs/guides/\($0.guide).md):"] + $0.commands.map { "  scrubjay \($0)" } } + [
            "", "migrate, logout and reset show their plan and ask. With --dry-run they only show it.",
        ]
    }

    /// First those that its examples use, and those that most runs need.
    private static func options(of command: Command) -> [String] {
        let common = Set(
            command.examples.flatMap { $0.split(separator: " ") } + [
                "--app", "--policy", "--dry-run", "--yes", "--json",
            ])
        let isCommon = { (flag: Flag) in flag.synopsis.split { " ,".contains($0) }.contains(where: common.contains) }
        return [("Common options:", true), ("More options:", false)].flatMap { title, wanted -> [String] in
            let rows = command.flags.filter { isCommon($0) == wanted }
                .map { (($0.short == nil ? "    " : "") + $0.synopsis, $0.explanation) }
            return rows.isEmpty ? [] : ["", title] + columns(rows, at: 30)
        }
    }

    static func run(_ arguments: Arguments) throws -> Exit {
        var topic = Arguments()
        try topic.parse(arguments.operands + ["--help"])
        try Console.print(text(for: topic.command, family: topic.family))
        return .done
    }

    static func text(for command: Command?, family: String?) -> [String] {
        if let command {
            let paragraphs: [String] = ["\(command.summary). \(command.details)"].flatMap { $0.wrapped(to: width) }
            return ["Usage: \(command.usage) [OPTIONS]", ""] + paragraphs + ["", "Examples:"]
                + command.examples.map { "  scrubjay \($0)" }
                + options(of: command)
        }
        let commands = Command.all.filter { command in
            family.map { command.name.hasPrefix("\($0) ") } ?? true
        }
        var lines: [String] = heading
        if family == nil { lines += introduction }
        for group in Command.Group.allCases where commands.contains(where: { $0.group == group }) {
            lines +=
                ["", "\(group.rawValue):"]
                + columns(
                    commands.filter { $0.group == group }.map { ("\($0.name) \($0.operands)", $0.summary) }, at: 26)
        }
        if family != nil { lines += ["", "Examples:"] + commands.flatMap(\.examples).map { "  scrubjay \($0)" } }
        return lines + ["", "Exit codes:"]
            + Exit.allCases.map { "  \($0.rawValue)  \($0.meaning)" } + [
                "", "'scrubjay COMMAND --help' explains a command, and --version names the release.",
            ]
    }

    private static func columns(_ rows: [(String, String)], at column: Int) -> [String] {
        rows.flatMap { left, right in
            right.wrapped(to: width - column - 2).enumerated().map {
                "  " + ($0 == 0 ? left + " " : "").padded(to: column) + $1
            }
        }
    }
}
