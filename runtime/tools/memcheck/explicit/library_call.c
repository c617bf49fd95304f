// Keeps each thread's stack of calls into allocators' libraries. See library_call.h.
#include "runtime/tools/memcheck/explicit/library_call.h"

#include <stdlib.h>

#include "runtime/core/port.h"

bool explicit_heaps_are_used;
uint32_t library_with_lent_default;

// Enough for a pool that is lent its memory by a second, and that by a third.
enum { MOST_NESTED = 7 };

struct library_calls {
    struct library_call calls[MOST_NESTED];
    unsigned depth;
    heap_key default_heap;
};

THREAD_STATE(struct library_calls, library_calls_of);
DEFINE_THREAD_STATE(struct library_calls, library_calls_of);

// A longjmp out of a callback leaves records behind.
static unsigned live_depth(const struct thread *thread)
{
    const struct library_calls *calls = library_calls_of(thread);
    unsigned depth = calls->depth;
    while (depth && calls->calls[depth - 1].stack_pointer < thread_stack_pointer(thread))
        depth--;
    return depth;
}

static void on_return(struct thread *thread, void *data)
{
    struct library_call *call = data;
    library_calls_of(thread)->depth = call - library_calls_of(thread)->calls;
    if (call->returned)
        call->returned(thread, call);
    free(call->old_undefined.items);
}

struct library_call *library_call_enter(struct thread *thread)
{
    struct library_calls *calls = library_calls_of(thread);
    calls->depth = live_depth(thread);
    if (calls->depth == MOST_NESTED)
        return NULL;
    explicit_heaps_are_used = true;
    struct library_call *call = &calls->calls[calls->depth++];
    *call = (struct library_call){.stack_pointer = thread_stack_pointer(thread)};
    hook_on_return(thread, on_return, call);
    return call;
}

const struct library_call *library_call_innermost(const struct thread *thread)
{
    unsigned depth = live_depth(thread);
    return depth ? &library_calls_of(thread)->calls[depth - 1] : NULL;
}

bool explicit_is_in_library(const struct thread *thread)
{
    const struct library_call *call = library_call_innermost(thread);
    return call && !call->is_callback;
}

// Outside its entry points, a library runs when a thread ends, and on threads of its own.
bool library_is_caller(struct thread *thread)
{
    const struct module *caller = module_at(arch_return_address(thread));
    return explicit_is_in_library(thread) || (caller && caller->is_allocator);
}

heap_key *default_heap_of(const struct thread *thread)
{
    return &library_calls_of(thread)->default_heap;
}
