internal import CScrubJayPCRE2
import ScrubJayFiles
import Synchronization

/// Bytes under examination, lent for the length of a call.
typealias Text = UnsafeBufferPointer<UInt8>

/// A compiled PCRE2 expression. It never changes after it is made, so threads can share it.
final class Pattern: Sendable {
    /// Valid while its pattern lives. Most values match nothing, and trying handles costs no reference counting.
    struct Handle: @unchecked Sendable {
        fileprivate let code: OpaquePointer
        fileprivate let isNative: Bool
        fileprivate let shortestMatch: Int
    }

    let handle: Handle

    /// `isGo` for one that was written for Go, where `$` is only the very end. With `isText`, a dot is always a character.
    init(_ source: String, isGo: Bool = false, isText: Bool = false) throws {
        var failure: Int32 = 0
        var offset = 0
        // An ASCII pattern works on bytes, which is faster and suits binary data.
        let options: UInt32 = !isText && source.utf8.allSatisfy { $0 < 0x80 } ? 0 : PCRE2_UTF | PCRE2_MATCH_INVALID_UTF
        guard
            let code = pcre2_compile_8(
                source, source.utf8.count, options | (isGo ? PCRE2_DOLLAR_ENDONLY : 0), &failure, &offset, nil)
        else {
            var message = [UInt8](repeating: 0, count: 256)
            let count = pcre2_get_error_message_8(failure, &message, message.count)
            throw ScrubJayError(
                .policy, "\(String(decoding: message.prefix(Int(max(count, 0))), as: UTF8.self)) at offset \(offset)")
        }
        var shortest: UInt32 = 0
        pcre2_pattern_info_8(code, UInt32(PCRE2_INFO_MINLENGTH), &shortest)
        // Where the system forbids generated code, the interpreter takes over.
        let isNative = pcre2_jit_compile_8(code, UInt32(PCRE2_JIT_COMPLETE)) == 0
        handle = Handle(code: code, isNative: isNative, shortestMatch: max(1, Int(shortest)))
    }

    deinit { pcre2_code_free_8(handle.code) }

    var groupCount: Int {
        var count: UInt32 = 0
        pcre2_pattern_info_8(handle.code, UInt32(PCRE2_INFO_CAPTURECOUNT), &count)
        return Int(count)
    }
}

/// One thread's scratch space for matching.
final class Matcher {
    static let groupLimit: Int = 31

    /// Set when a pattern has run into PCRE2's limits, and so may have missed something.
    var gaveUp: Bool = false

    private let data: OpaquePointer
    private let context: OpaquePointer
    private let offsets: UnsafeMutablePointer<Int>
    private var stack: OpaquePointer?
    private var groupsSet: Int = 0

    init() throws {
        guard let data = pcre2_match_data_create_8(UInt32(Self.groupLimit + 1), nil),
            let context = pcre2_match_context_create_8(nil)
        else { throw ScrubJayError(.io, "cannot start PCRE2", hint: "free some memory, then repeat the command") }
        self.data = data
        self.context = context
        offsets = pcre2_get_ovector_pointer_8(data)
        pcre2_set_heap_limit_8(context, 8 << 10)
    }

    deinit {
        pcre2_match_data_free_8(data)
        pcre2_match_context_free_8(context)
        pcre2_jit_stack_free_8(stack)
    }

    /// The next match that is not empty, and its first group; the whole match again if that group is not set.
    func find(_ pattern: Pattern.Handle, in text: Text, from start: Int = 0) -> (whole: Range<Int>, group: Range<Int>)?
    {
        guard let base = text.baseAddress, start + pattern.shortestMatch <= text.count else {
            return nil
        }
        let status: Int32 =
            pattern.isNative
            ? pcre2_jit_match_8(pattern.code, base, text.count, start, PCRE2_NOTEMPTY, data, context)
            : pcre2_match_8(pattern.code, base, text.count, start, PCRE2_NOTEMPTY, data, context)
        if status == PCRE2_ERROR_NOMATCH { return nil }
        if status == PCRE2_ERROR_JIT_STACKLIMIT, stack == nil,
            let larger: OpaquePointer = pcre2_jit_stack_create_8(1 << 16, 4 << 20, nil)
        {
            stack = larger
            pcre2_jit_stack_assign_8(context, nil, UnsafeMutableRawPointer(larger))
            return find(pattern, in: text, from: start)
        }
        guard status >= 0, offsets[0] < offsets[1] else {
            gaveUp = true
            return nil
        }
        groupsSet = status == 0 ? Self.groupLimit : Int(status) - 1
        let whole = offsets[0]..<offsets[1]
        return (whole, status != 1 && offsets[2] >= 0 && offsets[2] < offsets[3] ? offsets[2]..<offsets[3] : whole)
    }

    /// Those of the last match. One that took no part is empty.
    var groups: [Range<Int>] {
        (0..<groupsSet).map { index in
            let (start, end) = (offsets[2 * index + 2], offsets[2 * index + 3])
            return start >= 0 && start < end ? start..<end : 0..<0
        }
    }

    func matches(_ pattern: Pattern, _ bytes: [UInt8]) -> Bool {
        bytes.withUnsafeBufferPointer { find(pattern, in: $0) } != nil
    }

    func find(_ pattern: Pattern, in text: Text) -> Range<Int>? {
        withExtendedLifetime(pattern) { find(pattern.handle, in: text)?.whole }
    }
}

/// A built-in rule's pattern. It is compiled when it is first needed.
final class DeferredPattern: Sendable {
    private let source: String
    private let compiled: AtomicLazyReference<Pattern> = AtomicLazyReference()

    init(_ source: String) { self.source = source }

    func get() throws -> Pattern { try compiled.load() ?? compiled.storeIfNil(Pattern(source)) }
}

/// A rule, ready to match.
final class CompiledRule: Sendable {
    let rule: DetectionRule
    let pattern: Pattern?
    /// In place of `pattern`, if the rule has literals.
    let deferred: DeferredPattern?
    let keyPattern: Pattern?
    /// A policy's rule is reported even where a built-in one matches the same bytes.
    let isCustom: Bool

    /// The same, for a match that its key shows to be a session.
    init(sessionOf other: CompiledRule) {
        rule = other.rule.forSessions
        pattern = other.pattern
        deferred = other.deferred
        keyPattern = other.keyPattern
        isCustom = other.isCustom
    }

    init(_ rule: DetectionRule, isCustom: Bool) throws {
        self.rule = rule
        self.isCustom = isCustom
        deferred =
            rule.literals.isEmpty && rule.outlines.isEmpty
            ? nil : rule.pattern.map { DeferredPattern(rule.reach > 0 ? $0 : "(*NO_START_OPT)\\G(?:\($0))") }
        do {
            pattern = try deferred == nil ? rule.pattern.map { try Pattern($0) } : nil
            keyPattern = try rule.keyPattern.map { try Pattern($0) }
        } catch {
            throw ScrubJayError(error).about(
                "rule '\(rule.id.printable)'", remedy: .text("patterns are PCRE2 expressions"))
        }
    }
}
