import ScrubJayFiles
import ScrubJayFormats
import ScrubJayPolicy

/// Writes a suggested policy for a person to read and edit.
struct SuggestionText {
    private static let introduction: [String] = [
        "A suggested policy. It guesses by names, so read it, and then try it with:",
        "    scrubjay migrate DIR --policy THIS-FILE --dry-run", "",
        "For each command, the first rule that matches a file decides. A file without one is kept, unless the profile has one.",
        "    protect   encrypts the file, so an unmodified program no longer finds it; 'scrubjay revert' undoes that",
        "    lift      moves its secrets into the keychain; 'scrubjay run' hands them to the program",
        "    wipe      destroys it for good",
        "'scrubjay logout' names each token that stays. Its rule then needs \"logout\": \"redact\", \"wipe\" or, if it is no session, \"keep\".",
        "'scrubjay reset' destroys all that is protected or lifted here. After --transparent that is everything, the program too.",
        "",
    ]

    let app: String
    let profile: Profile
    let rules: [SuggestedRule]
    let notes: [String]
    let isTransparent: Bool
    let obstacle: ScrubJayError?

    var text: String {
        var lines: [String] = (Self.introduction + transparency).map(Self.comment)
        lines += [
            "{", "  \"version\": 1,", "  \"app\": \(app.json.line),", "  \"extends\": \(profile.rawValue.json.line),",
            "  \"rules\": [",
        ]
        for (index, rule) in rules.enumerated() {
            let comments: [String] = rule.comments + (rule.purpose == .log ? retention(for: rule) : [])
            if !comments.isEmpty, index > 0 { lines.append("") }
            lines += (comments.map(Self.comment) + [rule.json.line + (index + 1 < rules.count ? "," : "")]).map {
                "    " + $0
            }
        }
        return (lines + ["  ]", "}"] + notes.map(Self.comment)).joined(separator: "\n") + "\n"
    }

    private var transparency: [String] {
        if isTransparent {
            return ["It is a transparent directory already, so only the rules for purge and logout change anything."]
        }
        guard let obstacle else {
            return [
                "--transparent is possible here. The program then runs unmodified on all of the directory:",
                "    scrubjay migrate DIR --transparent --app \(app)",
                "The rules below are then needed only for purge and logout.",
            ]
        }
        if let flags = obstacle.remedy?.flagsOfMigrate {
            return [
                "--transparent is possible here as root, with one more flag (\(obstacle.message)). The program then runs unmodified:"
            ] + flags.map { "    scrubjay migrate DIR --transparent --app \(app) \($0)" }
        }
        return [
            "--transparent is not possible here now, and without it a program reads protected files only through scrubjay, age or SQLCipher."
        ]
            + [obstacle.message, obstacle.hint.map { "To get there: \($0)" }].compactMap { $0.map { "    " + $0 } }
    }

    private func retention(for rule: SuggestedRule) -> [String] {
        let example: JSONValue = .members(["match": rule.match, "purge": "wipe", "olderThan": "30d"])
        return ["To have purge destroy old logs, make the next line a rule:", example.line + ","]
    }

    private static func comment(_ text: String) -> String { text.isEmpty ? "//" : "// " + text.printable }
}
