import ScrubJayFiles
import ScrubJayTrees

/// What a running container sees of the members of an image's layers, on all of the image's platforms.
package struct ContainerView {
    /// For each layer, the images that it is in, with its place there.
    private var stacks: [BytePath: [(stack: LayerStack, number: Int)]] = [:]

    /// It knows only the members that `isAsked` accepts, so that it does not grow with the others.
    package init(
        of image: Image, layers: [BytePath: ArchiveScan], about isAsked: (ListedMember, ArchiveScan) throws -> Bool
    ) throws {
        for manifest in image.manifests {
            let scans = manifest.layers.map { layers[$0] }
            let stack = try LayerStack(scans.map { $0?.members }) { member, number in
                try scans[number].map { try isAsked(member, $0) } ?? false
            }
            for (number, name) in manifest.layers.enumerated() { stacks[name, default: []].append((stack, number)) }
        }
    }

    func number(ofLayer name: BytePath) -> Int? { stacks[name]?.first?.number }

    /// Whether no container can reach it.
    package func hides(_ member: ListedMember, inLayer name: BytePath) -> Bool {
        stacks[name]?.allSatisfy { $0.stack.hides(member.name, index: member.index, inLayer: $0.number) } == true
    }

    /// Whether something would show in its place, were it simply left out.
    package func shadows(_ member: ListedMember, inLayer name: BytePath) -> Bool {
        stacks[name]?.contains { $0.stack.shadows(member, inLayer: $0.number) } == true
    }
}
