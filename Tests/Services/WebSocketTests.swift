import Glibc
import MartletCore
import MartletTestSupport
import Testing

@testable import MartletHTTP

@Suite(.timeLimit(.minutes(1))) struct WebSocketTests {
    /// With the key of RFC 6455 §1.3.
    private static let handshake = Array(
        """
        GET /socket HTTP/1.1\r\nUpgrade: WebSocket\r\nConnection: keep-alive, Upgrade\r\n\
        Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Version: 13\r\n\r\n
        """.utf8)

    @Test func fragmentsAroundAPingMakeOneMessage() async throws {
        let frames = [UInt8](hex: "0181 00000000 61  8981 00000000 70  8081 00000000 62")
        let testbed = try HTTPTestbed {
            ($0.pingInterval, $0.pongTime) = (.milliseconds(300), .milliseconds(10))
        }
        let reply = try await testbed.exchange(Self.handshake + frames)
        #expect(reply.contains(Array("s3pPLMBiTxaQ9kYGzzhZRbK+xOo=".utf8)))
        // The pong, the echo, and then the server's own ping, which goes unanswered.
        #expect(reply.suffix(9).elementsEqual([UInt8](hex: "8a0170 81026162 8900")))
        #expect(
            await testbed.closures.first()
                == WebSocket.Closure(code: nil, reason: "The peer did not answer a ping"))
    }

    @Test(arguments: [
        ("8101 61", 1002), ("8281 00000000 61", 1003), ("8181 00000000 ff", 1007),
        ("81ff 0000000100000000 00000000 61", 1009), ("8882 00000000 03e8", 1000),
    ])
    func aFrameThatEndsTheSocketGetsItsCloseCode(frame: String, code: UInt16) async throws {
        let testbed = try HTTPTestbed()
        let reply = try await testbed.exchange(Self.handshake + [UInt8](hex: frame))
        let close = Array(reply.drop { $0 != 0x88 })
        #expect(close.withUnsafeBytes { $0.uint16(at: 2) } == code)
        #expect(await testbed.closures.first()?.code == code)
    }

    @Test func whatWasSentBeforeClosingArrivesInOrder() async throws {
        let testbed = try HTTPTestbed()
        let (socket, messages) = try await testbed.openWebSocket()
        let sent = (0..<500).map(String.init) + [""]
        testbed.queue.async { for text in sent { socket.send(text) } }
        #expect(await messages.prefix(sent.count).reduce(into: []) { $0.append($1) } == sent)
        testbed.queue.async { socket.close(.goingAway, reason: String(repeating: "é", count: 100)) }
        let expected = WebSocket.Closure(code: 1001, reason: String(repeating: "é", count: 61))
        #expect(await testbed.closures.first() == expected)
    }

    @Test func aPeerThatStopsReadingIsClosedAndTheOthersMissNothing() async throws {
        let testbed = try HTTPTestbed { $0.backlog = 500_000 }
        let stalled = try Endpoint(url: "http://127.0.0.1:\(testbed.port)").connect()
        #expect(send(stalled.number, Self.handshake, Self.handshake.count, 0) == Self.handshake.count)
        let (_, messages) = try await testbed.openWebSocket()

        // More than the kernel's buffers on loopback and the backlog together.
        let filler = String(repeating: "a", count: 100_000)
        for number in 0..<120 {
            testbed.broadcast("\(number) \(filler)")
            #expect(await messages.first()?.hasPrefix("\(number) ") == true)
        }
        #expect(await testbed.closures.first()?.reason == "The peer left more than 500000 bytes unread")
        withExtendedLifetime(stalled) {}
    }

    @Test func aPeerThatKeepsSendingAndDoesNotReadIsClosedEarly() async throws {
        let testbed = try HTTPTestbed()
        let socket = try Endpoint(url: "http://127.0.0.1:\(testbed.port)").connect()
        #expect(send(socket.number, Self.handshake, Self.handshake.count, 0) == Self.handshake.count)
        var first: UInt8 = 0
        #expect(recv(socket.number, &first, 1, 0) == 1)
        testbed.broadcast(String(repeating: "a", count: 6_000_000))
        // A round trip on another socket, by the end of which the server has tried to write that.
        _ = try await testbed.exchange(text: "GET / HTTP/1.0\r\n\r\n")

        let frames = Array(repeatElement([UInt8](hex: "8181 00000000 61"), count: 1001).joined())
        #expect(send(socket.number, frames, frames.count, 0) == frames.count)
        #expect(await testbed.closures.first()?.reason == "The peer keeps sending, and does not read")
        withExtendedLifetime(socket) {}
    }

    @Test func aClientSaysWhyItCouldNotOpenOne() async throws {
        let testbed = try HTTPTestbed()
        let url = "ws://127.0.0.1:\(testbed.port)/other"
        await #expect(throws: NetworkError("\(url) is not a WebSocket: it answered 200")) {
            try await testbed.openWebSocket(url)
        }
        await #expect(throws: NetworkError("ftp://a is not an http, https, ws or wss URL")) {
            try await testbed.openWebSocket("ftp://a")
        }
    }
}
