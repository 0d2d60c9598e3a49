import CScrubJayShim
import Glibc

/// Makes many files durable for the price of few.
package enum GroupSync {
    /// `syncfs` also waits for other programs' writes, so it pays only from about this many files.
    private static let threshold: Int = 16

    /// Whether to sync these files with one call.
    package static func suits(_ files: [File]) throws -> Bool {
        guard files.count >= threshold, try files[0].canSyncTogether() else { return false }
        let device = try files[0].status().identity.device
        return try files.allSatisfy { try $0.status().identity.device == device }
    }

    /// Syncs files or directories, each once however often it is listed, and gives each one's failure.
    package static func sync(_ files: [File]) -> [ScrubJayError?] {
        var seen: Set<Int32> = []
        let distinct = files.filter { seen.insert($0.descriptor).inserted }
        var failures: [Int32: ScrubJayError] = [:]
        do {
            let together = try suits(distinct)
            if together {
                try distinct[0].syncFileSystem()
            } else if distinct.count > 1 {
                for file in distinct { file.startWriteback() }
            }
            for file in distinct {
                do {
                    if !together {
                        try file.sync()
                    } else if scrubjay_await_writeback(file.descriptor) != 0 {
                        throw ScrubJayError(systemError: errno, "sync \(file.path)")
                    }
                } catch {
                    failures[file.descriptor] = ScrubJayError(error)
                }
            }
        } catch {
            return files.map { _ in ScrubJayError(error) }
        }
        return files.map { failures[$0.descriptor] }
    }
}
