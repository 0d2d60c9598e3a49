import Glibc

/// A connection to the user's D-Bus, through systemd's sd-bus(3). That is loaded when it is needed, so a server needs no desktop library.
package final class SessionBus {
    package indirect enum Value {
        case text(String)
        case path(String)
        case bytes([UInt8])
        /// `kind` is `a`, `e`, `r` or `v`, and `signature` that of what is in it.
        case container(kind: Unicode.Scalar, signature: String, [Value])

        package var elements: [Value] { if case .container(_, _, let values) = self { values } else { [] } }
        package var path: String? { if case .path(let path) = self { path } else { nil } }

        package init(_ dictionary: [String: String]) {
            self = .container(
                kind: "a", signature: "{ss}",
                dictionary.map { .container(kind: "e", signature: "ss", [.text($0), .text($1)]) })
        }
    }

    private typealias Handle = UnsafeMutableRawPointer?
    private typealias Text = UnsafePointer<CChar>?
    private typealias OnHandle = @convention(c) (Handle) -> Int32
    private typealias Release = @convention(c) (Handle) -> Void
    private typealias OnValue = @convention(c) (Handle, CChar, UnsafeRawPointer?) -> Int32

    /// In microseconds.
    private static let timeout: UInt64 = 20_000_000

    private let library: UnsafeMutableRawPointer
    private var bus: Handle = nil

    package init() throws {
        guard let library = dlopen("libsystemd.so.0", RTLD_NOW) ?? dlopen("libelogind.so.0", RTLD_NOW) else {
            throw ScrubJayError(.unsupported, "libsystemd.so.0 is not installed")
        }
        self.library = library
        let open: @convention(c) (UnsafeMutablePointer<Handle>) -> Int32 = try function("open_user")
        let result = open(&bus)
        if result == -ENOMEDIUM {
            throw ScrubJayError(.io, "neither DBUS_SESSION_BUS_ADDRESS nor XDG_RUNTIME_DIR is set")
        }
        try check(result, "connect to the session bus")
    }

    deinit { release(bus, by: "close_unref") }

    package func call(
        _ destination: String, at path: String, _ member: (interface: String, method: String), _ arguments: Value...
    )
        throws -> [Value]
    {
        let make: @convention(c) (Handle, UnsafeMutablePointer<Handle>, Text, Text, Text, Text) -> Int32 = try function(
            "message_new_method_call")
        let send: @convention(c) (Handle, Handle, UInt64, Handle, UnsafeMutablePointer<Handle>) -> Int32 = try function(
            "call")
        var message: Handle = nil
        var reply: Handle = nil
        defer { for one in [message, reply] { release(one, by: "message_unref") } }
        try check(make(bus, &message, destination, path, member.interface, member.method), "make a message")
        for argument in arguments { try append(argument, to: message) }
        // An `sd_bus_error` is a name, a message and a flag.
        var failure: [Text] = [nil, nil, nil]
        let result = send(bus, message, Self.timeout, &failure, &reply)
        let cause = (failure[1] ?? failure[0]).map { String(cString: $0) }
        release(&failure, by: "error_free")
        if let cause, result < 0 { throw ScrubJayError(.io, "\(cause.printable)") }
        try check(result, "call \(member.method)")
        return try values(in: reply)
    }

    private func append(_ value: Value, to message: Handle) throws {
        let basic: OnValue = try function("message_append_basic")
        switch value {
        case .text(let text): try check(basic(message, Self.code("s"), text), "write a message")
        case .path(let path): try check(basic(message, Self.code("o"), path), "write a message")
        case .bytes: throw ScrubJayError(.unsupported, "no bytes are ever sent")
        case .container(let kind, let signature, let values):
            try check(
                (function("message_open_container") as OnValue)(message, Self.code(kind), signature), "write a message")
            for value in values { try append(value, to: message) }
            try check((function("message_close_container") as OnHandle)(message), "write a message")
        }
    }

    /// Up to the end of the container at hand.
    private func values(in message: Handle) throws -> [Value] {
        let peek: @convention(c) (Handle, UnsafeMutablePointer<CChar>, UnsafeMutablePointer<Text>) -> Int32 =
            try function(
                "message_peek_type")
        var values: [Value] = []
        var kind: CChar = 0
        var contents: Text = nil
        while try check(peek(message, &kind, &contents), "read a message") > 0 {
            values.append(try value(of: kind, holding: contents.map { String(cString: $0) }, in: message))
        }
        return values
    }

    private func value(of kind: CChar, holding signature: String?, in message: Handle) throws -> Value {
        var start: UnsafeRawPointer?
        if kind == Self.code("a"), signature == "y" {
            let read:
                @convention(c) (Handle, CChar, UnsafeMutablePointer<UnsafeRawPointer?>, UnsafeMutablePointer<Int>) ->
                    Int32 =
                    try function("message_read_array")
            var count = 0
            try check(read(message, Self.code("y"), &start, &count), "read a message")
            return .bytes(Array(UnsafeRawBufferPointer(start: start, count: count)))
        }
        if let signature {
            try check((function("message_enter_container") as OnValue)(message, kind, signature), "read a message")
            let inner = try values(in: message)
            try check((function("message_exit_container") as OnHandle)(message), "read a message")
            return .container(kind: Unicode.Scalar(UInt8(truncatingIfNeeded: kind)), signature: signature, inner)
        }
        guard kind == Self.code("s") || kind == Self.code("o") else {
            throw ScrubJayError(.io, "its answer is not understood")
        }
        let read: @convention(c) (Handle, CChar, UnsafeMutablePointer<UnsafeRawPointer?>) -> Int32 = try function(
            "message_read_basic")
        try check(read(message, kind, &start), "read a message")
        let text = start.map { String(cString: $0.assumingMemoryBound(to: CChar.self)) } ?? ""
        return kind == Self.code("o") ? .path(text) : .text(text)
    }

    private static func code(_ kind: Unicode.Scalar) -> CChar { CChar(truncatingIfNeeded: kind.value) }

    private func function<Function>(_ name: String) throws -> Function {
        guard let symbol = dlsym(library, "sd_bus_" + name) else {
            throw ScrubJayError(.unsupported, "libsystemd has no sd_bus_\(name)")
        }
        return unsafeBitCast(symbol, to: Function.self)
    }

    /// Without the function, the memory only lasts as long as the process.
    private func release(_ handle: Handle, by name: String) { (try? function(name) as Release)?(handle) }

    @discardableResult
    private func check(_ result: Int32, _ action: Message) throws -> Int32 {
        guard result >= 0 else { throw ScrubJayError(systemError: -result, action) }
        return result
    }
}
