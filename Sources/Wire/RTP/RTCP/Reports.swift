import MartletCore

/// Ties a stream's RTP clock to its sender's wall clock (RFC 3550 §6.4.1).
package struct SenderReport: Hashable, Sendable {
    package var ssrc: UInt32
    package var time: NTPTime
    package var timestamp: RTPTimestamp
    package var packetCount: UInt32
    package var byteCount: UInt32

    package init(ssrc: UInt32, time: NTPTime, timestamp: RTPTimestamp, packetCount: UInt32, byteCount: UInt32)
    {
        self.ssrc = ssrc
        self.time = time
        self.timestamp = timestamp
        self.packetCount = packetCount
        self.byteCount = byteCount
    }
}

/// What a receiver says of one stream (RFC 3550 §6.4.1).
package struct ReportBlock: Hashable, Sendable {
    package static let size = 24

    package var ssrc: UInt32
    /// Of 256, since the last report.
    package var fractionLost: UInt8 = 0
    package var totalLost = 0
    package var highestSequence: UInt32 = 0
    package var jitter: UInt32 = 0
    /// The compact time of the last sender report, or 0 if there was none.
    package var lastReport: UInt32 = 0
    /// Since that report, 65,536 to the second.
    package var delaySinceReport: UInt32 = 0

    package init(ssrc: UInt32) { self.ssrc = ssrc }

    init(_ bytes: Bytes) {
        ssrc = bytes.uint32(at: 0)
        fractionLost = bytes.uint8(at: 4)
        totalLost = Int(Int32(truncatingIfNeeded: bytes.uint32(at: 4) << 8) >> 8)
        highestSequence = bytes.uint32(at: 8)
        jitter = bytes.uint32(at: 12)
        lastReport = bytes.uint32(at: 16)
        delaySinceReport = bytes.uint32(at: 20)
    }

    /// Nil if the block answers no sender report, or gives a time below zero or above ten seconds.
    package func roundTrip(arrivingAt now: NTPTime) -> Interval? {
        let units = Int(now.compact &- lastReport &- delaySinceReport)
        return lastReport != 0 && units < 10 << 16 ? .microseconds((units * 1_000_000) >> 16) : nil
    }
}

extension ByteWriter {
    package mutating func append(_ report: SenderReport) {
        appendRTCP(.senderReport, count: 0) {
            $0.append(report.ssrc)
            $0.append(report.time.rawValue)
            $0.append(report.timestamp.rawValue)
            $0.append(report.packetCount)
            $0.append(report.byteCount)
        }
    }

    /// One block a report keeps the writer simple, and costs eight bytes a stream.
    package mutating func appendReceiverReport(from sender: UInt32, _ block: ReportBlock? = nil) {
        appendRTCP(.receiverReport, count: block == nil ? 0 : 1) {
            $0.append(sender)
            guard let block else { return }
            let lost = UInt32(truncatingIfNeeded: min(max(block.totalLost, -0x80_0000), 0x7f_ffff))
            $0.append(block.ssrc)
            $0.append(UInt32(block.fractionLost) << 24 | lost & 0xff_ffff)
            $0.append(block.highestSequence)
            $0.append(block.jitter)
            $0.append(block.lastReport)
            $0.append(block.delaySinceReport)
        }
    }

    /// A source description that holds only the CNAME (RFC 3550 §6.5.1).
    package mutating func appendCNAME(_ name: Bytes, of ssrc: UInt32) {
        let name = name.part(from: 0, length: 255)
        appendRTCP(.sourceDescription, count: 1) {
            $0.append(ssrc)
            $0.append(UInt8(1))
            $0.append(UInt8(name.count))
            $0.append(bytes: name)
            $0.append(UInt8(0))
        }
    }
}
