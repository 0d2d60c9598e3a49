import ScrubJayFiles

/// Turns on the feature `encrypt` of the mounted ext4 that holds the container.
struct EncryptionEnabling: LoneOperation {
    static let reason: String = "it turns encryption on in the whole file system, for good"

    func perform(_ step: Plan.Step, at site: Worksite) throws -> OperationResult {
        let root = try site.container().root
        if root.file.encryptionSupport == .turnedOff, try !root.file.enableEncryption(),
            let device = try Volume(of: root).device
        {
            try Ext4Tool.tune.run(["-O", "encrypt", device])
        }
        guard root.file.encryptionSupport == .available else {
            throw ScrubJayError(
                .unsupported, "the file system of \(root.path) still cannot encrypt",
                hint: "mount it anew, then repeat the command; or give the directory a volume")
        }
        try root.file.syncFileSystem()
        return .done
    }

    /// Why the feature must stay off in a file system that lacks it; nil if it may be turned on.
    static func obstacle(in volume: Volume) throws -> Message? {
        guard volume.type == "ext4" else { return "only ext4 can have it turned on, and this is \(volume.type)" }
        guard let top = try volume.top() else {
            return "the top of its file system is out of sight, so GRUB may boot from it"
        }
        let folders =
            try [top] + top.names(startingWith: "boot").filter { $0 == "boot" }.compactMap { try top.subdirectory($0) }
        let loaders = try folders.flatMap { folder in try ["grub", "grub2"].compactMap { try folder.subdirectory($0) } }
        let hasKernel = try folders.contains { folder in
            try folder.names(startingWith: "vmlinu").contains { try folder.status(of: $0)?.kind == .regular }
        }
        guard hasKernel || !loaders.isEmpty else { return nil }
        let versions = try loaders.flatMap { loader in
            try loader.names().compactMap(loader.subdirectory).compactMap(version)
        }
        let isRecent = !versions.isEmpty && !versions.contains { $0.lexicographicallyPrecedes([2, 4]) }
        return isRecent ? nil : "a GRUB before 2.04 may boot from its file system, and could not do so afterwards"
    }

    /// `grub-install` leaves a line such as `grub_package_version="2.06-13"` among the modules of each platform.
    private static func version(of modules: Directory) throws -> [Int]? {
        guard let file = try ignoring(.accessDenied, .noSuchEntry, in: { try modules.openFile("modinfo.sh") }) else {
            return nil
        }
        let lines = try file.read(count: 1 << 16, at: 0).split(separator: UInt8(ascii: "\n"))
        let line = lines.first { $0.starts(with: "grub_package_version=".utf8) } ?? []
        return String(decoding: line, as: UTF8.self).split { !$0.isNumber }.prefix(2).compactMap { Int($0) }
    }
}

extension Directory {
    /// Nil unless it is a directory of the same mount that can be read.
    fileprivate func subdirectory(_ name: BytePath) throws -> Directory? {
        guard try status(of: name)?.kind == .directory,
            let inner = try ignoring(.accessDenied, in: { try openShell(name) })
        else { return nil }
        return sharesMount(with: inner) ? inner : nil
    }
}
