// Hooks the functions that a program gives to an allocator's library. Some lend it memory or take that back, which must
// then be addressable again. All are the program's own code, and are checked as such.
#include "runtime/core/code_changes.h"
#include "runtime/tools/memcheck/explicit/library_call.h"

// A hook's data holds the role, and above it the library's module.
enum { ROLE_BITS = 8 };

static uint64_t result_of(const struct thread *thread)
{
    return thread->registers.gpr[ARCH_RESULT_REGISTER];
}

// TBB's callback has the size by reference, and may raise it.
static void note_loan(struct thread *thread, struct library_call *call)
{
    if (result_of(thread) && (!call->place || guest_read(&call->size, call->place, sizeof call->size)))
        blocks_note_lent(call->heap, result_of(thread), call->size);
}

static void note_consent(struct thread *thread, struct library_call *call)
{
    if (!(uint8_t)result_of(thread))
        blocks_note_returned(call->address, call->size);
}

static void show_programs_block(struct thread *thread)
{
    enum { BLOCK = 2, SIZE };
    struct explicit_block visited;
    if (!blocks_find_raw(hook_argument(thread, BLOCK), &visited))
        return;
    hook_set_argument(thread, BLOCK, visited.block.start);
    hook_set_argument(thread, SIZE, visited.block.size);
}

static enum hook_action on_callback(struct thread *thread, void *data)
{
    enum { EXTENT_ARENA = 6 };
    const enum callback_role role = (uintptr_t)data & ((1U << ROLE_BITS) - 1);
    const struct library_call *outer = library_call_innermost(thread);
    struct library_call *call = library_is_caller(thread) ? library_call_enter(thread) : NULL;
    if (!call)
        return HOOK_RUN;
    call->is_callback = true;
    call->address = hook_argument(thread, 1);
    call->size = hook_argument(thread, 2);
    if (role == CALLBACK_PURGES || role == CALLBACK_TAKES_BACK || role == CALLBACK_MAY_TAKE)
        blocks_open_memory(call->address, call->size);
    if (role == CALLBACK_TAKES_BACK) {
        blocks_note_returned(call->address, call->size);
    } else if (role == CALLBACK_MAY_TAKE) {
        call->returned = note_consent;
    } else if (role == CALLBACK_LENDS_EXTENT) {
        call->heap = heap_key_make((uintptr_t)data >> ROLE_BITS, (uint32_t)hook_argument(thread, EXTENT_ARENA) + 1ULL);
        call->returned = note_loan;
    } else if (role == CALLBACK_LENDS_RAW && outer) {
        call->heap = outer->heap;
        call->place = hook_argument(thread, 1);
        call->returned = note_loan;
    } else if (role == CALLBACK_VISITS) {
        show_programs_block(thread);
    }
    return HOOK_RUN;
}

// The function itself is hooked, and not a stand-in, because jemalloc keeps the program's own table of functions.
bool callback_watch(struct thread *thread, const struct hooked_entry *entry, uint64_t function, enum callback_role role)
{
    if (!function || hook_exists(function))
        return true;
    if (!hook_is_in_host_context(thread))
        return false;
    hook_add(function, HOOK_IN_ALL_MODES, on_callback, (void *)((uintptr_t)entry->module << ROLE_BITS | role));
    code_discard(function, 1);
    return true;
}
