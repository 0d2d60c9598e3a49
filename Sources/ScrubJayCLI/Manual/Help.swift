import ScrubJay

/// The text of `--help`.
enum Help {
    static let purpose: String =
        "find unprotected data, move what must be kept into encrypted stores, and destroy the rest"
    private static let width: Int = 100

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
                + ["", "Options:"]
                + columns(command.flags.map { (($0.short == nil ? "    " : "") + $0.synopsis, $0.explanation) }, at: 30)
        }
        let commands = Command.all.filter { command in
            family.map { command.name.hasPrefix("\($0) ") } ?? true
        }
        var lines: [String] = ["scrubjay: \(purpose)", "", "Usage: scrubjay COMMAND [OPTIONS]"]
        for group in Command.Group.allCases where commands.contains(where: { $0.group == group }) {
            lines +=
                ["", "\(group.rawValue):"]
                + columns(
                    commands.filter { $0.group == group }.map { ("\($0.name) \($0.operands)", $0.summary) }, at: 26)
        }
        let examples: [String] =
            family == nil
            ? ["scan container", "init", "migrate container --dry-run", "migrate container", "wipe -r exports"]
            : commands.flatMap(\.examples)
        return lines + ["", "Examples:"] + examples.map { "  scrubjay \($0)" } + ["", "Exit codes:"]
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
