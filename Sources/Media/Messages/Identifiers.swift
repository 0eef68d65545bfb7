/// One media thread.
package struct WorkerID: Hashable, Sendable {
    package var index: Int

    package init(_ index: Int) { self.index = index }
}

/// One peer connection. It names its worker, so a command finds its way without a table.
package struct ConnectionID: Hashable, Sendable {
    package var worker: WorkerID
    /// Chosen by the control plane, and never used twice.
    package var serial: UInt64

    package init(worker: WorkerID, serial: UInt64) {
        self.worker = worker
        self.serial = serial
    }
}

/// One published stream, with all its layers. It names the worker that receives it from its publisher.
package struct SourceID: Hashable, Sendable {
    package var worker: WorkerID
    /// Chosen by the control plane, and never used twice.
    package var serial: UInt64

    package init(worker: WorkerID, serial: UInt64) {
        self.worker = worker
        self.serial = serial
    }
}
