/// Makes a directory transparent, plain, or of another class, and keeps the home's record in step.
struct Converting: LoneOperation {
    let conversion: Conversion

    func perform(_ step: Plan.Step, at site: Worksite) throws -> Outcome {
        let identity = try site.keys.identity()
        let container = try site.container()
        let path: BytePath = step.path == "." ? "" : step.path
        let recorded = try DirectoryRecord(of: identity.app, on: identity.device).entries[path]?.protection
        func record(_ protection: ProtectionClass?, isConverting: Bool = false) throws {
            let entry = protection.map { DirectoryRecord.Entry($0, isConverting: isConverting) }
            try DirectoryRecord.set(entry, at: path, of: identity.app, on: identity.device)
        }
        if conversion.way == .recordOnly {
            try record(conversion.new)
            return .done
        }
        let place = try container.site(of: path)
        let before = try place.label()
        let replacer = TreeReplacer(at: place, options: site.options, meter: site.meter)
        defer { site.places.hold(replacer.lock) }
        if conversion.way == .finish {
            try replacer.finish()
        } else {
            let label = try conversion.new.map { try newLabel($0, for: identity, at: place, container: container) }
            try record(conversion.new ?? before?.protection, isConverting: true)
            do {
                try conversion.way == .wholeCopy
                    ? replacer.replaceWhole(with: label) : replacer.replaceInBatches(with: label)
            } catch {
                // If the clearing up fails too, the record stays as it is, and the next run does it.
                if (try? clearUp(place, site)) == true { try record(place.label()?.protection ?? recorded) }
                guard try place.isSplit() else { throw error }
                throw ScrubJayError(error).followed(
                    by: "; nothing is lost, but \(place.path) cannot be used until its conversion is finished")
            }
        }
        try site.places.follow(container)
        let after = try place.label()
        try record(after?.protection ?? (conversion.keepsRecord || conversion.way == .finish ? recorded : nil))
        if let before, before.key != after?.key, try !isStillNeeded(before) {
            try before.key.remove(from: place.parent.file, forEveryone: true)
        }
        return Outcome(result: .done(replacer.wiper.assurance))

        func isStillNeeded(_ label: DirectoryLabel) throws -> Bool {
            try AppDirectories(of: identity.app, on: identity.device, container: container.root.path).describe()
                .contains { $0.protection == label.protection && $0.state != .missing }
        }
    }

    private func newLabel(
        _ protection: ProtectionClass, for identity: AppIdentity, at place: ConversionSite, container: Container
    )
        throws -> DirectoryLabel
    {
        // Not the run's file keys: `reset` has erased those by now.
        try identity.fileKeys().prepareToWrite(protection)
        let key = try container.loans.lend(
            protection, of: identity.app, from: identity.device, on: place.parent.openShell("."))
        return DirectoryLabel(app: identity.app, protection: protection, key: key)
    }

    /// Destroys an unfinished copy, even when the run has been cancelled. A move that has begun is left for the next run.
    private func clearUp(_ place: ConversionSite, _ site: Worksite) throws -> Bool {
        guard try !place.isSplit() else { return false }
        try TreeReplacer(at: place, options: site.options, meter: Meter()).finish()
        return true
    }
}
