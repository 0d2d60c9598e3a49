import Testing

@testable import ScrubJayScan

@Suite struct TrialTests {
    private func check<Subject>(_ lists: [[Trial<Subject>]]) {
        for list in lists {
            for trial in list { #expect(list.first { $0.holds(trial.example()) }?.name == trial.name) }
        }
    }

    @Test func eachTrialOfAValueDecidesItsOwnExample() { check(ValueTrials.all + ReaderTrials.all) }
    @Test func eachTrialOfAMatchDecidesItsOwnExample() { check(MatchTrials.all) }
}
