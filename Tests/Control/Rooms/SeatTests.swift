import MartletCore
import MartletMessages
import MartletRooms
import MartletSDP
import MartletSignaling
import Testing

extension TestServer {
    /// People who publish, and neither subscribe nor read events.
    func crowd(_ range: Range<Int>, publishing kinds: [StreamKind] = [.audio, .video]) throws -> [TestClient]
    {
        try range.map {
            try join("p\($0)", publishing: kinds, autoSubscribe: false) { $0.isListening = false }
        }
    }
}

@Suite struct SeatTests {
    @Test func nothingIsRoutedBeforeTheAnswerAndOneOfferIsInFlight() throws {
        let server = TestServer()
        let clients = try (0..<6).map { try server.join("p\($0)") { $0.answersOffers = false } }
        for client in clients { try client.publish([.audio]) }
        server.advance(.milliseconds(500))
        #expect(clients.allSatisfy { $0.offers.count == 1 && $0.workerRoutes.isEmpty })
        for _ in 0..<2 { for client in clients { client.answerLastOffer() } }
        #expect(
            clients.allSatisfy { $0.offers.count == 2 && $0.workerRoutes.count == 5 && $0.routes.count == 5 })
    }

    @Test func aBadAnswerLeavesTheOfferOpen() throws {
        let server = TestServer()
        _ = try server.crowd(0..<1)
        let ann = try server.join("ann") { $0.answersOffers = false }
        #expect(ann.refusal(of: .answer(offerId: 1, sdp: "v=0")) == "invalid_sdp")
        ann.answerLastOffer()
        #expect(ann.workerRoutes.count == 2)
    }

    @Test func visitorsDoNotLengthenTheDescription() throws {
        let server = TestServer()
        let ann = try server.join("ann")
        for number in 0..<200 {
            let visitor = try server.crowd(number..<number + 1, publishing: [.audio, .video, .share])[0]
            #expect(ann.workerRoutes.count == 3)
            try visitor.ask(.leave)
        }
        #expect(ann.offers.count == 2)
        #expect(try SessionDescription(#require(ann.offers.last).sdp).sections.count == 8)
    }

    @Test func theNextPersonGetsTheSeatThatHasBeenEmptyLongest() throws {
        let server = TestServer()
        let ann = try server.join("ann")
        try server.crowd(0..<1)[0].ask(.leave)
        _ = try server.crowd(1..<2)
        #expect(ann.routes.map(\.mid) == ["2", "3"])
    }

    @Test func aRoomOf500NeedsNoLargerADescriptionThanOneOf50() throws {
        let server = TestServer()
        var crowd = try server.crowd(0..<50)
        let early = try server.join("early")
        let size = early.offers.map(\.sdp.utf8.count)
        try early.ask(.leave)
        server.inOneBatch {
            for number in 50..<500 {
                let client = TestClient(server)
                client.isListening = false
                client.send(
                    .join(
                        .init(
                            token: TestServer.token(), roomId: "standup", name: "\(number)",
                            autoSubscribe: false)))
                client.send(client.offer([.audio]))
                crowd.append(client)
            }
        }
        let late = try server.join("late")
        #expect(late.roster.values.count { !$0.isEmpty } == 500)
        // The two differ in the digits of their random numbers only.
        #expect(late.offers.count == 1 && abs(late.offers[0].sdp.utf8.count - size[0]) < 300)
        #expect(
            try SessionDescription(late.offers[0].sdp).sections.count == 50 && late.workerRoutes.count == 50)
    }

    @Test func aFirstSoundTakesTheSeatOfWhoeverSpokeLongestAgo() throws {
        let server = TestServer(seats: 3)
        let crowd = try server.crowd(0..<6)
        let ann = try server.join("ann")
        func seated() -> [Int] { crowd.indices.filter { ann.route(.audio, from: crowd[$0]) != nil } }
        #expect(seated() == [0, 1, 2])
        for (speaker, expected) in [(5, [0, 1, 5]), (0, [0, 1, 5]), (4, [0, 4, 5]), (3, [0, 3, 4])] {
            let before = ann.workerRoutes
            server.report(.voice(try #require(crowd[speaker].source(.audio)), loudness: 90))
            #expect(seated() == expected)
            #expect(before.count { ann.workerRoutes[$0.key] != $0.value } <= 2)
            server.advance(.seconds(2))
        }
        #expect(ann.offers.count == 1)
    }

    @Test func noisyMicrophonesDoNotShuffleSeatsAndAVoiceStillGetsOne() throws {
        let server = TestServer(seats: 3)
        let crowd = try server.crowd(0..<8)
        let ann = try server.join("ann")
        var random = SeededRandom(seed: 2)
        func noise() {
            server.sound(
                crowd.map { ($0, UInt8.random(in: 77...81, using: &random)) }, for: .milliseconds(100))
        }
        noise()
        ann.events = []
        for _ in 0..<50 { noise() }
        #expect(ann.events.isEmpty)
        let unseated = try #require(crowd.first { ann.route(.audio, from: $0) == nil })
        server.report(.voice(try #require(unseated.source(.audio)), loudness: 95))
        #expect(ann.route(.audio, from: unseated) != nil)
    }

    @Test func pinsNamesAndSharesKeepTheirSeatsWhoeverSpeaks() throws {
        let server = TestServer(seats: 4)
        let crowd = try server.crowd(0..<8)
        let ann = try server.join("ann")
        try crowd[0].publish([.audio, .video, .share])
        try ann.ask(.pin(participantIds: ["p7"]))
        try ann.ask(.subscribe(streamIds: [crowd[6].stream(.video)]))
        for speaker in crowd[1...4] {
            server.sound([(speaker, 90)], for: .milliseconds(100))
            server.advance(.seconds(2))
        }
        #expect(crowd.indices.filter { ann.route(.video, from: crowd[$0]) != nil } == [4, 6, 7])
        #expect(ann.route(.share, from: crowd[0]) != nil)
        #expect(ann.refusal(of: .pin(participantIds: ["p1", "p2", "p3"])) == "too_many_pins")
        #expect(ann.route(.video, from: crowd[7])?.priority == .pinned)
    }

    @Test func aSeatThatIsGivenUpGoesToSomeoneStanding() throws {
        let server = TestServer(seats: 2)
        let crowd = try server.crowd(0..<4)
        let ann = try server.join("ann")
        try crowd[0].ask(.leave)
        try crowd[1].publish([.audio, .video], enabled: false)
        #expect(crowd.map { ann.route(.video, from: $0) != nil } == [false, false, true, true])
    }
}

@Suite struct SpeakerTests {
    let server = TestServer()
    let people: [TestClient]
    let ann: TestClient

    init() throws {
        people = try server.crowd(0..<2)
        ann = try server.join("ann")
    }

    @Test func speechTakesTheFloorAndSilenceClearsItWithinASecond() throws {
        server.sound([(people[0], 95)], for: .seconds(1))
        #expect(ann.speakers == ["p0"])
        #expect(try server.join("late").speakers == ["p0"])
        server.advance(.milliseconds(900))
        #expect(ann.speakers == ["p0", nil])
        #expect(people.map { ann.route(.video, from: $0)?.priority } == [.speaker, .other])
    }

    @Test func coughsKeyboardsAndNoiseDoNotTakeTheFloor() {
        for _ in 0..<5 {
            server.sound([(people[0], 115)], for: .milliseconds(500))
            server.sound([(people[1], 79)], for: .seconds(2))
            for _ in 0..<20 {
                server.sound([(people[1], 105)], for: .milliseconds(100))
                server.advance(.milliseconds(110))
            }
        }
        #expect(ann.speakers.isEmpty)
    }

    @Test func pausesBetweenWordsAndACoughDoNotDisturbASpeaker() {
        server.sound([(people[0], 90)], for: .seconds(1))
        for _ in 0..<5 {
            server.sound([(people[1], 115)], for: .milliseconds(500))
            server.sound([(people[0], 90)], for: .milliseconds(1500))
        }
        #expect(ann.speakers == ["p0"])
    }

    @Test func cuttingInTakesAClearlyLouderVoice() {
        server.sound([(people[0], 90)], for: .seconds(1))
        server.sound([(people[0], 90), (people[1], 93)], for: .seconds(3))
        #expect(ann.speakers == ["p0"])
        server.sound([(people[0], 90), (people[1], 100)], for: .seconds(2))
        #expect(ann.speakers == ["p0", "p1"])
        server.sound([(people[0], 90)], for: .milliseconds(400))
        #expect(ann.speakers == ["p0", "p1", "p0"])
    }

    @Test func mutingOrLeavingClearsTheSpeakerAtOnce() throws {
        server.sound([(people[0], 90)], for: .seconds(1))
        try people[0].ask(.setStreamEnabled(streamId: people[0].stream(.audio), enabled: false))
        #expect(ann.speakers == ["p0", nil])
        server.sound([(people[0], 110), (people[1], 90)], for: .seconds(1))
        try people[1].ask(.leave)
        #expect(ann.speakers == ["p0", nil, "p1", nil])
    }
}
