import Glibc

/// Closes a socket once the last Dispatch source has let go of it. Any earlier, a source would be left
/// watching a number that the kernel has given to someone else.
final class Descriptor: Sendable {
    let number: Int32

    init(_ number: Int32) {
        self.number = number
        _ = fcntl(number, F_SETFD, FD_CLOEXEC)
    }

    deinit { close(number) }
}
