/// A wrong command line, variable or settings file. The program exits 2.
package struct UsageError: Error, Equatable, CustomStringConvertible {
    package let description: String

    package init(_ description: String) { self.description = description }
}

/// What help, the manual and the readers need to know of a setting, whatever its type.
package struct SettingEntry: Sendable {
    /// As a key of the YAML file. The flag is `--name`.
    package let name: String
    /// What help shows after the flag; nil for a switch, which takes no value.
    package let placeholder: String?
    package let isRepeatable: Bool
    /// The default, in words.
    package let fallback: String
    package let help: String
    let check: @Sendable (String) throws(UsageError) -> Void

    package var variable: String { "MARTLET_" + String(name.uppercased().map { $0 == "-" ? "_" : $0 }) }
    package var usage: String { "--\(name)" + (placeholder.map { " \($0)" } ?? "") }
}

/// A setting that `Settings` gives as a `Value`.
package struct Setting<Value: Sendable>: Sendable {
    package let entry: SettingEntry
    /// From the texts that were given, each of which has passed `entry.check`.
    let value: @Sendable ([String]) -> Value

    private init<Item>(
        _ name: String, _ format: Format<Item>, isRepeatable: Bool = false, fallback: String, help: String,
        combine: @escaping @Sendable ([Item]) -> Value
    ) {
        entry = SettingEntry(
            name: name, placeholder: format.placeholder, isRepeatable: isRepeatable, fallback: fallback,
            help: help, check: { text throws(UsageError) in _ = try format.read(text) })
        value = { combine($0.compactMap { try? format.read($0) }) }
    }

    /// One with a fixed default, which is written as a user would write it.
    package init(_ name: String, _ format: Format<Value>, default text: String, _ help: String) {
        guard let standard = try? format.read(text) else {
            preconditionFailure("--\(name) has a bad default")
        }
        self.init(name, format, fallback: text, help: help) { $0.last ?? standard }
    }

    /// One that is nil unless given. `otherwise` says what happens then.
    package init<Item>(_ name: String, _ format: Format<Item>, otherwise: String = "none", _ help: String)
    where Value == Item? {
        self.init(name, format, fallback: otherwise, help: help) { $0.last }
    }

    /// One that may be repeated, or given as a list with commas.
    package init<Item>(_ name: String, each format: Format<Item>, otherwise: String = "none", _ help: String)
    where Value == [Item] {
        self.init(name, format, isRepeatable: true, fallback: otherwise, help: help) { $0 }
    }
}
