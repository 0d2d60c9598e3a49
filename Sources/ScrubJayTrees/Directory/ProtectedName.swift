import ScrubJayFiles

/// How a protected file is named on disk: its plain name with a suffix. No other code knows the suffix.
enum ProtectedName {
    static let suffix: String = ".age"
}

extension BytePath {
    /// The name of this file's protected form.
    package var protectedName: BytePath { adding(suffix: ProtectedName.suffix) }
    /// The name that a protected file of this name stands for; nil if it is no such name.
    package var plainName: BytePath? { removing(suffix: ProtectedName.suffix) }
}

extension ScrubJayError {
    package static func clash(_ plain: BytePath, _ protected: BytePath) -> ScrubJayError {
        ScrubJayError(
            .conflict, "\(plain) and \(protected) both exist and are not the same data, so both were kept",
            hint: "give \(plain.name) another name, then repeat the command")
    }

    static func noRoomForSuffix(_ path: BytePath) -> ScrubJayError {
        ScrubJayError(
            .nameTooLong, "the name of \(path) has no room for \(ProtectedName.suffix), so it is still unprotected",
            hint: "give it a shorter name")
    }

    package static func lostSuffix(_ path: BytePath) -> ScrubJayError {
        ScrubJayError(
            .conflict, "\(path) is a protected file without the suffix \(ProtectedName.suffix), so it stays encrypted",
            hint: "add the suffix, then repeat the command")
    }
}
