import FoundationEssentials

/// An empty directory, which is deleted when this is released.
package final class ScratchDirectory: Sendable {
    private let url = FileManager.default.temporaryDirectory.appending(path: "martlet-test-\(UUID())")

    package init() throws {
        try FileManager.default.createDirectory(at: url, withIntermediateDirectories: true)
    }

    deinit { try? FileManager.default.removeItem(at: url) }

    package func path(_ name: String) -> String { url.appending(path: name).path(percentEncoded: false) }

    /// Returns the file's path.
    package func write(_ text: String, to name: String) throws -> String {
        try Data(text.utf8).write(to: url.appending(path: name))
        return path(name)
    }
}
