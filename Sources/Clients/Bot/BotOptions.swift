import MartletClient
import MartletCore

/// What a crowd of bots does.
package struct BotOptions: Sendable {
    /// Up to this many, bots act as browsers do. More are cheap by default: they loop, and ask for `low`.
    package static let largestSmallCrowd = 4

    package var room: String
    package var count: Int
    /// Each bot is called this, followed by its number if there are several.
    package var name = "Bot"
    /// The largest of the three simulcast sizes, each of which is twice as wide as the last.
    package var size = PictureSize(width: 640, height: 360)
    package var frameRate: Int
    package var isLooped: Bool
    /// What each bot asks of every video. Several are asked for in turn.
    package var qualities: [VideoQuality]
    /// Only one microphone is on at a time, as in a conversation.
    package var takesTurns = false
    /// Whether the bots receive as well as send.
    package var watches = true
    /// Each event is logged as it happens.
    package var isVerbose = false
    /// The participant whose tone and pattern are sent in place of each bot's own.
    package var impersonated: String?

    package init(room: String, count: Int) {
        let isSmall = count <= Self.largestSmallCrowd
        self.room = room
        self.count = count
        frameRate = isSmall ? 30 : 10
        isLooped = !isSmall
        qualities = isSmall ? [.high] : [.low]
    }
}
