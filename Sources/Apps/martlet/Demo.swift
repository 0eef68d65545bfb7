import MartletBot
import MartletClient
import MartletSystem

/// Keeps three bots in a room for as long as the server runs, so that a newcomer is not alone there.
@MainActor
func startDemo(url: String, token: String, room: String, caFile: String?) throws {
    var options = BotOptions(room: room, count: 3)
    (options.takesTurns, options.watches, options.isLooped) = (true, false, true)
    let crowd = Crowd(
        server: try MartletClient.Martlet(url: url, token: token, caFile: caFile), options: options)
    Task {
        let report = await crowd.run(for: nil)
        Log.info("The demo's bots have left", ["cause": report.faults.first ?? ""])
    }
}
