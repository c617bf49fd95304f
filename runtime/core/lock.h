// The runtime's locks, and the one order in which a thread may take them. The debug build ends the process at the first
// lock that is taken out of order, whether or not that would have deadlocked this time. Hook and host context.
#pragma once

#include <pthread.h>

#include "runtime/core/lock_ranks.h"
#include "runtime/core/rules.h"

struct lock {
    pthread_mutex_t mutex; // for pthread_cond_wait() alone
    enum lock_rank rank;
    bool is_recursive;
};

// clang-format off
#define LOCK_INITIALIZER(rank) {PTHREAD_MUTEX_INITIALIZER, rank, false}
// Its holder may take it again, whatever other locks it has taken since.
#define RECURSIVE_LOCK_INITIALIZER(rank) {PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, rank, true}
// clang-format on

static inline void lock_acquire(struct lock *lock)
{
    CHECK_RULE(rules_taking_lock(lock->rank, lock->is_recursive));
    pthread_mutex_lock(&lock->mutex);
}

static inline void lock_release(struct lock *lock)
{
    CHECK_RULE(rules_released_lock(lock->rank));
    pthread_mutex_unlock(&lock->mutex);
}

// In the child of a fork: frees a lock that is not recursive, whichever of the parent's threads held it.
static inline void lock_reset(struct lock *lock)
{
    CHECK_RULE(rules_released_lock(lock->rank));
    pthread_mutex_init(&lock->mutex, NULL);
}
