/// The end of a `sanitize` run: its closing scan and its receipt.
///
/// It is made while planning, since the known values and the signing key may come from a pipe.
struct Handoff: Sendable {
    let receipt: ReceiptWriter?
    let finder: LeakFinder

    /// The changes are made by now, so a failure becomes part of the report.
    func complete(_ report: inout Report, in container: Container, meter: Meter) {
        let root = container.root
        do {
            let skipped = try Receipt.inside(root, paths: report.plan.options.receiptPaths)
            report.scan = try TreeScan(
                of: root, with: finder, skipping: skipped, entersTransparentDirectories: true, meter: meter
            ).run()
        } catch {
            report.scan = ScanReport(unreadable: [Problem(path: ".", error: ScrubJayError(error))])
        }
        do {
            try receipt?.write(report, container: container, meter: meter)
        } catch {
            let path = report.plan.options.receipt?.bytePath ?? ""
            report.plan.steps.append(
                Plan.Step(skipping: path, "the receipt was to be written", error: ScrubJayError(error)))
        }
    }
}
