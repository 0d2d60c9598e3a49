import ScrubJayFiles
import ScrubJayTrees
import ScrubJayVault

/// What the host must offer for a directory to be converted where it lies, and the way out that suits it if it does not.
struct ConversionHost {
    private let directory: Directory
    private let site: ConversionSite
    private let volume: Volume

    init(_ directory: Directory, at site: ConversionSite) throws {
        self.directory = directory
        self.site = site
        volume = try Volume(of: directory)
    }

    /// `proposedSize` gives that of a volume for the container.
    func requireSuitable(from old: ProtectionClass?, enablingEncryption: Bool, proposedSize: () throws -> VolumeSize)
        throws
    {
        if site.parent.status.isEncrypted || (old == nil && directory.status.isEncrypted) {
            throw refusal(
                "it is encrypted already, and classes cannot nest",
                .text("convert the outermost encrypted directory instead"))
        }
        let support = directory.file.encryptionSupport
        let obstacle = try obstacleInPlace()
        let cause: Message? =
            switch support {
            case .absent: "its \(volume.type) file system cannot encrypt, or the kernel is older than 5.4"
            case .available: obstacle?.cause
            case .turnedOff:
                try obstacle?.cause
                    ?? EncryptionEnabling.obstacle(in: volume).map { "encryption is not turned on, and \($0)" }
            }
        if let cause {
            // A volume is no way out for what is encrypted already, nor the best one where only a right is lacking.
            if let hint = obstacle?.hint, old != nil || (support == .available && obstacle?.needsVolume == false) {
                throw refusal(cause, .text(hint))
            }
            throw refusal(cause, .useVolume(size: try proposedSize().description))
        }
        guard support == .turnedOff else { return }
        guard enablingEncryption else {
            throw refusal(
                "encryption is not turned on in its ext4 file system",
                .enableEncryption(orVolume: try proposedSize().description))
        }
        guard Host.userID == 0 else {
            throw refusal("only root can turn encryption on", .text("repeat the command as root"))
        }
    }

    private func obstacleInPlace() throws -> (cause: Message, hint: String, needsVolume: Bool)? {
        guard !site.name.isEmpty, site.parent.sharesMount(with: directory) else {
            return ("it is a mount point", "name the directory where it is not one", true)
        }
        if let (inner, other) = try Host.resolve(directory.path).map(volume.otherMountPoints)?.max(by: {
            $0.key < $1.key
        }) {
            return (
                "it, or something in it, is also mounted at \(other), which would be left with the old, wiped tree",
                "unmount that, or stop the container that has it; or convert a directory below what is mounted",
                inner.isEmpty
            )
        }
        guard site.parent.obstacleToWriting(".") != nil || site.parent.status.isImmutable else { return nil }
        let isOnlyObstacle = directory.file.encryptionSupport == .available
        guard isOnlyObstacle || Host.userID == 0 else { return nil }
        return (
            "its copy must be made beside it, and \(site.parent.path) cannot be written",
            "run as root, with that directory writable; or make a directory inside it transparent with a rule", false
        )
    }

    private func refusal(_ cause: Message, _ remedy: Remedy) -> ScrubJayError {
        ScrubJayError(.cannotConvert, cause, remedy: remedy).about("cannot convert \(directory.path)")
    }
}
