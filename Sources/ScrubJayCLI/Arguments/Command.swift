/// One row of the table from which parsing, help, the manual and the completions all come.
struct Command: Sendable {
    enum Group: String, CaseIterable {
        case look = "Look"
        case change = "Change"
        case data = "Data"
        case keys = "Keys"
        case about = "About"
    }

    /// One word, or two.
    let name: String
    let group: Group
    /// Such as `DIR PATH`. One in brackets may be left out, and one with dots repeated.
    var operands: String = ""
    let summary: String
    var details: String = ""
    /// Without those that its group shares.
    var own: [Flag] = []
    var shared: [FlagSet] = [.output, .keys]
    var examples: [String] = []
    let run: @Sendable (Arguments) throws -> Exit

    var flags: [Flag] { own + shared.flatMap(\.flags) + [.help] }
    /// Whether its last operands are another program's command line.
    var startsProgram: Bool { name == "run" || name == "attempt" }
    var usage: String { "scrubjay \(name)\(operands.isEmpty ? "" : " \(operands)")" }

    var operandCount: ClosedRange<Int> {
        let names: [Substring] = operands.split(separator: " ")
        return names.count { $0.first != "[" }...(operands.contains(".") ? .max : names.count)
    }
}

/// Flags that many commands share, which the manual explains once.
enum FlagSet: String, CaseIterable {
    case planning = "Planning"
    case container = "Container"
    case keys = "Key"
    case output = "Output"

    var flags: [Flag] {
        switch self {
        case .planning: [.dryRun, .check, .expectPlan, .yes, .strict, .hardLinks, .allowDangerous, .verbose]
        case .container: [.app, .profile, .policy, .wait]
        case .keys: [.home, .deviceKeyFile, .deviceKeyCommand, .passcodeFile]
        case .output: [.json]
        }
    }
}
