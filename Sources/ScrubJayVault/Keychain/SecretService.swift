import ScrubJayFiles

/// The desktop's keyring, such as GNOME's or KWallet: https://specifications.freedesktop.org/secret-service/latest/
///
/// A pattern is a set of attributes, all of which an item must have. Nothing here ever shows a prompt.
package struct SecretService {
    package struct Item: Hashable {
        package let path: String
        let isLocked: Bool
    }

    private static let name: String = "org.freedesktop.secrets"
    private static let top: String = "/org/freedesktop/secrets"
    private static let service: String = "org.freedesktop.Secret.Service"
    private static let item: String = "org.freedesktop.Secret.Item"

    private let bus: SessionBus

    package init() throws { bus = try Self.reaching(SessionBus.init) }

    package func items(matching patterns: [[String: String]]) throws -> [Item] {
        let found = try patterns.flatMap { pattern in
            let lists = try Self.reaching {
                try bus.call(Self.name, at: Self.top, (Self.service, "SearchItems"), SessionBus.Value(pattern))
            }
            return zip(lists, [false, true]).flatMap { list, isLocked in
                list.elements.compactMap(\.path).map { Item(path: $0, isLocked: isLocked) }
            }
        }
        return Set(found).sorted { $0.path < $1.path }
    }

    /// Those of the items that are not locked.
    package func values(matching patterns: [[String: String]]) throws -> [[UInt8]] {
        let none = SessionBus.Value.container(kind: "v", signature: "s", [.text("")])
        let opened = try bus.call(Self.name, at: Self.top, (Self.service, "OpenSession"), .text("plain"), none)
        guard let session = opened.last?.path else { return [] }
        return try items(matching: patterns).filter { !$0.isLocked }.compactMap { item in
            // A secret is a session, parameters, the value and its type.
            let secret = try bus.call(Self.name, at: item.path, (Self.item, "GetSecret"), .path(session)).first
            guard case .bytes(let value) = secret?.elements.dropFirst(2).first else { return nil }
            return value
        }
    }

    /// Returns only once a new search finds none.
    package func delete(matching patterns: [[String: String]]) throws {
        for item in try items(matching: patterns) where !item.isLocked {
            _ = try Self.reaching { try bus.call(Self.name, at: item.path, (Self.item, "Delete")) }
        }
        let left = try items(matching: patterns)
        guard !left.isEmpty else { return }
        let cause = left.contains(where: \.isLocked) ? "is locked" : "asks before it deletes"
        throw ScrubJayError(
            .permission, "the desktop's keyring \(cause), and still has items of the app: \(left.count)",
            hint: "unlock it, or delete them there; then repeat the command")
    }

    private static func reaching<Value>(_ body: () throws -> Value) throws -> Value {
        do {
            return try body()
        } catch let error as ScrubJayError {
            throw ScrubJayError(
                .io, "the desktop's keyring cannot be reached, so the app's items in it stay: \(error.message)",
                hint:
                    "repeat the command in the user's desktop session; without a desktop, take \"secretService\" out of the policy"
            )
        }
    }
}
