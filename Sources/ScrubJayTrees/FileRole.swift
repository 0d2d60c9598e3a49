import ScrubJayFiles

/// What else depends on a file.
package enum FileRole {
    case free
    /// A system does not start without it.
    case essential
    /// An image, a repository or a backup names it by its content.
    case bound

    package static let gitFix: String =
        "it is in git's history: change it; 'scrubjay sanitize --output --mask' rewrites that in a copy of a directory or a bundle, and --wipe-findings leaves out what cannot be masked"

    /// The files beside which others describe an image or a backup.
    package static let companions: [BytePath] = [
        "oci-layout", "repositories", "manifest.json", "Manifest.db", "Info.plist",
    ]

    /// What to do about a secret in a file that is never masked or wiped. Nil for any other.
    package static func fix(forBound path: BytePath) -> String? {
        if path.name == "packed-refs" { return "it is in the name of a branch or a tag: rename that in the source" }
        guard FileRole(of: path) == .bound else { return nil }
        if path.holds("lfs/objects/") {
            return "it is in Git LFS, under its hash: change it, and add a rule that wipes **/lfs/objects"
        }
        return path.components.contains { $0 == "objects" || $0 == ".git" }
            ? gitFix
            : "change it; other files depend on this one, so it is neither masked nor wiped by itself: add a rule that wipes their whole directory"
    }

    /// Where the files beside it are not known, a backup's list is taken for one.
    package init(of path: BytePath) {
        self.init(of: path) { _ in path.name == "Manifest.db" || path.name == "Manifest.plist" }
    }

    /// `hasSibling` tells whether a file of that name lies beside it.
    package init(of path: BytePath, hasSibling: (BytePath) throws -> Bool) rethrows {
        let (name, parent) = (path.name, path.parent.name)
        let digits = name.bytes.prefix { $0.hexValue != nil }.count
        // skopeo and crane keep an image's blobs beside its manifest.
        let isBlob =
            try
            (digits >= 38
            && (parent.bytes.count == 2 || path.parent.parent.name == "blobs" || name.removing(suffix: ".json") != nil))
            || ((digits == 64 || name.hasPrefix("sha256:")) && hasSibling("manifest.json"))
        let isGits =
            (path.holds(".git") && path.components.contains(".git"))
            || (parent == "pack" && path.parent.parent.name == "objects") || parent == "reftable"
        let describes =
            try
            (["index.json", "manifest.json"].contains(name) && (hasSibling("oci-layout") || hasSibling("repositories")))
            || (["Manifest.db", "Manifest.plist", "Info.plist"].contains(name) && hasSibling("Manifest.db")
                && hasSibling("Info.plist"))
        let essentials: [BytePath] = [
            "passwd", "group", "shadow", "gshadow", "fstab", "crypttab", "sudoers", "hosts", "nsswitch.conf",
        ]
        // A repository's configuration can be edited, since nothing names it by its content.
        let isEssential =
            (parent == "etc" && essentials.contains(name))
            || (isGits && digits < 38 && parent != "pack" && parent != "reftable" && name != "index")
        self = isEssential ? .essential : isBlob || isGits || describes || name == "layer.tar" ? .bound : .free
    }
}
