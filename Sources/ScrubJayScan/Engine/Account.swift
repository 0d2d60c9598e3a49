import ScrubJayFormats

/// Counts the bytes of one file that look compressed or encrypted, and that nothing explains.
final class Account {
    /// What random-looking bytes mean where the inspection now is.
    enum Standing {
        case unexplained
        /// They are set against the size of the program.
        case inProgram
        case explained
    }

    /// Those of RSA's keys and signatures.
    private static let keySizes: [Int64] = [128, 256, 384, 512]
    private static let shortestLone: Int = 24

    private(set) var standing: Standing
    /// Whether the subject is all that its file holds, and no value among others.
    private(set) var isLone: Bool = true
    private(set) var opaqueBytes: Int64 = 0
    private var programNoise: Int64 = 0
    /// Once so many more of a program's bytes are no noise, it cannot be a packed one.
    private var plainWanted: Int64 = 0

    init(isKept: Bool) { standing = isKept ? .unexplained : .explained }

    func weigh(_ text: Text) {
        guard standing != .explained, text.count >= Noise.shortestRun else { return }
        guard standing == .inProgram else { return add(noise: Noise.amount(in: text)) }
        for start in stride(from: 0, to: text.count, by: 1 << 15) where plainWanted >= 0 {
            let part = Text(rebasing: text[start...].prefix(1 << 15))
            let noise = Noise.amount(in: part)
            add(noise: noise)
            plainWanted -= Int64(part.count - noise)
        }
    }

    func add(noise count: Int) {
        switch standing {
        case .unexplained: opaqueBytes += Int64(count)
        case .inProgram: programNoise += Int64(count)
        case .explained: break
        }
    }

    /// For what is too short to have a run of noise, and in which nothing could be opened.
    func weigh(whole bytes: [UInt8]) {
        // 64 bytes are a signature of Ed25519's.
        guard standing == .unexplained, bytes.count >= (isLone ? Self.shortestLone : Noise.shortestRun),
            bytes.count != 64,
            Noise.isNoise(whole: bytes)
        else { return }
        opaqueBytes += Int64(bytes.count)
    }

    /// What lies inside something that is explained is explained with it.
    func entering(_ subject: Subject, _ body: () throws -> Void) rethrows {
        let (outerStanding, wasLone) = (standing, isLone)
        defer {
            standing = outerStanding
            isLone = wasLone
        }
        isLone = subject.isLone
        if standing == .inProgram || Self.isMadeToBeShown(subject) { standing = .explained }
        try body()
    }

    func explaining(_ body: () throws -> Void) rethrows {
        let outer = standing
        defer { standing = outer }
        standing = .explained
        try body()
    }

    /// For a value of a document or a database.
    func amongOthers(_ body: () throws -> Void) rethrows {
        let wasLone = isLone
        defer { isLone = wasLone }
        isLone = false
        try body()
    }

    /// A program that is mostly noise has been packed.
    func weighing(programOfSize size: Int64, _ body: () throws -> Void) rethrows {
        guard standing == .unexplained else { return try body() }
        defer { standing = .unexplained }
        standing = .inProgram
        programNoise = 0
        plainWanted = size / 4
        try body()
        if programNoise * 4 > size * 3 { opaqueBytes += programNoise }
    }

    /// Headers and padding have four equal bytes in a row, and chance hardly ever does.
    private static func hasRepeats(_ bytes: [UInt8]) -> Bool {
        bytes.indices.dropLast(3).contains { start in bytes[start..<start + 4].allSatisfy { $0 == bytes[start] } }
    }

    /// A key or a signature by its size, or what Sealed Secrets writes: a wrapped key after its size, and then the rest.
    private static func isMadeToBeShown(_ subject: Subject) -> Bool {
        let size = subject.source.size
        guard size >= keySizes[0], subject.head.withUnsafeBufferPointer({ Noise.isNoise($0[...]) }),
            !hasRepeats(subject.head)
        else {
            return false
        }
        let wrapped = Int64(subject.head.bigEndian(at: 0, size: 2) ?? 0)
        // A block that deflate has stored begins with its size and the complement of that.
        let isStored = subject.head.littleEndian(at: 1, size: 2) ^ subject.head.littleEndian(at: 3, size: 2) == 0xFFFF
        let isSealed = subject.name.isEmpty && [256, 512].contains(wrapped) && size > wrapped + 16 && !isStored
        // DNS puts an RSA key's exponent before it.
        let isOfDNS = subject.head.starts(with: [3, 1, 0, 1]) && keySizes.contains(size - 4)
        return isSealed || isOfDNS || (!subject.isLone && keySizes.contains { (0...1).contains(size - $0) })
    }
}
