import ScrubJayFiles
import ScrubJayVault
import ScrubJayWipe

/// Decrypts protected files under their plain names.
final class Decryption: FileOperation {
    private var copies: [(content: AgeReader, hadHoles: Bool, draft: Draft)] = []

    func prepare(_ job: Job) throws {
        let keys = try job.site.keys.files()
        for source in try job.claimFiles() {
            let label = try keys.label(of: source.contents())
            let content = try keys.reader(of: source.contents(), label: label)
            let name = source.name.plainName ?? source.name
            if let twin = try job.existingCopy(name, beside: source) {
                guard try content.hasSameBytes(as: PlainContent(twin), meter: job.site.meter) else {
                    throw ScrubJayError.twins(twin.path, source.path)
                }
            } else if try !job.linkEarlierCopy(of: source, as: name) {
                copies.append((content, label.dataSize != nil, try job.draft(name, like: source)))
            }
        }
    }

    func write(meter: Meter) throws {
        for (content, hadHoles, draft) in copies {
            let blockSize = try hadHoles ? Int(draft.file.space().blockSize) : nil
            // With its size set first, xfs allocates nothing ahead of the writes.
            if hadHoles { try draft.file.truncate(to: content.size) }
            var offset: Int64 = 0
            try content.readAll { piece in
                for range in blockSize.map(piece.runsOfData) ?? [piece.indices] {
                    try draft.file.write(
                        UnsafeRawBufferPointer(rebasing: piece[range]), at: offset + Int64(range.lowerBound))
                }
                offset += Int64(piece.count)
                try meter.advance(Int64(piece.count))
            }
            draft.verify = { try content.requireSameBytes(as: PlainContent($0), in: $0, meter: meter) }
        }
    }
}

extension UnsafeRawBufferPointer {
    /// The runs of blocks that are not all zeros.
    fileprivate func runsOfData(blockSize: Int) -> [Range<Int>] {
        var runs: [Range<Int>] = []
        for start in stride(from: 0, to: count, by: blockSize) {
            let end = Swift.min(start + blockSize, count)
            // A block is all zeros if it starts with one, and equals itself shifted by a byte.
            let shifted = UnsafeRawBufferPointer(rebasing: self[start + 1..<end])
            if self[start] == 0, UnsafeRawBufferPointer(rebasing: self[start..<end - 1]).isEqual(to: shifted) {
                continue
            }
            if runs.last?.upperBound == start {
                runs[runs.count - 1] = runs[runs.count - 1].lowerBound..<end
            } else {
                runs.append(start..<end)
            }
        }
        return runs
    }
}
