#define _GNU_SOURCE
#include "CSystem.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int martlet_poll(int epoll, uint64_t *tags, int count, int64_t microseconds) {
    // Pacing wants finer waits than milliseconds, which only Linux 5.11 and later can give.
    static _Thread_local bool has_only_milliseconds;
    struct epoll_event events[MARTLET_BATCH];
    if (count > MARTLET_BATCH) count = MARTLET_BATCH;
    int ready = -1;
    if (!has_only_milliseconds) {
        struct timespec limit = {microseconds / 1000000, microseconds % 1000000 * 1000};
        ready = syscall(SYS_epoll_pwait2, epoll, events, count, microseconds < 0 ? NULL : &limit, NULL, 0);
        has_only_milliseconds = ready < 0 && errno != EINTR;
    }
    if (has_only_milliseconds) {
        ready = epoll_wait(epoll, events, count, microseconds < 0 ? -1 : (microseconds + 999) / 1000);
    }
    for (int i = 0; i < ready; i++) tags[i] = events[i].data.u64;
    return ready < 0 ? 0 : ready;
}

int martlet_watch(int epoll, int descriptor, uint32_t events, uint64_t tag) {
    struct epoll_event event = {.events = events, .data.u64 = tag};
    if (epoll_ctl(epoll, EPOLL_CTL_MOD, descriptor, &event) == 0) return 0;
    return epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor, &event);
}

int martlet_accept(int listener) { return accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC); }

int martlet_allowed_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : sysconf(_SC_NPROCESSORS_ONLN);
}

void martlet_name_thread(const char *name) { pthread_setname_np(pthread_self(), name); }
