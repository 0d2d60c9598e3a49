import Glibc

package enum InternetAddress {
    /// The 16 bytes of an IPv6 address. Nil if the text is none.
    package static func version6(_ text: [UInt8]) -> [UInt8]? {
        var address = [UInt8](repeating: 0, count: 16)
        return BytePath(bytes: text).withCString { inet_pton(AF_INET6, $0, &address) } == 1 ? address : nil
    }
}
