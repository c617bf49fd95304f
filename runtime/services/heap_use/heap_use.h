// The heap profile: the peak, the stacks that make it, the size over time, and short-lived blocks. A tool that knows
// the program's blocks lists heap_use_tool among its needs and tells it of each. Hook context; it gets libc by itself.
//
// A thread notes its changes in a log of its own, so that threads do not meet at each allocation. With one thread the
// peak is exact. With more, it may be off by MOST_LOGGED_BYTES for each.
#pragma once

#include "runtime/core/call_stack.h"

extern const struct tool heap_use_tool;

// A block is short-lived if its thread releases it before it has allocated RECENT_BLOCKS more.
enum { MOST_LOGGED_CHANGES = 128, MOST_LOGGED_BYTES = 32 << 10, RECENT_BLOCKS = 8 };
enum heap_change_kind { HEAP_ALLOCATED, HEAP_RELEASED, HEAP_RELEASED_SOON };

struct heap_log {
    uint32_t count, allocations;
    uint64_t bytes;
    uint64_t timed_instructions; // the thread's, as far as the profile's time has them
    uint64_t recent[RECENT_BLOCKS];
    struct heap_change {
        uint64_t size;
        stack_id stack;
        uint32_t kind; // enum heap_change_kind
    } changes[MOST_LOGGED_CHANGES];
};

THREAD_STATE(struct heap_log, heap_log_of);

void heap_use_apply_log(struct thread *thread);

static inline void heap_use_note(struct thread *thread, struct heap_change change)
{
    struct heap_log *log = heap_log_of(thread);
    log->changes[log->count++] = change;
    log->bytes += change.size;
    if (UNLIKELY(log->count == MOST_LOGGED_CHANGES || log->bytes > MOST_LOGGED_BYTES))
        heap_use_apply_log(thread);
}

static inline void heap_use_allocated(struct thread *thread, uint64_t start, uint64_t size, stack_id stack)
{
    struct heap_log *log = heap_log_of(thread);
    log->recent[log->allocations++ % RECENT_BLOCKS] = start;
    heap_use_note(thread, (struct heap_change){size, stack, HEAP_ALLOCATED});
}

// `stack` is the allocation's.
static inline void heap_use_released(struct thread *thread, uint64_t start, uint64_t size, stack_id stack)
{
    bool is_recent = false;
    for (unsigned i = 0; i < RECENT_BLOCKS; i++)
        is_recent |= heap_log_of(thread)->recent[i] == start;
    heap_use_note(thread, (struct heap_change){size, stack, is_recent ? HEAP_RELEASED_SOON : HEAP_RELEASED});
}
