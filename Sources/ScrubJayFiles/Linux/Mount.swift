import Glibc

/// A line of `/proc/self/mountinfo`; see proc(5).
struct Mount {
    let id: UInt64
    let device: String
    /// The directory of its file system that it shows.
    let root: BytePath
    let point: BytePath
    let type: String
    let source: BytePath
    let options: Set<String>
    let forbidsPrograms: Bool
    /// For one in another namespace, a process that lives there.
    var viewer: BytePath?

    /// For a message.
    var place: BytePath { viewer.map { point.adding(suffix: " (as process \($0) sees it)") } ?? point }

    static func all() throws -> [Mount] { parse(try Host.readIfAccessible("/proc/self/mountinfo") ?? []) }

    static func of(_ directory: Directory) throws -> Mount? { try all().first { $0.id == directory.status.mount } }

    static func inAllNamespaces() throws -> [Mount] {
        var mounts = try all()
        var seen: Set<FileIdentity?> = [Host.identity(ofTarget: "/proc/self/ns/mnt")]
        for pid in try ignoring(ENOENT, EACCES, in: { try Directory(shellOf: "/proc").names() }) ?? [] {
            let process = BytePath(stringLiteral: "/proc").appending(pid)
            guard Int32(pid.description) != nil else { continue }
            let namespace = Host.identity(ofTarget: process.appending("ns/mnt"))
            guard namespace == nil || seen.insert(namespace).inserted else { continue }
            // A process may end at any moment.
            mounts += parse((try? Host.readIfAccessible(process.appending("mountinfo"))) ?? []).map {
                var mount = $0
                mount.viewer = pid
                return mount
            }
        }
        return mounts.filter { !$0.isOfRemovedEntry }
    }

    private var isOfRemovedEntry: Bool { root.bytes.suffix(9).elementsEqual("//deleted".utf8) }

    private static func parse(_ table: [UInt8]) -> [Mount] {
        table.split(separator: UInt8(ascii: "\n")).compactMap { line in
            let fields: [ArraySlice<UInt8>] = line.split(separator: UInt8(ascii: " "), omittingEmptySubsequences: false)
            let text: (Int) -> String = { String(decoding: fields[$0], as: UTF8.self) }
            guard let dash = fields.firstIndex(of: [UInt8(ascii: "-")]), dash >= 6, fields.count > dash + 3,
                let id = UInt64(text(0))
            else { return nil }
            return Mount(
                id: id, device: text(2), root: unescape(fields[3]), point: unescape(fields[4]), type: text(dash + 1),
                source: unescape(fields[dash + 2]), options: Set(text(dash + 3).split(separator: ",").map(String.init)),
                forbidsPrograms: text(5).split(separator: ",").contains("noexec"))
        }
    }

    /// The kernel's name for the device, such as `dm-0`.
    func deviceName() throws -> BytePath {
        let node: BytePath? =
            try ignoring(EACCES) {
                try Host.resolve("/sys/dev/block/\(device)".bytePath) ?? Host.resolve(source)
            } ?? nil
        return (node ?? source).name
    }

    /// Spaces, newlines and backslashes appear as a backslash and three octal digits.
    private static func unescape(_ field: ArraySlice<UInt8>) -> BytePath {
        var bytes: [UInt8] = []
        var rest = field
        while let byte = rest.popFirst() {
            let escaped: UInt8? =
                byte == UInt8(ascii: "\\") ? UInt8(String(decoding: rest.prefix(3), as: UTF8.self), radix: 8) : nil
            bytes.append(escaped ?? byte)
            if escaped != nil { rest = rest.dropFirst(3) }
        }
        return BytePath(bytes: bytes)
    }
}
