import MartletCore
import MartletSimulator

/// An SVG of one viewer's link rate, estimate and layer, while the link falls and recovers.
struct Plot {
    private struct Sample {
        var time: Double
        var link: DataRate
        var estimate: DataRate
        /// Nil if nothing has played lately.
        var layer: Int?
    }

    private static let steps: [(rate: DataRate, seconds: Int)] = [
        (ChangingLink.wide, 10), (ChangingLink.narrow, 20), (ChangingLink.wide, 15), (.kilobits(1000), 15),
    ]
    private static let seconds = steps.reduce(0) { $0 + $1.seconds }

    private var samples: [Sample] = []

    init(seed: UInt64) throws {
        let call = try ChangingLink(seed: seed, hasBystander: true)
        for step in Self.steps {
            call.viewer.downlink.settings.rate = step.rate
            for _ in 0..<step.seconds * 10 {
                let now = call.stage.now
                let frame = call.viewer.video(from: call.publisher).last
                samples.append(
                    Sample(
                        time: (now - .zero).seconds, link: step.rate,
                        estimate: call.stage.simulation.estimate(for: call.viewer) ?? .zero,
                        layer: frame.flatMap { now - $0.at < .milliseconds(300) ? $0.layer : nil }))
                call.stage.run(for: .milliseconds(100))
            }
        }
    }

    var svg: String {
        var parts = [
            #"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 400" font-family="sans-serif" font-size="13">"#,
            "<title>Link rate, estimate and layer over time</title>",
            #"<rect width="800" height="400" fill="white"/>"#,
        ]
        for megabits in 0...4 { parts += gridLine("\(megabits) Mbit/s", at: y(.kilobits(megabits * 1000))) }
        parts += gridLine("frozen", at: y(layer: nil))
        for (index, layer) in Camera().layers.enumerated() {
            parts += gridLine("\(layer.size.height)p", at: y(layer: index))
        }
        for second in stride(from: 0, through: Self.seconds, by: 10) {
            parts.append(label("\(second) s", x: x(Double(second)), y: 388, anchor: "middle"))
        }
        parts += curve("link rate", colour: "#777", legendAt: 90) { y($0.link) }
        parts += curve("estimate", colour: "#0969da", legendAt: 180) { y($0.estimate) }
        parts += curve("layer played", colour: "#bc4c00", legendAt: 270) { y(layer: $0.layer) }
        return (parts + ["</svg>\n"]).joined(separator: "\n")
    }

    private func x(_ time: Double) -> Int { 80 + Int(time / Double(Self.seconds) * 700) }
    private func y(_ rate: DataRate) -> Int { 250 - rate.bitsPerSecond / 20_000 }
    private func y(layer: Int?) -> Int { 340 - (layer ?? -1) * 25 }

    private func label(_ text: String, x: Int, y: Int, anchor: String, colour: String = "#333") -> String {
        #"<text x="\#(x)" y="\#(y)" text-anchor="\#(anchor)" fill="\#(colour)">\#(text)</text>"#
    }

    private func gridLine(_ name: String, at y: Int) -> [String] {
        [##"<path d="M80 \##(y)H780" stroke="#e4e4e4"/>"##, label(name, x: 72, y: y + 4, anchor: "end")]
    }

    private func curve(_ name: String, colour: String, legendAt: Int, y: (Sample) -> Int) -> [String] {
        var path = "M\(x(0)) \(y(samples[0]))"
        for (before, sample) in zip(samples, samples.dropFirst()) where y(sample) != y(before) {
            path += "H\(x(sample.time))V\(y(sample))"
        }
        return [
            #"<path d="\#(path)H780" fill="none" stroke="\#(colour)" stroke-width="2"/>"#,
            label(name, x: legendAt, y: 24, anchor: "start", colour: colour),
        ]
    }
}
