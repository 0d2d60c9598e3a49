import FoundationEssentials

extension Encodable {
    /// For people to read too, and the same from run to run.
    package func prettyJSON() throws -> [UInt8] {
        let encoder = JSONEncoder()
        encoder.outputFormatting = [.prettyPrinted, .sortedKeys, .withoutEscapingSlashes]
        return Array(try encoder.encode(self))
    }
}
