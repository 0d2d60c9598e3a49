/// A program of e2fsprogs.
package enum Ext4Tool: String {
    case make = "mke2fs"
    case check = "e2fsck"
    case resize = "resize2fs"
    case tune = "tune2fs"

    /// A service's path often lacks the directories of such programs.
    package func path() throws -> BytePath {
        let listed = Host.variable("PATH")?.bytes.split(separator: UInt8(ascii: ":")).map { BytePath(bytes: Array($0)) }
        let places = ((listed ?? []).filter(\.isAbsolute) + ["/usr/sbin", "/sbin"]).map {
            $0.appending(rawValue.bytePath)
        }
        guard let found = places.first(where: { Host.identity(ofTarget: $0) != nil }) else {
            throw ScrubJayError(.missing, "this needs the program \(rawValue)", hint: "install the package e2fsprogs")
        }
        return found
    }

    /// The `image`, if there is one, is named after the options.
    package func run(_ options: [BytePath], on image: File? = nil) throws {
        let errors = try File(inMemory: "its messages")
        let child = try ChildProcess(
            [path()] + options + (image == nil ? [] : ["/proc/self/fd/3"]), variables: ["LC_ALL=C"], errors: errors,
            files: [image].compactMap { $0 })
        let output = try child.output.readAll(limit: 1 << 26)
        do {
            // The check exits with 1 if it has mended something.
            try child.wait(tolerating: self == .check ? 1 : 0)
        } catch let error as ScrubJayError {
            let lines = try (output + errors.readAll(limit: 1 << 26)).split(separator: UInt8(ascii: "\n"))
            let said = lines.suffix(3).map { Array($0).escaped(forTerminal: true) }.joined(separator: " ")
            throw error.about("\(rawValue) failed").followed(
                by: ": \(said)", hint: "mend that, then repeat the command")
        }
    }
}
