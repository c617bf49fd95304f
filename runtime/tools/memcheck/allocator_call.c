// The less usual paths of a call of an allocator, and the findings about its arguments. See allocator_call.h.
#include "runtime/tools/memcheck/allocator_call.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "runtime/findings/output.h"
#include "runtime/services/allocations/allocations.h"
#include "runtime/services/shadow/value_origins.h"
#include "runtime/tools/memcheck/fortran_main.h"
#include "runtime/tools/memcheck/grouped.h"
#include "runtime/tools/memcheck/pins.h"

bool allocations_are_plain, releases_are_plain;

void allocator_choose_paths(void)
{
    allocations_are_plain = process.options.track_origins == ORIGINS_NO && !process.options.malloc_fill.is_set &&
                            !TOOLS_LISTEN(allocated) && !fortran_main_is_awaited();
    releases_are_plain = !process.options.free_fill.is_set;
}

bool allocator_store_result(struct thread *thread, uint64_t place, const void *result, size_t size)
{
    thread_need_libc(thread);
    if (thread->mode == MODE_PROGRAM && shadow_find(place, size, SHADOW_NO_WRITE) < size)
        memcheck_report_access(thread, 0, place, size, true);
    shadow_define_received(place, size);
    return guest_write(place, result, size);
}

// ---- Arguments

static void report_once(struct thread *thread, const struct finding *finding)
{
    if (!finding_count_repeat(thread, finding))
        finding_report(thread, finding);
}

void allocator_report_size(struct allocator_call call, const char *function, const char *argument, uint64_t size)
{
    thread_need_libc(call.thread);
    if (call.family & FAMILY_KIND)
        function = call.family & FAMILY_NEW ? "__builtin_new" : "__builtin_vec_new";
    char headline[160], parameter[64];
    snprintf(parameter, sizeof parameter, "%s(%s)", function, argument);
    snprintf(headline, sizeof headline, "Argument '%s' of function %s has a fishy (possibly negative) value: %ld",
             argument, function, (int64_t)size);
    report_once(call.thread,
                &(struct finding){
                    .kind = FINDING_FISHY_VALUE, .stack = call.stack, .headline = headline, .parameter = parameter});
}

bool allocator_check_alignment(const struct allocator_call *call, uint64_t alignment, uint64_t least)
{
    if (is_power_of_two(alignment) && alignment >= least)
        return true;
    if (call->is_checked) {
        thread_need_libc(call->thread);
        char headline[128];
        snprintf(headline, sizeof headline, "Invalid alignment value: %lu (should be a power of 2%s)", alignment,
                 least > 1 ? ", and at least the size of a pointer" : "");
        report_once(call->thread,
                    &(struct finding){.kind = FINDING_INVALID_ALIGNMENT, .stack = call->stack, .headline = headline});
    }
    return false;
}

void allocator_report_zero_resize(const struct allocator_call *call, uint64_t start)
{
    struct finding finding = {
        .kind = FINDING_REALLOC_SIZE_ZERO, .stack = call->stack, .headline = "realloc() with size 0"};
    if (call->is_checked && process.options.shows_realloc_size_zero)
        report_at_address(call->thread, finding, start, 0);
}

// ---- Allocating

static void announce(const struct allocator_call *call, uint64_t start, uint64_t size)
{
    if (TOOLS_LISTEN(allocated) && !call->is_library)
        allocations_announce(call->thread, start, size);
}

void allocator_fill(uint64_t start, uint64_t size, struct fill_byte byte)
{
    if (byte.is_set)
        memset((void *)start, byte.value, size);
}

// Whether the program might have had a block of that size, were it not for the checker's own needs.
static bool might_fit_natively(uint64_t size)
{
    struct rlimit space, data;
    if (getrlimit(RLIMIT_AS, &space) || getrlimit(RLIMIT_DATA, &data))
        return false;
    uint64_t limit = min_u64(space.rlim_cur, data.rlim_cur);
    if (limit != RLIM_INFINITY)
        return size < limit;
    void *trial = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return trial != MAP_FAILED && !munmap(trial, size);
}

static void explain_failure(const struct allocator_call *call, uint64_t size, uint64_t alignment)
{
    if (alignment < GUEST_WINDOW_END && might_fit_natively(size))
        log_note_once(NOTE_CHECK_OFF, "no-room-for-shadow", call->stack,
                      "An allocation of %s bytes failed, and might not natively: with its shadow, memory checking "
                      "needs twice the program's address space (ulimit -v, ulimit -d, vm.overcommit_memory)",
                      grouped(size).text);
}

uint64_t allocator_finish_allocation(const struct allocator_call *call, struct heap_block *block, uint64_t alignment,
                                     bool zeroed)
{
    struct thread *thread = call->thread;
    thread_need_libc(thread);
    alignment = max_u64(alignment, process.options.alignment);
    if (!block->start && !heap_allocate(memcheck_of(thread)->arena, block, alignment, zeroed)) {
        memcheck_of(thread)->replacement.is_active = false; // an operator now runs its handler, or throws
        explain_failure(call, block->size, alignment);
        return 0;
    }
    if (shadow_has_filled_long_range)
        log_note_once(NOTE_REMARK, "resident-shadow", 0,
                      "Untouched heap memory now takes as much again for its shadow, because the process has too many "
                      "mappings or may not make large files (ulimit -f)");
    if (!zeroed)
        allocator_fill(block->start, block->size, process.options.malloc_fill);
    if (process.options.track_origins != ORIGINS_NO)
        shadow_set_origin(block->start, block->size, origin_make(ORIGIN_HEAP, call->stack));
    if (tracks_value_origins())
        value_origins_set(block->start, block->size, call->stack);
    if (fortran_main_is_awaited() && fortran_main_find_frame(thread))
        allocator_choose_paths();
    announce(call, block->start, block->size);
    return block->start;
}

// ---- Releasing

void malloc_report_free(struct thread *thread, enum finding_kind kind, stack_id stack, uint64_t start)
{
    struct finding finding = {.kind = kind, .stack = stack};
    if (kind == FINDING_INVALID_FREE)
        finding.headline = "Invalid free() / delete / delete[] / realloc()";
    else if (kind == FINDING_MISMATCHED_FREE)
        finding.headline = "Mismatched free() / delete / delete []";
    else
        finding.headline = "Release of the buffer of an unfinished MPI operation";
    report_at_address(thread, finding, start, 0);
}

// The C++ library's operator new asks for at least a byte, and for a whole number of alignments.
static bool has_size(const struct heap_block *block, uint64_t size)
{
    uint64_t unit = block->family & FAMILY_ALIGNED ? block->alignment : 1;
    return size <= block->size && max_u64(size, 1) + unit > block->size;
}

static bool has_alignment(const struct heap_block *block, const struct block_claim *claim, unsigned family)
{
    if ((block->family ^ family) & FAMILY_ALIGNED)
        return false;
    return !claim || !claim->has_alignment || max_u64(claim->alignment, process.options.alignment) == block->alignment;
}

static const char *alignment_text(char text[24], bool is_aligned, uint64_t alignment)
{
    if (!is_aligned)
        return "default-aligned";
    snprintf(text, 24, "%lu", alignment);
    return alignment ? text : "explicit";
}

void allocator_check_claim(const struct allocator_call *call, const struct heap_block *block,
                           const struct block_claim *claim)
{
    const unsigned kind = call->family & FAMILY_KIND, both = block->family | call->family;
    if (!kind || (block->family & FAMILY_KIND) != kind || block->is_library)
        return;
    const char *operators = kind == FAMILY_NEW_ARRAY ? "new[]/delete[]" : "new/delete";
    bool is_exact = !(both & FAMILY_REPLACED) || (replacements_ask_exactly() && !(both & FAMILY_ALIGNED));
    char headline[160], made[24], released[24];
    if (claim && claim->has_size && is_exact && !has_size(block, claim->size))
        snprintf(headline, sizeof headline, "Mismatched %s size value: %lu", operators, claim->size);
    else if (!has_alignment(block, both & FAMILY_REPLACED ? NULL : claim, call->family))
        snprintf(headline, sizeof headline, "Mismatched %s alignment alloc value: %s dealloc value: %s", operators,
                 alignment_text(made, block->family & FAMILY_ALIGNED, block->alignment),
                 alignment_text(released, call->family & FAMILY_ALIGNED, claim ? claim->alignment : 0));
    else
        return;
    struct finding finding = {.kind = FINDING_MISMATCHED_FREE, .stack = call->stack, .headline = headline};
    if (operators_are_certain(block, call->family, call->stack))
        report_at_address(call->thread, finding, block->start, 0);
}

void allocator_check_release(const struct allocator_call *call, const struct heap_block *block,
                             const struct block_claim *claim)
{
    const uint64_t start = block->start;
    if (!block->is_library && operators_mismatch(block, call->family, call->stack))
        malloc_report_free(call->thread, FINDING_MISMATCHED_FREE, call->stack, start);
    allocator_check_claim(call, block, claim);
    // Reading all the shadow of a large block that is hardly used would take far longer than the program did.
    bool may_be_pending =
        shadow_has_pending && (block->size < SHADOW_LONG_RANGE || !heap_holds(start) || heap_was_shown_to_mpi(start));
    uint64_t pending = may_be_pending ? shadow_find_exclusive(start, block->size, SHADOW_PENDING) : block->size;
    if (pending < block->size)
        malloc_report_free(call->thread, FINDING_MPI_PENDING_ACCESS, call->stack, start + pending);
    else if (shadow_has_pending)
        pins_check_release(call->thread, start, call->stack);
}

bool allocator_find(const struct allocator_call *call, uint64_t start, const struct block_claim *claim,
                    struct heap_block *block)
{
    thread_need_libc(call->thread);
    bool found = heap_find(start, block);
    if (!call->is_checked)
        return found;
    if (!found) {
        malloc_report_free(call->thread, FINDING_INVALID_FREE, call->stack, start);
        return false;
    }
    allocator_check_release(call, block, claim);
    return true;
}

static void give_up(const struct allocator_call *call, const struct heap_block *block)
{
    allocator_fill(block->start, block->size, process.options.free_fill);
    if (UNLIKELY(!heap_free(block->start, call->stack)) && call->is_checked)
        malloc_report_free(call->thread, FINDING_INVALID_FREE, call->stack, block->start);
}

void allocator_release(const struct allocator_call *call, const struct heap_block *block)
{
    profile_release(call->thread, block);
    give_up(call, block);
}

// ---- Resizing

static void open_new_bytes(const struct allocator_call *call, uint64_t start, uint64_t size, bool zeroed)
{
    allocator_fill(start, size, zeroed ? (struct fill_byte){.is_set = true} : process.options.malloc_fill);
    if (zeroed || call->is_library)
        shadow_fill(start, size, 0);
    else
        shadow_make_undefined(start, size, origin_make(ORIGIN_HEAP, call->stack));
}

// Pages that were never written read as zeros at no cost, and writing those zeros would take memory.
static void copy_contents(uint64_t to, uint64_t from, uint64_t size)
{
    if (size < SHADOW_LONG_RANGE) {
        memcpy((void *)to, (const void *)from, size);
        return;
    }
    for (uint64_t at = 0, length; at < size; at += length) {
        length = min_u64(size - at, process.page_size - (to + at) % process.page_size);
        const uint8_t *source = (const uint8_t *)from + at;
        if (*source || memcmp(source, source + 1, length - 1) != 0 || memcmp(source, (void *)(to + at), length) != 0)
            memcpy((void *)(to + at), source, length);
    }
}

uint64_t allocator_resize(const struct allocator_call *call, const struct heap_block *old, uint64_t size,
                          uint64_t alignment, bool zeroed)
{
    struct heap_block resized = {
        .start = old->start, .size = size, .allocated = call->stack, .is_library = call->is_library};
    // For the profile the block changes its size, and the two are never live together.
    profile_release(call->thread, old);
    if (old->start % alignment == 0 && heap_resize_in_place(&resized)) {
        if (size < old->size)
            shadow_fill(old->start + size, old->size - size, SHADOW_NO_ACCESS);
        else
            open_new_bytes(call, old->start + old->size, size - old->size, zeroed);
        announce(call, old->start, size);
        profile_allocation(call->thread, &resized);
        return old->start;
    }
    uint64_t start = allocator_allocate(call, size, alignment, zeroed), kept = min_u64(size, old->size);
    if (start) {
        copy_contents(start, old->start, kept);
        shadow_copy_to_new_block(start, old->start, kept);
        heap_note_move(old->start, start);
        give_up(call, old);
    } else {
        profile_allocation(call->thread, old);
    }
    return start;
}
