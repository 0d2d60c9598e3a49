/// The structure of an `NSKeyedArchiver` property list.
package enum KeyedArchive {
    /// For each of the archive's objects that has one, a wanted key by which it is reached. The contents of a string,
    /// data or array object are reached by that object's key. References are never expanded, so cycles do no harm.
    package static func labels(for objects: [Node], top: Node?, where isWanted: ([UInt8]) -> Bool) -> [Int: [UInt8]] {
        var labels: [Int: [UInt8]] = [:]
        var pending: [Int] = []
        func index(_ reference: Node) -> Int? {
            let number: Node? = reference.kind == .uid ? reference : reference["CF$UID"]
            return number.flatMap { Int($0.bytes.lossyText) }.flatMap { objects.indices.contains($0) ? $0 : nil }
        }
        func label(_ reference: Node, _ key: [UInt8]) {
            guard let index = index(reference), labels[index] == nil, isWanted(key) else { return }
            labels[index] = key
            pending.append(index)
        }
        for object in objects + [top].compactMap(\.self) where object.kind == .dictionary {
            for field in object.children where !field.key.starts(with: "NS.".utf8) { label(field, field.key) }
            for (key, value) in zip(object["NS.keys"]?.children ?? [], object["NS.objects"]?.children ?? []) {
                guard let key = index(key).map({ objects[$0] }) else { continue }
                label(value, (key["NS.string"] ?? key).bytes)
            }
        }
        while let next = pending.popLast() {
            guard let key = labels[next], objects[next]["NS.keys"] == nil else { continue }
            for field in objects[next].children where field.key.starts(with: "NS.".utf8) {
                for reference in field.kind == .array ? field.children : [field] { label(reference, key) }
            }
        }
        return labels
    }
}
