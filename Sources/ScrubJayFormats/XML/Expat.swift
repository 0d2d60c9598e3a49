internal import CScrubJayExpat
import ScrubJayFiles

/// What expat tells of a document, in its order.
protocol XMLEvents: AnyObject {
    func start(_ name: UnsafePointer<CChar>, attributes: [(name: [UInt8], value: [UInt8])], in parser: Expat) throws
    func end(in parser: Expat) throws
    func characters(_ text: UnsafeRawBufferPointer, in parser: Expat) throws
    /// A comment, a processing instruction, or an entity that nothing defines.
    func interrupt(byEntity: Bool, in parser: Expat) throws
}

/// One run of expat over a text. It fetches nothing, and refuses a document that declares entities.
final class Expat {
    private let handle: XML_Parser
    private let events: any XMLEvents
    private let size: Int
    private var failure: ScrubJayError?

    /// `encoding` overrides what the text declares.
    static func parse(_ text: ArraySlice<UInt8>, as encoding: String, for events: some XMLEvents) throws {
        guard let handle = XML_ParserCreate(encoding) else {
            throw ScrubJayError(.io, "cannot start expat", hint: "free some memory, then repeat the command")
        }
        defer { XML_ParserFree(handle) }
        try Expat(handle, events: events, size: text.count).parse(text)
    }

    private init(_ handle: XML_Parser, events: any XMLEvents, size: Int) {
        self.handle = handle
        self.events = events
        self.size = size
    }

    /// Where the present event stands, counted from the first byte that was parsed.
    var event: Range<Int> {
        let start = Int(XML_GetCurrentByteIndex(handle))
        return (start..<start + Int(XML_GetCurrentByteCount(handle))).clamped(to: 0..<size)
    }

    var line: Int { Int(XML_GetCurrentLineNumber(handle)) }

    private func parse(_ text: ArraySlice<UInt8>) throws {
        XML_SetUserData(handle, Unmanaged.passUnretained(self).toOpaque())
        XML_SetElementHandler(
            handle,
            { context, name, attributes in
                Expat.run(context) { parser in
                    if let name { try parser.events.start(name, attributes: Expat.pairs(attributes), in: parser) }
                }
            }, { context, _ in Expat.run(context) { try $0.events.end(in: $0) } })
        XML_SetCharacterDataHandler(handle) { context, data, count in
            Expat.run(context) {
                try $0.events.characters(UnsafeRawBufferPointer(start: data, count: Int(count)), in: $0)
            }
        }
        XML_SetCommentHandler(handle) { context, _ in
            Expat.run(context) { try $0.events.interrupt(byEntity: false, in: $0) }
        }
        XML_SetProcessingInstructionHandler(handle) { context, _, _ in
            Expat.run(context) { try $0.events.interrupt(byEntity: false, in: $0) }
        }
        XML_SetSkippedEntityHandler(handle) { context, _, _ in
            Expat.run(context) { try $0.events.interrupt(byEntity: true, in: $0) }
        }
        // Its declarations would put values where the text does not show them.
        XML_SetStartDoctypeDeclHandler(handle) { context, _, _, _, hasDeclarations in
            guard hasDeclarations != 0 else { return }
            Expat.run(context) { _ in throw ScrubJayError(.unsupported, "it declares entities or attributes of its own")
            }
        }
        let status = text.withUnsafeBytes {
            XML_Parse(handle, $0.baseAddress?.assumingMemoryBound(to: CChar.self), Int32(clamping: $0.count), 1)
        }
        if let failure { throw failure }
        guard status == XML_STATUS_OK else {
            let cause = XML_ErrorString(XML_GetErrorCode(handle)).map { String(cString: $0) } ?? "it is not XML"
            throw ScrubJayError(.damaged, "line \(line): \(cause)")
        }
    }

    private static func run(_ context: UnsafeMutableRawPointer?, _ body: (Expat) throws -> Void) {
        guard let parser = context.map({ Unmanaged<Expat>.fromOpaque($0).takeUnretainedValue() }), parser.failure == nil
        else { return }
        do { try body(parser) } catch {
            parser.failure = ScrubJayError(error)
            XML_StopParser(parser.handle, 0)
        }
    }

    private static func pairs(_ list: UnsafeMutablePointer<UnsafePointer<CChar>?>?) -> [(name: [UInt8], value: [UInt8])]
    {
        var pairs: [(name: [UInt8], value: [UInt8])] = []
        while let name = list?[2 * pairs.count], let value = list?[2 * pairs.count + 1] {
            pairs.append((Array(String(cString: name).utf8), Array(String(cString: value).utf8)))
        }
        return pairs
    }
}
