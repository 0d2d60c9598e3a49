import ScrubJay
import ScrubJayFormats

/// The commands that print or check a policy.
enum PolicyCommands {
    static func show(_ arguments: Arguments) throws -> Exit {
        if let directory = arguments.operands.first { return try showRemembered(in: directory, arguments) }
        if let path = arguments[.policy] {
            _ = try arguments.policy()
            try arguments.report(.members(["valid": true]), text: ["\(path) is a valid policy."])
            return .done
        }
        guard let profile: Profile = arguments.choice(.profile) else {
            throw arguments.mistake(
                "name a container, give --profile or --policy, or use 'scrubjay policy suggest DIR'")
        }
        try File.standardOutput.write(Array(profile.json.utf8), at: nil)
        return .done
    }

    private static func showRemembered(in directory: BytePath, _ arguments: Arguments) throws -> Exit {
        if arguments.has(.policy) || arguments.has(.profile) {
            throw arguments.mistake("DIR goes with neither --policy nor --profile")
        }
        let container = try Container(root: directory, policy: Policy(), device: arguments.deviceIfAny())
        guard let text = try container.recall().text() else {
            throw ScrubJayError(
                .policy, "\(directory) has no remembered policy", hint: "'scrubjay migrate --policy FILE' gives it one")
        }
        guard arguments.has(.json) else {
            try File.standardOutput.write(text, at: nil)
            return .done
        }
        try arguments.emit(.members(["policy": try JSONNode.parse(text)]))
        return .done
    }

    static func suggest(_ arguments: Arguments) throws -> Exit {
        let container = try Container(root: arguments.operands[0], policy: Policy(), device: arguments.deviceIfAny())
        let spared: [BytePath] = try arguments.planOptions().spared.map(\.bytePath)
        let suggestion: PolicySuggestion = try Terminal.working("policy suggest") {
            try PolicySuggestion(for: container, app: arguments.text(.app), spared: spared, meter: $0)
        }
        let obstacle: ScrubJayError? = suggestion.obstacleToTransparency
        try arguments.report(
            .members([
                "policy": suggestion.json,
                "transparent": JSONValue.members([
                    "possible": obstacle == nil, "error": obstacle.map(JSONForms.command.json),
                ]),
                "notes": suggestion.notes, "problems": suggestion.problems.map(JSONForms.command.json),
            ]), text: [String(suggestion.text.dropLast())])
        Console.report(suggestion.problems.map(\.error))
        return Exit(errors: suggestion.problems.map(\.error))
    }
}
