import ScrubJayFiles
import ScrubJayFormats

/// What kind of file is being examined. Software talks about secrets far more often than it holds them.
enum Genre: String, Sendable {
    case data
    /// Data that configures a program, such as a dotfile or `haproxy.cfg`.
    case configuration
    /// Data that is named for a language, and so may be a program's captions.
    case localized
    /// Source code, scripts and executables.
    case code
    /// Source code that is there to configure something, such as `settings.py`.
    case settings
    /// Documentation, translations and tests.
    case illustration
    /// What a package manager put there.
    case installed
    /// Installed manuals, tests and binaries. They carry whole keys as examples and for self-tests.
    case samples

    private static let bySuffix: [ArraySlice<UInt8>: Genre] = [
        (
            Genre.code,
            "c h cc cpp cxx hpp tcc m mm swift swiftinterface swiftdoc swiftmodule go rs java class kt scala cs js mjs cjs "
                + "jsx ts tsx map css py pyi pyc rb ri pl pm php lua tcl tm el vim sh bash zsh fish awk m4 cmake mk a o "
                + "graphql graphqls gql proto thrift"
        ),
        (.illustration, "t pod md rst adoc texi info man po pot mo strings stringsdict example sample template"),
        (
            .configuration,
            "conf config cfg cnf cf ini env envrc rc yml yaml toml properties xml tf tfvars hcl ovpn secrets key keyring gradle "
                + "kts groovy sbt ps1 bat cmd sql service nmconnection"
        ),
    ].reduce(into: [:]) { all, group in for suffix in Set(words: group.1) { all[suffix] = group.0 } }
    private static let scripts: Set<ArraySlice<UInt8>> = Set(
        words: "py php rb js mjs cjs ts sh bash zsh fish el lua pl exs")
    private static let captionSuffixes: Set<ArraySlice<UInt8>> = Set(
        words: "json yml yaml properties xml arb xlf xliff")
    private static let captionNames: Set<ArraySlice<UInt8>> = Set(
        words: "strings labels translation translations arb xlf xliff")
    private static let languages: Set<ArraySlice<UInt8>> = Set(
        words: "ar bg cs da de el en es fa fi fr he hi hr hu it ja ko nb nl pl pt ro ru sk sl sv th tr uk vi zh")
    private static let settingWords: [[UInt8]] = Set(words: "config settings secret credential entrypoint").map(
        Array.init)
    private static let settingNames: Set<ArraySlice<UInt8>> = Set(
        words:
            "conf env db database local production prod parameters keys knexfile dockerfile containerfile jenkinsfile vagrantfile crontab"
    )

    var isData: Bool { self == .data || self == .configuration || self == .localized }
    /// Whether its owner, and not an author of software, has written the values in it.
    var isWritten: Bool { isData || self == .code || self == .settings }
    var configures: Bool { self == .configuration || self == .settings }
    /// Whether no package manager is known to have put it there, and it is no data.
    var isOwnCode: Bool { self == .code || self == .settings || self == .illustration }

    /// As `de.json`, `pt_BR.yml` and `app_de.arb` do. Android keeps its language in the directory's name.
    private static func namesLanguage(_ parts: [ArraySlice<UInt8>]) -> Bool {
        guard parts.count > 1, let suffix = parts.last, captionSuffixes.contains(suffix) else { return false }
        let words = parts.dropLast().flatMap { $0.split { $0.isAny(of: "_-") } }
        guard let first = words.first else { return false }
        return captionNames.contains(suffix)
            || ((languages.contains(first) || captionNames.contains(first)) && words.count <= 3
                && words.dropFirst().allSatisfy { $0.count == 2 })
    }

    init(path: BytePath, head: [UInt8], provenance: Provenance = .unknown) {
        let names = path.abridged.map(\.lowercased).split(separator: UInt8(ascii: "/"))
        let parts = names.last?.split(separator: UInt8(ascii: "."), omittingEmptySubsequences: false) ?? [[]]
        let stem = Array(parts[0])
        let suffix = parts.dropFirst().last { !$0.elementsEqual("gz".utf8) && !$0.elementsEqual("in".utf8) }
        func has(suffix: String) -> Bool { parts.dropFirst().contains { $0.elementsEqual(suffix.utf8) } }
        let isBinary = head.starts(with: [0x7F, 0x45, 0x4C, 0x46]) || head.starts(with: "!<arch>".utf8)
        let place = Surroundings(names.dropLast(), file: names.last ?? [])
        let isTest =
            stem.starts(with: "test".utf8) || stem.ends(inAnyCase: "_test") || stem.ends(inAnyCase: "conftest")
            || has(suffix: "test") || has(suffix: "spec")
        let named: Genre? = suffix.flatMap { Self.bySuffix[$0] ?? (Language.isKnown(suffix: $0) ? .code : nil) }
        if isBinary && has(suffix: "so") || place.isInManuals {
            self = .samples
        } else if ["ttf", "otf", "ttc"].contains(where: has), Media.isFont(head) {
            self = .installed
        } else if !has(suffix: "env"), place.isInstalled || (place.mayBeListed && provenance == .unknown) {
            self = isBinary || isTest || place.isInTests ? .samples : .installed
        } else {
            let saysSo = Self.settingWords.contains(where: stem.holds) || Self.settingNames.contains(stem[...])
            let isManual =
                names.dropLast().last.map { $0.starts(with: "man".utf8) && $0.dropFirst(3).first?.isDigit == true }
                == true
            if named == .illustration || isManual || (place.isInDocuments && has(suffix: "html"))
                || (place.isTranslation && !stem.isEmpty && !saysSo && !has(suffix: "env") && !has(suffix: "config"))
            {
                self = .illustration
            } else if isBinary || named == .code || head.starts(with: "#!".utf8) {
                let configures =
                    !isBinary && suffix.map(Self.scripts.contains) == true
                    && (saysSo || place.configures || has(suffix: "sh") || has(suffix: "config"))
                self = isTest ? .illustration : configures ? .settings : .code
            } else {
                let configures =
                    saysSo || stem.isEmpty || named == .configuration
                    || ((suffix == nil || has(suffix: "json")) && place.configures)
                let isLocalized = !saysSo && !stem.isEmpty && !place.configures && Self.namesLanguage(parts)
                self = isLocalized ? .localized : configures && !names.isEmpty ? .configuration : .data
            }
        }
    }
}

extension BytePath {
    /// How many bytes at each end of a path say what kind of place it is. So a deep file costs no more than another.
    private static let tellingLength: Int = 256

    /// Whole names only.
    fileprivate var abridged: [UInt8] {
        guard bytes.count > 2 * Self.tellingLength + 1,
            let top = bytes.prefix(Self.tellingLength).lastIndex(of: Self.separator),
            let bottom = bytes.suffix(Self.tellingLength).firstIndex(of: Self.separator)
        else { return bytes }
        return Array(bytes[...top]) + "-".utf8 + bytes[bottom...]
    }
}
