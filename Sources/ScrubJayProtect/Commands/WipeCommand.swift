import ScrubJayFiles

/// Destroys named files and trees. `TargetWalk` finds the entries, and asks here about each.
struct WipeCommand {
    /// What the decision depends on.
    struct Facts {
        var kind: FileKind = .regular
        var isMountPoint: Bool = false
        /// Whether it is a home, or a key or passcode file in use, and the guards are up.
        var holdsKeys: Bool = false
        /// Whether it is the user's own directory, and its mode keeps them from listing it.
        var isOwnAndUnlistable: Bool = false
    }

    enum Treatment {
        case destroy
        /// Its contents go. So does the directory, unless files are kept.
        case enter
        case unlockAndEmpty
        case skipWithoutContent
        case refuseMountPoint
        case refuseKeys
    }

    var forces: Bool = false
    var keepsFiles: Bool = false

    func decide(_ entry: Facts) -> Treatment {
        if entry.isMountPoint { return .refuseMountPoint }
        if entry.holdsKeys { return .refuseKeys }
        return switch entry.kind {
        case .regular: .destroy
        case .link, .special: keepsFiles ? .skipWithoutContent : .destroy
        case .directory: forces && entry.isOwnAndUnlistable ? .unlockAndEmpty : .enter
        }
    }
}
