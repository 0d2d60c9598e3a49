/// Decrypts protected files under their plain names.
final class Decryption: FileOperation {
    private var copies: [(content: AgeReader, draft: Draft)] = []

    func prepare(_ job: Job) throws {
        let keys = try job.site.keys.files()
        for source in try job.claimFiles() {
            let content = try keys.reader(of: source.contents())
            let name = source.name.plainName ?? source.name
            if let twin = try job.existingCopy(name, beside: source) {
                guard try content.hasSameBytes(as: PlainContent(twin), meter: job.site.meter) else {
                    throw ScrubJayError.clash(twin.path, source.path)
                }
            } else {
                copies.append((content, try job.draft(name, like: source)))
            }
        }
    }

    func write(meter: Meter) throws {
        for (content, draft) in copies {
            var offset: Int64 = 0
            try content.readAll { piece in
                try draft.file.write(piece, at: offset)
                offset += Int64(piece.count)
                try meter.advance(Int64(piece.count))
            }
            draft.verify = { try content.requireSameBytes(as: PlainContent($0), in: $0, meter: meter) }
        }
    }
}
