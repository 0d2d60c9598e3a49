extension Report {
    /// Writes a sanitized copy of a directory, an archive, an image or a file, and scans it. The source is never changed.
    ///
    /// ```swift
    /// var options = Plan.Options()
    /// options.masks = true
    /// let isClean = try await Report.sanitizing("image.tar", into: "clean.tar", options: options).isClean
    /// ```
    ///
    /// - Throws: `conflict` if the output exists; `usage`; or whatever keeps the copy from being written, which is then absent.
    public static func sanitizing(
        _ source: some PathConvertible, into output: some PathConvertible, policy: Policy = Policy(),
        options: Plan.Options = Plan.Options()
    ) async throws -> Report {
        try await Meter.run(progress: nil) {
            try SanitizedCopy(of: source.bytePath, at: output.bytePath, policy: policy, options: options).run(
                isDryRun: false, meter: $0)
        }
    }
}
