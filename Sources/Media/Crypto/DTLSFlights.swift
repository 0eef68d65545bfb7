import MartletCore

/// What a DTLS session has to send: now, and again if no answer comes.
///
/// A repeated flight needs new record numbers, so only OpenSSL can write it, and OpenSSL does that by the
/// machine's clock. To repeat by the caller's clock instead, its timer is made to expire at once, several times
/// over, and the repeats are kept here until each is due.
struct DTLSFlights {
    typealias Flight = [[UInt8]]

    /// Fits every path that WebRTC runs on, through TURN and tunnels too.
    static let maximumDatagramSize = 1200
    /// OpenSSL gives up after twelve.
    private static let repeatCount = 10
    /// Shorter than the second of RFC 6347 §4.2.4.1, as in browsers: someone is waiting for a picture.
    private static let firstWait = Interval.milliseconds(200)
    private static let longestWait = Interval.seconds(3)

    private(set) var nextRepeat = Instant.distantFuture
    private var ready: Flight = []
    private var repeats: [Flight] = []
    private var isWritingRepeats = false
    private var wait = firstWait

    /// Takes whole records from OpenSSL, and packs them into as few datagrams as hold them.
    mutating func write(_ records: Bytes) {
        func pack(into flight: inout Flight) {
            if let last = flight.last, last.count + records.count <= Self.maximumDatagramSize {
                flight[flight.count - 1] += records
            } else {
                flight.append(Array(records))
            }
        }
        if isWritingRepeats { pack(into: &repeats[repeats.count - 1]) } else { pack(into: &ready) }
    }

    /// OpenSSL begins a flight that needs an answer, or repeats it. Returns the microseconds it is to wait.
    mutating func timerStarted(isFirst: Bool, now: Instant) -> UInt32 {
        isWritingRepeats = !isFirst
        if isFirst {
            repeats = []
            wait = Self.firstWait
            nextRepeat = now + wait
        } else {
            repeats.append([])
        }
        return repeats.count < Self.repeatCount ? 1 : .max
    }

    /// OpenSSL has returned, so whatever it writes next is no repeat.
    mutating func stepEnded() { isWritingRepeats = false }

    mutating func stopRepeating() {
        isWritingRepeats = false
        repeats = []
        nextRepeat = .distantFuture
    }

    mutating func takeDue(now: Instant) -> Flight {
        defer { ready = [] }
        guard now >= nextRepeat else { return ready }
        wait = min(wait * 2, Self.longestWait)
        nextRepeat = now + wait
        // The last is kept: an old record number is still new to a peer that has received nothing.
        return ready + (repeats.count > 1 ? repeats.removeFirst() : repeats.first ?? [])
    }
}
