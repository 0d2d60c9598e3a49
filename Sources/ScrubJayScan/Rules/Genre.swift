import ScrubJayFiles
import ScrubJayFormats

/// What kind of file is being examined. Software talks about secrets far more often than it holds them.
enum Genre: Sendable {
    case data
    /// Source code, scripts, executables and documentation.
    case code
    /// What a package manager put there, with its examples and test data.
    case installed
    /// Packaged manuals and binaries, which carry whole keys as examples and for self-tests.
    case samples

    private static let suffixes: Set<Substring> = Set(
        """
        c h cc cpp cxx hpp tcc m mm swift swiftinterface swiftdoc swiftmodule go rs java class kt scala cs js mjs cjs \
        jsx ts tsx map css py pyi pyc rb ri pl pm pod t php lua tcl el vim sh bash zsh fish awk m4 cmake mk a o \
        md rst adoc texi info man po pot mo strings stringsdict example sample template
        """.split(separator: " "))
    private static let manualPlaces: [String] = ["/usr/share/doc/", "/usr/share/man/", "/usr/share/info/"]
    private static let installedPlaces: [String] = [
        "/usr/share/", "/usr/lib/", "/usr/lib64/", "/usr/libexec/", "/usr/include/", "/usr/bin/", "/usr/sbin/",
        "/site-packages/", "/dist-packages/", "/node_modules/", "/var/lib/dpkg/", "/var/lib/apt/lists/",
    ]

    init(path: BytePath, head: [UInt8]) {
        let rooted: [UInt8] = [UInt8(ascii: "/")] + path.bytes
        let suffixes: [Substring] = path.name.bytes.map(\.lowercased).lossyText
            .split(separator: ".", omittingEmptySubsequences: false).dropFirst().filter { $0 != "gz" && $0 != "in" }
        let isBinary = head.starts(with: [0x7F, 0x45, 0x4C, 0x46]) || head.starts(with: "!<arch>".utf8)
        if isBinary && suffixes.contains("so") || Self.manualPlaces.contains(where: { rooted.holds($0.utf8) }) {
            self = .samples
        } else if !suffixes.contains("env"), Self.installedPlaces.contains(where: { rooted.holds($0.utf8) }) {
            self = isBinary ? .samples : .installed
        } else {
            self =
                isBinary || head.starts(with: "#!".utf8) || Self.suffixes.contains(suffixes.last ?? "") ? .code : .data
        }
    }
}
