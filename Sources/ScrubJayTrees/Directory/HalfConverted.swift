import ScrubJayFiles

/// Knows whether a directory is half converted. Its data then lies beside it, in part or a second time, so whatever is
/// at its path must not be taken for the whole. Every command asks here, and then finishes the conversion or refuses.
package enum HalfConverted {
    /// Nil unless a conversion has left working names beside the directory.
    package static func site(at path: BytePath, lender: (any KeyLender)? = nil) throws -> ConversionSite? {
        let site = try ignoring(.accessDenied, .noSuchEntry, .notADirectory, .link) {
            try ConversionSite(at: path, lender: lender)
        }
        return try site?.hasWorkingNames() == true ? site : nil
    }

    /// For a path that the user has named, whatever is there now.
    package static func refuse(_ path: BytePath, lender: (any KeyLender)? = nil) throws {
        do {
            if try site(at: path, lender: lender) != nil || ImageVolume(at: path)?.underlay()?.hasWork == true {
                throw ScrubJayError.unfinishedConversion(path)
            }
        } catch let error as ScrubJayError where error.code == .locked {
            // It lies in an encrypted directory, where nothing is converted.
        }
    }

    /// For a path that lies in such a directory, or in one of its working trees.
    package static func refuse(above path: BytePath) throws {
        var place = try ignoring(.accessDenied, .link) { try Host.resolve(path) }.flatMap { $0 } ?? "/"
        while place.parent != place {
            if ConversionSite.isWorkingName(place.name) { throw ScrubJayError.unfinishedConversion(place) }
            place = place.parent
            try refuse(place)
        }
    }

    package static func refuse(around path: BytePath) throws {
        try refuse(path)
        try refuse(above: path)
    }

    /// For an entry of a walk.
    package static func refuse(_ entry: Entry) throws {
        if ConversionSite.isWorkingName(entry.name) { throw ScrubJayError.unfinishedConversion(entry.fullPath) }
    }
}
