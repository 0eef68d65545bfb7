import MartletAccess
import MartletCore

package struct RoomRecord: Equatable, Sendable {
    /// 24 hexadecimal digits, the shape of VideoSDK's `id`.
    package let recordID: String
    package let identity: RoomIdentity
    package let isDisabled: Bool
    package let createdAt: UnixTime
    package let updatedAt: UnixTime
}

/// The rooms that exist, whether or not anyone is in them.
package struct RoomStore: Sendable {
    private static let columns = "record_id, room_id, custom_id, disabled, created_at, updated_at"

    private let database: any Database

    package init(database: any Database) { self.database = database }

    /// Returns the room that `customID` already names, if there is one, so that no name can mean two rooms.
    package func create(customID: String?, now: UnixTime) async throws -> RoomRecord {
        var random = SystemRandomNumberGenerator()
        // An insert loses to another request for the same custom ID, or once in an age to an equal random ID.
        for _ in 0..<3 {
            if let customID, let room = try await room(named: customID) { return room }
            let recordID = (0..<24).map { _ in String(Int.random(in: 0..<16), radix: 16) }.joined()
            let created = try await rooms(
                """
                INSERT INTO rooms (record_id, room_id, custom_id, created_at, updated_at)
                VALUES ($1, $2, $3, $4, $4) ON CONFLICT DO NOTHING RETURNING \(Self.columns)
                """,
                .text(recordID), .text(RoomIdentity.randomID(using: &random)),
                customID.map(SQLValue.text) ?? .null, .integer(now.milliseconds))
            if let room = created.first { return room }
        }
        throw StoreError("Cannot find an unused room ID")
    }

    /// By custom ID, or by generated ID as people type it.
    package func room(named name: String) async throws -> RoomRecord? {
        try await rooms(
            "SELECT \(Self.columns) FROM rooms WHERE custom_id = $1 OR room_id = $2 ORDER BY serial",
            .text(name), RoomIdentity.generatedID(typedAs: name).map(SQLValue.text) ?? .null
        ).first
    }

    package func newest(_ count: Int, skipping offset: Int) async throws -> [RoomRecord] {
        try await rooms(
            "SELECT \(Self.columns) FROM rooms ORDER BY serial DESC LIMIT $1 OFFSET $2",
            .integer(count), .integer(offset))
    }

    package func count() async throws -> Int {
        try await database.query("SELECT count(*) FROM rooms", []).first?.first?.integer ?? 0
    }

    /// For good: nothing enables a room again.
    package func deactivate(_ room: RoomRecord, now: UnixTime) async throws -> RoomRecord {
        let changed = try await rooms(
            """
            UPDATE rooms SET disabled = 1, updated_at = $1 WHERE room_id = $2 AND disabled = 0
            RETURNING \(Self.columns)
            """,
            .integer(now.milliseconds), .text(room.identity.id))
        if let room = changed.first { return room }
        return try await self.room(named: room.identity.id) ?? room
    }

    private func rooms(_ sql: String, _ parameters: SQLValue...) async throws -> [RoomRecord] {
        try await database.query(sql, parameters).map { row throws(StoreError) in
            guard let recordID = row[0].text, let id = row[1].text, let disabled = row[3].integer,
                let createdAt = row[4].integer, let updatedAt = row[5].integer
            else { throw StoreError("A room's record is damaged") }
            return RoomRecord(
                recordID: recordID, identity: RoomIdentity(id: id, customID: row[2].text),
                isDisabled: disabled != 0, createdAt: UnixTime(milliseconds: createdAt),
                updatedAt: UnixTime(milliseconds: updatedAt))
        }
    }
}
