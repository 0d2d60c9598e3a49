import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees

/// Decodes a run of base64 or another armor, and hands what it holds back to the inspection.
struct RunOpener {
    let inspection: Inspection

    func examine(_ run: Text, under armor: Armor, isLone: Bool) throws {
        // A mask after a token's prefix has the letters of base64, and a trace shows what has gone over the wire.
        // A table of numbers may begin like a stream.
        let isExplained: Bool =
            switch armor {
            case .base64: run.offset(of: "REDACTED-", from: 0) != nil
            case .hexDump: !HexRows.beginsWithOffset(run)
            default: armor == .numberList
            }
        guard !isExplained || inspection.account.standing == .explained else {
            return try inspection.account.explaining { try examine(run, under: armor, isLone: isLone) }
        }
        guard armor != .base85 else {
            if let escaping = EscapedRuns.escaping(inDense: run) { try examine(run, under: escaping, isLone: isLone) }
            return try examine(base85: run, isLone: isLone)
        }
        if let decoded = armor.decode(run) {
            try inspection.examine(decoded: decoded, as: .note(armor.rawValue), isLone: isLone)
        }
    }

    private func examine(base85 run: Text, isLone: Bool) throws {
        let armor = Armor.base85
        let promising = Base85.promisingReadings(of: run)
        for reading in promising { try inspection.examine(decoded: reading, as: .note(armor.rawValue), isLone: isLone) }
        // A reading that begins further in may do so by chance.
        let covered = promising.map { $0.count * 5 / 4 }.max() ?? 0
        let hasSkippedOneGroup = (4...6).contains(run.count - covered) && isLone
        guard covered + 8 < run.count || hasSkippedOneGroup else { return }
        // All readings but one are noise. Text or a long run of zeros shows that it is binary data, and in which alphabet.
        let readings = Base85.readings(of: run)
        let isTelling =
            (isLone || run.count >= 4096)
            && readings.contains {
                $0.offset(of: [UInt8](repeating: 0, count: 64), from: 0) != nil || Self.hasText($0, ofLength: 24)
            }
        if isTelling {
            let withText = readings.filter { Self.hasText($0, ofLength: 12) }
            for reading in withText.isEmpty ? readings : withText {
                try inspection.examine(decoded: reading, as: .note(armor.rawValue))
            }
        } else {
            for reading in readings {
                try inspection.account.explaining {
                    try inspection.examine(decoded: reading, as: .note(armor.rawValue))
                }
            }
        }
        if covered * 2 < run.count, run.count >= (isLone ? 32 : 3 * Noise.shortestRun / 2), DenseRuns.isRandom(run) {
            inspection.account.add(noise: run.count)
        }
    }

    /// A group that repeats itself gives no more than four characters, in any alphabet.
    private static func hasText(_ reading: [UInt8], ofLength length: Int) -> Bool {
        reading.split { !$0.isAlphanumeric && $0 != 0x20 }.contains { $0.count >= length && Set($0).count > 4 }
    }
}
