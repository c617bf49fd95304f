// A lock for a few instructions' work that is seldom contended, at half the cost of a mutex. Free when zeroed.
#pragma once

#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#include "common/base.h"

struct quick_lock {
    atomic_bool is_held;
};

static inline bool quick_try_lock(struct quick_lock *lock)
{
    return !atomic_exchange_explicit(&lock->is_held, true, memory_order_acquire);
}

static inline void quick_lock(struct quick_lock *lock)
{
    enum { SPINS = 200, YIELDS = 20 };
    unsigned waits = 0;
    while (UNLIKELY(!quick_try_lock(lock))) {
        // Sleeping lets a holder of lower priority run.
        while (atomic_load_explicit(&lock->is_held, memory_order_relaxed)) {
            if (++waits > SPINS + YIELDS)
                nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
            else if (waits > SPINS)
                sched_yield();
        }
    }
}

static inline void quick_unlock(struct quick_lock *lock)
{
    atomic_store_explicit(&lock->is_held, false, memory_order_release);
}
