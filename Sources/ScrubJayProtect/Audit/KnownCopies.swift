import ScrubJayFiles
import ScrubJayVault

/// What a logout has found of the values that it destroyed, so that the next one goes on naming it.
struct KnownCopies: Equatable, Sendable {
    private static let fileName: BytePath = "logged-out"
    /// For a file that is named until it is empty or gone, since a rotation of the device's keys has taken the values.
    static let anyTime: Int = 0

    /// When each file with a copy was last changed. It is named for as long as that holds, even without the values.
    var times: [BytePath: Int] = [:]
    /// Only those that have a copy. They are sealed under the strongest class that could be had when they were found.
    var values: Set<[UInt8]> = []
    /// Why the values could not be read.
    private(set) var lock: ScrubJayError?
    private var sealed: [String] = []

    init() {}

    init(of identity: AppIdentity) throws {
        let record = try identity.device.withHome(.shared) {
            try $0.read(.loggedOut, name: Self.fileName, of: identity.app)
        }
        var hasLostValue = false
        for (name, text) in record?.fields ?? [] {
            let words = text.split(separator: " ").map(String.init)
            guard words.count == 2, let bytes = [UInt8](hex: words[1]) else { throw Self.damage(identity) }
            if name == "copy", let time = Int(words[0]) {
                times[BytePath(bytes: bytes)] = time
            } else if name == "value", let keyClass = KeyClass(rawValue: words[0]) {
                do {
                    let value = try identity.device.unseal(bytes, under: keyClass)
                    if let value { values.insert(value) } else { hasLostValue = true }
                } catch let error as ScrubJayError where error.isLock {
                    lock = error
                    sealed.append(text)
                }
            } else {
                throw Self.damage(identity)
            }
        }
        if hasLostValue { times = times.mapValues { _ in Self.anyTime } }
    }

    /// For a look that has not seen everything.
    mutating func keep(_ earlier: KnownCopies) {
        times.merge(earlier.times) { new, _ in new }
        values.formUnion(earlier.values)
        sealed = earlier.sealed
    }

    static func == (left: KnownCopies, right: KnownCopies) -> Bool {
        left.times == right.times && left.values == right.values && left.sealed == right.sealed
    }

    func store(of identity: AppIdentity) throws {
        var record = Record(.loggedOut)
        for (path, time) in times.sorted(by: { $0.key < $1.key }) { record.add("copy", "\(time) \(path.bytes.hex)") }
        for text in sealed { record.add("value", text) }
        for value in values {
            let (keyClass, box) = try identity.device.seal(value)
            record.add("value", "\(keyClass.rawValue) \(box.hex)")
        }
        try identity.device.withHome(.exclusive) {
            if !record.fields.isEmpty {
                return try $0.write(record, name: Self.fileName, of: identity.app, predecessor: .unlink)
            }
            try $0.wipeKey(named: Self.fileName, of: identity.app)
        }
    }

    private static func damage(_ identity: AppIdentity) -> ScrubJayError {
        ScrubJayError.damaged("a line is malformed").about(identity.app.description.bytePath.appending(fileName))
    }
}
