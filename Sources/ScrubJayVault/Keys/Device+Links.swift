import ScrubJayFiles

extension Device {
    /// Gives an open file a path that ends in `name`, since many programs choose their reader by that.
    ///
    /// The path leads through the descriptor of `folder` to a link in the home, and on to the file's own descriptor. The
    /// link holds no data, and serves every run that has the same two. Nil if the home cannot be written.
    package func link(named name: BytePath, to file: File) throws -> (path: BytePath, folder: File)? {
        guard directory.obstacleToWriting(".") == nil else { return nil }
        let folder = try directory.ensureDirectory("links").ensureDirectory(
            "\(file.descriptor)".bytePath, permissions: 0o711)
        try ignoring(.alreadyExists) { try folder.makeLink(name, to: "/dev/fd/\(file.descriptor)".bytePath) }
        return ("/dev/fd/\(folder.file.descriptor)".bytePath.appending(name), folder.file)
    }
}
