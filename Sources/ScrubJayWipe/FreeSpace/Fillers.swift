import ScrubJayFiles

/// Files that take up a volume's free space. They have no names, so a kill or a crash frees them too.
final class Fillers {
    private static let countLimit: Int = 4096

    private let root: Directory
    private var files: [File] = []

    init(in root: Directory) { self.root = root }

    /// Has `grow` extend the files by ever smaller ranges, until the volume has no room for any.
    func takeAllRoom(by grow: (File, Range<Int64>) throws -> Void) throws {
        // A new filler gets past a limit on file size, and takes up space that the last one's sync set free.
        while files.count < Self.countLimit, let file = try ignoring(.noSpace, in: root.createUnnamedFile) {
            files.append(file)
            var step: Int64 = 1 << 26
            while step >= 1024 {
                let size = try file.status().size
                if try ignoring(.noSpace, in: { try grow(file, size..<size + step) }) == nil { step /= 16 }
            }
            try file.sync()
            if try file.status().size == 0 { break }
        }
        // The blocks that index the fillers were free space too, and would be freed before they were written.
        try root.file.syncFileSystem()
    }

    /// Writes over all that the files have been allocated.
    func overwrite(with overwriter: Overwriter) throws {
        for file in files {
            let allocated = try file.extents(flush: false)?.last.map { Int64(clamping: $0.range.upperBound) }
            try overwriter.overwrite(file, range: 0..<max(file.status().size, allocated ?? 0))
        }
    }

    func release() throws {
        for file in files { try file.truncate(to: 0) }
        files = []
    }
}
