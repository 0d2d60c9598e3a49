import ScrubJayFiles

/// Counts what a command would destroy of the files that a store cannot do without. A store goes whole or not at all.
package struct FileSetLoss {
    /// Its plain form and its protected one are each a store of their own.
    private struct Form {
        var destroyed: Int = 0
        var kept: Int = 0
    }

    private var plain: Form = Form()
    private var protected: Form = Form()

    package init() {}

    package mutating func add(_ path: BytePath, isDestroyed: Bool) {
        let form: WritableKeyPath<FileSetLoss, Form> = path.plainName == nil ? \.plain : \.protected
        if isDestroyed { self[keyPath: form].destroyed += 1 } else { self[keyPath: form].kept += 1 }
    }

    /// Whether this file must stay, whatever its own fate, because others do.
    package func holdsBack(_ path: BytePath) -> Bool { (path.plainName == nil ? plain : protected).kept > 0 }

    package var isWhole: Bool { plain.kept + protected.kept == 0 && plain.destroyed + protected.destroyed > 0 }
}

extension FileSet {
    package static let partReason: String = "a part of a store"

    /// Why a file stays although it was to go.
    package func damage(without path: BytePath) -> ScrubJayError {
        ScrubJayError(
            .conflict, "\(path) stays, since the \(kind.rawValue) \(subject) is damaged without it",
            hint: "have a rule keep the store; one that wipes all of it destroys all its data")
    }

    /// For a store that is a whole directory: whether it cannot do without this directory or link.
    package func needs(_ path: BytePath) -> Bool { isTree && path != directory && isEssential(path.appending("file")) }
}
