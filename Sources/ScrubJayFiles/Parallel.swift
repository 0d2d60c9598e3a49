import Dispatch

/// Runs `body` for each index on all cores. The calls must not share mutable state.
package func inParallel<Value>(_ count: Int, _ body: (Int) throws -> Value) -> [Result<Value, any Error>] {
    if count <= 1 { return (0..<count).map { index in Result { try body(index) } } }
    return withoutActuallyEscaping(body) { body in
        Array(unsafeUninitializedCapacity: count) { buffer, filled in
            nonisolated(unsafe) let results: UnsafeMutableBufferPointer<Result<Value, any Error>> = buffer
            nonisolated(unsafe) let work: (Int) throws -> Value = body
            DispatchQueue.concurrentPerform(iterations: count) { index in
                results.initializeElement(at: index, to: Result { try work(index) })
            }
            filled = count
        }
    }
}
