extension Array {
    /// The index of the first element for which `isPast` holds, in a list in which it holds for all later ones too.
    @inlinable package func partitionPoint(where isPast: (Element) -> Bool) -> Int {
        var range = indices
        while !range.isEmpty {
            let middle = range.lowerBound + range.count / 2
            range = isPast(self[middle]) ? range.lowerBound..<middle : middle + 1..<range.upperBound
        }
        return range.lowerBound
    }
}
