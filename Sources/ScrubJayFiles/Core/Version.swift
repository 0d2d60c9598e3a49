/// The release of scrubjay.
public let scrubJayVersion: String = "1.2.0"
