import ScrubJay
import ScrubJayFormats

/// Becomes an unmodified program, with the app's directories open and its secrets at hand.
enum RunCommand {
    private typealias Variable = (name: String, value: [UInt8]?)

    static func run(_ arguments: Arguments) throws -> Exit {
        var words = Array(arguments.operands.dropFirst())
        var variables: [Variable] = [
            "SCRUBJAY_PASSCODE_FILE", DeviceKeySource.fileVariable, DeviceKeySource.commandVariable,
        ].map { ($0, nil) }
        var files: [File] = []
        // The container is let go before the command starts, so that only what must stay open does.
        do {
            let app = try arguments.appContainer()
            for path in arguments.all(.environmentFile) {
                // As with a reader of such files, what the caller has set comes first.
                let lifted = try app.liftedEnvironment(from: path).filter {
                    arguments.has(.overrideEnvironment) || !Host.hasVariable($0.key)
                }
                variables += lifted.map { ($0.key, Array($0.value)) }
            }
            for (name, item) in try pairs(.variable, arguments) {
                variables.append((name, try value(of: item, in: app)))
            }
            for (name, path) in try pairs(.file, arguments) {
                let file = try File(sealing: DataCommands.contentsWithSecrets(of: path, in: app), path: path)
                let link = try app.device.link(named: path.name, to: file)
                let place = link?.path.bytes ?? Array("/dev/fd/\(file.descriptor)".utf8)
                files += [file, link?.folder].compactMap { $0 }
                variables.append((name, place))
                words = words.map { word in
                    let parts = word.bytes.split(separator: Array("{\(name)}".utf8), omittingEmptySubsequences: false)
                    return BytePath(bytes: Array(parts.joined(separator: place)))
                }
            }
            try app.openDirectories()
        }
        let process = try arguments.process ?? OwnProcess()
        try process.withhold([arguments.passcodeFile, arguments.keySource().file].compactMap { $0 })
        try process.become(words, variables: variables, keeping: files)
    }

    private static func pairs(_ flag: Flag, _ arguments: Arguments) throws -> [(name: String, value: BytePath)] {
        try arguments.all(flag).map { pair in
            let parts = pair.bytes.split(separator: UInt8(ascii: "="), maxSplits: 1, omittingEmptySubsequences: false)
            guard parts.count == 2, !parts[1].isEmpty, let name = String(validating: parts[0], as: UTF8.self),
                !name.isEmpty
            else {
                throw arguments.mistake("--\(flag.name) needs \(flag.value ?? "")")
            }
            return (name, BytePath(bytes: Array(parts[1])))
        }
    }

    /// A service or an account may itself have a colon, so each way of reading the pair is tried.
    private static func value(of item: BytePath, in app: AppContainer) throws -> [UInt8] {
        let bytes = item.bytes
        for colon in bytes.indices.filter({ bytes[$0] == UInt8(ascii: ":") }) + [bytes.count] {
            let id = Keychain.ItemID(service: Array(bytes[..<colon]), account: Array(bytes.dropFirst(colon + 1)))
            guard colon > 0, let value = try app.keychain.get(id) else { continue }
            guard !value.contains(0) else {
                throw ScrubJayError(
                    .unsupported, "the item \(item) holds a NUL byte, which a variable cannot", hint: "store it as text"
                )
            }
            return Array(value)
        }
        throw ScrubJayError(.notFound, "\(app.id) has no keychain item \(item)", remedy: .listItems)
    }
}
