import Glibc

/// Writes to standard error, one line an entry. Never call it on the packet path, or with a secret.
package enum Log {
    package static func info(_ message: String, _ fields: KeyValuePairs<String, String> = [:]) {
        write("info", message, fields)
    }

    package static func warning(_ message: String, _ fields: KeyValuePairs<String, String> = [:]) {
        write("warning", message, fields)
    }

    /// Users' text belongs in `fields`, whose values are quoted and escaped so that they cannot forge a line.
    private static func write(_ level: String, _ message: String, _ fields: KeyValuePairs<String, String>) {
        var line = "\(level): \(message)" + fields.map { " \($0)=\($1.debugDescription)" }.joined() + "\n"
        line.withUTF8 { _ = Glibc.write(STDERR_FILENO, $0.baseAddress, $0.count) }
    }
}
