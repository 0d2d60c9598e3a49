import FoundationEssentials
import ScrubJayFiles

/// Items as Swift values. A `String` is stored as UTF-8, `Data` as it is, and anything else as JSON.
extension Keychain {
    /// Adds a generic password or updates it.
    ///
    /// ```swift
    /// try app.keychain.set(token, service: "api", account: "me")
    /// ```
    ///
    /// - Throws: As ``set(_:for:accessibility:label:)`` does, and whatever encoding throws.
    public func set(_ value: some Encodable, service: String, account: String, accessibility: Accessibility? = nil)
        throws
    {
        let data = try value as? Data ?? (value as? String).map { Data($0.utf8) } ?? JSONEncoder().encode(value)
        try set(data, for: ItemID(service: service, account: account), accessibility: accessibility)
    }

    /// The value of a generic password, or nil if there is none.
    ///
    /// ```swift
    /// let session = try app.keychain.get(Session.self, service: "api", account: "me")
    /// ```
    ///
    /// - Throws: As ``get(_:)`` does; `unsupported` if the item holds something else.
    public func get<Value: Decodable>(_ type: Value.Type, service: String, account: String) throws -> Value? {
        let id = ItemID(service: service, account: account)
        guard let data = try get(id) else { return nil }
        // A decoder's own error may quote the secret.
        let value: Value? =
            type == String.self
            ? String(validating: data, as: UTF8.self) as? Value
            : type == Data.self ? data as? Value : try? JSONDecoder().decode(type, from: data)
        guard let value else {
            throw ScrubJayError(
                .unsupported, "the keychain item \(id) of \(owner.name) does not hold a \("\(type)")",
                hint: "read it as the type that it was stored as, or as Data")
        }
        return value
    }

    /// The text of a generic password, or nil if there is none.
    ///
    /// - Throws: As ``get(_:service:account:)`` does.
    public func string(service: String, account: String) throws -> String? {
        try get(String.self, service: service, account: account)
    }

    /// Deletes a generic password, even while locked, and returns whether there was one.
    @discardableResult
    public func delete(service: String, account: String) throws -> Bool {
        try delete(ItemID(service: service, account: account))
    }
}
