import MartletAccess
import MartletCore
import MartletSettings
import MartletSystem

/// `martlet token`.
struct TokenCommand {
    let settings: Settings

    func run() throws {
        let key = try settings.givenKey() ?? DataDirectory(settings).savedKey()
        // A token for one room or person is for handing out, so it moderates only when asked to.
        let isBound = settings.isGiven(.room) || settings.isGiven(.participant)
        let standard: Set<Permission> = isBound ? [.allowJoin] : [.allowJoin, .allowMod, .operate]
        let permissions = settings.isGiven(.permissions) ? Set(settings[.permissions]) : standard
        if permissions.contains(.askJoin), !permissions.isDisjoint(with: [.allowJoin, .allowMod]) {
            throw UsageError("--permissions: ask_join cannot go with allow_join or allow_mod")
        }
        let claims = Claims(
            permissions: permissions, roomID: settings[.room], participantID: settings[.participant],
            roles: settings.isGiven(.roles) ? Set(settings[.roles]) : nil, maxQuality: settings[.maxQuality],
            expiresAt: .now + settings[.ttl])
        Terminal.write(key.sign(claims, now: .now))
    }
}

extension Settings {
    func givenKey() throws(UsageError) -> TokenKey? {
        try pair(.apiKey, .apiSecret).map { TokenKey(apiKey: $0, secret: $1) }
    }
}
