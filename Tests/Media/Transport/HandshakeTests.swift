import COpenSSL
import MartletCore
import MartletMessages
import MartletSystem
import MartletTestSupport
import MartletTransport
import Testing

@testable import MartletCrypto

struct HandshakeTests {
    static let roles = [DTLSRole.server, .client]

    @Test(arguments: roles, SRTPProfile.allCases)
    func eitherRoleCarriesMediaBothWays(serverRole: DTLSRole, profile: SRTPProfile) throws {
        let pair = try TransportPair(serverRole: serverRole, clientIdentity: .generate(profiles: [profile]))
        #expect(!pair.client.send(.rtp(ssrc: 1, sequence: 0)))
        pair.run(for: .milliseconds(100))
        pair.client.send(.rtp(ssrc: 1, sequence: 1))
        pair.server.send(.rtp(ssrc: 2, sequence: 2))
        pair.run(for: .milliseconds(10))
        #expect(pair.server.transport.profile == profile)
        #expect(pair.server.media == [.rtp(ssrc: 1, sequence: 1)])
        #expect(pair.client.media == [.rtp(ssrc: 2, sequence: 2)])
    }

    @Test func theServerPicksGCMThoughTheClientListsItLast() throws {
        let pair = try TransportPair(clientIdentity: .generate(profiles: SRTPProfile.allCases.reversed()))
        pair.run(for: .milliseconds(100))
        #expect(pair.server.transport.profile == .aes128GCM)
    }

    @Test func peersWithNoProfileInCommonFail() throws {
        let pair = try TransportPair(
            clientIdentity: .generate(profiles: [.aes128GCM]),
            serverIdentity: .generate(profiles: [.aes256GCM]))
        pair.run(for: .milliseconds(100))
        #expect(pair.server.transport.state == .closed(.handshakeFailed))
    }

    @Test(arguments: roles)
    func aCertificateThatTheDescriptionDidNotNameIsRefused(serverRole: DTLSRole) throws {
        let pair = try TransportPair(serverRole: serverRole, isDescribed: false)
        let another = try DTLSIdentity.generate().fingerprint
        pair.server.transport.setRemote(
            RemotePeer(ice: pair.client.credentials, fingerprints: [another], localRole: serverRole),
            now: .zero)
        pair.run(for: .milliseconds(100))
        #expect(pair.states == [.closed(.handshakeFailed), .closed(.fingerprintMismatch)])
    }

    @Test func aHelloThatOutrunsTheAnswerWaitsForIt() throws {
        let pair = try TransportPair(isDescribed: false)
        pair.run(for: .seconds(2))
        #expect(pair.states == [.connecting, .connecting])
        pair.describe(pair.client, to: pair.server, as: .server)
        pair.run(for: .milliseconds(60))
        #expect(pair.states == [.connected, .connected])
    }

    @Test(arguments: roles, 1...3)
    func anyRunOfLostDatagramsIsRepeated(serverRole: DTLSRole, length: Int) throws {
        // Two checks with their replies, and four flights.
        for first in 0..<8 {
            let pair = try TransportPair(serverRole: serverRole)
            var count = 0
            pair.network = { datagram, _ in
                defer { count += 1 }
                return (first..<first + length).contains(count) ? [] : [datagram]
            }
            pair.run(for: .seconds(5))
            #expect(count > first)
            #expect(pair.states == [.connected, .connected], "lost from datagram \(first)")
        }
    }

    @Test func noDatagramIsTooLargeOrSplitsARecordWithAnRSA4096Certificate() throws {
        let generator = EVP_PKEY_CTX_new_from_name(nil, "RSA", nil)
        var key: OpaquePointer?
        defer {
            EVP_PKEY_CTX_free(generator)
            EVP_PKEY_free(key)
        }
        EVP_PKEY_keygen_init(generator)
        EVP_PKEY_CTX_set_rsa_keygen_bits(generator, 4096)
        // Four small primes are found much sooner than two large ones.
        EVP_PKEY_CTX_set_rsa_keygen_primes(generator, 4)
        EVP_PKEY_generate(generator, &key)
        let identity = try DTLSIdentity(key: try #require(key), profiles: SRTPProfile.allCases)

        let pair = try TransportPair(clientIdentity: identity, serverIdentity: identity)
        var datagrams: [[UInt8]] = []
        pair.network = { datagram, _ in
            if datagram.isDTLS { datagrams.append(datagram) }
            // Losing one brings the repeated flights into the sample.
            return datagram.isDTLS && datagrams.count == 2 ? [] : [datagram]
        }
        pair.run(for: .seconds(1))
        #expect(pair.states == [.connected, .connected])
        #expect(datagrams.map(\.count).max()! > 1100)
        for datagram in datagrams {
            var end = 0
            while end < datagram.count {
                end += 13 + Int(datagram.withUnsafeBytes { $0.uint16(at: end + 11) })
            }
            #expect(end == datagram.count && end <= 1200)
        }
    }

    @Test func aLargeHelloInReversedFragmentsConnects() throws {
        let identity = try DTLSIdentity.generate()
        // Protocol names stand in for a post-quantum key share, which this OpenSSL cannot make.
        let names = Array(repeatElement([249] + [UInt8](repeating: 0x61, count: 249), count: 6).joined())
        SSL_CTX_set_alpn_protos(identity.context, names, UInt32(names.count))
        let pair = try TransportPair(clientIdentity: identity)
        var fragments: [[UInt8]] = []
        pair.network = { datagram, isFromClient in
            guard isFromClient, datagram.isDTLS, fragments.count < 2 else { return [datagram] }
            fragments.append(datagram)
            return fragments.count == 2 ? fragments.reversed() : []
        }
        pair.run(for: .milliseconds(100))
        #expect(fragments.joined().count > 1650)
        #expect(pair.states == [.connected, .connected])
    }

    @Test func closingTellsThePeerAndEndsSending() throws {
        let pair = try TransportPair.connected()
        pair.client.transport.close()
        pair.run(for: .milliseconds(20))
        #expect(pair.server.transport.state == .closed(.closedByPeer))
        #expect(
            !pair.client.send(.rtp(ssrc: 1, sequence: 1)) && !pair.server.send(.rtp(ssrc: 1, sequence: 1)))
    }

    @Test func damagedDatagramsFromThePeersOwnAddressDoNoHarmOnceConnected() throws {
        let pair = try TransportPair()
        var samples = [[UInt8].rtp(ssrc: 1, sequence: 1)]
        pair.network = { datagram, isFromClient in
            if isFromClient { samples.append(datagram) }
            return [datagram]
        }
        pair.run(for: .milliseconds(100))
        var random = SeededRandom(seed: 3)
        for _ in 0..<3000 {
            let damaged = samples.randomElement(using: &random)!.damaged(using: &random)
            pair.server.receive(damaged, on: pair.mapping, now: pair.now)
            pair.server.transport.advanceHandshake(now: pair.now)
        }
        pair.client.send(.rtp(ssrc: 1, sequence: 2))
        pair.run(for: .milliseconds(10))
        #expect(pair.server.media == [.rtp(ssrc: 1, sequence: 2)])
    }
}
