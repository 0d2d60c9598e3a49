extension String {
    /// The choice that this word is most likely a slip for.
    package func closest(among choices: [String]) -> String? {
        let word: [UInt8] = Array(lowercased().utf8.prefix(64))
        let scored: [(choice: String, distance: Int)] = choices.map { choice in
            let other: [UInt8] = Array(choice.lowercased().utf8)
            return (
                choice, Swift.min(Self.distance(word, other), word.count > 3 && other.starts(with: word) ? 2 : .max)
            )
        }
        return scored.filter {
            $0.distance <= Swift.max(1, Swift.min(word.count / 3, 3)) + 1 && $0.distance < word.count
        }
        .min { $0.distance < $1.distance }?.choice
    }

    /// A hint that names the closest choice, or else all of them.
    package func suggestion(among choices: [String]) -> String {
        closest(among: choices).map { "did you mean '\($0)'?" } ?? "use one of: \(choices.joined(separator: ", "))"
    }

    /// The edit distance, in which swapping two neighbours counts as one edit.
    private static func distance(_ left: [UInt8], _ right: [UInt8]) -> Int {
        var rows: [[Int]] = [Array(0...right.count)]
        for (i, one) in left.enumerated() {
            var row: [Int] = [i + 1]
            for (j, other) in right.enumerated() {
                var best: Int = Swift.min(rows[i][j + 1] + 1, row[j] + 1, rows[i][j] + (one == other ? 0 : 1))
                if i > 0, j > 0, one == right[j - 1], other == left[i - 1] {
                    best = Swift.min(best, rows[i - 1][j - 1] + 1)
                }
                row.append(best)
            }
            rows.append(row)
        }
        return rows[left.count][right.count]
    }
}
