import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayScan
import ScrubJayTrees
import ScrubJayVault

/// The secrets that a plan is about to destroy, so that their copies can be looked for.
struct DestroyedValues {
    /// How much is searched of the wiped files that are not the session's. What is no cache comes first, then what is small.
    private static let byteLimit: Int64 = 16 << 20
    private static let fileLimit: Int = 2000
    private static let sampledSize: Int64 = 64 << 10

    /// Why not all of them could be read, if a key was out of reach.
    private(set) var lock: ScrubJayError?
    private(set) var values: Set<[UInt8]> = []

    private let store: AppStore
    private let scanner: Scanner
    private let plaintexts: Plaintexts
    private let meter: Meter

    init(by steps: [Plan.Step], in store: AppStore, meter: Meter) throws {
        self.store = store
        self.meter = meter
        scanner = try ScanRules(store.container.policy, ScanOptions()).scanner
        plaintexts = Plaintexts(of: store.identity, mayPrompt: false)
        let matcher = RuleMatcher(store.container.policy, commands: [.purge, .logout])
        let isBrowsers = Browser(store.container.policy.profile) != nil
        var wiped: [(step: Plan.Step, isCache: Bool)] = []
        for step in steps where step.status == .planned {
            let work = step.instruction.work
            if case .clearItems(let kept, _) = work {
                try attempt { try $0.addItems(except: kept) }
            } else if case .clearDesktopItems(let patterns, _) = work {
                try attempt { values in
                    for value in try SecretService().values(matching: patterns) { try values.add(whole: value) }
                }
            } else if case .redact(let keys, let dialect, _) = work {
                try attempt { try $0.addEntries(keys, of: step.path, in: dialect) }
            } else if [.wipe, .truncate, .redact].contains(step.action) {
                let rules = try matcher.match(step.path, isDirectory: false, alias: step.path.name.plainName)
                // A database that is redacted keeps its other secrets, as a cache only repeats them.
                let isCache = step.action == .redact || rules.first(for: .purge).wipes
                let ruling = rules.first(for: .logout)
                // A browser's site data may be of any size, and is mostly no session.
                let isSiteData = isBrowsers && ruling?.rule.isBuiltIn == true && ruling?.reason != Browser.sessionReason
                if !isCache, !isSiteData, ruling.changes {
                    addID(in: step.path)
                    if step.bytes > 0 {
                        let isNamed = ruling?.rule.isBuiltIn == false
                        try attempt { try $0.addSecrets(in: step.path, sessionsOnly: false, isNamed: isNamed) }
                    }
                } else if step.bytes > 0 {
                    wiped.append((step, isCache || isSiteData))
                }
            }
        }
        wiped.sort { $0.isCache == $1.isCache ? $0.step.bytes < $1.step.bytes : $1.isCache }
        var room = Self.byteLimit
        let searched = wiped.prefix(Self.fileLimit).filter { step, _ in
            guard step.bytes <= room else { return false }
            room -= step.bytes
            return true
        }
        let empty = self
        let results = inParallel(searched.count) { index in
            var own = empty
            own.values = []
            try own.attempt { try $0.addSecrets(in: searched[index].step.path, sessionsOnly: searched[index].isCache) }
            return own
        }
        for result in results { add(try result.get()) }
    }

    mutating func add(_ other: DestroyedValues) {
        values.formUnion(other.values)
        lock = lock ?? other.lock
    }

    /// Whether a value is too long and too varied to occur by chance, as `postgres` or `Production` would.
    static func isTelling(_ value: [UInt8]) -> Bool {
        let rest = value.dropFirst()
        let kinds: [(UInt8) -> Bool] = [\.isLowercase, \.isUppercase, \.isDigit]
        return value.count >= 20 || (value.count >= 8 && kinds.count { kind in rest.contains(where: kind) } >= 2)
    }

    /// Of a session's file in which no rule sees a secret: the bytes around its longest generated word. That word may be an id, which
    /// other files have too. With its surroundings, only a copy of the file has it.
    private static func sample(of content: [UInt8]) -> [UInt8] {
        let words = content.split { !$0.isAlphanumeric }.filter { !BytePath(bytes: Array($0)).generatedWords.isEmpty }
        guard let word = words.max(by: { $0.count < $1.count }) else { return [] }
        return Array(content[max(0, word.startIndex - 96)...].prefix(256))
    }

    /// An address or a user's id stands in the user's own documents too, and lets nobody in.
    private static func isIdentity(_ secret: Keychain.Secret) -> Bool {
        let text = secret.value.lossyText
        if text.utf8.count <= 254, text.wholeMatch(of: /[\w.+-]+@[\w-]+(\.[\w-]+)*\.[a-z]{2,}/) != nil { return true }
        let name = secret.item.id.account.bytePath
        let isID =
            Scanner.words(of: name.bytes).last.map { ["id", "uuid", "identifier", "userid"].contains($0) } == true
        return isID && !name.namesSessions
    }

    /// What cannot be read is destroyed all the same.
    private mutating func attempt(_ body: (inout Self) throws -> Void) throws {
        do {
            try body(&self)
        } catch let error as ScrubJayError where error.code != .cancelled {
            if error.isLock { lock = lock ?? error }
        }
    }

    private mutating func add(_ value: [UInt8]) {
        let start = Array(value.trimmed.prefix(256))
        if Self.isTelling(start), !start.starts(with: "-----BEGIN".utf8) { values.insert(start) }
    }

    /// PHP and Django name a session's file after its id.
    private mutating func addID(in path: BytePath) {
        guard path.components.suffix(2).contains(where: \.namesSessions) else { return }
        for id in path.name.generatedWords { add(id) }
    }

    /// A value may be a document with several secrets in it.
    private mutating func add(whole value: [UInt8]) throws {
        add(value)
        for inner in try scanner.values(in: .memory(value), path: "", meter: meter).keys { add(inner) }
    }

    private mutating func addItems(except kept: [Policy.ItemPattern]) throws {
        let keychain = store.identity.keychain
        let items = try keychain.sortedEntries().items.filter { item in !kept.contains { $0.matches(item.id) } }
        for group in Dictionary(grouping: items, by: \.accessibility.keyClass).values where lock?.code != .wrongPasscode
        {
            try attempt { values in
                for case let secret? in try keychain.secrets(group.map(\.id), mayPrompt: false)
                where !Self.isIdentity(secret) {
                    try values.add(whole: secret.value)
                }
            }
        }
    }

    private mutating func addEntries(_ keyPaths: [String], of path: BytePath, in dialect: Dialect?) throws {
        guard let entry = try Tree(root: store.container.root).entry(at: path) else { return }
        let file = StoredFile(entry)
        let document =
            try plaintexts.decrypted(file).map {
                try EditableDocument($0.bytes(), name: path.plainName ?? path, dialect: dialect)
            }
            ?? EditableDocument(file: file.file(), name: path, dialect: dialect)
        for entry in try keyPaths.compactMap(document.entry) { try add(whole: entry.value) }
    }

    /// `isNamed` if a rule of the user's has the file go at logout.
    private mutating func addSecrets(in path: BytePath, sessionsOnly: Bool, isNamed: Bool = false) throws {
        guard let file = try Tree(root: store.container.root).entry(at: path).map({ StoredFile($0) }) else { return }
        let source = try plaintexts.decrypted(file) ?? ByteSource(file.file())
        let found = try scanner.values(in: source, path: path.plainName ?? path, meter: meter)
        for (value, isSession) in found where isSession || !sessionsOnly { add(value) }
        if isNamed, found.isEmpty, source.size <= Self.sampledSize { add(Self.sample(of: try source.bytes())) }
        // A session's file may hold its token and nothing else.
        guard !sessionsOnly, source.size <= 4096, case let text = try source.bytes().trimmed else { return }
        if text.count >= 16, text.allSatisfy({ $0.isAlphanumeric || $0.isAny(of: "+/=._-~") }),
            text.contains(where: \.isDigit)
        {
            add(text)
        }
    }
}

extension Censor {
    /// The keys in `keyPaths` that hold one of the values.
    package static func names(in keyPaths: [String], holding values: [[UInt8]]) -> [[UInt8]] {
        let values = Set(values.filter(DestroyedValues.isTelling))
        let lengths = Set(values.map(\.count))
        let keys = Set(keyPaths.flatMap { $0.utf8.split(separator: BytePath.separator).map(Array.init) })
        return keys.filter { key in
            lengths.contains { length in
                length <= key.count
                    && (0...key.count - length).contains { values.contains(Array(key[$0..<$0 + length])) }
            }
        }
    }
}
