import FoundationEssentials
import ScrubJay
import ScrubJayFormats

/// The commands on keychain items.
enum KeychainCommands {
    static func set(_ arguments: Arguments) throws -> Exit {
        try DataCommands.requireFreeInput(arguments)
        try arguments.refuse(.ifAbsent, with: .ifPresent)
        let id = try itemID(arguments)
        let keychain = try keychain(arguments)
        // One byte over the limit is enough for the keychain to refuse it.
        var bytes: [UInt8] =
            File.standardInput.isTerminal
            ? try Terminal.askSecret("Value", at: .standardInput)
            : try File.standardInput.read(count: Keychain.valueLimit + 1, at: nil)
        defer { bytes.cleanse() }
        if bytes.isEmpty || bytes == [UInt8(ascii: "\n")], !arguments.has(.allowEmpty),
            try keychain.get(id)?.isEmpty == false
        {
            throw ScrubJayError.emptyInput(replacing: "the keychain item \(id)")
        }
        let accessibility: Keychain.Accessibility? = arguments.choice(.accessible)
        let label: String? = arguments.text(.label)
        if arguments.has(.ifAbsent) {
            try keychain.add(Data(bytes), for: id, accessibility: accessibility ?? .whenUnlocked, label: label)
        } else if arguments.has(.ifPresent) {
            try keychain.update(id, value: Data(bytes), accessibility: accessibility, label: label)
        } else {
            try keychain.set(Data(bytes), for: id, accessibility: accessibility, label: label)
        }
        try arguments.report(.members(["changed": true]), text: [])
        return .done
    }

    static func get(_ arguments: Arguments) throws -> Exit {
        let id = try itemID(arguments)
        let keychain = try keychain(arguments)
        guard let value = try keychain.get(id) else { throw keychain.notFound(id) }
        try value.withUnsafeBytes { try File.standardOutput.write($0, at: nil) }
        return .done
    }

    static func list(_ arguments: Arguments) throws -> Exit {
        let keychain = try keychain(arguments)
        let port: UInt16? = try arguments.number(.port)
        let (named, damaged): ([Keychain.Item], [ScrubJayError]) = try keychain.sortedEntries(
            service: arguments.text(.service), server: arguments.text(.server), account: arguments.text(.account))
        let items: [Keychain.Item] = named.filter {
            (port == nil || $0.id.port == port) && (!arguments.has(.scheme) || $0.id.scheme == arguments.text(.scheme))
        }
        let list: JSONValue = .generated(count: items.count) { index in
            let item = items[index]
            return .members([
                "service": item.id.service?.json ?? JSONValue.null, "account": shownAccount(of: item),
                "group": keychain.owner.name,
                "accessible": item.accessibility.rawValue, "kind": item.id.server == nil ? "generic" : "internet",
                "server": item.id.server,
                "port": item.id.port.map(Int.init), "protocol": item.id.scheme, "label": item.label,
                "created": item.created.timestamp,
                "modified": item.modified.timestamp, "lifted": item.isLifted,
            ])
        }
        let widths: (Int, Int) = (items.map(\.id.place.count).max() ?? 0, items.map(\.id.account.count).max() ?? 0)
        try arguments.report(
            .members(["items": list, "error": damaged.first.map(JSONForms.command.json)]),
            text: items.map {
                "\($0.id.place.padded(to: min(widths.0, 60)))  \(shownAccount(of: $0).printable.padded(to: min(widths.1, 40)))  \($0.accessibility.rawValue)"
                    + ($0.label.map { "  \($0.printable)" } ?? "")
            })
        Console.report(damaged)
        return Exit(errors: damaged)
    }

    static func delete(_ arguments: Arguments) throws -> Exit {
        let id = try itemID(arguments)
        let keychain = try keychain(arguments)
        guard try keychain.delete(id) else { throw keychain.notFound(id) }
        try arguments.report(.members(["changed": true]), text: [])
        return .done
    }

    /// A lifted item's account is a key of its file.
    private static func shownAccount(of item: Keychain.Item) -> String {
        item.isLifted ? Console.censor.keyPath(item.id.account, showsAddresses: true) : item.id.account
    }

    private static func keychain(_ arguments: Arguments) throws -> Keychain {
        let owner: KeyOwner =
            try arguments.text(.group).map { try KeyOwner($0, isGroup: true) }
            ?? KeyOwner(arguments.require(.app).jsonText)
        return Keychain(owner: owner, device: try arguments.device())
    }

    private static func itemID(_ arguments: Arguments) throws -> Keychain.ItemID {
        for flag in [Flag.server, .port, .scheme] { try arguments.refuse(.service, with: flag) }
        guard let server = arguments[.server] else {
            return try Keychain.ItemID(
                service: arguments.require(.service).bytes, account: arguments.require(.account).bytes)
        }
        return try Keychain.ItemID(
            server: server.bytes, account: arguments.require(.account).bytes, port: arguments.number(.port),
            scheme: arguments.text(.scheme))
    }
}
