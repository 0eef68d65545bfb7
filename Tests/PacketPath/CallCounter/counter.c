#define _GNU_SOURCE
#include "CCallCounter.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

static atomic_bool is_counting;
static atomic_long allocations, locks;
static atomic_int traces_left;

static void count(atomic_long *counter) {
    static _Thread_local bool is_tracing;
    char name[16] = "";
    if (!is_counting || is_tracing) return;
    prctl(PR_GET_NAME, name);
    if (strncmp(name, "media-", 6) != 0) return;
    ++*counter;
    if (traces_left-- <= 0) return;
    is_tracing = true;
    void *frames[24];
    dprintf(STDERR_FILENO, "%s on %s:\n", counter == &locks ? "A lock" : "An allocation", name);
    backtrace_symbols_fd(frames, backtrace(frames, 24), STDERR_FILENO);
    is_tracing = false;
}

void start_counting_calls(bool traces) {
    allocations = locks = 0;
    traces_left = traces ? 4 : 0;
    is_counting = true;
}

call_counts stop_counting_calls(void) {
    is_counting = false;
    return (call_counts){allocations, locks};
}

void *malloc(size_t size) { return count(&allocations), __libc_malloc(size); }
void *calloc(size_t items, size_t size) { return count(&allocations), __libc_calloc(items, size); }
void *realloc(void *old, size_t size) { return count(&allocations), __libc_realloc(old, size); }
void *memalign(size_t alignment, size_t size) { return count(&allocations), __libc_memalign(alignment, size); }
void *aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }

int posix_memalign(void **result, size_t alignment, size_t size) {
    *result = memalign(alignment, size);
    return *result ? 0 : ENOMEM;
}

#define COUNTED_LOCK(name, type)                             \
    int name(type *lock) {                                   \
        static int (*_Atomic original)(type *);              \
        if (!original) original = dlsym(RTLD_NEXT, #name);   \
        count(&locks);                                       \
        return original(lock);                               \
    }

COUNTED_LOCK(pthread_mutex_lock, pthread_mutex_t)
COUNTED_LOCK(pthread_mutex_trylock, pthread_mutex_t)
COUNTED_LOCK(pthread_rwlock_rdlock, pthread_rwlock_t)
COUNTED_LOCK(pthread_rwlock_wrlock, pthread_rwlock_t)
COUNTED_LOCK(pthread_spin_lock, pthread_spinlock_t)
