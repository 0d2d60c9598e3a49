import ScrubJayFormats

extension Inspection {
    func openSQLite(_ source: ByteSource, head: [UInt8], database: ByteSource?) throws -> Bool { false }
}
