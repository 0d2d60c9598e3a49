import ScrubJayFiles
import ScrubJayFormats

/// What `migrate --json` has written, read back.
struct PlanFile {
    private static let sizeLimit: Int = 1 << 30
    private static let hint: String =
        "give a file that 'scrubjay migrate --json' has written, with or without --dry-run"

    let app: String?
    /// Those that were planned or done.
    let steps: [Migration.Step]

    /// `-` is standard input. Any fault is a `usage` error.
    init(at path: BytePath, hidden: HiddenNames?) throws {
        let file = try recoding(as: .usage) { try File(userPathOrStandardInput: path) }
        var steps: [Migration.Step] = []
        let root = try naming(file.path) {
            do {
                return try JSONNode.parse(file.readAll(limit: Self.sizeLimit), streaming: "steps") {
                    if let step = try Self.step($0, hidden: hidden) { steps.append(step) }
                }
            } catch let error as ScrubJayError {
                throw error.recoded(
                    as: .usage, remedy: error.code == .usage && error.remedy != nil ? nil : .text(Self.hint))
            }
        }
        guard root["command"]?.string == Plan.Command.migrate.rawValue, root["steps"]?.array != nil else {
            throw ScrubJayError(.usage, "\(file.path) is not the plan or report of a migrate", hint: Self.hint)
        }
        if let schema = root["schema"]?.integer, schema > 1 { throw ScrubJayError.tooNew(schema).about(file.path) }
        app = root["app"]?.string
        self.steps = steps
    }

    private static func step(_ node: JSONNode, hidden: HiddenNames?) throws -> Migration.Step? {
        let exact = node["pathBase64"]?.string.flatMap { Base64.decode(Array($0.utf8)) }.map(BytePath.init(bytes:))
        guard let action = node["action"]?.string, let status = node["status"]?.string.flatMap(Plan.Step.Status.init),
            var path = exact ?? node["path"]?.string?.bytePath
        else { throw ScrubJayError(.usage, "line \(node.line): a step lacks its action, path or status") }
        guard status == .planned || status == .done else { return nil }
        let tags = node["tags"]
        if let tags { try hidden?.requireOwn(home: tags["home"]?.string) }
        if let tag = tags?["path"]?.string { path = try hidden?.path(tagged: tag) ?? path }
        func texts(_ key: String) throws -> [String] {
            guard let tagged = tags?[key]?.array else { return node[key]?.array?.compactMap(\.string) ?? [] }
            return try tagged.compactMap(\.string).compactMap { try hidden?.keyPath(tagged: $0, in: path) }
        }
        return try Migration.Step(
            action: Plan.Step.Action(rawValue: action), path: path, was: node["was"]?.string, keys: texts("keys"),
            held: texts("held"), modified: node["modified"]?.string.flatMap { Int($0) })
    }
}
