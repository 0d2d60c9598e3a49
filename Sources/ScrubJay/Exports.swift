// An app imports this module alone. What the others mark `package` stays hidden from it.
@_exported import ScrubJayFiles
@_exported import ScrubJayScan
@_exported import ScrubJayVault
@_exported import ScrubJayWipe

/// The release of scrubjay.
public let scrubJayVersion: String = "1.2.0"
