import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// Reports binary data that is a private key or a store of keys.
enum KeyOpener: Opener {
    static func open(_ subject: Subject, in inspection: Inspection) throws -> Bool {
        guard subject.isBinary || subject.head.first == UInt8(ascii: "(") else { return false }
        let isKey = PrivateKeyData.isKey(subject.head, size: subject.source.size)
        // A signature of Ed25519's has the very form of Dropbear's key, and is no file by itself.
        let mayBeSignature = inspection.trail.depth > 0 && subject.head.first == 0
        guard try isKey || (!mayBeSignature && PrivateKeyData.isStore(subject.source, head: subject.head)) else {
            return false
        }
        let isOwn = inspection.detector.genre != .samples && inspection.detector.genre != .installed
        inspection.note(.understood)
        // Its fingerprint changes with its content.
        let hash =
            try inspection.matches.digestedPath == nil
            ? nil : SHA256.hash(subject.source, meter: Meter()).hexDigits(uppercase: false)
        inspection.matches.add(isKey ? .privateKey : .keyStore, isOwn ? .high : .medium, secret: [], whole: hash)
        try inspection.account.explaining { try TextSearch(inspection).search(subject.source) }
        return true
    }
}
