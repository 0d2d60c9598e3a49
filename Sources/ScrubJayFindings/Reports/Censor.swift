import ScrubJayFiles
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayScan
import ScrubJayVault
import Synchronization

/// Decides what output may show. A file's name or a document's key can itself be a secret, and is then given as `***`.
package final class Censor: Sendable {
    package static let mask: [UInt8] = Array("***".utf8)
    /// By the built-in rules alone.
    package static let standard: Censor = Censor(scanner: nil)

    /// Compiled when the first name is in doubt. It cannot fail, and if it did, no such name would be shown.
    private static let builtIn: Scanner? = try? ScanRules(Policy(), ScanOptions()).scanner
    private static let cacheLimit: Int = 4096

    private let scanner: Scanner?
    private let secretNames: Set<[UInt8]>
    private let tagKey: [UInt8]?
    private let answers: Mutex<[[UInt8]: Bool]> = Mutex([:])
    /// For each directory, whether all the names on the way to it may be shown.
    private let trail: Mutex<DirectoryTrail<Bool>> = Mutex(DirectoryTrail(root: true))

    /// `secretNames` are hidden whatever they look like. With a `tagKey`, hidden names have tags.
    package init(scanner: Scanner?, secretNames: Set<[UInt8]> = [], tagKey: [UInt8]? = nil) {
        self.scanner = scanner
        self.secretNames = secretNames
        self.tagKey = tagKey
    }

    package func with(_ rules: ScanRules) -> Censor {
        Censor(scanner: rules.scanner, secretNames: secretNames, tagKey: tagKey)
    }

    package func path(_ path: BytePath) -> BytePath {
        let isShown = trail.withLock { $0.state(of: path) { above, name, _ in above && !isSecret(name.bytes) } }
        return isShown && !path.holds("@") ? path : BytePath(bytes: hiding(in: path.bytes, isSecret))
    }

    /// A key is hidden on less evidence than a file's name, since nobody needs it to find a file.
    package func keyPath(_ keyPath: String, showsAddresses: Bool = false) -> String {
        hiding(in: Array(keyPath.utf8)) { key in
            let isAddress = showsAddresses && key.contains(UInt8(ascii: "@"))
            return isSecret(key) || (!isAddress && mayBeSecret(key: key))
        }.lossyText
    }

    /// For a sentence. A word in single quotes is taken for a key path.
    package func text(_ text: String) -> String {
        let words = text.utf8.split(separator: UInt8(ascii: " "), omittingEmptySubsequences: false).map { word in
            let quotes = word.indices.filter { word[$0] == UInt8(ascii: "'") }
            guard quotes.count >= 2, let closing = quotes.last, quotes[0] == word.startIndex else {
                return hiding(in: Array(word), isSecret)
            }
            let quoted = Array(word[..<closing].dropFirst()).lossyText
            return Array("'\(keyPath(quoted))".utf8) + hiding(in: Array(word[closing...]), isSecret)
        }
        return Array(words.joined(separator: [UInt8(ascii: " ")])).lossyText
    }

    package func error(_ error: ScrubJayError) -> ScrubJayError {
        // A name may have blanks in it, which only the path shows.
        let named = error.subject.map { error.message.replacing($0.description, with: path($0).description) }
        let message = text(named ?? error.message)
        guard message != error.message else { return error }
        return ScrubJayError(error.code, "\(message)", remedy: error.remedy, systemError: error.systemError)
    }

    package func json(_ value: JSONValue) -> JSONValue {
        switch value {
        case .null, .bool, .integer: value
        case .string(let string): .string(text(string))
        case .array(let elements): .array(elements.map(json))
        case .object(let members): .object(members.map { ($0, json($1)) })
        case .generated(let count, let make): .generated(count: count) { self.json(make($0)) }
        }
    }

    /// What stands for a hidden name in a plan that is to be undone. Nil for any other plan.
    package func tag(for name: [UInt8]) -> String? { tagKey.flatMap { try? Self.tag(for: name, key: $0) } }

    package static func tag(for name: [UInt8], key: [UInt8]) throws -> String {
        try SHA256.hash(key.lengthPrefixed + name.lengthPrefixed).prefix(8).hex
    }

    private func hiding(in path: [UInt8], _ isHidden: ([UInt8]) -> Bool) -> [UInt8] {
        let names = path.split(separator: BytePath.separator, omittingEmptySubsequences: false).map(Array.init)
        let shown = Array(names.map { isHidden($0) ? Self.mask : $0 }.joined(separator: [BytePath.separator]))
        // A URL's password lies across several names.
        return shown.contains(UInt8(ascii: "@")) && names.count > 1 && isSecret(shown) ? Self.mask : shown
    }

    private func isSecret(_ name: [UInt8]) -> Bool {
        if secretNames.contains(name) { return true }
        if scanner == nil, Self.isPlainWord(name) { return false }
        if name.starts(with: "sess".utf8), !BytePath(bytes: name).generatedWords.isEmpty { return true }
        if let known = answers.withLock({ $0[name] }) { return known }
        let unescaped = name.replacing("~1".utf8, with: "/".utf8)
        let isSecret = (try? (scanner ?? Self.builtIn)?.secrets(in: unescaped, at: "").isEmpty) != true
        answers.withLock { answers in
            if answers.count >= Self.cacheLimit { answers.removeAll(keepingCapacity: true) }
            answers[name] = isSecret
        }
        return isSecret
    }

    private func mayBeSecret(key: [UInt8]) -> Bool {
        if scanner == nil, Self.isPlainWord(key) { return false }
        if key.split(whereSeparator: { !$0.isAlphanumeric }).contains(where: Self.looksGenerated) { return true }
        return (try? (scanner ?? Self.builtIn)?.looksSecret(key)) != false
    }

    /// No built-in rule finds anything in such a word, so most output needs no scanner.
    private static func isPlainWord(_ name: [UInt8]) -> Bool {
        let isWord = name.dropLast().allSatisfy { $0.isLetter || $0.isAny(of: "-_.(") }
        return name.count < 6 || (name.count < 16 && isWord)
    }

    /// Whether capitals, small letters and digits take turns more often than they do in words.
    private static func looksGenerated(_ word: ArraySlice<UInt8>) -> Bool {
        let turns = zip(word, word.dropFirst()).count { $0.isDigit != $1.isDigit || $0.isUppercase != $1.isUppercase }
        return word.count >= 10 && word.count(where: \.isDigit) >= 2 && 2 * turns >= word.count
    }
}

extension BytePath {
    package var namesSessions: Bool { Scanner.words(of: bytes).contains { $0.hasPrefix("sess") } }

    /// The parts of a name that could be a session's id.
    package var generatedWords: [[UInt8]] {
        bytes.split { !$0.isAlphanumeric }.map { Array($0.starts(with: "sessionid".utf8) ? $0.dropFirst(9) : $0) }
            .filter {
                $0.count >= 20 && $0.contains(where: \.isDigit) && $0.contains(where: \.isLetter)
            }
    }
}
