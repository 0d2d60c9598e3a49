import CScrubJayShim
import Glibc

extension Directory {
    /// Whether there is such an entry. Where there is none this builds no error, so it suits a hot path.
    package func contains(_ name: BytePath) throws -> Bool {
        var raw: scrubjay_status = scrubjay_status()
        var isPresent: Bool = true
        try systemCall("examine \(path.appending(name))") {
            name.withCString { (text: UnsafePointer<CChar>) -> Int32 in
                let result: Int32 = scrubjay_statx(file.descriptor, text, &raw)
                isPresent = result == 0 || (errno != ENOENT && errno != ENAMETOOLONG)
                return isPresent ? result : 0
            }
        }
        return isPresent
    }
}
