// Carries out an entry point of another allocator on the checked heap.
//
// The library's own code runs only where the heap cannot do the same: to fail in its own way, with errno or an
// exception, and for the blocks of its explicit heaps, which explicit/ checks.
#include "runtime/tools/memcheck/entry_hook.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "runtime/tools/memcheck/explicit/explicit.h"

// No allocator can grant the first. The second is refused too, and is no FishyValue.
#define IMPOSSIBLE_FROM (1ULL << 56)
#define REFUSED_SIZE (1ULL << 62)

enum { JEMALLOC_ALIGNMENT_BITS = 0x3f, JEMALLOC_ZERO = 0x40, JEMALLOC_ARENA_SHIFT = 20 };

static uint8_t position_of(const char *arguments, char letter)
{
    const char *found = strchr(arguments, letter);
    return found ? found - arguments + 1 : 0;
}

struct hooked_entry entry_describe(const char *name, const struct entry_point *entry_point)
{
    const char *arguments = entry_point->arguments;
    struct hooked_entry entry = {
        .action = entry_point->action,
        .traits = entry_point->traits,
        .family = entry_point->traits & ENTRY_ANY_FAMILY ? FAMILY_ANY : FAMILY_MALLOC,
        // The flags are an int, so the upper half of their register need not be defined.
        .argument_count = strcspn(arguments, "f"),
        .block = position_of(arguments, 'b'),
        .size = position_of(arguments, 's'),
        .count = position_of(arguments, 'c'),
        .alignment = position_of(arguments, 'a'),
        .offset = position_of(arguments, 'o'),
        .flags = position_of(arguments, 'f'),
        .place = position_of(arguments, 'p'),
        .text = position_of(arguments, 't'),
        .heap = position_of(arguments, 'h'),
        .size_hint =
            position_of(arguments, entry_point->action == ENTRY_RELEASES && strchr(arguments, 's') ? 's' : 'z'),
        .callbacks = position_of(arguments, 'k'),
    };
    snprintf(entry.name, sizeof entry.name, "%s", name);
    return entry;
}

// The library reads its own headers, and what it then calls must not report the same argument again. An exception
// would leave the thread unchecked.
static enum hook_action run_library(const struct thread *thread, const struct hooked_entry *entry)
{
    return thread->mode == MODE_PROGRAM && !(entry->traits & ENTRY_THROWS) ? HOOK_RUN_UNCHECKED : HOOK_RUN;
}

// Until the program has used an explicit heap, only a call that names one can concern one.
static inline bool may_be_explicit(const struct hooked_entry *entry)
{
    return UNLIKELY(explicit_heaps_are_used || entry->heap || entry->flags || entry->offset);
}

// A block that the library has made without passing a hook.
static bool is_own_block(struct thread *thread, const struct hooked_entry *entry, uint64_t start)
{
    struct region region;
    if (!entry->has_own_blocks || !start || heap_holds(start))
        return false;
    thread_need_libc(thread);
    return space_find(start, &region) && (region.kind == REGION_ANONYMOUS || region.shared) && !module_at(start) &&
           (start < thread->stack_low || start >= thread->stack_high);
}

// ---- Making and resizing

struct block_request entry_read_request(const struct allocator_call *call, const struct hooked_entry *entry)
{
    const struct thread *thread = call->thread;
    uint64_t count = entry_argument(thread, entry->count, 1), each = entry_argument(thread, entry->size, 0);
    uint32_t flags = entry_argument(thread, entry->flags, 0);
    struct block_request request = {.alignment = 1ULL << (flags & JEMALLOC_ALIGNMENT_BITS),
                                    .zeroed = entry->traits & ENTRY_ZEROES || flags & JEMALLOC_ZERO,
                                    .is_valid = true,
                                    .arena = flags >> JEMALLOC_ARENA_SHIFT};
    allocator_check_size(call, entry->name, "nmemb", count);
    allocator_check_size(call, entry->name, "size", each);
    if (__builtin_mul_overflow(count, each, &request.size))
        request.size = UINT64_MAX;
    if (entry->alignment) {
        request.alignment = hook_argument(thread, entry->alignment - 1);
        request.is_valid = allocator_check_alignment(call, request.alignment, entry->place ? sizeof(void *) : 1);
        request.has_offset = request.is_valid && entry_argument(thread, entry->offset, 0) % request.alignment;
    }
    if (entry->traits & ENTRY_PAGE_ALIGNED)
        request.alignment = process.page_size;
    if (entry->traits & ENTRY_WHOLE_PAGES && request.size < IMPOSSIBLE_FROM)
        request.size = align_up(request.size, process.page_size);
    request.alignment = max_u64(request.alignment, HEAP_ALIGNMENT);
    return request;
}

static enum hook_action refuse(struct thread *thread, const struct hooked_entry *entry, uint64_t size)
{
    if (!entry->has_own_blocks && !(entry->traits & ENTRY_THROWS))
        return allocator_answer(thread, entry->place ? ENOMEM : 0);
    entry_set_argument(thread, entry->block, 0);
    if (size < IMPOSSIBLE_FROM || entry->traits & ENTRY_THROWS) {
        entry_set_argument(thread, entry->count, 1);
        entry_set_argument(thread, entry->size, REFUSED_SIZE);
    }
    return run_library(thread, entry);
}

static enum hook_action on_allocate(struct thread *thread, void *data)
{
    const struct hooked_entry *entry = data;
    if (may_be_explicit(entry) && explicit_is_inner_call(thread, entry))
        return HOOK_RUN;
    struct allocator_call call = allocator_begin(thread, entry->argument_count, 0, entry->family);
    struct block_request request = entry_read_request(&call, entry);
    if (UNLIKELY(!request.is_valid))
        return entry->has_own_blocks ? run_library(thread, entry) : allocator_answer(thread, entry->place ? EINVAL : 0);
    enum hook_action action;
    if (may_be_explicit(entry) && explicit_allocate(&call, entry, &request, 0, &action))
        return action;
    uint64_t start = allocator_allocate(&call, request.size, request.alignment, request.zeroed);
    if (UNLIKELY(!start))
        return refuse(thread, entry, request.size);
    if (!entry->place)
        return allocator_answer(thread, start);
    bool is_stored = allocator_store_result(thread, hook_argument(thread, entry->place - 1), &start, sizeof start);
    return is_stored ? allocator_answer(thread, 0) : HOOK_RUN;
}

bool entry_resize_releases(const struct allocator_call *call, const struct hooked_entry *entry,
                           const struct block_request *request, uint64_t start)
{
    if (!request->size && entry->traits & ENTRY_IS_REALLOC)
        allocator_report_zero_resize(call, start);
    return !request->size && !(entry->traits & ENTRY_KEEPS_EMPTY) && process.options.realloc_zero_frees;
}

static enum hook_action on_resize(struct thread *thread, void *data)
{
    const struct hooked_entry *entry = data;
    uint64_t old_start = hook_argument(thread, entry->block - 1);
    if (!old_start)
        return on_allocate(thread, data);
    enum hook_action action;
    if (may_be_explicit(entry) && explicit_take_block(thread, entry, old_start, &action))
        return action;
    if (is_own_block(thread, entry, old_start))
        return run_library(thread, entry);
    struct allocator_call call = allocator_begin(thread, entry->argument_count, old_start, entry->family);
    call.is_resizing = true;
    struct block_request request = entry_read_request(&call, entry);
    struct heap_block old;
    if (!allocator_find(&call, old_start, NULL, &old) || !request.is_valid)
        return allocator_answer(thread, 0);
    bool releases = entry_resize_releases(&call, entry, &request, old_start);
    if (!releases && may_be_explicit(entry) && explicit_adopt(&call, entry, &request, &old, &action))
        return action;
    uint64_t start = releases ? 0 : allocator_resize(&call, &old, request.size, request.alignment, request.zeroed);
    if (releases || (!start && entry->traits & ENTRY_FREES_ON_FAILURE))
        allocator_release(&call, &old);
    return start || releases ? allocator_answer(thread, start) : refuse(thread, entry, request.size);
}

struct text_extent {
    const char *text;
    size_t length;
};

static void measure_text(void *context)
{
    struct text_extent *extent = context;
    extent->length = strnlen(extent->text, extent->length);
}

static enum hook_action on_duplicate(struct thread *thread, void *data)
{
    const struct hooked_entry *entry = data;
    uint64_t text = hook_argument(thread, entry->text - 1), most = entry_argument(thread, entry->size, PTRDIFF_MAX);
    struct text_extent extent = {(const char *)text, most};
    if (!text || explicit_is_inner_call(thread, entry) || !guest_try(thread, measure_text, &extent))
        return HOOK_RUN;
    struct allocator_call call = allocator_begin(thread, entry->argument_count, 0, entry->family);
    uint64_t read = min_u64(extent.length + 1, most), bad = shadow_find(text, read, SHADOW_NO_READ | SHADOW_UNDEFINED);
    if (call.is_checked && bad < read && shadow_find(text + bad, 1, SHADOW_NO_READ) == 0)
        memcheck_report_access(thread, 0, text + bad, 1, false);
    else if (call.is_checked && bad < read)
        memcheck_report_condition(thread, 0, shadow_origin(text + bad));
    struct block_request request = {.size = extent.length + 1, .alignment = HEAP_ALIGNMENT, .zeroed = true};
    enum hook_action action;
    if (may_be_explicit(entry) && explicit_allocate(&call, entry, &request, text, &action))
        return action;
    uint64_t start = allocator_allocate(&call, request.size, request.alignment, request.zeroed);
    if (start)
        memcpy((void *)start, extent.text, extent.length);
    return allocator_answer(thread, start);
}

// ---- Releasing and asking

struct block_claim entry_read_claim(const struct allocator_call *call, const struct hooked_entry *entry)
{
    struct block_claim claim = {entry->size, entry->alignment, entry_argument(call->thread, entry->size, 0),
                                entry_argument(call->thread, entry->alignment, 0)};
    if (UNLIKELY(claim.has_alignment) && !allocator_check_alignment(call, claim.alignment, 1))
        claim.has_alignment = false;
    return claim;
}

static enum hook_action on_release(struct thread *thread, void *data)
{
    const struct hooked_entry *entry = data;
    uint64_t start = hook_argument(thread, entry->block - 1);
    if (!start && (!thread_is_tainted(thread) || entry->heap))
        return entry->heap ? HOOK_RUN : HOOK_RETURN;
    enum hook_action action;
    if (start && may_be_explicit(entry) && explicit_take_block(thread, entry, start, &action))
        return action;
    if (UNLIKELY(is_own_block(thread, entry, start)))
        return run_library(thread, entry);
    struct allocator_call call = allocator_begin(thread, 1, start, entry->family);
    struct block_claim claim = entry_read_claim(&call, entry);
    allocator_free(&call, start, &claim);
    return HOOK_RETURN;
}

// A block has just the size that was asked for, so that the first byte beyond it is an error.
enum hook_action entry_answer_size(struct thread *thread, const struct hooked_entry *entry,
                                   const struct heap_block *block)
{
    if (entry->action == ENTRY_MEASURES)
        return allocator_answer(thread, block->size);
    return allocator_answer(thread, entry_argument(thread, entry->size, 0) <= block->size ? block->start : 0);
}

static enum hook_action on_question(struct thread *thread, void *data)
{
    const struct hooked_entry *entry = data;
    uint64_t start = entry_argument(thread, entry->block, 0), size = entry_argument(thread, entry->size, 0);
    if (entry->action == ENTRY_ROUNDS)
        return size >= IMPOSSIBLE_FROM || explicit_is_inner_call(thread, entry) ? run_library(thread, entry)
                                                                                : allocator_answer(thread, size);
    enum hook_action action;
    if (may_be_explicit(entry) && explicit_take_block(thread, entry, start, &action))
        return action;
    bool is_plain = !entry->heap && !(entry->traits & ENTRY_POOLED);
    if (entry->action == ENTRY_OWNS)
        return is_plain && heap_holds(start) ? allocator_answer(thread, true) : run_library(thread, entry);
    if (is_own_block(thread, entry, start))
        return run_library(thread, entry);
    struct heap_block block;
    return heap_find(start, &block) ? entry_answer_size(thread, entry, &block) : allocator_answer(thread, 0);
}

void entry_hook_add(uint64_t function, const struct hooked_entry *entry)
{
    struct hooked_entry *kept = xmalloc(sizeof *kept);
    *kept = *entry;
    if (entry->action == ENTRY_ALLOCATES || entry->action == ENTRY_RELEASES)
        hook_add(function, HOOK_IN_ALL_MODES | HOOK_SPARES_LIBC,
                 entry->action == ENTRY_ALLOCATES ? on_allocate : on_release, kept);
    else if (entry->action == ENTRY_RESIZES || entry->action == ENTRY_DUPLICATES)
        hook_add(function, HOOK_IN_ALL_MODES, entry->action == ENTRY_RESIZES ? on_resize : on_duplicate, kept);
    else
        hook_add(function, HOOK_IN_ALL_MODES, entry->action >= ENTRY_MAKES_HEAP ? explicit_on_heap : on_question, kept);
}
