import Glibc
import MartletCore

/// One frame of the test pattern: a participant's colour, a moving square, a lamp that lights with the
/// tone's beep, and along the bottom 64 black or white cells that say whose frame it is, and which.
package struct Pattern: Hashable, Sendable {
    /// Frames are numbered by the calendar, so a frame's number says when it was made.
    package static let numbersASecond = 30
    /// The square's round takes four seconds, after which a looping pattern starts again.
    package static let loopLength = 4 * numbersASecond
    /// Half an hour, which fits 16 bits.
    private static let longLength = 1800 * numbersASecond

    package let signature: Signature
    /// Wraps at the end of the loop, or else every half hour.
    package let number: Int
    let isLooped: Bool

    /// The frame made `number` thirtieths of a second after 1970.
    package init(_ signature: Signature, number: Int, isLooped: Bool) {
        self.signature = signature
        self.number = number % (isLooped ? Self.loopLength : Self.longLength)
        self.isLooped = isLooped
    }

    /// How long after this frame was made `moment` is, counted from 1970. As numbers wrap, this is the
    /// answer that lies from a quarter of their span early, for clocks that differ, to three quarters late.
    package func age(at moment: Interval) -> Interval {
        let span = (isLooped ? Self.loopLength : Self.longLength) / Self.numbersASecond * 1_000_000
        let late = moment.microseconds - number * 1_000_000 / Self.numbersASecond + span / 4
        return .microseconds((late % span + span) % span - span / 4)
    }

    // MARK: Drawing

    private static let (columns, rows) = (32, 18)
    private static let cellCount = 2 * columns

    func draw(on picture: Picture) {
        for shape in scene { picture.fill(shape) }
        let code = code
        for index in 0..<Self.cellCount {
            picture.fill(Self.cell(index, colour: code >> index & 1 == 1 ? .white : .black))
        }
    }

    /// All but the cells, from back to front.
    private var scene: [Shape] {
        let hue = Double(signature.bits & 0xff) / 256 * 2 * .pi
        let colour = Shape.Colour(y: 105, u: UInt8(128 + 44 * cos(hue)), v: UInt8(128 + 44 * sin(hue)))
        let turn = Double(number % Self.loopLength) / Double(Self.loopLength) * 2 * .pi + hue
        let isLit = number % Self.numbersASecond * 1000 < Tone.beepLength.milliseconds * Self.numbersASecond
        return [
            Shape(x: 0, y: 0, width: 1, height: 1, colour: colour),
            Shape(x: 0.875, y: 0.06, width: 0.09, height: 0.16, colour: isLit ? .white : .black),
            Shape(
                x: 0.36 + 0.32 * sin(turn), y: 0.3 + 0.24 * sin(2 * turn), width: 0.135, height: 0.24,
                colour: .white),
        ]
    }

    private static func cell(_ index: Int, colour: Shape.Colour) -> Shape {
        let (width, height) = (1 / Double(columns), 1 / Double(rows))
        return Shape(
            x: Double(index % columns) * width, y: Double(rows - 2 + index / columns) * height, width: width,
            height: height, colour: colour)
    }

    /// 24 bits of signature, 16 of number, one for looping, and 23 that check those.
    private var code: UInt64 {
        let facts = UInt64(signature.bits) | UInt64(number) << 24 | (isLooped ? 1 << 40 : 0)
        var check = SeededRandom(seed: facts)
        return facts | check.next() << 41
    }

    // MARK: Reading

    /// Nil if the picture is no test pattern, or a damaged one.
    package init?(reading picture: Picture) {
        var code: UInt64 = 0
        var index = 0
        while index < Self.cellCount {
            let cell = Self.cell(index, colour: .black)
            let luma = picture.luma(x: (cell.left + cell.right) / 2, y: (cell.top + cell.bottom) / 2)
            if luma > 125 { code |= 1 &<< UInt64(index) }
            index += 1
        }
        self.init(
            Signature(bits: UInt32(truncatingIfNeeded: code)), number: Int(code >> 24 & 0xffff),
            isLooped: code >> 40 & 1 == 1)
        guard self.code == code, sceneIsShown(in: picture) else { return nil }
    }

    /// Looks at the middle of each shape, and at a row of points across the background that changes with
    /// each frame.
    private func sceneIsShown(in picture: Picture) -> Bool {
        func shows(_ shape: Shape, x: Double, y: Double) -> Bool {
            abs(picture.luma(x: x, y: y) - Int(shape.colour.y)) < 50
        }
        let scene = scene
        let (background, figures) = (scene[0], scene.dropFirst())
        let y = 0.05 + 0.07 * Double(number % 11)
        return figures.allSatisfy { shows($0, x: ($0.left + $0.right) / 2, y: ($0.top + $0.bottom) / 2) }
            && stride(from: 0.05, to: 1, by: 0.1).allSatisfy { x in
                // Coding blurs an edge, so points near one prove nothing.
                shows(background, x: x, y: y) || figures.contains { $0.contains(x: x, y: y, margin: 0.05) }
            }
    }
}
