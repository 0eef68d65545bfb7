import Glibc

func prepareForManySockets() {
    // A log that goes to a closed pipe must not end the meetings.
    signal(SIGPIPE, SIG_IGN)
    // Each participant takes a socket, and the usual soft limit is 1,024.
    var limit = rlimit()
    let files = __rlimit_resource_t(RLIMIT_NOFILE.rawValue)
    guard getrlimit(files, &limit) == 0 else { return }
    limit.rlim_cur = limit.rlim_max
    setrlimit(files, &limit)
}
