// Follows the entry points that make, reset, destroy or choose a whole heap. The library then carries each one out.
#include "runtime/tools/memcheck/explicit/library_call.h"

static void forget_heap(struct thread *thread, heap_key heap)
{
    blocks_end_heap(heap);
    if (*default_heap_of(thread) == heap)
        *default_heap_of(thread) = 0;
}

void heap_release_all(struct thread *thread, heap_key heap, bool ends)
{
    blocks_release_heap(thread, heap, call_stack_capture(thread, 0, 0));
    if (ends)
        forget_heap(thread, heap);
}

static void note_made_heap(struct thread *thread, struct library_call *call)
{
    uint64_t heap = thread->registers.gpr[ARCH_RESULT_REGISTER];
    if (call->place && ((int)heap || !guest_read(&heap, call->place, sizeof heap)))
        return;
    if (heap)
        blocks_begin_heap(heap_key_make(call->entry->module, heap));
}

static bool watch_callbacks(struct thread *thread, const struct hooked_entry *entry)
{
    uint64_t argument = entry_argument(thread, entry->callbacks, 0);
    if (entry->action == ENTRY_VISITS_HEAP)
        return callback_watch(thread, entry, argument, CALLBACK_VISITS);
    struct {
        uint64_t allocate, release;
    } policy; // how TBB's MemPoolPolicy begins
    return !argument || !guest_read(&policy, argument, sizeof policy) ||
           (callback_watch(thread, entry, policy.allocate, CALLBACK_LENDS_RAW) &&
            callback_watch(thread, entry, policy.release, CALLBACK_TAKES_BACK));
}

enum hook_action explicit_on_heap(struct thread *thread, void *data)
{
    const struct hooked_entry *entry = data;
    if (explicit_is_inner_call(thread, entry))
        return HOOK_RUN;
    if (entry->action == ENTRY_CONTROLS)
        return mallctl_entered(thread, entry);
    if (!watch_callbacks(thread, entry))
        return HOOK_AGAIN_IN_HOST;
    // A thread's first heap in mimalloc is not the program's to end, and the checked heap stands for it.
    heap_key heap = heap_key_make(entry->module, entry_argument(thread, entry->heap, 0));
    bool is_made = entry->heap && blocks_is_made_heap(heap);
    if (entry->action == ENTRY_CHOOSES_HEAP)
        *default_heap_of(thread) = is_made ? heap : 0;
    else if (is_made && entry->action == ENTRY_DISSOLVES_HEAP)
        forget_heap(thread, heap);
    else if (is_made && (entry->action == ENTRY_RESETS_HEAP || entry->action == ENTRY_DESTROYS_HEAP))
        heap_release_all(thread, heap, entry->action == ENTRY_DESTROYS_HEAP);
    bool makes = entry->action == ENTRY_MAKES_HEAP;
    struct library_call *call = makes || explicit_heaps_are_used ? library_call_enter(thread) : NULL;
    if (call && makes) {
        call->entry = entry;
        call->place = entry_argument(thread, entry->place, 0);
        call->returned = note_made_heap;
    }
    return HOOK_RUN;
}
