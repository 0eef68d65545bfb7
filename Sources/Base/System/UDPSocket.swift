import CSystem
import Glibc
import MartletCore

/// A non-blocking UDP socket that receives and sends in batches. It belongs to one thread.
package final class UDPSocket {
    /// Enough for several 500 kB key frames at once.
    package static let wantedBufferSize = 4 << 20
    /// A longer datagram is given as empty: it did not come from a WebRTC client.
    private static let maximumReceivedSize = 1536

    package let descriptor: Int32
    /// With the port that the kernel chose, if it was asked to.
    package let address: SocketAddress
    /// What the kernel granted of `wantedBufferSize`.
    package let receiveBufferSize: Int
    package var sender: BatchSender

    private let messages = UnsafeMutableBufferPointer<martlet_message>.allocate(capacity: Int(MARTLET_BATCH))
    private let storage = MutableBytes.allocate(
        byteCount: Int(MARTLET_BATCH) * maximumReceivedSize, alignment: 64)

    /// `IPAddress.any` takes both families, or IPv4 alone on a machine without IPv6.
    package init(binding requested: SocketAddress) throws(SystemError) {
        let (descriptor, address) = try SocketOptions.bind(SOCK_DGRAM, to: requested)
        (self.descriptor, self.address) = (descriptor, address)
        let isIPv6 = address.family == AF_INET6
        let options = SocketOptions(descriptor)
        if address.ip.isUnspecified {
            options.set(isIPv6 ? IPV6_RECVPKTINFO : IP_PKTINFO, level: isIPv6 ? IPPROTO_IPV6 : IPPROTO_IP)
        }
        options.set(SO_TIMESTAMPNS)
        // The forced form passes the system's cap, and needs CAP_NET_ADMIN.
        for (forced, plain) in [(SO_RCVBUFFORCE, SO_RCVBUF), (SO_SNDBUFFORCE, SO_SNDBUF)]
        where !options.set(forced, to: Self.wantedBufferSize) {
            options.set(plain, to: Self.wantedBufferSize)
        }
        // Linux reports twice what it granted, the other half being for its own records.
        receiveBufferSize = options.value(of: SO_RCVBUF) / 2
        sender = BatchSender(namesSource: address.ip.isUnspecified) { batch in
            let sent = martlet_send_messages(descriptor, isIPv6, batch.baseAddress, Int32(batch.count))
            return Int(sent < 0 ? -errno : sent)
        }
        messages.initialize(repeating: martlet_message())
    }

    deinit {
        close(descriptor)
        messages.deallocate()
        storage.deallocate()
    }

    /// Hands over one batch of what is waiting, and returns whether more may be.
    /// `waited` is how long the datagram lay in the kernel.
    @discardableResult
    package func receive(_ handle: (MutableBytes, Path, _ waited: Interval) -> Void) -> Bool {
        for index in messages.indices {
            messages[index].bytes = storage.baseAddress?.advanced(by: index * Self.maximumReceivedSize)
            messages[index].length = UInt32(Self.maximumReceivedSize)
        }
        let count = Int(martlet_receive_messages(descriptor, messages.baseAddress, Int32(messages.count)))
        for message in messages.prefix(max(0, count)) {
            let path = Path(
                remote: SocketAddress(ip: IPAddress(message.remote), port: message.remote_port),
                local: address.ip.isUnspecified ? IPAddress(message.local) : address.ip)
            // The kernel's stamp is on the calendar clock, which may have been set since.
            let waited = Interval.microseconds(Int(message.waited_microseconds))
            handle(
                MutableBytes(start: message.bytes, count: Int(message.length)), path,
                (.zero ... .seconds(1)).contains(waited) ? waited : .zero)
        }
        return count == messages.count
    }

    /// Sends those that are not for a TCP stream, and returns how many of them the kernel refused.
    @discardableResult
    package func send(_ datagrams: UnsafeBufferPointer<Outbox.Datagram>) -> Int { sender.send(datagrams) }
}
