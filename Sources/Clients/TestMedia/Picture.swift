import CPNG
import CVPX
import Glibc
import MartletCore

/// A picture in I420 whose pixels belong to an encoder or a decoder, and last until that is next used.
package struct Picture {
    let image: vpx_image_t

    package var size: PictureSize {
        PictureSize(width: UInt16(clamping: image.d_w), height: UInt16(clamping: image.d_h))
    }

    /// The brightness at a point whose coordinates run from 0 to just under 1.
    func luma(x: Double, y: Double) -> Int {
        let (column, row) = (Int(x * Double(image.d_w)), Int(y * Double(image.d_h)))
        return Int(image.planes.0![row * Int(image.stride.0) + column])
    }

    func fill(_ shape: Shape) {
        fill(shape, in: image.planes.0!, stride: image.stride.0, shrunk: 1, with: shape.colour.y)
        fill(shape, in: image.planes.1!, stride: image.stride.1, shrunk: 2, with: shape.colour.u)
        fill(shape, in: image.planes.2!, stride: image.stride.2, shrunk: 2, with: shape.colour.v)
    }

    private func fill(
        _ shape: Shape, in plane: UnsafeMutablePointer<UInt8>, stride: Int32, shrunk: UInt32,
        with value: UInt8
    ) {
        let width = Double((image.d_w + shrunk - 1) / shrunk)
        let height = Double((image.d_h + shrunk - 1) / shrunk)
        let (left, right) = (Int((shape.left * width).rounded()), Int((shape.right * width).rounded()))
        var row = plane + Int((shape.top * height).rounded()) * Int(stride) + left
        let end = plane + Int((shape.bottom * height).rounded()) * Int(stride) + left
        while row < end {
            memset(row, Int32(value), right - left)
            row += Int(stride)
        }
    }

    package func writePNG(to path: String) throws(CodecError) {
        var png = png_image()
        (png.version, png.format) = (UInt32(PNG_IMAGE_VERSION), PNG_FORMAT_FLAG_COLOR)
        (png.width, png.height) = (image.d_w, image.d_h)
        guard png_image_write_to_file(&png, path, 0, rgb(), 0, nil) != 0 else {
            let cause = withUnsafeBytes(of: png.message) {
                String(decoding: $0.prefix { $0 != 0 }, as: UTF8.self)
            }
            throw CodecError("Cannot write \(path): \(cause)")
        }
    }

    /// By ITU-R BT.601, which VP8 uses (RFC 6386 §9.2).
    private func rgb() -> [UInt8] {
        var pixels: [UInt8] = []
        pixels.reserveCapacity(size.area * 3)
        for row in 0..<Int(image.d_h) {
            for column in 0..<Int(image.d_w) {
                let y = 298 * (Int(image.planes.0![row * Int(image.stride.0) + column]) - 16)
                let u = Int(image.planes.1![row / 2 * Int(image.stride.1) + column / 2]) - 128
                let v = Int(image.planes.2![row / 2 * Int(image.stride.2) + column / 2]) - 128
                pixels.append(UInt8(clamping: (y + 409 * v) >> 8))
                pixels.append(UInt8(clamping: (y - 100 * u - 208 * v) >> 8))
                pixels.append(UInt8(clamping: (y + 516 * u) >> 8))
            }
        }
        return pixels
    }
}

/// A rectangle of one colour, in coordinates that run from 0 to 1 whatever the picture's size.
struct Shape {
    struct Colour {
        static let white = Colour(y: 225, u: 128, v: 128)
        static let black = Colour(y: 25, u: 128, v: 128)

        var y: UInt8
        var u: UInt8
        var v: UInt8
    }

    let left: Double
    let top: Double
    let right: Double
    let bottom: Double
    let colour: Colour

    init(x: Double, y: Double, width: Double, height: Double, colour: Colour) {
        (left, top, right, bottom) = (x, y, min(x + width, 1), min(y + height, 1))
        self.colour = colour
    }

    func contains(x: Double, y: Double, margin: Double) -> Bool {
        x >= left - margin && x <= right + margin && y >= top - margin && y <= bottom + margin
    }
}
