import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayScan
import ScrubJayVault
import Synchronization

/// What a scan looks for beyond its policy.
package struct ScanOptions: Sendable {
    package var knownValuesFile: BytePath?
    package var rulesFile: BytePath?
    package var findsPersonalData: Bool
    package var backupPassword: Passcode?
    package var domains: [String] = []
    package var baselineFile: BytePath?
    /// Whether findings have fingerprints even without a baseline.
    package var makesFingerprints: Bool = false
    /// In an iOS backup, the app whose files alone are scanned.
    package var app: String?
    /// Whether known values are looked for quickly, as programs write them, and not however densely they are escaped.
    package var skimsForValues: Bool = false
    /// Whether every byte is accounted for.
    package var accounts: Bool = false
    /// Whether findings carry their values, so that those can be followed.
    package var gathers: Bool = false

    package init(knownValuesFile: BytePath? = nil, rulesFile: BytePath? = nil, findsPersonalData: Bool = false) {
        self.knownValuesFile = knownValuesFile
        self.rulesFile = rulesFile
        self.findsPersonalData = findsPersonalData
    }
}

/// The scanner, and the policy as it applies to each kind of tree that a scan meets.
package final class ScanRules: Sendable {
    package let scanner: Scanner
    /// As the user gave it, without its profile.
    package let policy: Policy
    package let options: ScanOptions
    package let censor: Censor
    package let book: MaskBook
    /// Whether its known values include followed ones.
    package var follows: Bool { known.count > known.listedCount }
    /// Shared by the rules that gather values and those that follow them.
    let memory: ScanMemory?
    private let judges: Mutex<[Profile: Judge]> = Mutex([:])

    private let known: ValueList
    private let imported: ImportedRules?
    package let baseline: Baseline?

    package convenience init(_ policy: Policy, _ options: ScanOptions) throws {
        let known = try options.knownValuesFile.map { path in
            try recoding(as: .usage) {
                let file = try File(userPathOrStandardInput: path)
                return try naming(file.path) { try ValueList(parsing: file.readAll(limit: ValueList.byteLimit)) }
            }
        }
        let imported = try options.rulesFile.map { path in
            try recoding(as: .policy) {
                let file = try File(userPathOrStandardInput: path)
                return try naming(file.path) {
                    try ImportedRules(parsing: file.readAll(limit: ImportedRules.sizeLimit))
                }
            }
        }
        try self.init(
            policy, options, known: known ?? ValueList(), imported: imported,
            baseline: options.baselineFile.map(Baseline.init))
    }

    package init(
        _ policy: Policy, _ options: ScanOptions, known: ValueList, imported: ImportedRules? = nil,
        baseline: Baseline? = nil, memory: ScanMemory? = nil, book: MaskBook = MaskBook()
    ) throws {
        self.baseline = baseline
        self.book = book
        self.memory = try memory ?? (options.gathers ? ScanMemory() : nil)
        self.policy = policy
        self.options = options
        self.known = known
        self.imported = imported
        scanner = try Scanner(
            extraRules: policy.detectors, knownValues: known, skimsForValues: options.skimsForValues,
            imported: imported,
            findsPersonalData: options.findsPersonalData, domains: options.domains, accounts: options.accounts,
            gathers: options.gathers,
            digests: options.makesFingerprints || baseline != nil)
        censor = Censor(scanner: scanner)
    }

    /// The same under a container's own policy. The lists are not read again, since they may have come from a pipe.
    func following(_ other: Policy) throws -> ScanRules {
        try other.text == policy.text
            ? self : ScanRules(other, options, known: known, imported: imported, baseline: baseline)
    }

    /// The same with more known values, and no longer gathering any.
    package func following(_ values: [[UInt8]], guessed: [[UInt8]]) throws -> ScanRules {
        var options = options
        options.gathers = false
        return try ScanRules(
            policy, options, known: known.following(values, guessed: guessed), imported: imported, baseline: baseline,
            memory: memory, book: book)
    }

    /// `layout` counts unless the policy names its own profile.
    package func judge(for layout: Profile) throws -> Judge {
        try judges.withLock { judges in
            let judge = try judges[layout] ?? Judge(policy.resolved(fallback: layout), rules: self)
            judges[layout] = judge
            return judge
        }
    }
}

extension Scanner {
    /// The personal data in a file's name or a link's target, which a copy can rename.
    package func addresses(inName name: BytePath) throws -> [Finding] {
        guard findsPersonalData else { return [] }
        return try name.bytes.split(separator: BytePath.separator).flatMap { try addresses(in: Array($0)) }.map {
            Finding(
                path: "", location: "its name", line: nil, rule: $0.rule.id, severity: $0.rule.severity,
                fix: "rename it, or have 'sanitize --output --mask' do that", isInHeader: true, isRenamable: true)
        }
    }

    /// What is rated high in a name, a link, an attribute or a header.
    package func secrets(in bytes: [UInt8], at place: String) throws -> [Finding] {
        guard !isQuiet(bytes) else { return [] }
        return try scan(.memory(bytes), path: "", meter: Meter()).matches.filter { $0.severity == .high }.map {
            Finding(
                path: "", location: place, line: nil, rule: $0.rule.id, severity: .high, fix: "remove it from \(place)",
                digest: $0.digest, isSession: $0.rule.findsSession, isCertain: $0.isCertain, source: $0.source,
                values: $0.values)
        }
    }
}
