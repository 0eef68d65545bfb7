import MartletHTTP
import MartletServer
import MartletSystem
import Testing

private func ips(_ texts: String...) -> [IPAddress] { texts.compactMap { IPAddress($0) } }

@Suite struct AnnouncementTests {
    private let machine = ips("127.0.0.1", "::1", "2001:db8::1", "10.0.0.5", "198.51.100.7")

    private func announce(
        _ given: [IPAddress] = [], bound: String = "::", machine: [IPAddress]? = nil, url: String? = nil
    ) -> Announcement {
        Announcement(given: given, bound: ips(bound)[0], machine: machine ?? self.machine, publicURL: url)
    }

    @Test func theMostReachableAddressComesFirstAndLoopbackLast() {
        #expect(announce().addresses == ips("198.51.100.7", "10.0.0.5", "2001:db8::1", "127.0.0.1", "::1"))
        #expect(announce(bound: "0.0.0.0").addresses == ips("198.51.100.7", "10.0.0.5", "127.0.0.1"))
        #expect(announce(bound: "10.0.0.5").addresses == ips("10.0.0.5"))
        #expect(announce().warnings == [])
    }

    @Test func givenAddressesKeepTheirOrder() {
        #expect(announce(ips("10.0.0.5", "192.0.2.1", "10.0.0.5")).addresses == ips("10.0.0.5", "192.0.2.1"))
    }

    @Test func loopbackAloneGetsAWarningAboutFirefox() {
        #expect(announce(machine: ips("127.0.0.1")).warnings.first?.contains("Firefox") == true)
    }

    @Test(arguments: [
        ("https://meet.example.com", 1), ("https://[2001:db8::1]", 1), ("https://10.0.0.5:4600", 0),
        ("https://office.local", 0),
    ])
    func aPublicURLWithOnlyPrivateCandidatesGetsAWarning(url: String, count: Int) {
        #expect(announce(bound: "10.0.0.5", url: url).warnings.count == count)
        #expect(announce(ips("192.0.2.1"), bound: "10.0.0.5", url: url).warnings == [])
    }

    @Test func anAddressThatTheSocketCannotServeGetsAWarning() {
        #expect(announce(ips("2001:db8::1"), bound: "0.0.0.0").warnings.first?.contains("IP version") == true)
    }
}

@Suite struct FrontTests {
    private let front = Front(
        trustedProxies: ["10.0.0.0/9", "fd00::/8", "192.0.2.9"].compactMap(IPRange.init))

    private func request(from peer: String, _ headers: HTTPHeaders) -> HTTPRequest {
        HTTPRequest(method: "GET", target: "/", headers: headers, peer: ips(peer)[0])
    }

    @Test(arguments: [
        ("10.127.0.1", "198.51.100.1", "198.51.100.1"),
        ("10.128.0.1", "198.51.100.1", "10.128.0.1"),
        ("fd12::1", "203.0.113.6, 198.51.100.1:555, 192.0.2.9", "198.51.100.1"),
        ("192.0.2.9", "[2001:db8::1]:555", "2001:db8::1"),
        ("192.0.2.8", "198.51.100.1", "192.0.2.8"),
        ("192.0.2.9", "198.51.100.1, unknown", "192.0.2.9"),
    ])
    func onlyATrustedProxyNamesTheClient(peer: String, forwarded: String, client: String) {
        #expect(front.client(of: request(from: peer, ["X-Forwarded-For": forwarded])).description == client)
    }

    @Test func onlyATrustedProxyChangesTheLinks() {
        let headers: HTTPHeaders = [
            "Host": "inner:1", "X-Forwarded-Host": "outer", "X-Forwarded-Proto": "https",
        ]
        #expect(front.baseURL(of: request(from: "10.0.0.1", headers)) == "https://outer")
        #expect(front.baseURL(of: request(from: "192.0.2.1", headers)) == "http://inner:1")
        #expect(front.baseURL(of: request(from: "192.0.2.1", ["Host": "a/#\"><b"])) == "http://localhost")
        #expect(
            Front(publicURL: "https://a/b").baseURL(of: request(from: "10.0.0.1", headers)) == "https://a/b")
    }
}
