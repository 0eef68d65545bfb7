import MartletCore
import MartletSDP
import MartletTestSupport
import Testing

@Suite struct SDPTests {
    @Test(arguments: [
        "aiortc-offer", "chromium-simulcast-all-codecs-offer", "ffmpeg-whip-offer", "firefox-simulcast-offer",
        "gstreamer-webrtcbin-offer",
    ])
    func aRealOfferSurvivesBeingWrittenAndReadAgain(name: String) throws {
        let session = try SessionDescription(Fixtures.text("sdp/\(name).sdp"))
        #expect(session.sections.map(\.media) == ["audio", "video"])
        #expect(session.sections.allSatisfy { !$0.isRejected })
        #expect(try SessionDescription(session.text) == session)
    }

    @Test func eitherLineEndingIsRead() throws {
        let lines = [
            "v=0", "o=- 1 2 IN IP4 0.0.0.0", "a=setup:actpass", "m=audio 9 UDP/TLS/RTP/SAVPF 111", "a=mid:0",
        ]
        let session = try SessionDescription(lines.joined(separator: "\n"))
        #expect(try SessionDescription(lines.joined(separator: "\r\n") + "\r\n\r\n") == session)
        #expect(session.sections[0].attributes["mid"] == "0")
    }

    @Test func aSectionsOwnAttributeWinsOverTheSessions() throws {
        let session = try SessionDescription(
            fragment: "a=setup:actpass\nm=audio 9 x 0\nm=video 9 x 96\na=setup:active\n")
        #expect(session.sections.map { session.inherited("setup", by: $0) } == [["actpass"], ["active"]])
    }

    @Test func ourSessionIDsFitIn62BitsAndTheirsNeedNot() throws {
        var random = SeededRandom(seed: 1)
        for _ in 0..<1000 {
            let id = try #require(Int64(SessionDescription.Origin.random(using: &random).sessionID))
            #expect(id < 1 << 62)
        }
        let theirs = try SessionDescription(
            "v=0\no=- 99999999999999999999 99999999999999999999 IN IP4 0.0.0.0")
        #expect(theirs.origin?.sessionID == "99999999999999999999")
    }

    @Test func formatsGatherTheirLines() throws {
        let section = try SessionDescription(
            fragment: """
                m=video 9 x 97 96 96 300 5
                a=rtpmap:96 VP8/90000
                a=rtpmap:97 H264/90000
                a=rtpmap:300 VP9/90000
                a=fmtp:97 packetization-mode=1; Profile-Level-Id=42E01F
                a=rtcp-fb:97 nack pli
                a=rtcp-fb:* nack
                a=simulcast:send ~a,x;b recv c
                """
        ).sections[0]
        let formats = section.rtpFormats
        #expect(formats.map(\.nameAndRate) == ["h264/90000", "vp8/90000"])
        #expect(formats.map(\.feedback) == [["nack pli", "nack"], ["nack"]])
        #expect(formats[0].parameter("profile-level-id") == "42e01f")
        #expect(section.simulcastRids(sent: true) == ["a", "b"])
        #expect(section.simulcastRids(sent: false) == ["c"])
    }

    @Test(arguments: [
        ("", "it does not begin with v=0"),
        ("v=0\ns=-", "it has no o= line"),
        ("v=0\no=- 1 1\nhello", "line 3 is not of the form x=value"),
        ("v=0\no=- 1 1\na=mid:0\ra=ice-lite", "line 3 is not of the form x=value"),
        ("v=0\no=- 1 1\nm=audio 65536 x 0", "line 3 is not an m= line with a kind, a port and a protocol"),
    ])
    func anErrorNamesTheLine(text: String, cause: String) {
        #expect(throws: SDPError(cause)) { try SessionDescription(text) }
    }

    @Test func sizesAreBounded() {
        #expect(throws: SDPError("it has more than 256 m-lines")) {
            try SessionDescription(fragment: String(repeating: "m=audio 9 x 0\n", count: 257))
        }
        #expect(throws: SDPError("a section has more than 1000 lines")) {
            try SessionDescription(fragment: String(repeating: "a=x\n", count: 1001))
        }
    }
}
