/// The text of an error. The first path that is interpolated into it is its subject.
package struct Message: ExpressibleByStringInterpolation, StringInterpolationProtocol, Sendable {
    package private(set) var text: String = ""
    package private(set) var subject: BytePath?

    package init(stringLiteral value: String) { text = value }
    package init(stringInterpolation: Message) { self = stringInterpolation }
    package init(literalCapacity: Int, interpolationCount: Int) {}

    package mutating func appendLiteral(_ literal: String) { text += literal }
    package mutating func appendInterpolation(_ value: some Any) { text += "\(value)" }

    package mutating func appendInterpolation(_ path: BytePath) {
        text += path.description
        subject = subject ?? path
    }

    package mutating func appendInterpolation(_ other: Message) {
        text += other.text
        subject = subject ?? other.subject
    }
}
