import ScrubJayFiles

/// A format that holds a tree of values. Its number is stored in a lifted entry's origin, and so never changes.
package struct Format: RawRepresentable, Hashable, Sendable {
    fileprivate enum Reader: Sendable {
        /// Its content shows what it is, and its entries lie in the text as they do in its tree.
        case byContent(@Sendable ([UInt8], _ hint: Format?, _ nodeLimit: Int) throws -> Node?)
        /// It is read only where a name or a rule asks for it.
        case syntax(any Syntax.Type)
    }

    /// `name` is what a rule's `format` calls it. The `suffixes` of a file's name suggest it.
    fileprivate typealias Row = (number: UInt8, name: String?, suffixes: [String], reader: Reader)

    /// A new format needs a `Syntax` and a row here.
    private static let table: [Row] = [
        (1, nil, [], .byContent { bytes, _, limit in try BinaryPlistReader.read(bytes, nodeLimit: limit) }),
        (2, nil, [], .byContent { text, _, limit in try XMLPlistReader.read(text, nodeLimit: limit) }),
        (
            3, "plist", ["plist", "strings"],
            .byContent { text, _, limit in try OpenStepReader.read(text, nodeLimit: limit) }
        ),
        (
            4, "json", ["json", "jsonc"],
            .byContent { text, _, limit in try JSONReader.readIfAny(text, nodeLimit: limit) }
        ),
        (
            5, nil, ["env", "envrc", "ini", "cnf", "properties"],
            .byContent { try KeyValueReader.read($0, isLenient: $1 == .keyValue, nodeLimit: $2) }
        ),
        (6, nil, [], .byContent { text, _, limit in try ShadowReader.read(text, nodeLimit: limit) }),
        (7, "dotenv", ["env"], .syntax(DotenvSyntax.self)),
        (8, "shell", ["sh", "bash", "envrc", "bashrc", "profile"], .syntax(ShellSyntax.self)),
        (9, "docker-env", [], .syntax(DockerEnvSyntax.self)),
        (10, "systemd", ["service", "socket", "timer", "mount"], .syntax(SystemdSyntax.self)),
        (11, "ini", ["ini", "cnf"], .syntax(ConfigParserSyntax.self)),
        (12, "properties", ["properties"], .syntax(PropertiesSyntax.self)),
        (13, "toml", ["toml"], .syntax(TOMLSyntax.self)),
        (14, "yaml", ["yaml", "yml"], .syntax(YAMLSyntax.self)),
        (15, "xml", ["xml"], .syntax(XMLSyntax.self)),
        (16, "words", [], .syntax(WordsSyntax.self)),
        (17, nil, [], .syntax(CommonINISyntax.self)),
    ]

    /// The formats that other code asks for by name.
    package static var binaryPlist: Format { Format(1) }
    package static var xmlPlist: Format { Format(2) }
    package static var openStep: Format { Format(3) }
    package static var json: Format { Format(4) }
    /// What dotenv and INI files have in common, read leniently. It is searched, and nothing is lifted from it.
    package static var keyValue: Format { Format(5) }
    package static var shadow: Format { Format(6) }
    package static var dotenv: Format { Format(7) }
    package static var shell: Format { Format(8) }
    package static var systemd: Format { Format(10) }
    package static var configParser: Format { Format(11) }
    package static var toml: Format { Format(13) }
    package static var yaml: Format { Format(14) }
    package static var xml: Format { Format(15) }
    package static var words: Format { Format(16) }
    package static var commonINI: Format { Format(17) }

    package let rawValue: UInt8

    package init?(rawValue: UInt8) {
        guard Self.table.indices.contains(Int(rawValue) - 1) else { return nil }
        self.rawValue = rawValue
    }

    private init(_ number: UInt8) { rawValue = number }

    /// The rows are in the order of their numbers.
    fileprivate var row: Row { Self.table[Int(rawValue) - 1] }

    /// Whether it is read only where a name or a rule asks for it, and never told by its content alone.
    package var isDialect: Bool { syntax != nil }
    var syntax: (any Syntax.Type)? { if case .syntax(let syntax) = row.reader { syntax } else { nil } }
    var isPlist: Bool { self == .binaryPlist || self == .xmlPlist || self == .openStep }

    /// Nil if the file holds no value at all. All but a binary property list is UTF-8 by now.
    func read(_ source: [UInt8], hint: Format?, nodeLimit: Int) throws -> Node? {
        guard isPlist || self == .json || !source.hasZero else { throw ScrubJayError(.damaged, "it is not text") }
        return switch row.reader {
        case .byContent(let read): try read(source, hint, nodeLimit)
        case .syntax(let syntax): try syntax.read(source, nodeLimit: nodeLimit)
        }
    }

    /// Of the formats that their content shows, the one that a file's name suggests. Any property list's name gives the
    /// one that has no mark of its own.
    package init?(name: BytePath) {
        let isShadow = ["shadow", "gshadow", "shadow-", "gshadow-"].contains(name.name)
        guard let format = isShadow ? .shadow : Self.first(suggestedBy: name, among: Self.byContent) else { return nil }
        self = format
    }

    private static let all: [Format] = table.map { Format($0.number) }
    private static let byContent: [String: Format] = bySuffix(all.filter { !$0.isDialect })
    fileprivate static let named: [Format] = all.filter { $0.row.name != nil }
    fileprivate static let namedBySuffix: [String: Format] = bySuffix(named)

    private static func bySuffix(_ formats: [Format]) -> [String: Format] {
        Dictionary(formats.flatMap { format in format.row.suffixes.map { ($0, format) } }) { first, _ in first }
    }

    /// By the last suffix, or as for `.env.local`.
    fileprivate static func first(suggestedBy name: BytePath, among formats: [String: Format]) -> Format? {
        let suffixes = name.suffixes
        return suffixes.last.flatMap { formats[$0] } ?? (suffixes.first == "env" ? formats["env"] : nil)
    }
}

/// A format that a rule can name, as the reader whose meaning counts for a configuration file.
package struct Dialect: RawRepresentable, CaseIterable, Hashable, Sendable {
    package static let allCases: [Dialect] = Format.named.map(Dialect.init)

    package let format: Format

    package var rawValue: String { format.row.name ?? "" }

    package init?(rawValue: String) {
        guard let format = Format.named.first(where: { $0.row.name == rawValue }) else { return nil }
        self.format = format
    }

    /// What a file's name suggests.
    package init?(name: BytePath) {
        guard let format = Format.first(suggestedBy: name, among: Format.namedBySuffix) else { return nil }
        self.format = format
    }

    private init(_ format: Format) { self.format = format }
}

extension BytePath {
    /// What follows each dot of its name, in lower case.
    package var suffixes: [String] {
        name.bytes.map(\.lowercased).split(separator: UInt8(ascii: "."), omittingEmptySubsequences: false).dropFirst()
            .map { Array($0).lossyText }
    }
}
