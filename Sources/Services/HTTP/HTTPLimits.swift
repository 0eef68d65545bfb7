import MartletCore

/// How much a peer may send, and how long it may take.
package struct HTTPLimits: Sendable {
    /// For a body or a WebSocket message. An answer for 25 seats with every codec is some 150 kB.
    package var messageSize = 1 << 20
    /// What a peer may leave unread before it is cut off. Skipping messages instead would corrupt its state.
    /// The roster of a full room, with the most metadata, is some 5 MB.
    package var backlog = 8 << 20
    /// Each takes a file descriptor, and the rest of the process needs some too.
    package var connections = 50_000
    /// From connecting, or from a request's first byte, to its last.
    package var requestTime = Interval.seconds(15)
    /// Longer than the 60 s for which load balancers commonly keep a connection, so that they close first.
    package var idleTime = Interval.seconds(75)
    /// Well inside those 60 s.
    package var pingInterval = Interval.seconds(20)
    /// How long after a ping a silent WebSocket is given up.
    package var pongTime = Interval.seconds(10)

    package init() {}
}
