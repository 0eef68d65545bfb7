/// Why a connection could not be made, or did not last.
package struct NetworkError: Error, Equatable, CustomStringConvertible {
    package let description: String

    package init(_ description: String) { self.description = description }
}
