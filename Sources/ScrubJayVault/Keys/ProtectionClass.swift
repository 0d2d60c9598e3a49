/// When protected data can be created and opened.
public enum ProtectionClass: String, CaseIterable, Sendable {
    /// Only while the device is unlocked. An open handle fails at its next call after a lock.
    case complete
    /// Created at any time, opened only while unlocked. An open handle works until it is closed.
    case completeUnlessOpen = "complete-unless-open"
    /// From the first unlock after a boot.
    case untilFirstUnlock = "until-first-unlock"
    /// At any time, with the device key alone. The command calls it `none`.
    case alwaysAvailable = "none"

    package var keyClass: KeyClass {
        switch self {
        case .complete: .complete
        case .completeUnlessOpen: .unlessOpen
        case .untilFirstUnlock: .sinceBoot
        case .alwaysAvailable: .always
        }
    }

    /// Whether data of this class can be opened, or stays open, at a time when that of `other` cannot.
    package func isWeaker(than other: ProtectionClass) -> Bool {
        let strongestFirst = Self.allCases
        return strongestFirst.drop { $0 != other }.dropFirst().contains(self)
    }

    init?(letter: String) {
        guard let match = Self.allCases.first(where: { $0.keyClass.rawValue == letter }) else {
            return nil
        }
        self = match
    }
}

/// A class of keys, with the letter that stored formats use for it.
package enum KeyClass: String, CaseIterable, Sendable {
    case complete = "A"
    case unlessOpen = "B"
    case sinceBoot = "C"
    case always = "D"
    /// Like `complete`, but destroyed when the passcode is removed.
    case passcodeSet = "P"
}

/// Which classes can be opened now.
public enum LockState: String, Sendable {
    /// All of them.
    case unlocked
    /// `untilFirstUnlock` and `alwaysAvailable`.
    case locked
    /// Only `alwaysAvailable`: there has been no unlock since the boot, or since a full lock.
    case beforeFirstUnlock = "before-first-unlock"
}
