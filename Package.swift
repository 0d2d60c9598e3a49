// swift-tools-version: 6.0
import PackageDescription

let package: Package = Package(
    name: "scrubjay",
    products: [
        // The first re-exports the others.
        .library(
            name: "ScrubJay",
            targets: [
                "ScrubJay", "ScrubJayFiles", "ScrubJayWipe", "ScrubJayVault", "ScrubJayScan", "ScrubJayPolicy",
                "ScrubJayFindings", "ScrubJayProtect", "ScrubJayHandoff",
            ]),
        .executable(name: "scrubjay", targets: ["ScrubJayCLI"]),
    ],
    targets: [
        .target(name: "CWipe", path: "CWipe", linkerSettings: [.linkedLibrary("crypto")]),
        .target(name: "CScrubJayShim"),
        .systemLibrary(name: "CScrubJayCrypto", providers: [.apt(["libssl-dev"])]),
        .systemLibrary(name: "CScrubJaySQLite", providers: [.apt(["libsqlite3-dev"])]),
        .systemLibrary(name: "CScrubJayZlib", providers: [.apt(["zlib1g-dev"])]),
        .systemLibrary(name: "CScrubJayPCRE2", providers: [.apt(["libpcre2-dev"])]),
        .systemLibrary(name: "CScrubJayUnicode", providers: [.apt(["libutf8proc-dev"])]),
        .systemLibrary(name: "CScrubJayYAML", providers: [.apt(["libyaml-dev"])]),
        .systemLibrary(name: "CScrubJayExpat", providers: [.apt(["libexpat1-dev"])]),
        .systemLibrary(
            name: "CScrubJayArchive",
            providers: [
                .apt([
                    "libarchive-dev", "liblzma-dev", "libzstd-dev", "libbz2-dev", "nettle-dev", "liblz4-dev",
                    "libsnappy-dev", "libbrotli-dev",
                ])
            ]),
        .systemLibrary(name: "CScrubJayLanes"),
        .target(name: "CScrubJayTOML", cxxSettings: [.define("NDEBUG")]),
        .target(name: "ScrubJayFiles", dependencies: ["CScrubJayShim"]),
        .target(name: "ScrubJayWipe", dependencies: ["CWipe", "ScrubJayFiles"]),
        .target(
            name: "ScrubJayFormats",
            dependencies: [
                "CScrubJayExpat", "CScrubJayTOML", "CScrubJayUnicode", "CScrubJayYAML", "CScrubJayZlib",
                "ScrubJayFiles",
            ]),
        .target(
            name: "ScrubJayVault",
            dependencies: [
                "CScrubJayCrypto", "CScrubJaySQLite", "CScrubJayShim", "ScrubJayFiles", "ScrubJayWipe",
                "ScrubJayFormats",
            ]),
        .target(
            name: "ScrubJayTrees",
            dependencies: ["CScrubJayArchive", "ScrubJayFiles", "ScrubJayFormats", "ScrubJayVault"]),
        .target(
            name: "ScrubJayScan",
            dependencies: ["CScrubJayLanes", "CScrubJayPCRE2", "ScrubJayTrees"]),
        .target(name: "ScrubJayPolicy", dependencies: ["ScrubJayScan"]),
        .target(name: "ScrubJayFindings", dependencies: ["ScrubJayPolicy"]),
        .target(name: "ScrubJayProtect", dependencies: ["ScrubJayFindings"]),
        .target(name: "ScrubJayHandoff", dependencies: ["ScrubJayProtect"]),
        .target(name: "ScrubJay", dependencies: ["ScrubJayHandoff"]),
        // For the command only, so that it puts no symbol into an app.
        .target(name: "CScrubJayOldGlibc", publicHeadersPath: "."),
        .executableTarget(name: "ScrubJayCLI", dependencies: ["CScrubJayOldGlibc", "ScrubJay", "ScrubJayFormats"]),
        .target(name: "ScrubJayTestSupport", dependencies: ["ScrubJayFiles"], path: "Tests/Support"),
        .executableTarget(
            name: "ScrubJayFuzz", dependencies: ["ScrubJay"], path: "Tests/Fuzz", exclude: ["run", "seeds.py"]),
        .testTarget(name: "FormatsTests", dependencies: ["ScrubJayFormats", "ScrubJayTestSupport"]),
        .testTarget(name: "ScanTests", dependencies: ["CScrubJaySQLite", "ScrubJayScan", "ScrubJayTestSupport"]),
        .testTarget(name: "VaultTests", dependencies: ["ScrubJayVault", "ScrubJayTestSupport"]),
        .testTarget(name: "LibraryTests", dependencies: ["ScrubJay", "ScrubJayTestSupport"]),
        .testTarget(name: "DatabaseTests", dependencies: ["ScrubJayVault", "ScrubJayTestSupport"]),
    ],
    cxxLanguageStandard: .cxx17
)
