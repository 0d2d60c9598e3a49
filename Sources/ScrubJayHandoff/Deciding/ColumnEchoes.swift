import ScrubJayFormats

/// Finds the columns that repeat another's values, where no schema says which refer to one another. It reads the cells twice: first a
/// sample of each column, and then all, to see where the samples occur.
struct ColumnEchoes {
    struct Column: Hashable {
        let table: [UInt8]
        let name: [UInt8]
    }

    private static let sampleSize: Int = 64
    private static let longestValue: Int = 512

    private var samples: [Column: Set<[UInt8]>] = [:]
    private var sampled: Set<[UInt8]> = []
    /// The samples of any column that each column has.
    private var holdings: [Column: Set<[UInt8]>] = [:]

    var columns: [Column] { Array(samples.keys) }

    mutating func sample(_ value: [UInt8], of column: Column) {
        guard (1...Self.longestValue).contains(value.count), samples[column]?.count ?? 0 < Self.sampleSize else {
            return
        }
        samples[column, default: []].insert(value)
        sampled.insert(value)
    }

    mutating func see(_ value: [UInt8], in column: Column) {
        if sampled.contains(value) { holdings[column, default: []].insert(value) }
    }

    /// The columns that this one repeats, and all that repeat it or one of those.
    func relatives(of column: Column, among others: Set<Column>) -> Set<Column> {
        let parents = others.filter { repeats(column, valuesOf: $0) }
        let sources = [column] + parents
        return parents.union(
            others.subtracting(parents).filter { other in sources.contains { repeats(other, valuesOf: $0) } })
    }

    /// An address, a code or a person's name, and not the word for a state, such as `UNKNOWN` or `In progress`.
    private static func isParticular(_ text: [UInt8]) -> Bool {
        text.contains { $0.isDigit || $0 == UInt8(ascii: "@") }
            || text.split(separator: 0x20).count { $0.first?.isUppercase == true && $0.last?.isUppercase == false } > 1
    }

    /// Numbers, dates and a few plain words agree by chance, so a column of those must also be named after the other, as `user_id` is.
    func repeats(_ column: Column, valuesOf other: Column) -> Bool {
        guard column != other, let values = samples[column], holdings[other]?.isSuperset(of: values) == true else {
            return false
        }
        let texts = values.filter { $0.count >= 6 && $0.count(where: \.isLetter) >= 3 }
        if texts.count >= 5 || texts.contains(where: Self.isParticular) { return true }
        let table = other.table.split(separator: UInt8(ascii: ".")).last ?? []
        let stem = column.name.dropLast(other.name.count + 1)
        return column.name.dropFirst(stem.count).elementsEqual("_".utf8 + other.name) && stem.count > 2
            && table.starts(with: stem.dropLast()) && table.count <= stem.count + 2
    }
}
