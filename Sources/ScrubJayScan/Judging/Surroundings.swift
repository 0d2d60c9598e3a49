import ScrubJayFormats

/// What the directories above a file say about it. Their names are in lower case.
struct Surroundings {
    private enum Meaning {
        case packages, listedPackages, system, tests, settings, translations, documents
    }

    private static let meanings: [ArraySlice<UInt8>: Meaning] = [
        (Meaning.packages, "node_modules .gem"),
        (.listedPackages, "site-packages dist-packages"),
        (.system, "usr var lib lib64 pkg .cargo .rustup .m2"),
        (.tests, "test tests testdata fixtures examples"),
        (.settings, "etc config conf settings initializers environments"),

        (.documents, "doc docs documentation"),
        (.translations, "translations locale locales i18n l10n lang"),
    ].reduce(into: [:]) { all, group in for name in Set(words: group.1) { all[name] = group.0 } }
    private static let manuals: [[ArraySlice<UInt8>]] = ["usr/share/doc/", "usr/share/man/", "usr/share/info/"].map(
        names)
    private static let installations: [[ArraySlice<UInt8>]] = [
        "usr/share/", "usr/lib/", "usr/lib64/", "usr/libexec/", "usr/include/", "usr/bin/", "usr/sbin/",
        "var/lib/dpkg/", "var/lib/apt/lists/", "lib/ruby/gems/", "pkg/mod/", ".cargo/registry/", ".rustup/toolchains/",
        ".m2/repository/",
    ].map(names)
    private static let languages: [String] = ["python2", "python3", "perl5", "rustlib"]

    private(set) var isInstalled: Bool = false
    /// Whether it lies where the system's packages or Python's put their files, which their lists can confirm.
    private(set) var mayBeListed: Bool = false
    private(set) var isInManuals: Bool = false

    private(set) var isInDocuments: Bool = false
    private(set) var isInTests: Bool = false
    private(set) var configures: Bool = false
    /// Whether it is named for a language in a directory of translations, or lies in one that is.
    private(set) var isTranslation: Bool = false

    private static func names(in path: String) -> [ArraySlice<UInt8>] {
        Array(path.utf8).split(separator: UInt8(ascii: "/"))
    }

    init(_ names: ArraySlice<ArraySlice<UInt8>>, file: ArraySlice<UInt8>) {
        isTranslation =
            file.starts(with: "messages_".utf8) && file.dropFirst(11).first?.isAny(of: "._") == true
            && Array(file).ends(inAnyCase: ".properties")
        for index in names.indices {
            let distance = names.endIndex - index
            let next = distance > 1 ? names[index + 1] : file
            if names[index].first == UInt8(ascii: "."), names[index].count > 2, distance <= 2,
                !names[index].elementsEqual(".git".utf8)
            {
                configures = true
            }
            switch Self.meanings[names[index]] {
            case .packages:
                isInstalled = true
                isInTests = false
            case .listedPackages:
                mayBeListed = true
                isInTests = false
            case .system:
                let rest = names[index...]
                isInManuals = isInManuals || Self.manuals.contains(where: rest.starts)
                if Self.installations.contains(where: rest.starts) {
                    isInTests = false
                    if names[index].elementsEqual("usr".utf8) { mayBeListed = true } else { isInstalled = true }
                }
                if distance > 1, names[index].starts(with: "lib".utf8),
                    Self.languages.contains(where: { next.prefix { $0 != UInt8(ascii: ".") }.elementsEqual($0.utf8) })
                {
                    mayBeListed = true
                    isInTests = false
                }

            case .tests: isInTests = true
            case .documents: isInDocuments = true
            case .settings: configures = configures || distance <= 2
            case .translations:
                let language = next.prefix { !$0.isAny(of: "-_.@") }
                isTranslation =
                    isTranslation || file.starts(with: "messages".utf8)
                    || (distance <= 3 && (2...(distance == 1 ? 3 : 2)).contains(language.count))
            case nil: break
            }
        }
    }
}

extension Set<ArraySlice<UInt8>> {
    init(words: String) { self.init(Array(words.utf8).split(separator: UInt8(ascii: " "))) }
}
