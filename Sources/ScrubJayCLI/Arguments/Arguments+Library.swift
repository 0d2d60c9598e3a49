import ScrubJay
import ScrubJayFormats
import Synchronization

/// The library's objects, as the flags describe them.
extension Arguments {
    var isDryRun: Bool { has(.dryRun) || has(.check) }
    var passcodeFile: BytePath? { self[.passcodeFile] ?? Host.variable("SCRUBJAY_PASSCODE_FILE") }

    /// A flag comes before either variable.
    func keySource() throws -> DeviceKeySource {
        try DeviceKeySource(file: self[.deviceKeyFile], command: self[.deviceKeyCommand]) ?? .standard()
    }

    /// The passcode is read only when a key needs it. One named by the flag is checked even if the device is unlocked.
    func device() throws -> Device {
        var source: PasscodeSource?
        if let path = passcodeFile {
            source = PasscodeSource(comesFirst: has(.passcodeFile)) { try Self.passcode(in: path) }
        } else if Terminal.isPresent {
            source = PasscodeSource(comesFirst: false, prompts: true) { try Terminal.askPasscode("Passcode") }
        }
        return try Device(home: self[.home], keySource: keySource(), source: source)
    }

    /// For a command that needs a home only if it meets a transparent directory.
    func deviceIfAny() -> @Sendable () throws -> Device? {
        let opened = Mutex<Device?>(nil)
        return { [self] in
            try opened.withLock { opened in
                do { opened = try opened ?? device() } catch let error as ScrubJayError where error.code == .noHome {
                    return nil
                }
                return opened
            }
        }
    }

    /// From a file, else from the terminal.
    func passcode(from path: BytePath?, prompt: String, twice: Bool = false, otherwise advice: String) throws
        -> Passcode
    {
        if let path { return try Self.passcode(in: path) }
        guard Terminal.isPresent else { throw ScrubJayError(.usage, "there is no terminal to ask at", hint: advice) }
        let passcode = try Terminal.askPasscode(prompt)
        guard try !twice || passcode.equals(Terminal.askPasscode("Once more")) else {
            throw ScrubJayError(.usage, "the two differ; nothing was changed", hint: "try again")
        }
        return passcode
    }

    func policy() throws -> Policy {
        var policy = try self[.policy].map { try Policy(contentsOf: $0) } ?? Policy()
        if let profile: Profile = choice(.profile) { try policy.extend(profile) }
        return policy
    }

    func appContainer() throws -> AppContainer {
        let policy = try policy()
        return try AppContainer(id: text(.app), root: operands[0], device: device(), policy: policy)
    }

    /// Prints the command's one JSON object.
    func emit(_ body: JSONValue) throws {
        try Console.print(JSONValue.members(["schema": 1, "command": command?.name ?? ""]).merging(body))
    }

    /// Prints one form or the other.
    func report(_ body: JSONValue, text: @autoclosure () -> [String]) throws {
        if has(.json) { try emit(body) } else { try Console.show(text()) }
    }

    private static func passcode(in path: BytePath) throws -> Passcode {
        try recoding(as: .usage) { try Passcode(contentsOf: path) }
    }
}
