// swift-tools-version: 6.2
import PackageDescription

// Set this to the git URL of your copy of Martlet, or give it in the environment.
let martlet = Context.environment["MARTLET_GIT_URL"] ?? "file:///srv/git/martlet"

let package = Package(
    name: "QuickStart",
    dependencies: [.package(url: martlet, branch: "main")],
    targets: [
        .executableTarget(
            name: "quick-start", dependencies: [.product(name: "MartletClientLinux", package: "martlet")],
            path: "Sources")
    ]
)
