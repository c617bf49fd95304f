// Carries out the entry points that make, resize, release or ask about a block of an explicit heap. On the way in, the
// arguments are changed to mean the raw block, and on the way out, the result to mean the program's. See explicit.h.
#include <string.h>

#include "runtime/core/port.h"
#include "runtime/findings/output.h"
#include "runtime/tools/memcheck/custom_blocks.h"
#include "runtime/tools/memcheck/explicit/library_call.h"

// No library can grant this, with or without red zones.
#define TOO_LARGE (1ULL << 47)

bool explicit_is_inner_call(struct thread *thread, const struct hooked_entry *entry)
{
    if (!explicit_is_in_library(thread))
        return false;
    // The library calls libc, which may allocate. After a tail call, the return address is the runtime's.
    thread_need_libc(thread);
    const struct module *caller = module_at(arch_return_address(thread));
    return !caller || caller->id == entry->module;
}

// The heap that the call names, or else the one that the thread has chosen; or 0.
static heap_key heap_of_call(const struct allocator_call *call, const struct hooked_entry *entry,
                             const struct block_request *request)
{
    if (entry->heap || request->arena)
        return heap_key_make(entry->module, entry_argument(call->thread, entry->heap, request->arena));
    if (call->is_library || explicit_is_in_library(call->thread))
        return 0;
    heap_key chosen = *default_heap_of(call->thread);
    if (heap_key_module(chosen) == entry->module)
        return chosen;
    return library_with_lent_default == entry->module ? heap_key_make(entry->module, 0) : 0;
}

// ---- The contents of a block that is resized

struct move {
    uint64_t to, from, size;
    uint64_t zeros; // how many follow
};

static void do_move(void *context)
{
    const struct move *move = context;
    if (move->to != move->from)
        memmove((void *)move->to, (const void *)move->from, move->size);
    memset((void *)(move->to + move->size), 0, move->zeros);
}

// Its shadow may be another block's by the time that the library returns.
static void save_definedness(struct library_call *call)
{
    const uint64_t start = call->old.block.start, size = call->old.block.size;
    for (uint64_t at = 0; (at += shadow_find(start + at, size - at, SHADOW_UNDEFINED)) < size;) {
        struct undefined_run run = {.offset = at, .origin = shadow_origin(start + at)};
        run.size = shadow_undefined_run(start + at, size - at, &run.bits);
        *VECTOR_PUSH(&call->old_undefined) = run;
        at += run.size;
    }
}

static void restore_definedness(const struct library_call *call, uint64_t start, uint64_t size)
{
    memcheck_reset_shadow(start, size, 0);
    const struct undefined_run *run = call->old_undefined.items, *end = run + call->old_undefined.count;
    for (; run < end && run->offset < size; run++)
        shadow_add_undefined(start + run->offset, min_u64(run->size, size - run->offset), run->bits, run->origin);
}

// The library has copied the old raw block, with its red zones. A block of the checked heap has no raw address.
static void carry_over(struct thread *thread, const struct library_call *call)
{
    const struct heap_block *old = &call->old.block, *made = &call->made.block;
    uint64_t kept = min_u64(old->size, made->size);
    struct move move = {made->start, call->old.raw ? call->made.raw + (old->start - call->old.raw) : old->start, kept,
                        call->zeroed ? made->size - kept : 0};
    guest_try(thread, do_move, &move);
    restore_definedness(call, made->start, kept);
}

// ---- Making

static void undo_allocation(struct thread *thread, struct library_call *call)
{
    if (call->caller.is_checked && call->made.raw_size > call->made.block.size)
        log_note_once(NOTE_REMARK, "full-explicit-heap", call->caller.stack,
                      "An allocation from an arena, heap or pool failed. Red zones make each block larger, so one that "
                      "has a fixed size holds fewer blocks than it does natively\n"
                      "  Give it more memory, or use --redzone-size=0.");
    bool frees = call->entry->traits & ENTRY_FREES_ON_FAILURE;
    if (call->old.raw && !frees) {
        blocks_add(thread, &call->old, true);
        restore_definedness(call, call->old.block.start, call->old.block.size);
    } else if (call->old.block.start && !call->old.raw && frees) {
        allocator_release(&call->caller, &call->old.block);
    }
}

// Until now made.raw is 0, so made.block.start is the size of the first red zone.
static void finish_allocation(struct thread *thread, struct library_call *call)
{
    struct explicit_block *made = &call->made;
    made->raw = thread->registers.gpr[ARCH_RESULT_REGISTER];
    if (call->place && ((int)made->raw || !guest_read(&made->raw, call->place, sizeof made->raw)))
        made->raw = 0;
    if (!made->raw) {
        undo_allocation(thread, call);
        return;
    }
    made->block.start += made->raw;
    if (made->raw == call->old.raw)
        made->heap = call->old.heap;
    if (!call->zeroed && !call->old.block.start)
        allocator_fill(made->block.start, made->block.size, process.options.malloc_fill);
    else if (call->entry->traits & ENTRY_SMALL) // the general function does not zero
        allocator_fill(made->block.start, made->block.size, (struct fill_byte){.is_set = true});
    blocks_add(thread, made, call->zeroed);
    if (call->address)
        guest_try(thread, do_move, &(struct move){made->block.start, call->address, made->block.size - 1, 1});
    if (call->old.block.start)
        carry_over(thread, call);
    if (call->old.block.start && !call->old.raw)
        allocator_release(&call->caller, &call->old.block);
    if (call->place)
        guest_write(call->place, &made->block.start, sizeof made->block.start);
    else
        hook_set_result(thread, made->block.start);
}

// mimalloc's aligned_alloc() insists on whole units of the alignment. Its other functions take a short cut for such a
// size, which in version 2.0.9 can misalign the block.
static uint64_t raw_size_for(const struct hooked_entry *entry, const struct block_request *request, uint64_t front)
{
    uint64_t size = front + request->size + process.options.redzone_size;
    if (size == request->size || !entry->alignment)
        return size;
    if (entry->alignment < entry->size && request->size % request->alignment == 0)
        return align_up(size, request->alignment);
    return size % request->alignment ? size : size + 1;
}

// The first red zone keeps the alignment, so a block that is aligned beyond a page does without one. Resizing never
// shrinks it, since the library copies the raw block's first bytes.
static struct library_call *begin_allocation(const struct allocator_call *caller, const struct hooked_entry *entry,
                                             const struct block_request *request, heap_key heap, uint64_t least_front)
{
    struct thread *thread = caller->thread;
    thread_need_libc(thread);
    struct library_call *call = library_call_enter(thread);
    if (!call)
        fatal("memory pools are nested too deeply");
    uint64_t red_zone = process.options.redzone_size, alignment = request->alignment;
    uint64_t front = align_up(max_u64(least_front, alignment > process.page_size ? 0 : red_zone), alignment);
    call->entry = entry;
    call->heap = heap;
    call->caller = *caller;
    call->zeroed = request->zeroed;
    call->place = entry_argument(thread, entry->place, 0);
    call->returned = finish_allocation;
    call->made = (struct explicit_block){.block = {.start = front,
                                                   .size = request->size,
                                                   .alignment = max_u64(alignment, process.options.alignment),
                                                   .allocated = caller->stack,
                                                   .family = caller->family,
                                                   .is_library = caller->is_library},
                                         .raw_size = raw_size_for(entry, request, front),
                                         .heap = heap,
                                         .is_pooled = entry->traits & ENTRY_POOLED};
    return call;
}

static enum hook_action ask_for_raw_block(struct thread *thread, const struct library_call *call)
{
    entry_set_argument(thread, call->entry->block, call->old.raw);
    entry_set_argument(thread, call->entry->count, 1);
    entry_set_argument(thread, call->entry->size, call->made.raw_size);
    return HOOK_RUN;
}

// The general function takes the heap if the hooked one does, then the size, and then any flags.
static enum hook_action ask_general_function(struct thread *thread, const struct library_call *call)
{
    const struct hooked_entry *entry = call->entry;
    uint64_t flags = entry_argument(thread, entry->flags, 0);
    hook_set_argument(thread, entry->heap, call->made.raw_size);
    hook_set_argument(thread, entry->heap + 1, flags);
    thread->registers.pc = entry->general;
    return HOOK_JUMP;
}

// For a call that the library will refuse, perhaps by an exception.
static enum hook_action let_fail(struct thread *thread, const struct hooked_entry *entry)
{
    thread_need_libc(thread);
    if (!(entry->traits & ENTRY_THROWS))
        library_call_enter(thread);
    return HOOK_RUN;
}

bool explicit_allocate(const struct allocator_call *call, const struct hooked_entry *entry,
                       const struct block_request *request, uint64_t text, enum hook_action *action)
{
    heap_key heap = heap_of_call(call, entry, request);
    if (!heap && request->has_offset)
        heap = heap_key_make(entry->module, 0);
    bool needs_general = text || entry->traits & ENTRY_SMALL;
    if (!heap || (needs_general && !entry->general))
        return false;
    if (request->size >= TOO_LARGE) {
        *action = let_fail(call->thread, entry);
        return true;
    }
    struct library_call *running = begin_allocation(call, entry, request, heap, 0);
    running->address = text;
    *action = needs_general ? ask_general_function(call->thread, running) : ask_for_raw_block(call->thread, running);
    return true;
}

bool explicit_adopt(const struct allocator_call *call, const struct hooked_entry *entry,
                    const struct block_request *request, const struct heap_block *old, enum hook_action *action)
{
    // rallocx() takes no null pointer.
    heap_key heap = heap_of_call(call, entry, request);
    if (!heap || request->size >= TOO_LARGE || (entry->flags && !entry->general))
        return false;
    struct library_call *running = begin_allocation(call, entry, request, heap, 0);
    running->old.block = *old;
    save_definedness(running);
    *action = entry->flags ? ask_general_function(call->thread, running) : ask_for_raw_block(call->thread, running);
    return true;
}

// ---- A block that the program has

static enum hook_action run_on_raw_block(struct thread *thread, const struct hooked_entry *entry,
                                         const struct explicit_block *block)
{
    struct library_call *call = library_call_enter(thread);
    if (call)
        call->heap = block->heap;
    entry_set_argument(thread, entry->block, block->raw);
    return HOOK_RUN;
}

static enum hook_action release(const struct allocator_call *call, const struct hooked_entry *entry,
                                const struct explicit_block *block)
{
    allocator_fill(block->block.start, block->block.size, process.options.free_fill);
    blocks_release(call->thread, block->block.start, call->stack);
    return run_on_raw_block(call->thread, entry, block);
}

static enum hook_action resize(struct allocator_call *call, const struct hooked_entry *entry,
                               const struct explicit_block *old)
{
    struct thread *thread = call->thread;
    struct block_request request = entry_read_request(call, entry);
    if (!request.is_valid)
        return allocator_answer(thread, 0);
    if (entry_resize_releases(call, entry, &request, old->block.start))
        return release(call, entry, old);
    if (request.size >= TOO_LARGE) {
        if (entry->traits & ENTRY_FREES_ON_FAILURE)
            blocks_release(thread, old->block.start, call->stack);
        entry_set_argument(thread, entry->block, old->raw);
        return let_fail(thread, entry);
    }
    heap_key heap = heap_of_call(call, entry, &request);
    struct library_call *running = begin_allocation(
        call, entry, &request, heap ? heap : heap_key_make(entry->module, 0), old->block.start - old->raw);
    running->old = *old;
    save_definedness(running);
    blocks_release(thread, old->block.start, call->stack);
    return ask_for_raw_block(thread, running);
}

static enum hook_action refuse_release(struct thread *thread, const struct hooked_entry *entry, uint64_t start)
{
    struct allocator_call call = allocator_begin(thread, entry->block, start, entry->family);
    if (call.is_checked)
        malloc_report_free(thread, FINDING_INVALID_FREE, call.stack, start);
    return allocator_answer(thread, 0);
}

static enum hook_action give_up(struct thread *thread, const struct hooked_entry *entry,
                                const struct explicit_block *block)
{
    bool is_pooled = entry->traits & ENTRY_POOLED;
    heap_key named = heap_key_make(entry->module, entry_argument(thread, entry->heap, 0));
    if (heap_key_module(block->heap) != entry->module || is_pooled != block->is_pooled ||
        (is_pooled && named != block->heap))
        return refuse_release(thread, entry, block->block.start);
    bool resizes = entry->action == ENTRY_RESIZES;
    struct allocator_call call =
        allocator_begin(thread, resizes ? entry->argument_count : entry->block, block->block.start, entry->family);
    struct block_claim claim = resizes ? (struct block_claim){0} : entry_read_claim(&call, entry);
    if (call.is_checked)
        allocator_check_release(&call, &block->block, resizes ? NULL : &claim);
    if (resizes)
        return resize(&call, entry, block);
    entry_set_argument(thread, entry->size_hint, block->raw_size);
    return release(&call, entry, block);
}

// A block that the library made by a function that is not hooked is neither, and stays the library's concern.
static bool is_freed_or_interior(uint64_t address)
{
    struct heap_block near;
    return !heap_holds(address) && (shadow_find_unaddressable(address, 1) == 0 || custom_find_near(address, &near));
}

bool explicit_take_block(struct thread *thread, const struct hooked_entry *entry, uint64_t start,
                         enum hook_action *action)
{
    thread_need_libc(thread);
    bool gives_up = entry->action == ENTRY_RELEASES || entry->action == ENTRY_RESIZES;
    struct explicit_block block;
    struct heap_block checked;
    if (blocks_find(start, &block)) {
        if (gives_up)
            *action = give_up(thread, entry, &block);
        else if (entry->action == ENTRY_OWNS)
            *action = run_on_raw_block(thread, entry, &block);
        else
            *action = entry_answer_size(thread, entry, &block.block);
        return true;
    }
    bool is_checked_heaps = heap_find(start, &checked);
    if (!is_checked_heaps && library_is_caller(thread)) {
        *action = HOOK_RUN;
    } else if (gives_up && (entry->traits & ENTRY_POOLED || is_freed_or_interior(start))) {
        *action = refuse_release(thread, entry, start);
    } else if (entry->action == ENTRY_OWNS && entry->heap && is_checked_heaps) {
        heap_key named = heap_key_make(entry->module, hook_argument(thread, entry->heap - 1));
        *action = allocator_answer(thread, !blocks_is_made_heap(named));
    } else {
        return false;
    }
    return true;
}
