import MartletCore
import MartletRTP
import Testing

struct KeyFrameScenarios {
    @Test func fiftyViewersAskingTenTimesEachCauseAtMostThreeRequests() throws {
        let bench = try Bench()
        let stream = HandmadeStream(try bench.publish(.video()), ssrc: 100)
        let viewers = try (0..<50).map { _ in try bench.watch(.video()) }
        stream.send(stream.next(isKey: true))
        bench.run(milliseconds: 1000)
        stream.publisher.keyFrameRequests = []

        for _ in 0..<10 {
            let before = stream.publisher.keyFrameRequests.count
            for viewer in viewers { viewer.sendRTCP { $0.appendPLI(from: 1, about: 700) } }
            bench.run(milliseconds: 100)
            stream.send(stream.next(isKey: stream.publisher.keyFrameRequests.count > before))
        }
        #expect((1...3).contains(stream.publisher.keyFrameRequests.count))
    }

    @Test func anIgnoredRequestIsRepeatedUntilAKeyFrameComes() throws {
        let bench = try Bench()
        let stream = HandmadeStream(try bench.publish(.video()), ssrc: 100)
        stream.send(stream.next(isKey: true))
        let viewer = try bench.watch(.video())
        bench.run(milliseconds: 1000)
        let requests = stream.publisher.keyFrameRequests
        try #require(requests.count >= 2)
        #expect(requests[1] - requests[0] <= .seconds(1))

        stream.send(stream.next(isKey: true))
        bench.run()
        stream.publisher.keyFrameRequests = []
        bench.run(milliseconds: 2000)
        #expect(viewer.packets.count == 1 && stream.publisher.keyFrameRequests == [])
    }

    @Test func aRequestSoonAfterAnotherIsPutOffAndNotDropped() throws {
        let bench = try Bench()
        let (stream, viewer) = try bench.startVideo()
        for count in 1...2 {
            viewer.sendRTCP { $0.appendPLI(from: 1, about: 700) }
            #expect(
                bench.simulation.run(
                    until: { stream.publisher.keyFrameRequests.count == count }, within: .seconds(1)))
            stream.send(stream.next(isKey: true))
            bench.run()
        }
    }

    @Test func anUnpacedKeyFrameOf500KilobytesReachesTwentyViewersWhole() throws {
        let bench = try Bench()
        let stream = HandmadeStream(try bench.publish(.video()), ssrc: 100)
        let viewers = try (0..<20).map { _ in try bench.watch(.video()) }
        let count = 455
        for index in 0..<count {
            stream.send(
                stream.next(isKey: index == 0, starts: index == 0, ends: index == count - 1, size: 1100))
        }
        bench.run(milliseconds: 2000)
        for viewer in viewers {
            #expect(viewer.steps == Array(0..<count) && viewer.packets.last?.header.marker == true)
        }
    }
}
