// An app imports this module alone. What the others mark `package` stays hidden from it.
@_exported import ScrubJayFiles
@_exported import ScrubJayFindings
@_exported import ScrubJayHandoff
@_exported import ScrubJayPolicy
@_exported import ScrubJayProtect
@_exported import ScrubJayScan
@_exported import ScrubJayVault
@_exported import ScrubJayWipe
