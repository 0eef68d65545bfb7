import MartletCore
import MartletMessages
import MartletNegotiation

/// An m-line that a subscriber has agreed to receive, and what its worker was last told to put there.
struct Outlet {
    let connection: ConnectionID
    /// The worker's number for it.
    let index: Int
    let description: OutletDescription
    private(set) var route: Route?
    /// Nil until the worker has said where the route begins.
    var fromTimestamp: UInt32?

    init(connection: ConnectionID, index: Int, description: OutletDescription) {
        self.connection = connection
        self.index = index
        self.description = description
    }

    var isVideo: Bool { description.formats.contains(where: \.codec.isVideo) }

    /// Carries `source`, or nothing if that is nil or the subscriber cannot decode it.
    mutating func carry(
        _ source: SourceDescription?, ceiling: Quality, viewport: PictureSize? = nil,
        priority: Route.Priority,
        by node: any MediaNode
    ) {
        var next: Route?
        if let source, let format = description.format(for: source.format.codec) {
            next = Route(source: source.id, kind: source.kind, format: format)
            if source.kind.isVideo {
                next?.ceiling = ceiling
                next?.viewport = viewport
                next?.priority = priority
            }
        }
        guard next != route else { return }
        if next?.source != route?.source { fromTimestamp = nil }
        route = next
        node.send(.route(connection, outlet: index, next))
    }
}
