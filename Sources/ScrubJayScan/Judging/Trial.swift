/// One question about a value. A value is judged by a list of them, in which the first that holds gives its rating.
struct Trial<Subject: Sendable>: Sendable {
    enum Rating: Sendable {
        case nothing
        /// It may be a secret: `medium`.
        case doubtful
        /// It has its rule's own severity.
        case sure
        /// Sure if the condition holds too, and otherwise doubtful.
        case sureIf(@Sendable (Subject) -> Bool)
    }

    let name: String
    let rating: Rating
    /// A value for which this is the first trial of its list that holds. A test checks that.
    let example: @Sendable () -> Subject
    let holds: @Sendable (Subject) -> Bool

    init(
        _ name: String, is rating: Rating, like example: @autoclosure @escaping @Sendable () -> Subject,
        if holds: @escaping @Sendable (Subject) -> Bool = { _ in true }
    ) {
        self.name = name
        self.rating = rating
        self.example = example
        self.holds = holds
    }
}

extension Array {
    /// Nil if the value is nothing, or if no trial holds.
    func severity<Subject>(of subject: Subject, ifSure sure: Severity) -> Severity? where Element == Trial<Subject> {
        switch first(where: { $0.holds(subject) })?.rating {
        case nil, .nothing: nil
        case .doubtful: .medium
        case .sure: sure
        case .sureIf(let condition): condition(subject) ? sure : .medium
        }
    }
}
