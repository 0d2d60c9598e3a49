import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayVault

/// Finds the policy that is in force for a container when none is given. It never falls back to a profile.
package struct PolicyRecall {
    private let root: Directory
    private let path: BytePath
    private let marker: Marker?
    private let device: () throws -> Device?

    /// `device` gives nil if there is no home.
    package init(for root: Directory, device: @escaping () throws -> Device?) throws {
        self.root = root
        self.device = device
        path = try ignoring(.accessDenied) { try Host.resolve(root.path) }.flatMap { $0 } ?? root.path
        // Without a marker that can be read, the home's record of the path decides.
        marker = try? Marker(in: root)
    }

    /// `given` itself if it has rules of its own. A profile that it names follows the remembered rules.
    package func policy(given: Policy, app: KeyOwner? = nil) throws -> Policy {
        guard given.text.isEmpty, var policy = try remembered(for: app)?.policy(in: path) else { return given }
        if let profile = given.profile { try policy.extend(profile) }
        return policy
    }

    /// For those who destroy nothing, and need no policy to work: `given` if the remembered one cannot be had.
    func policyIfAny(given: Policy, app: KeyOwner? = nil) throws -> Policy {
        do {
            return try policy(given: given, app: app)
        } catch let error as ScrubJayError where error.remedy == .recallPolicy {
            return given
        }
    }

    /// A scan needs no home, unless it would miss something without the policy.
    package func policyForScanning(given: Policy) throws -> Policy {
        guard let marker else { return given }
        return try marker.policy?.addsFindings == true ? policy(given: given) : policyIfAny(given: given)
    }

    /// Nil if the container has none.
    package func text() throws -> [UInt8]? { try remembered(for: nil)?.policy(in: path).text }

    /// Whether the home has this one for the app, and the marker says so if it can be written.
    func isInForce(_ policy: RememberedPolicy, for app: KeyOwner) -> Bool {
        let isNoted = marker?.policy == policy.note || root.obstacleToWriting(".") != nil
        return isNoted && (try? remembered(for: app))?.note == policy.note
    }

    private func remembered(for named: KeyOwner?) throws -> RememberedPolicy? {
        guard let device = try device() else {
            guard marker?.policy != nil else { return nil }
            throw unreachable("there is no home")
        }
        let app = try named ?? marker.map { try KeyOwner($0.app) }
        return try device.withHome(.shared) { home in
            if marker != nil || named == nil { try requireNoRival(of: app, in: home) }
            let candidates = try app.map { try stored(of: $0, in: home) } ?? []
            guard let note = marker?.policy else { return candidates.first }
            guard let policy = candidates.first(where: { $0.answers(note) }) else {
                throw unreachable("the home \(device.home) has \(candidates.isEmpty ? "none" : "only an older one")")
            }
            return policy
        }
    }

    private func stored(of app: KeyOwner, in home: Home) throws -> [RememberedPolicy] {
        do {
            return try RememberedPolicy.all(of: app, for: path, in: home)
        } catch let error as ScrubJayError where error.code != .tooNew {
            throw unreachable("\(error.message)")
        }
    }

    /// Otherwise whoever can remove or replace the marker could shed the policy.
    private func requireNoRival(of app: KeyOwner?, in home: Home) throws {
        func isRecordedHere(_ app: KeyOwner) -> Bool { (try? InstallRecord(of: app, in: home))?.path == path }
        if let app, isRecordedHere(app) { return }
        for other in try home.owners() where !other.isGroup && isRecordedHere(other) {
            guard try !stored(of: other, in: home).isEmpty else { continue }
            throw unreachable("the home has it for \(other.name), and the marker does not name that app")
        }
    }

    private func unreachable(_ cause: Message) -> ScrubJayError {
        ScrubJayError(
            .policy, "\(root.path) has a remembered policy, which cannot be had: \(cause); nothing was changed",
            remedy: .recallPolicy)
    }
}

extension Container {
    package func recall() throws -> PolicyRecall { try PolicyRecall(for: root, device: loans.device) }
}

extension Device {
    /// The home that `Device()` opens, or nil if there is none.
    @Sendable
    package static func standardIfAny() throws -> Device? {
        do { return try Device() } catch let error as ScrubJayError where error.code == .noHome { return nil }
    }
}
