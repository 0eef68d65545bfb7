/// Which way media flows, as seen by the writer of the description.
package enum Direction: String, CaseIterable, Sendable {
    case sendrecv, sendonly, recvonly, inactive

    package var sends: Bool { self == .sendrecv || self == .sendonly }
    package var receives: Bool { self == .sendrecv || self == .recvonly }

    /// The same flow, as the other end sees it.
    package var reversed: Direction {
        switch self {
        case .sendonly: .recvonly
        case .recvonly: .sendonly
        case .sendrecv, .inactive: self
        }
    }

    package init?(in attributes: Attributes) {
        guard let direction = Self.allCases.first(where: { attributes.contains($0.rawValue) }) else {
            return nil
        }
        self = direction
    }
}

/// A payload type with its `rtpmap`, `fmtp` and `rtcp-fb` lines.
package struct RTPFormat: Hashable, Sendable {
    package var payloadType: UInt8
    /// Such as `opus/48000/2`. Its letter case means nothing.
    package var encoding: String
    package var parameters: String?
    package var feedback: [String]

    package init(payloadType: UInt8, encoding: String, parameters: String? = nil, feedback: [String] = []) {
        self.payloadType = payloadType
        self.encoding = encoding
        self.parameters = parameters
        self.feedback = feedback
    }

    /// The encoding's name and clock rate, in lower case: `opus/48000`.
    package var nameAndRate: String {
        encoding.lowercased().parts(separatedBy: "/").prefix(2).joined(separator: "/")
    }

    /// The value of `name=value` among the parameters, in lower case.
    package func parameter(_ name: String) -> String? {
        for pair in (parameters ?? "").lowercased().parts(separatedBy: ";") {
            let sides = pair.parts(separatedBy: "=", maxSplits: 1).flatMap(\.words)
            if sides.count == 2, sides[0] == name { return sides[1] }
        }
        return nil
    }
}

/// An `extmap` line (RFC 8285 §5).
package struct ExtensionMapping: Hashable, Sendable {
    package var id: UInt8
    package var uri: String
    package var direction: Direction

    package init(id: UInt8, uri: String, direction: Direction = .sendrecv) {
        self.id = id
        self.uri = uri
        self.direction = direction
    }

    package init?(_ value: String) {
        let words = value.words
        let head = words.first?.parts(separatedBy: "/") ?? []
        guard words.count >= 2, let id = head.first.flatMap({ UInt8($0) }), id > 0,
            let direction = head.count > 1 ? Direction(rawValue: head[1]) : .sendrecv
        else { return nil }
        self.init(id: id, uri: words[1], direction: direction)
    }

    package var text: String {
        direction == .sendrecv ? "\(id) \(uri)" : "\(id)/\(direction.rawValue) \(uri)"
    }
}

extension MediaSection {
    /// The formats that have an `rtpmap`, the most preferred first.
    package var rtpFormats: [RTPFormat] {
        func byFormat(_ name: String) -> [String: [String]] {
            attributes.all(name).reduce(into: [:]) { table, value in
                let sides = value.parts(separatedBy: " ", maxSplits: 1)
                if sides.count == 2 { table[sides[0], default: []].append(sides[1]) }
            }
        }
        var encodings = byFormat("rtpmap")
        let parameters = byFormat("fmtp")
        let feedback = byFormat("rtcp-fb")
        return formats.compactMap { format in
            guard let type = UInt8(format), type < 128, String(type) == format,
                let encoding = encodings.removeValue(forKey: format)?.first
            else { return nil }
            return RTPFormat(
                payloadType: type, encoding: encoding, parameters: parameters[format]?.first,
                feedback: (feedback[format] ?? []) + (feedback["*"] ?? []))
        }
    }

    package mutating func add(_ format: RTPFormat) {
        let type = String(format.payloadType)
        formats.append(type)
        attributes.add("rtpmap", type + " " + format.encoding)
        if let parameters = format.parameters { attributes.add("fmtp", type + " " + parameters) }
        for kind in format.feedback { attributes.add("rtcp-fb", type + " " + kind) }
    }

    /// The `rid` of each simulcast stream (RFC 8853 §5.1), paused or not; of alternatives, the first.
    package func simulcastRids(sent: Bool) -> [String] {
        let words = attributes["simulcast"]?.words ?? []
        guard let list = zip(words, words.dropFirst()).first(where: { $0.0 == (sent ? "send" : "recv") })?.1
        else { return [] }
        return list.parts(separatedBy: ";").compactMap { stream in
            stream.parts(separatedBy: ",").first.map { String($0.drop { $0 == "~" }) }
        }
    }

    /// Each declared SSRC once, in order (RFC 5576 §4.1).
    package var ssrcs: [UInt32] {
        var seen = Set<UInt32>()
        return attributes.all("ssrc").compactMap { $0.words.first.flatMap { UInt32($0) } }
            .filter { seen.insert($0).inserted }
    }

    /// The members of each `ssrc-group` with these semantics, such as `FID`.
    package func ssrcGroups(_ semantics: String) -> [[UInt32]] {
        attributes.all("ssrc-group").map(\.words).filter { $0.first == semantics }
            .map { $0.dropFirst().compactMap { UInt32($0) } }
    }
}
