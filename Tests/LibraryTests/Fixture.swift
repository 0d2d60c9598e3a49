import Foundation
import ScrubJay
import ScrubJayTestSupport

/// An app on a throwaway device that has a passcode.
struct Fixture {
    let scratch: Scratch
    let passcode: Passcode
    let device: Device
    let app: AppContainer

    init() throws {
        (scratch, passcode) = (try Scratch(), try Passcode("1234"))
        device = try Device.temporary(passcode: passcode)
        app = try AppContainer(
            id: "com.acme.notes", root: scratch.url, device: device, policy: Policy(profile: .iosApp))
    }
}

/// The code of the error that `body` throws, or nil if it throws none.
func code(_ body: () throws -> Any?) -> ScrubJayError.Code? {
    do {
        _ = try body()
        return nil
    } catch {
        return (error as? ScrubJayError)?.code ?? ScrubJayError.Code(rawValue: "\(error)")
    }
}
