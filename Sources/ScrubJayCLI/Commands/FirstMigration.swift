import ScrubJay
import ScrubJayFormats

/// Names all that a directory's first `migrate` lacks in one refusal, with the commands that supply it.
struct FirstMigration {
    let container: Container
    let arguments: Arguments

    func requirePrepared(options: Plan.Options) throws {
        guard container.isNew() else { return }
        let lacksHome = try refusal(for: .makeHome) { _ = try arguments.device() }
        let lacksID = try refusal(for: .nameApp) { _ = try container.app(named: arguments.text(.app)) }
        let lacksRules = try refusal(for: .givePolicy) { try container.requireRulesForMigrating(options) }
        let lacks: [ScrubJayError] = [lacksHome, lacksID, lacksRules].compactMap { $0 }
        guard let first = lacks.first else { return }
        let needs: [String] = [
            lacksHome.map { "a home for the keys (\($0.message))" }, lacksID.map { "an app id (\($0.message))" },
            lacksRules.map { "rules (\($0.message))" },
        ].compactMap { $0 }
        let app: String = try lacksID == nil ? container.app(named: arguments.text(.app)).name : proposedID()
        var steps: [String] = lacksHome == nil ? [] : [initialization]
        var words: [String] = arguments.typed.map(\.quoted) + (lacksID == nil ? [] : ["--app", app])
        if lacksRules != nil {
            let file = "\(app)-policy.json"
            if try Host.status(of: file.bytePath) == nil {
                steps.append(
                    "scrubjay policy suggest \(arguments.operands[0].quoted) --app \(app) > \(file)  # read it; it also says if --transparent is possible"
                )
            }
            words += ["--policy", file]
        }
        steps.append((["scrubjay"] + words).joined(separator: " "))
        throw ScrubJayError(first.code, "migrate needs \(needs.joined(separator: ", and "))", remedy: .commands(steps))
    }

    /// Gives the refusal of a host that cannot encrypt as it is the command that suits that host.
    func fittingHost(_ error: ScrubJayError) -> ScrubJayError {
        guard let ways = error.remedy?.flagsOfMigrate else { return error }
        let words =
            (Host.userID == 0 ? [] : ["sudo"]) + ["scrubjay"]
            + arguments.typed.filter { $0 != "--enable-encryption" }.map(\.quoted)
        // Root must name another user's home.
        let home: BytePath? = Host.userID == 0 || arguments.has(.home) ? nil : try? Device.defaultHome()
        let lines = ways.map { way in
            let whole = way.hasPrefix("--volume") && !arguments.has(.transparent) ? ["--transparent"] : []
            return (words + (home.map { ["--home", $0.quoted] } ?? []) + whole + [way]).joined(separator: " ")
        }
        return error.recoded(as: error.code, remedy: .commands(lines))
    }

    private var initialization: String {
        let repeated: [String] = [Flag.home, .deviceKeyFile, .passcodeFile].compactMap { flag in
            arguments[flag].map { "--\(flag.name) \($0.quoted)" }
        }
        let asks: Bool = Terminal.isPresent || arguments.passcodeFile != nil
        return (["scrubjay init"] + repeated + (asks ? [] : ["--no-passcode"])).joined(separator: " ")
            + "  # if you have a home already, check --home and SCRUBJAY_HOME instead"
    }

    /// The directory's own name, if that will do.
    private func proposedID() throws -> String {
        let name: String = try Host.resolve(arguments.operands[0])?.name.text ?? ""
        return name.first?.isLetter == true && (try? KeyOwner(name)) != nil ? name : "myapp"
    }

    private func refusal(for remedy: Remedy, of check: () throws -> Void) throws -> ScrubJayError? {
        do { try check() } catch let error as ScrubJayError where error.remedy == remedy { return error }
        return nil
    }
}

extension BytePath {
    /// As one word of a shell's command line.
    fileprivate var quoted: String {
        if !isEmpty, bytes.allSatisfy({ $0.isAlphanumeric || $0.isAny(of: "/._-@+=:,") }) { return description }
        if description == text { return bytes.quoted(by: "'") { $0 == "'" ? #"'\''"# : nil }.lossyText }
        return "$'" + bytes.map { "\\x" + [$0].hex }.joined() + "'"
    }
}
