// Keeps the runtime's file descriptors out of the guest's way: above its limit, where it cannot be given their numbers,
// and where its attempts to close them fail.
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/core/lock.h"
#include "runtime/core/port.h"
#include "runtime/core/system_calls.h"

// The kernel's table grows to the highest number in use, and each fork copies it.
enum { RESERVED_COUNT = 32, HIGHEST_FIRST = 1 << 16 };

static struct lock lock = LOCK_INITIALIZER(LOCK_DESCRIPTORS);
static unsigned first_reserved;
static _Atomic uint32_t in_use;
static bool has_lowered_limit;

static void reserve_numbers(struct rlimit *limit)
{
    first_reserved = min_u64(limit->rlim_cur, HIGHEST_FIRST);
    if (limit->rlim_max - first_reserved >= RESERVED_COUNT || limit->rlim_max < 4ULL * RESERVED_COUNT)
        return;
    first_reserved = limit->rlim_max - RESERVED_COUNT;
    limit->rlim_cur = first_reserved;
    has_lowered_limit = true;
}

int descriptor_protect(int descriptor)
{
    struct rlimit limit;
    if (descriptor < 0)
        return descriptor;
    lock_acquire(&lock);
    getrlimit(RLIMIT_NOFILE, &limit);
    if (!first_reserved)
        reserve_numbers(&limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, first_reserved);
    setrlimit(RLIMIT_NOFILE, &limit);
    if (moved >= 0 && moved - first_reserved < RESERVED_COUNT)
        in_use |= 1U << (moved - first_reserved);
    lock_release(&lock);
    if (moved < 0) {
        fcntl(descriptor, F_SETFD, FD_CLOEXEC);
        return descriptor;
    }
    close(descriptor);
    return moved;
}

bool descriptor_is_protected(uint64_t descriptor)
{
    unsigned index = (unsigned)descriptor - first_reserved;
    return index < RESERVED_COUNT && in_use >> index & 1;
}

void descriptor_release(int descriptor)
{
    if (descriptor_is_protected(descriptor))
        in_use &= ~(1U << (descriptor - first_reserved));
    close(descriptor);
}

long guest_close_range(unsigned first, unsigned last, unsigned flags)
{
    if (first > last)
        return -EINVAL;
    for (unsigned kept = first_reserved; kept < first_reserved + RESERVED_COUNT; kept++) {
        if (kept < first || kept > last || !descriptor_is_protected(kept))
            continue;
        long result = kept > first ? raw_syscall(SYS_close_range, first, kept - 1, flags, 0, 0, 0) : 0;
        if (result)
            return result;
        first = kept + 1;
    }
    return first <= last ? raw_syscall(SYS_close_range, first, last, flags, 0, 0, 0) : 0;
}

void descriptors_hand_over(bool is_handed_over)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (!has_lowered_limit || limit.rlim_cur != first_reserved + (is_handed_over ? 0 : RESERVED_COUNT))
        return;
    limit.rlim_cur = first_reserved + (is_handed_over ? RESERVED_COUNT : 0);
    setrlimit(RLIMIT_NOFILE, &limit);
}
