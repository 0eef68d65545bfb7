import MartletCore
import MartletMessages
import MartletRTP
import MartletTransport

/// Which encoding each of a publisher's SSRCs belongs to.
///
/// What the offer does not declare is learnt from a packet's mid and rid (RFC 8843 §9.2, RFC 8852 §3), and
/// remembered, since browsers soon stop sending them.
struct StreamBindings: ~Copyable {
    struct Stream {
        let ssrc: UInt32
        unowned(unsafe) let publication: Publication
        unowned(unsafe) let encoding: Encoding
        let isRepair: Bool
    }

    /// Bounds the work that a publisher can cause by changing an SSRC over and over.
    private static let minimumLifetime = Interval.seconds(1)
    /// Those of four m-lines in use, and of as many that are inactive.
    private static let rememberedEncodings = 8 * SourceDescription.maximumEncodings

    private var streams: [Stream] = []
    private var earlier: [(mid: String, encoding: SourceDescription.Encoding)] = []

    subscript(ssrc: UInt32) -> Stream? { streams.first { $0.ssrc == ssrc } }

    mutating func replace(_ former: [Publication], with publications: [Publication], transport: PeerTransport)
    {
        // An m-line that changes, or comes back from being inactive, goes on with the same SSRCs, and the
        // sender will not say so.
        for publication in former {
            let mid = publication.description.mid
            earlier.removeAll { $0.mid == mid }
            earlier += zip(publication.encodings, publication.description.encodings).map {
                (mid, .init(rid: $1.rid, ssrc: $0.ssrc, rtxSSRC: $0.rtxSSRC))
            }
        }
        earlier = earlier.suffix(Self.rememberedEncodings)
        for publication in publications {
            for (encoding, declared) in zip(publication.encodings, publication.description.encodings) {
                let match = earlier.first {
                    $0.mid == publication.description.mid && $0.encoding.rid == declared.rid
                }
                guard encoding.ssrc == nil, let match else { continue }
                (encoding.ssrc, encoding.rtxSSRC) = (match.encoding.ssrc, match.encoding.rtxSSRC)
            }
        }
        rebuild(from: publications, transport: transport)
    }

    mutating func find(
        _ packet: RTPPacket, among publications: [Publication], transport: PeerTransport, now: Instant
    ) -> Stream? {
        let ssrc = packet.header.ssrc
        if let known = self[ssrc] { return known }
        guard ssrc != 0, let publication = publications.first(where: { Self.publication($0, has: packet) })
        else {
            return nil
        }
        let extensions = packet.extensions(ids: publication.description.extensions)
        let isRepair = packet.header.payloadType == publication.description.format.rtxPayloadType
        let rid = extensions.repairedRid.isEmpty ? extensions.rid : extensions.repairedRid
        let named = publication.encodings.first { $0.rid?.bytes.elementsEqual(rid) ?? true }
        guard var encoding = named else { return nil }

        if (isRepair ? encoding.rtxSSRC : encoding.ssrc) != nil {
            // Only a packet that names its m-line may take the place of a known stream.
            guard !extensions.mid.isEmpty, now - encoding.createdAt >= Self.minimumLifetime else {
                return nil
            }
            if !isRepair { encoding = publication.renew(encoding, now: now) }
        }
        if isRepair { encoding.rtxSSRC = ssrc } else { encoding.ssrc = ssrc }
        rebuild(from: publications, transport: transport)
        return self[ssrc]
    }

    private static func publication(_ publication: Publication, has packet: RTPPacket) -> Bool {
        let mid = packet.extensions(ids: publication.description.extensions).mid
        return publication.description.format.knows(packet.header.payloadType)
            && (mid.isEmpty || mid.elementsEqual(publication.mid.bytes))
    }

    private mutating func rebuild(from publications: [Publication], transport: PeerTransport) {
        let former = streams.map(\.ssrc)
        streams = publications.flatMap { publication in
            publication.encodings.flatMap { encoding in
                [(encoding.ssrc, false), (encoding.rtxSSRC, true)].compactMap { ssrc, isRepair in
                    ssrc.map {
                        Stream(ssrc: $0, publication: publication, encoding: encoding, isRepair: isRepair)
                    }
                }
            }
        }
        for ssrc in former where self[ssrc] == nil { transport.forget(incomingSSRC: ssrc) }
    }
}

extension PayloadFormat {
    func knows(_ type: UInt8) -> Bool {
        type == payloadType || type == rtxPayloadType || type == redPayloadType
    }
}
