import ScrubJayFiles
import ScrubJayFormats

/// Reads base85. Nothing marks which alphabet a run is in, nor where it begins among what stands before it.
enum Base85 {
    /// So many groups of printable bytes are hardly ever chance.
    private static var tellingGroups: Int { 4 }
    private static var probeSize: Int { 24 }
    /// The first digits of the groups up to four times 0x7F.
    private static var leadsOfText: ClosedRange<Int8> { 0...40 }

    /// What the text is in each of the alphabets that has all its characters.
    static func readings(of text: Text) -> [[UInt8]] {
        Radix.base85.filter { radix in text.allSatisfy { radix.isDigit($0) || $0.isAny(of: "z\r\n") } }
            .compactMap { $0.decode(text) }
    }

    /// The readings that begin like text or like a format, at the run's start or after a sign near that.
    static func promisingReadings(of text: Text) -> [[UInt8]] {
        let signs = text.indices.prefix(48).filter { text[$0].isAny(of: "\"':=~") }
        let starts = (signs.map { $0 + 1 } + text.indices.prefix(6)).sorted()
        return Radix.base85.flatMap { radix in
            let promising = starts.filter { start in
                radix.group(in: text, at: start).map { EncodedRuns.mayBePromising($0, size: 4) } != false
                    && radix.decode(text[start...].prefix(20)).map(EncodedRuns.isPromising) == true
            }
            // A later one that is in step with an earlier one is only a part of that.
            return (0..<5).compactMap { phase -> [UInt8]? in
                guard let start = promising.first(where: { $0 % 5 == phase }) else { return nil }
                let end = radix.isDigit(UInt8(ascii: "~")) ? nil : text.offset(of: "~>", from: start)
                return radix.decode(text[start..<(end ?? text.count)])
            }
        }
    }

    static func runs(in text: Text) -> [Range<Int>] {
        var probes: [Int] = []
        Lanes.forEachRun(of: probeSize, in: text, where: { $0.printable }) { probe in
            let name = (~Lanes.bits(in: text, at: probe) { $0.inName }).trailingZeroBitCount
            if name < probeSize, !isWording(at: probe, in: text) { probes.append(probe) }
            return probe + max(probeSize, name / probeSize * probeSize)
        }
        let dense = DenseRuns.all(in: text, around: probes).map(\.range)
        return dense + runsOfText(in: text, around: probes).filter { $0 != dense.first }
    }

    /// Whether these digits, and two groups before them, are those of text.
    static func standsForText(_ digits: Range<Int>, in text: Text) -> Bool {
        Radix.base85.contains { radix in
            (digits.lowerBound - 14...digits.lowerBound - 10).contains { first in
                let end = max(digits.upperBound - 4, first + 5 * tellingGroups)
                return stride(from: first, to: end, by: 5).allSatisfy {
                    radix.group(in: text, at: $0).map(isPrintable) == true
                }
            }
        }
    }

    /// The stretches that stand for text. Those need not look random, and so are found by decoding a sample of each long word.
    private static func runsOfText(in text: Text, around probes: [Int]) -> [Range<Int>] {
        var runs: [Range<Int>] = []
        var floor = 0
        for probe in probes where probe >= floor {
            guard let run = runOfText(around: probe, after: floor, in: text) else { continue }
            runs.append(run)
            floor = run.upperBound
        }
        return runs
    }

    @inline(__always) private static func bits(at probe: Int, in text: Text, where test: (Lanes) -> UInt64) -> UInt64 {
        test(Lanes(text, at: probe)) | test(Lanes(text, at: probe + probeSize - Lanes.count))
            << (probeSize - Lanes.count)
    }

    /// Nearly all long words are names, paths and code. About one probe of base85 in 300 looks like one of those.
    private static func isWording(at probe: Int, in text: Text) -> Bool {
        bits(at: probe, in: text) { $0.within(0x41, 0x5A) | $0.within(0x30, 0x39) } == 0
            || bits(at: probe, in: text) { $0.within(0x61, 0x7A) }.nonzeroBitCount >= 17
    }

    private static func runOfText(around probe: Int, after floor: Int, in text: Text) -> Range<Int>? {
        for radix in Radix.base85 {
            @inline(__always) func isText(at offset: Int) -> Bool {
                radix.group(in: text, at: offset).map(isPrintable) == true
            }
            for first in probe..<probe + 5
            where radix.isDigit(text[first], among: leadsOfText)
                && (0..<tellingGroups).allSatisfy({ isText(at: first + 5 * $0) })
            {
                var start = first
                var end = first
                while start - 5 >= floor, isText(at: start - 5) { start -= 5 }
                while isText(at: end) { end += 5 }
                // A line of one sign is no data.
                guard text[start..<end].contains(where: { $0 != text[start] }) else { return nil }
                // The text may be only a part of what was encoded.
                while start - 5 >= floor, radix.group(in: text, at: start - 5) != nil { start -= 5 }
                while radix.group(in: text, at: end) != nil { end += 5 }
                return start..<text[end...].prefix(5).prefix(while: radix.isDigit).endIndex
            }
        }
        return nil
    }

    @inline(__always) private static func isPrintable(_ group: UInt64) -> Bool {
        guard group & ~0x7F7F_7F7F == 0 else { return false }
        // In wide text every other byte is zero.
        let filled =
            group & 0x00FF_00FF == 0 ? group | group >> 8 : group & 0xFF00_FF00 == 0 ? group | group << 8 : group
        return (0..<4).allSatisfy { place in
            let byte = UInt8(truncatingIfNeeded: filled &>> (8 &* place))
            return byte >= 0x20 || byte.isSpace
        }
    }
}
