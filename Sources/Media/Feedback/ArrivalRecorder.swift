import MartletCore
import MartletRTP

/// Notes when each packet of a connection arrived, and tells the sender by transport-wide feedback.
package struct ArrivalRecorder: ~Copyable {
    /// Browsers send feedback at this pace themselves, and tune their estimators for it.
    package static let reportInterval = Interval.milliseconds(50)

    struct Arrival {
        var number = Int.min
        var time = Instant.zero
    }

    /// Holds one interval of a 200 Mbit/s sender.
    private let arrivals = WrappingTable(repeating: Arrival(), capacity: 1024)
    private var unreported: Range<Int>?
    private var serial: UInt8 = 0

    package init() {}

    package var hasNews: Bool { unreported?.isEmpty == false }

    package mutating func record(_ sequence: SequenceNumber, arrival: Instant) {
        let known = unreported ?? Int(sequence.rawValue)..<Int(sequence.rawValue)
        let number = sequence.extended(near: known.upperBound)
        guard number > known.upperBound - arrivals.capacity, arrivals[number].number != number else { return }
        arrivals[number] = Arrival(number: number, time: arrival)
        // A latecomer is reported again with those after it, so that the sender does not count it lost.
        let end = max(known.upperBound, number + 1)
        unreported = max(min(known.lowerBound, number), end - arrivals.capacity)..<end
    }

    /// Writes as much as fits; `hasNews` says whether more is left.
    package mutating func writeFeedback(to writer: inout ByteWriter, from sender: UInt32, about ssrc: UInt32)
    {
        guard let numbers = unreported, !numbers.isEmpty else { return }
        let reported = writer.appendTransportFeedback(
            from: sender, about: ssrc, serial: serial, numbers: numbers
        ) {
            arrivals[$0].number == $0 ? arrivals[$0].time : nil
        }
        if reported > 0 { serial &+= 1 }
        unreported = numbers.dropFirst(reported)
    }
}
