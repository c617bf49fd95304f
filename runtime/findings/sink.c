// Appending that survives full disks, size limits and closed pipes.
#include "runtime/findings/sink.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/core/process.h"

enum { MAX_WAITING = 64 << 20 };

// A failed write raises a signal at its thread, which would kill the guest.
static void discard_signal(int number)
{
    uint64_t set = 1ULL << (number - 1);
    syscall(SYS_rt_sigtimedwait, &set, NULL, &(struct timespec){0}, sizeof set);
}

size_t write_quietly(int descriptor, const char *bytes, size_t size)
{
    // Every signal is blocked, since a handler that ran in between could change the mask that is then restored.
    uint64_t all = ~0ULL;
    uint64_t old = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof all);
    size_t done = 0;
    int error = 0;
    while (done < size && !error) {
        ssize_t written = write(descriptor, bytes + done, size - done);
        if (written > 0)
            done += written;
        else
            error = written ? errno : ENOSPC;
    }
    if (error == EPIPE || error == EFBIG)
        discard_signal(error == EPIPE ? SIGPIPE : SIGXFSZ);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &old, NULL, sizeof old);
    errno = error;
    return done;
}

// Returns where `size` more bytes go.
static char *extend_waiting(struct sink *sink, size_t size)
{
    sink->waiting.count += size;
    sink->waiting.items = vector_reserve(sink->waiting.items, sink->waiting.count, &sink->waiting.capacity, 1);
    return sink->waiting.items + sink->waiting.count - size;
}

// Returns true if nothing is left waiting.
static bool flush(struct sink *sink)
{
    if (sink->is_open && sink->waiting.count) {
        size_t done = write_quietly(sink->descriptor, sink->waiting.items, sink->waiting.count);
        sink->error = errno;
        sink->waiting.count -= done;
        sink->torn_size = sink->error || sink->is_abandoned ? sink->torn_size + done : 0;
        memmove(sink->waiting.items, sink->waiting.items + done, sink->waiting.count);
    }
    return !sink->waiting.count;
}

void sink_attach(struct sink *sink, int descriptor)
{
    sink->descriptor = descriptor_protect(descriptor);
    sink->is_open = true;
    flush(sink);
}

void sink_append(struct sink *sink, const void *bytes, size_t size)
{
    bool is_flushed = flush(sink);
    if (sink->is_abandoned)
        return;
    size_t done = 0;
    if (is_flushed && sink->is_open) {
        done = write_quietly(sink->descriptor, bytes, size);
        sink->error = errno;
        sink->torn_size = sink->error ? done : 0;
    }
    if (sink->error && sink->waiting.count + size - done > MAX_WAITING)
        sink->is_abandoned = true;
    else if (done < size)
        memcpy(extend_waiting(sink, size - done), (const char *)bytes + done, size - done);
}

void sink_take_back(struct sink *sink)
{
    struct stat status;
    if (!sink->is_open)
        return;
    if (!fstat(sink->descriptor, &status)) {
        size_t size = status.st_size;
        size_t unwritten = sink->waiting.count;
        extend_waiting(sink, size);
        memmove(sink->waiting.items + size, sink->waiting.items, unwritten);
        if (pread(sink->descriptor, sink->waiting.items, size, 0) != status.st_size)
            sink->waiting.count = 0;
    }
    descriptor_release(sink->descriptor);
    sink->is_open = false;
}

void sink_clear(struct sink *sink)
{
    if (sink->is_open)
        descriptor_release(sink->descriptor);
    free(sink->waiting.items);
    *sink = (struct sink){0};
}
