/// libopus, libvpx or libpng refused something.
package struct CodecError: Error, CustomStringConvertible {
    package let description: String

    init(_ description: String) { self.description = description }
}
