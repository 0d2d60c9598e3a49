// swift-tools-version: 6.0
import PackageDescription

let package: Package = Package(
    name: "notes",
    dependencies: [.package(name: "scrubjay", path: "../..")],
    targets: [.executableTarget(name: "notes", dependencies: [.product(name: "ScrubJay", package: "scrubjay")])]
)
