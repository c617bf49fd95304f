// One call of an allocator by the guest, carried out on the checked heap. It is what the hooks on libc, on the C++
// library and on other allocators share. Hook context; a function here gets libc by itself if it needs it.
#pragma once

#include "runtime/services/heap_use/heap_use.h"
#include "runtime/tools/memcheck/checker.h"

struct allocator_call {
    struct thread *thread;
    stack_id stack;
    unsigned family; // enum family
    bool is_checked, is_library, is_resizing;
};

// What a sized or aligned operator delete says of its block.
struct block_claim {
    bool has_size, has_alignment;
    uint64_t size, alignment;
};

// False while an option or a listener needs more of each allocation, or of each release, than the heap's quickest path
// does.
extern bool allocations_are_plain, releases_are_plain;
// Sets those two: at the start, and when fortran_main_is_awaited() changes.
void allocator_choose_paths(void);

// Each of the first `argument_count` arguments decides what happens. `released` is the block to be freed or resized,
// or 0. `family` is that of the hooked function, which counts if no operator has called it.
static inline struct allocator_call allocator_begin(struct thread *thread, unsigned argument_count, uint64_t released,
                                                    unsigned family)
{
    struct allocator_call call = {
        .thread = thread, .is_checked = thread->mode == MODE_PROGRAM, .is_library = mode_is_mpi(thread->mode)};
    if (call.is_library) {
        call.stack = call_stack_capture(thread, 0, 0);
    } else {
        // One operator may call another, and the outermost is the one that the program used.
        struct wrapped_call outermost = call_stack_capture_wrapped(thread, operators_family);
        call.stack = outermost.stack;
        call.family = outermost.kind ? outermost.kind : family;
        if (UNLIKELY(memcheck_of(thread)->replacement.is_active))
            call.family = replacements_settle(thread, call.family, released);
    }
    if (UNLIKELY(thread_is_tainted(thread)) && call.is_checked)
        for (unsigned i = 0; i < argument_count; i++)
            report_undefined_argument(thread, 0, i, UINT64_MAX, false);
    return call;
}

static inline enum hook_action allocator_answer(struct thread *thread, uint64_t result)
{
    hook_set_result(thread, result);
    return HOOK_RETURN;
}

// Stores a result as the function itself would. False if the place is not there: the real function will fault on it.
bool allocator_store_result(struct thread *thread, uint64_t place, const void *result, size_t size);

// ---- Arguments

static inline bool is_power_of_two(uint64_t value)
{
    return value && !(value & (value - 1));
}

void allocator_report_size(struct allocator_call call, const char *function, const char *argument, uint64_t size);

static inline void allocator_check_size(const struct allocator_call *call, const char *function, const char *argument,
                                        uint64_t size)
{
    if (UNLIKELY((int64_t)size < 0) && call->is_checked)
        allocator_report_size(*call, function, argument, size);
}

// Whether it is a power of two, and at least `least`. If not, that is an InvalidAlignment.
bool allocator_check_alignment(const struct allocator_call *call, uint64_t alignment, uint64_t least);

// ---- Blocks

// For the heap profile, which leaves out MPI's blocks.
static inline void profile_allocation(struct thread *thread, const struct heap_block *block)
{
    if (!block->is_library)
        heap_use_allocated(thread, block->start, block->size, block->allocated);
}

static inline void profile_release(struct thread *thread, const struct heap_block *block)
{
    if (!block->is_library)
        heap_use_released(thread, block->start, block->size, block->allocated);
}

// For --malloc-fill and --free-fill.
void allocator_fill(uint64_t start, uint64_t size, struct fill_byte byte);

// The rest of allocator_allocate(). `block` has a start if the heap has made it already.
uint64_t allocator_finish_allocation(const struct allocator_call *call, struct heap_block *block, uint64_t alignment,
                                     bool zeroed);

// Returns 0 if there is no memory. `alignment` is a power of two.
static inline uint64_t allocator_allocate(const struct allocator_call *call, uint64_t size, uint64_t alignment,
                                          bool zeroed)
{
    struct heap_block block = {.size = size,
                               .allocated = call->stack,
                               .family = call->family,
                               .may_grow = call->is_resizing,
                               .is_library = call->is_library};
    if (UNLIKELY(call->family & FAMILY_REPLACED))
        replacements_note_size(call->thread, call->family, size);
    bool is_made = alignment == HEAP_ALIGNMENT && process.options.alignment == HEAP_ALIGNMENT &&
                   heap_try_allocate(memcheck_of(call->thread)->arena, &block, zeroed);
    if (UNLIKELY(!is_made || !allocations_are_plain) && !allocator_finish_allocation(call, &block, alignment, zeroed))
        return 0;
    profile_allocation(call->thread, &block);
    return block.start;
}

// Finds the live block that the call is to release or resize, and reports what is wrong with that. `claim` may be
// NULL.
bool allocator_find(const struct allocator_call *call, uint64_t start, const struct block_claim *claim,
                    struct heap_block *block);
// Reports what is wrong with releasing or resizing a live block.
void allocator_check_release(const struct allocator_call *call, const struct heap_block *block,
                             const struct block_claim *claim);
// Reports a claim that the block does not bear out.
void allocator_check_claim(const struct allocator_call *call, const struct heap_block *block,
                           const struct block_claim *claim);
// For a block from allocator_find().
void allocator_release(const struct allocator_call *call, const struct heap_block *block);
// Likewise. Returns the new start, or 0 if there is no memory and the block is as it was. `zeroed` is for new bytes.
uint64_t allocator_resize(const struct allocator_call *call, const struct heap_block *old, uint64_t size,
                          uint64_t alignment, bool zeroed);
// Reports realloc() of that block to no bytes.
void allocator_report_zero_resize(const struct allocator_call *call, uint64_t start);

// All that free() does. `start` may be 0, and `claim` NULL.
static inline void allocator_free(const struct allocator_call *call, uint64_t start, const struct block_claim *claim)
{
    uint64_t size = claim && claim->has_size ? claim->size : HEAP_ANY_SIZE;
    struct heap_block block = {.start = start};
    if (LIKELY(!shadow_has_pending && releases_are_plain && !(claim && claim->has_alignment) &&
               heap_try_free(&block, call->stack, call->family, size))) {
        profile_release(call->thread, &block);
        return;
    }
    thread_need_libc(call->thread);
    if (start && allocator_find(call, start, claim, &block))
        allocator_release(call, &block);
}
