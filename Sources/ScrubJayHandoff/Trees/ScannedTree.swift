import ScrubJayFindings
import ScrubJayTrees

/// A tree whose files can be asked for their findings.
protocol ScannedTree: FileTree {
    func vantage(of file: Source) throws -> Vantage
}
