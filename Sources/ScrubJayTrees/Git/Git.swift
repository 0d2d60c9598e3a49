import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// Runs git on another repository's objects, from an empty repository of our own. So git never sees that one's configuration,
/// hooks or attributes, and writes nothing there.
final class Git {
    /// The number that git has for the first of `files`.
    private static let firstDescriptor: Int = 4

    let algorithm: Fingerprint
    private let parent: Directory
    private let name: BytePath
    private let own: Directory
    private let meter: Meter
    /// Directories of objects, and packs that lie in memory. Only their indexes reach the disk.
    private var files: [File] = []
    private var stores: [BytePath] = []

    init(algorithm: Fingerprint, meter: Meter) throws {
        self.algorithm = algorithm
        self.meter = meter
        parent = try Directory.temporary()
        name = try "scrubjay-git-\([UInt8].random(count: 8).hex)".bytePath
        try parent.makeDirectory(name)
        own = try parent.openDirectory(name)
        for place: BytePath in ["refs", "objects/pack"] { _ = try Tree(root: own).directory(at: place, creating: true) }
        try write("ref: refs/heads/none\n".utf8, as: "HEAD")
        let format = algorithm == .sha256 ? "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n" : ""
        try write("[core]\nbare = true\ncommitGraph = false\n\(format)".utf8, as: "config")
    }

    /// It holds no content, so it does no harm if it has to stay.
    deinit { try? parent.discard(name) }

    func write(_ bytes: some Sequence<UInt8>, as name: BytePath) throws {
        try own.discard(name)
        try own.createFile(name).write(Array(bytes), at: nil)
    }

    func add(objects: Directory) { stores.append(pass(objects.file)) }

    func add(pack: File) throws {
        let name = "objects/pack/pack-\(files.count).pack".bytePath
        try Tree(root: own).directory(at: name.parent).makeLink(name.name, to: pass(pack))
        _ = try output(of: ["index-pack", Self.path(3).appending(name)])
    }

    /// Writes one pack with all that these objects lead to.
    func pack(_ tips: [ObjectID], into objects: Directory) throws {
        let path = pass(objects.file)
        let variable = BytePath(bytes: "GIT_OBJECT_DIRECTORY=".utf8 + path.bytes)
        _ = try output(
            of: ["pack-objects", "-q", "--revs", "--delta-base-offset", path.appending("pack/pack")], input: tips,
            variables: [variable])
    }

    func writeIndex(of commit: ObjectID, in directory: Directory) throws {
        let variable = BytePath(bytes: "GIT_INDEX_FILE=".utf8 + pass(directory.file).appending("index").bytes)
        _ = try output(of: ["read-tree", BytePath(bytes: commit.hex)], variables: [variable])
    }

    func output(of words: [BytePath], input: [ObjectID] = [], variables: [BytePath] = []) throws -> [UInt8] {
        try run(words, input: input, variables: variables) { try $0.readAll(limit: 1 << 30) }
    }

    /// In the order given.
    func forEachObject(_ ids: [ObjectID], _ visit: (_ index: Int, GitObjects.Kind, ByteSource) throws -> Void) throws {
        try run(["cat-file", "--batch", "--buffer"], input: ids) { pipe in
            var buffer: ArraySlice<UInt8> = []
            func fill() throws {
                try meter.advance()
                buffer = try (Array(buffer) + pipe.read(count: 1 << 16, at: nil))[...]
                if buffer.isEmpty { throw ScrubJayError(.damaged, "git has stopped before the last object") }
            }
            for index in ids.indices {
                if buffer.count < 128 { try fill() }
                let line = buffer.prefix { $0 != 0x0A }
                let words = line.split(separator: 0x20).map { Array($0).lossyText }
                guard words.count == 3, let kind = GitObjects.Kind.allCases.first(where: { $0.name == words[1] }),
                    let size = Int64(words[2])
                else {
                    throw ScrubJayError(.damaged, "the object \(ids[index].hex.lossyText) is missing or damaged")
                }
                buffer = buffer.dropFirst(line.count + 1)
                let spool = Spool(expecting: size)
                while true {
                    let part = buffer.prefix(Int(size - spool.size))
                    try part.withUnsafeBytes(spool.append)
                    buffer = buffer.dropFirst(part.count)
                    // A line break follows the content.
                    if spool.size == size, buffer.popFirst() != nil { break }
                    try fill()
                }
                try visit(index, kind, spool.finish())
            }
        }
    }

    func run<Value>(
        _ words: [BytePath], input: [ObjectID] = [], variables: [BytePath] = [], read: (File) throws -> Value
    ) throws -> Value {
        let list = try File(inMemory: "git's input")
        try list.write(input.flatMap { $0.hex + [0x0A] }, at: 0)
        let errors = try File(inMemory: "git's errors")
        let alternates = (stores + [Self.path(3).appending("objects")]).map(\.description).joined(separator: ":")
        let settings = [
            "GIT_DIR=\(Self.path(3))", "GIT_ALTERNATE_OBJECT_DIRECTORIES=\(alternates)", "GIT_CONFIG_NOSYSTEM=1",
            "GIT_ATTR_NOSYSTEM=1",
            "GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1", "LC_ALL=C",
        ]
        let path = ChildProcess.ownVariables.filter { $0.hasPrefix("PATH=") }
        let child: ChildProcess
        do {
            child = try ChildProcess(
                ["git"] + words, variables: settings.map(\.bytePath) + path + variables, input: list, errors: errors,
                files: [own.file] + files)
        } catch let error as ScrubJayError where error.code == .missing {
            throw ScrubJayError(
                .unsupported, "its history can be rewritten only by git, which is not on the path", hint: "install git")
        }
        let value = try read(child.output)
        do { try child.wait() } catch {
            let said = try errors.read(count: 1024, at: 0).split(separator: 0x0A).last.map {
                Array($0).lossyText.printable
            }
            throw ScrubJayError(
                .damaged, "git \(words[0]) has failed: \(said ?? ScrubJayError(error).message)",
                hint: "see what 'git fsck' says of its repository; a bundle must be made again")
        }
        return value
    }

    private static func path(_ descriptor: Int) -> BytePath { "/proc/self/fd/\(descriptor)".bytePath }

    private func pass(_ file: File) -> BytePath {
        files.append(file)
        return Self.path(Self.firstDescriptor + files.count - 1)
    }
}
