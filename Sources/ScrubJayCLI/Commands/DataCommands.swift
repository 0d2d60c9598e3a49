import ScrubJay
import ScrubJayFormats

/// The commands that read and write protected files and databases.
enum DataCommands {
    static func put(_ arguments: Arguments) throws -> Exit {
        try requireFreeInput(arguments)
        let path = arguments.operands[1]
        let app = try arguments.appContainer()
        let writer: ProtectedFileWriter = try app.createFile(
            at: path, protection: arguments.choice(.protection), fallsBack: arguments.has(.fallBack))
        if let wanted: ProtectionClass = arguments.choice(.protection), writer.protection.isWeaker(than: wanted),
            !arguments.has(.fallBack)
        {
            throw ScrubJayError(
                .conflict,
                "\(path) would lie in a transparent directory of the weaker class \(writer.protection.rawValue)",
                hint: "leave out --class, or change the directory's with 'scrubjay migrate --transparent --class'")
        }
        var total: Int64 = 0
        // What `echo "$UNSET"` gives counts as nothing.
        var isEmpty = true
        try withUnsafeTemporaryAllocation(byteCount: 1 << 20, alignment: 64) { buffer in
            var count = buffer.count
            while count == buffer.count {
                count = try File.standardInput.read(into: buffer, at: nil)
                try writer.write(UnsafeRawBufferPointer(rebasing: buffer[..<count]))
                total += Int64(count)
                isEmpty = total == 0 || (total == 1 && buffer[0] == UInt8(ascii: "\n"))
            }
        }
        if isEmpty, !arguments.has(.allowEmpty), try app.hasContent(at: path) {
            throw ScrubJayError.emptyInput(replacing: "\(path)")
        }
        try writer.commit()
        try arguments.report(
            path.json.merging(.members(["class": writer.protection.rawValue, "bytes": total])), text: [])
        return .done
    }

    static func cat(_ arguments: Arguments) throws -> Exit {
        let app = try arguments.appContainer()
        let path = arguments.operands[1]
        guard !arguments.has(.withSecrets) else {
            try File.standardOutput.write(contentsWithSecrets(of: path, in: app), at: nil)
            return .done
        }
        guard let reader = try takingPlainForAbsent({ try app.openFile(at: path) }) else {
            throw ScrubJayError(.notFound, "there is no protected file \(path) in \(app.root)", remedy: .listFiles)
        }
        try reader.readAll { try File.standardOutput.write($0, at: nil) }
        return .done
    }

    static func sql(_ arguments: Arguments) throws -> Exit {
        try requireFreeInput(arguments)
        let app = try arguments.appContainer()
        let protection: ProtectionClass? = arguments.has(.create) ? arguments.choice(.protection) ?? .complete : nil
        let database: ProtectedDatabase = try takingPlainForAbsent {
            try app.openDatabaseOfAnyClass(at: arguments.operands[1], creating: protection)
        }
        try app.requireClass(of: database, at: arguments.operands[1], atLeast: arguments.choice(.protection))
        var output: [UInt8] = []
        let result: Result<Void, any Error> = Result {
            try database.run(scriptIn: .standardInput) { row in
                // As in the sqlite3 shell, a value ends at its first NUL.
                output +=
                    row.map { ($0 ?? []).prefix { $0 != 0 } }.joined(separator: [UInt8(ascii: "|")]) + [
                        UInt8(ascii: "\n")
                    ]
                guard output.count > 1 << 16 else { return }
                try File.standardOutput.write(output, at: nil)
                output.removeAll(keepingCapacity: true)
            }
        }
        try File.standardOutput.write(output, at: nil)
        try result.get()
        try database.close()
        return .done
    }

    static func contentsWithSecrets(of path: BytePath, in app: AppContainer) throws -> [UInt8] {
        guard let contents = try app.loadWithSecrets(from: path) else {
            throw ScrubJayError(.notFound, "there is no file \(path) in \(app.root)", remedy: .listFiles)
        }
        return Array(contents)
    }

    static func requireFreeInput(_ arguments: Arguments) throws {
        let inputs = try [("passcode", arguments.passcodeFile), ("device key", arguments.keySource().file)]
        for case (let name, let path?) in inputs where ["-", "/dev/stdin", "/dev/fd/0"].contains(path) {
            throw arguments.mistake("standard input holds the data, so the \(name) must come from elsewhere")
        }
    }

    /// To a script, a name that is not a protected file is exit 5, whatever else it is.
    private static func takingPlainForAbsent<Value>(_ body: () throws -> Value) throws -> Value {
        do {
            return try body()
        } catch let error as ScrubJayError
            where (error.code == .conflict && ![.finishConversion, .setSidecarAside].contains(error.remedy))
            || error.code == .missing
        {
            throw error.recoded(as: .notFound)
        }
    }
}

extension ScrubJayError {
    /// It is what a pipe gives when the command before it has failed.
    static func emptyInput(replacing what: Message) -> ScrubJayError {
        ScrubJayError(
            .usage, "standard input is empty, so \(what) was not replaced",
            hint: "check the command that was to give the data; --allow-empty stores nothing in its place")
    }
}
