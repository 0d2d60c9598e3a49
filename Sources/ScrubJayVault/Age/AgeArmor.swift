import ScrubJayFiles
import ScrubJayFormats

/// The text form of an age file, as `age --armor` writes it.
enum AgeArmor {
    static let opening: [UInt8] = Array("-----BEGIN AGE ENCRYPTED FILE-----".utf8)
    private static let closing: [UInt8] = Array("-----END AGE ENCRYPTED FILE-----".utf8)

    /// The file itself, or for an armored one of up to `limit` bytes its binary form.
    static func removed(from file: File, limit: Int) throws -> File {
        let head = try? DecodedText(file.read(count: 1024, at: 0)).utf8
        guard head?.trimmed.starts(with: opening) == true else { return file }
        let text = try naming(file.path) { try DecodedText(file.readAll(limit: limit)).utf8.trimmed }
        let body = text.dropFirst(opening.count)
        guard body.suffix(closing.count).elementsEqual(closing),
            let binary = Base64.decode(Array(body.dropLast(closing.count)))
        else { throw ScrubJayError.damaged("its armor is cut short or malformed").about(file.path) }
        return try File(sealing: binary, path: file.path)
    }
}
