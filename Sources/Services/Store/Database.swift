package struct StoreError: Error, Equatable, CustomStringConvertible {
    package let description: String

    package init(_ description: String) { self.description = description }
}

package enum SQLValue: Equatable, Sendable {
    case null
    case integer(Int)
    case text(String)

    var integer: Int? { if case .integer(let value) = self { value } else { nil } }
    var text: String? { if case .text(let value) = self { value } else { nil } }
}

/// A driver. Queries keep to the SQL that SQLite and PostgreSQL share, with parameters `$1`, `$2` and so on;
/// the definitions of the tables are each driver's own.
package protocol Database: Sendable {
    /// It throws `StoreError`. That is not in its type, as Swift 6.3 crashes when it inlines such a function
    /// into another module.
    func query(_ sql: String, _ parameters: [SQLValue]) async throws -> [[SQLValue]]
}
