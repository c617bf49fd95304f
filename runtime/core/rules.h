// Checks of the rules on locks (lock_ranks.h) and contexts (thread.h), which only the debug build makes. A broken rule
// is named on stderr, and the process aborts. Any context.
#pragma once

#include "common/base.h"
#include "runtime/core/lock_ranks.h"

// In other builds the call is compiled, so that it stays right, and then dropped.
#ifdef MPIGRIND_CHECK_RULES
#define CHECK_RULE(call) (call)
#else
#define CHECK_RULE(call) (0 ? (void)(call) : (void)0)
#endif

// The thread must have the runtime's thread pointer. `what` is the function that needs it. The allocator's functions
// and all locks check this by themselves.
void rules_require_libc(const char *what);

// The thread has gone from translated code to a hook or host_enter(), or with `is_host` to the dispatcher.
void rules_entered(bool is_host);
void rules_require_host_context(const char *what);

void rules_taking_lock(enum lock_rank rank, bool is_recursive);
// It does nothing unless the lock was noted as taken.
void rules_released_lock(enum lock_rank rank);
// But for LOCK_WORLD, which is held for as long as the world is stopped.
void rules_require_no_lock(const char *what);
