/// Takes a record apart into columns.
final class RowEncoder: Encoder {
    private struct Columns<Key: CodingKey>: KeyedEncodingContainerProtocol {
        let encoder: RowEncoder
        let codingPath: [any CodingKey] = []

        func encodeNil(forKey key: Key) throws { try add(nil, key) }
        func encode(_ value: some Encodable, forKey key: Key) throws { try add(value, key) }
        func superEncoder() -> any Encoder { encoder }
        func superEncoder(forKey key: Key) -> any Encoder { encoder }
        func nestedUnkeyedContainer(forKey key: Key) -> any UnkeyedEncodingContainer { encoder.unkeyedContainer() }

        func nestedContainer<Inner: CodingKey>(keyedBy type: Inner.Type, forKey key: Key) -> KeyedEncodingContainer<
            Inner
        > {
            Refusal(encoder).nestedContainer(keyedBy: type)
        }

        // By default a nil is left out, and its column would get the table's default instead of NULL.
        func encodeIfPresent(_ value: (some Encodable)?, forKey key: Key) throws { try add(value, key) }
        func encodeIfPresent(_ value: Bool?, forKey key: Key) throws { try add(value, key) }
        func encodeIfPresent(_ value: String?, forKey key: Key) throws { try add(value, key) }
        func encodeIfPresent(_ value: Double?, forKey key: Key) throws { try add(value, key) }
        func encodeIfPresent(_ value: Float?, forKey key: Key) throws { try add(value, key) }
        func encodeIfPresent(_ value: Int?, forKey key: Key) throws { try add(value, key) }
        func encodeIfPresent(_ value: Int8?, forKey key: Key) throws { try add(value, key) }
        func encodeIfPresent(_ value: Int16?, forKey key: Key) throws { try add(value, key) }
        func encodeIfPresent(_ value: Int32?, forKey key: Key) throws { try add(value, key) }
        func encodeIfPresent(_ value: Int64?, forKey key: Key) throws { try add(value, key) }
        func encodeIfPresent(_ value: UInt?, forKey key: Key) throws { try add(value, key) }
        func encodeIfPresent(_ value: UInt8?, forKey key: Key) throws { try add(value, key) }
        func encodeIfPresent(_ value: UInt16?, forKey key: Key) throws { try add(value, key) }
        func encodeIfPresent(_ value: UInt32?, forKey key: Key) throws { try add(value, key) }
        func encodeIfPresent(_ value: UInt64?, forKey key: Key) throws { try add(value, key) }

        private func add(_ value: (any Encodable)?, _ key: Key) throws {
            encoder.columns.append((key.stringValue, try ProtectedDatabase.Value(encoding: value)))
        }
    }

    /// Stands in where a row has no place, since asking for a container cannot throw.
    private struct Refusal: UnkeyedEncodingContainer, SingleValueEncodingContainer {
        let codingPath: [any CodingKey] = []
        let count: Int = 0

        init(_ encoder: RowEncoder) { encoder.isFlat = false }

        func encodeNil() {}
        func encode(_ value: some Encodable) {}
        func nestedUnkeyedContainer() -> any UnkeyedEncodingContainer { self }
        func superEncoder() -> any Encoder { RowEncoder() }

        func nestedContainer<Key: CodingKey>(keyedBy type: Key.Type) -> KeyedEncodingContainer<Key> {
            RowEncoder().container(keyedBy: type)
        }
    }

    let codingPath: [any CodingKey] = []
    var userInfo: [CodingUserInfoKey: Any] { [:] }
    private var columns: [(name: String, value: ProtectedDatabase.Value)] = []
    private var isFlat: Bool = true

    static func columns(of record: some Encodable) throws -> [(name: String, value: ProtectedDatabase.Value)] {
        let encoder = RowEncoder()
        try record.encode(to: encoder)
        guard encoder.isFlat, !encoder.columns.isEmpty else { throw ScrubJayError.nestedRecord }
        return encoder.columns
    }

    func container<Key: CodingKey>(keyedBy type: Key.Type) -> KeyedEncodingContainer<Key> {
        KeyedEncodingContainer(Columns(encoder: self))
    }
    func unkeyedContainer() -> any UnkeyedEncodingContainer { Refusal(self) }
    func singleValueContainer() -> any SingleValueEncodingContainer { Refusal(self) }
}
