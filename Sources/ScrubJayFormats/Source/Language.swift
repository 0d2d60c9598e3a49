import ScrubJayFiles

/// How a programming language writes its literals and comments.
package struct Language: Sendable {
    struct Quote: Sendable {
        let opening: [UInt8]
        let closing: [UInt8]
        var isComment: Bool = false
        var hasEscapes: Bool = true
        var spansLines: Bool = false
        /// A character's quotes hold so little. Otherwise the sign is something else, as before a lifetime in Rust.
        var longest: Int = .max
        /// What begins code inside it, which a closing brace ends.
        var interpolation: [UInt8] = []

        init(_ opening: String, _ closing: String? = nil, _ adjust: (inout Quote) -> Void = { _ in }) {
            self.opening = Array(opening.utf8)
            self.closing = Array((closing ?? opening).utf8)
            adjust(&self)
        }

        static func raw(_ opening: String, _ closing: String? = nil) -> Quote {
            Quote(opening, closing) {
                $0.hasEscapes = false
                $0.spansLines = true
            }
        }

        static func long(_ opening: String, interpolating: String = "") -> Quote {
            Quote(opening) {
                $0.spansLines = true
                $0.interpolation = Array(interpolating.utf8)
            }
        }

        static func comment(_ opening: String, _ closing: String = "\n") -> Quote {
            var quote = raw(opening, closing)
            quote.isComment = true
            return quote
        }
    }

    private static let slashes: [Quote] = [.comment("//"), .comment("/*", "*/")]
    private static let character: Quote = Quote("'") { $0.longest = 10 }

    /// Where one opening begins another, the longer comes first.
    private static let table: [(suffixes: String, language: Language)] = [
        (
            "c h cc cpp cxx hpp m mm java kt scala swift cs ino cu zig fs",
            Language(slashes + [.long("\"\"\""), .raw("R\"(", ")\""), Quote("\""), character])
        ),
        (
            "dart groovy",
            Language(
                slashes + [
                    .long("\"\"\""), .long("'''"), Quote("\"") { $0.interpolation = Array("${".utf8) }, Quote("'"),
                ])
        ),
        ("ex exs", Language([.comment("#"), .long("\"\"\""), .long("\"", interpolating: "#{"), Quote("'")])),
        ("erl hrl", Language([.comment("%"), .long("\""), Quote("'")])),
        ("hs", Language([.comment("--"), .comment("{-", "-}"), Quote("\""), character])),
        ("clj cljs el lisp scm", Language([.comment(";"), .long("\"")])),
        ("r jl", Language([.comment("#"), .long("\"\"\""), Quote("\""), Quote("'")])),
        ("vb vbs bas", Language([.comment("'"), Quote("\"") { $0.hasEscapes = false }])),
        ("rs", Language(slashes + [.raw("r#\"", "\"#"), .long("\""), character])),
        ("go", Language(slashes + [.raw("`"), Quote("\""), character])),
        (
            "js mjs cjs jsx ts tsx mts cts",
            Language(slashes + [.long("`", interpolating: "${"), Quote("\""), Quote("'")], hasPatterns: true)
        ),
        ("py pyi", Language([.comment("#"), .long("\"\"\""), .long("'''"), Quote("\""), Quote("'")], formats: true)),
        (
            "rb",
            Language(
                [.comment("#"), .long("\"", interpolating: "#{"), .long("'"), Quote("%q(", ")"), Quote("%q{", "}")],
                hasPatterns: true)
        ),
        ("php", Language(slashes + [.comment("#"), .long("\""), .long("'")])),
        ("pl pm", Language([.comment("#"), Quote("\""), Quote("'")], hasPatterns: true)),
        ("lua", Language([.comment("--[[", "]]"), .comment("--"), .raw("[[", "]]"), Quote("\""), Quote("'")])),
        ("sh bash zsh fish", shell),
    ]

    /// Each of its words is a literal.
    private static let shell: Language = Language([])
    /// For code in a text of any kind.
    package static let common: Language = Language([Quote("\""), Quote("'")])

    private static let bySuffix: [String: Language] = table.reduce(into: [:]) { all, row in
        for suffix in row.suffixes.split(separator: " ") { all[String(suffix)] = row.language }
    }

    private static let interpreters: [(name: String, suffix: String)] = [
        ("python", "py"), ("node", "js"), ("ruby", "rb"), ("php", "php"), ("perl", "pl"), ("lua", "lua"),
    ]

    let quotes: [Quote]
    /// Whether a slash may begin a regular expression.
    let hasPatterns: Bool
    /// Whether an `f` before a literal makes its braces hold code.
    let formats: Bool
    /// A bit for each byte with which a quote begins.
    private let openers: UInt128

    package var isShell: Bool { quotes.isEmpty }

    private init(_ quotes: [Quote], hasPatterns: Bool = false, formats: Bool = false) {
        self.quotes = quotes
        self.hasPatterns = hasPatterns
        self.formats = formats
        openers = quotes.reduce(0) { $0 | 1 << $1.opening[0] }
    }

    package static func isKnown(suffix: ArraySlice<UInt8>) -> Bool { bySuffix[Array(suffix).lossyText] != nil }

    func mayOpen(_ byte: UInt8) -> Bool { byte < 0x80 && openers &>> byte & 1 == 1 }

    /// By a file's name or its `#!` line. Nil for what is no source code.
    package init?(name: BytePath, head: [UInt8]) {
        if let language = name.suffixes.last.flatMap({ Self.bySuffix[$0] }), !head.hasZero {
            self = language
            return
        }
        guard head.starts(with: "#!".utf8), case let line = head.prefix(while: { !$0.isLineBreak }) else { return nil }
        let known = Self.interpreters.first { line.firstRange(of: $0.name.utf8) != nil }
        self = known.flatMap { Self.bySuffix[$0.suffix] } ?? Self.shell
    }
}
