// Hooks that put our heap behind libc's malloc and its kin. They behave as glibc's do, and where a call fails the
// real function runs with a size that it must refuse, which sets the guest's errno.
#include <errno.h>
#include <limits.h>
#include <malloc.h>

#include "runtime/services/shadow/value_origins.h"
#include "runtime/tools/memcheck/allocator_call.h"
#include "runtime/tools/memcheck/heap/block_shadow.h"
#include "runtime/tools/memcheck/pins.h"

#define IMPOSSIBLE_SIZE (1ULL << 63)

static inline struct allocator_call begin(struct thread *thread, unsigned argument_count)
{
    return allocator_begin(thread, argument_count, 0, FAMILY_MALLOC);
}

// The real function may call a hooked one, which must not report the size again.
static enum hook_action refuse(const struct allocator_call *call, unsigned size_argument)
{
    hook_set_argument(call->thread, size_argument, IMPOSSIBLE_SIZE);
    return call->is_checked ? HOOK_RUN_UNCHECKED : HOOK_RUN;
}

static enum hook_action on_free(struct thread *thread, void *data)
{
    (void)data;
    uint64_t start = hook_argument(thread, 0);
    if (!start && !thread_is_tainted(thread))
        return HOOK_RETURN;
    struct allocator_call call = allocator_begin(thread, 1, start, FAMILY_MALLOC);
    allocator_free(&call, start, NULL);
    return HOOK_RETURN;
}

// ---- Allocating

static enum hook_action on_malloc(struct thread *thread, void *data)
{
    uint64_t size = hook_argument(thread, 0);
    struct allocator_call call = begin(thread, 1);
    allocator_check_size(&call, data, "size", size);
    uint64_t start = allocator_allocate(&call, size, HEAP_ALIGNMENT, false);
    return start ? allocator_answer(thread, start) : refuse(&call, 0);
}

static enum hook_action on_calloc(struct thread *thread, void *data)
{
    uint64_t count = hook_argument(thread, 0), each = hook_argument(thread, 1), size;
    struct allocator_call call = begin(thread, 2);
    allocator_check_size(&call, data, "nmemb", count);
    allocator_check_size(&call, data, "size", each);
    bool overflows = __builtin_mul_overflow(count, each, &size);
    uint64_t start = overflows ? 0 : allocator_allocate(&call, size, HEAP_ALIGNMENT, true);
    if (start)
        return allocator_answer(thread, start);
    hook_set_argument(thread, 0, 1);
    return refuse(&call, 1);
}

static enum hook_action on_realloc(struct thread *thread, void *data)
{
    uint64_t old_start = hook_argument(thread, 0), size = hook_argument(thread, 1);
    struct allocator_call call = allocator_begin(thread, 2, old_start, FAMILY_MALLOC);
    call.is_resizing = old_start;
    struct heap_block old;
    allocator_check_size(&call, data, "size", size);
    if (old_start && !allocator_find(&call, old_start, NULL, &old))
        return allocator_answer(thread, 0);
    if (old_start && !size)
        allocator_report_zero_resize(&call, old_start);
    if (old_start && !size && process.options.realloc_zero_frees) {
        allocator_release(&call, &old);
        return allocator_answer(thread, 0);
    }
    uint64_t start = old_start ? allocator_resize(&call, &old, size, HEAP_ALIGNMENT, false)
                               : allocator_allocate(&call, size, HEAP_ALIGNMENT, false);
    if (start)
        return allocator_answer(thread, start);
    hook_set_argument(thread, 0, 0);
    return refuse(&call, 1);
}

// An operator new has had its own alignment checked.
static bool check_alignment(const struct allocator_call *call, uint64_t alignment, uint64_t least)
{
    return call->family & FAMILY_ALIGNED ? is_power_of_two(alignment) && alignment >= least
                                         : allocator_check_alignment(call, alignment, least);
}

static enum hook_action allocate_aligned(struct thread *thread, const char *name, bool rounds_alignment)
{
    uint64_t alignment = hook_argument(thread, 0), size = hook_argument(thread, 1);
    struct allocator_call call = begin(thread, 2);
    allocator_check_size(&call, name, "size", size);
    if (!check_alignment(&call, alignment, 1) && !rounds_alignment)
        return HOOK_RUN;
    if (alignment > IMPOSSIBLE_SIZE)
        return refuse(&call, 1);
    uint64_t rounded = alignment <= HEAP_ALIGNMENT ? HEAP_ALIGNMENT : 2ULL << (63 - __builtin_clzll(alignment - 1));
    uint64_t start = allocator_allocate(&call, size, rounded, false);
    if (start)
        return allocator_answer(thread, start);
    hook_set_argument(thread, 0, HEAP_ALIGNMENT);
    return refuse(&call, 1);
}

static enum hook_action on_memalign(struct thread *thread, void *data)
{
    return allocate_aligned(thread, data, true);
}

// Only where libc has one apart from memalign, which then refuses other alignments.
static enum hook_action on_aligned_alloc(struct thread *thread, void *data)
{
    return allocate_aligned(thread, data, false);
}

static enum hook_action on_posix_memalign(struct thread *thread, void *data)
{
    uint64_t place = hook_argument(thread, 0), alignment = hook_argument(thread, 1), size = hook_argument(thread, 2);
    struct allocator_call call = begin(thread, 3);
    allocator_check_size(&call, data, "size", size);
    if (!check_alignment(&call, alignment, sizeof(void *)))
        return allocator_answer(thread, EINVAL);
    uint64_t start = allocator_allocate(&call, size, alignment, false);
    if (!start)
        return allocator_answer(thread, ENOMEM);
    return allocator_store_result(thread, place, &start, sizeof start) ? allocator_answer(thread, 0) : HOOK_RUN;
}

static enum hook_action allocate_pages(struct thread *thread, const char *name, uint64_t size_multiple)
{
    uint64_t size = hook_argument(thread, 0);
    struct allocator_call call = begin(thread, 1);
    allocator_check_size(&call, name, "size", size);
    uint64_t start =
        size < IMPOSSIBLE_SIZE ? allocator_allocate(&call, align_up(size, size_multiple), process.page_size, false) : 0;
    return start ? allocator_answer(thread, start) : refuse(&call, 0);
}

static enum hook_action on_valloc(struct thread *thread, void *data)
{
    return allocate_pages(thread, data, 1);
}

static enum hook_action on_pvalloc(struct thread *thread, void *data)
{
    return allocate_pages(thread, data, process.page_size);
}

// ---- Asking

static enum hook_action on_usable_size(struct thread *thread, void *data)
{
    (void)data;
    struct heap_block block;
    return allocator_answer(thread, heap_find(hook_argument(thread, 0), &block) ? block.size : 0);
}

static uint64_t bytes_in_use(void)
{
    struct heap_totals totals = heap_totals();
    return totals.bytes_allocated - totals.bytes_freed;
}

// A structure is returned through a hidden first argument.
static enum hook_action answer_structure(struct thread *thread, const void *result, size_t size)
{
    uint64_t place = hook_argument(thread, 0);
    return allocator_store_result(thread, place, result, size) ? allocator_answer(thread, place) : HOOK_RUN;
}

static enum hook_action on_mallinfo(struct thread *thread, void *data)
{
    (void)data;
    int used = (int)min_u64(bytes_in_use(), INT_MAX);
    return answer_structure(thread, &(struct mallinfo){.arena = used, .uordblks = used}, sizeof(struct mallinfo));
}

static enum hook_action on_mallinfo2(struct thread *thread, void *data)
{
    (void)data;
    // The fields of struct mallinfo, each widened; older C libraries do not declare it.
    size_t fields[sizeof(struct mallinfo) / sizeof(int)] = {0};
    fields[offsetof(struct mallinfo, arena) / sizeof(int)] = bytes_in_use();
    fields[offsetof(struct mallinfo, uordblks) / sizeof(int)] = fields[offsetof(struct mallinfo, arena) / sizeof(int)];
    return answer_structure(thread, fields, sizeof fields);
}

// Of two names for one address, the first wins.
static const struct {
    const char *name;
    hook_function function;
    unsigned traits;
} hooks[] = {
    {"malloc", on_malloc, HOOK_SPARES_LIBC},
    {"free", on_free, HOOK_SPARES_LIBC},
    {"calloc", on_calloc, HOOK_SPARES_LIBC},
    {"realloc", on_realloc, 0},
    {"memalign", on_memalign, 0},
    {"aligned_alloc", on_aligned_alloc, 0},
    {"posix_memalign", on_posix_memalign, 0},
    {"valloc", on_valloc, 0},
    {"pvalloc", on_pvalloc, 0},
    {"malloc_usable_size", on_usable_size, 0},
    {"mallinfo", on_mallinfo, 0},
    {"mallinfo2", on_mallinfo2, 0},
};

void malloc_hook_libc(const struct module *libc)
{
    uint64_t addresses[COUNT_OF(hooks)] = {0};
    for (size_t i = 0; i < COUNT_OF(hooks); i++) {
        struct symbol symbol;
        if (!module_find_symbol(libc, hooks[i].name, &symbol))
            continue;
        bool is_alias = false;
        for (size_t earlier = 0; earlier < i; earlier++)
            is_alias |= addresses[earlier] == symbol.address;
        addresses[i] = symbol.address;
        if (!is_alias)
            hook_add(symbol.address, HOOK_IN_ALL_MODES | hooks[i].traits, hooks[i].function, (void *)hooks[i].name);
    }
}

// ---- Ownership

bool memcheck_own_block(struct thread *thread, uint64_t start)
{
    struct heap_block block;
    if (!heap_find(start, &block))
        return false;
    profile_release(thread, &block);
    block.is_library = false;
    block.allocated = call_stack_capture(thread, 0, 0);
    heap_update(&block);
    profile_allocation(thread, &block);
    memcheck_make_fresh(start, block.size, origin_make(ORIGIN_HEAP, block.allocated));
    return true;
}

static bool is_worth_remapping(uint64_t start, uint64_t size)
{
    uint64_t run_end;
    return size >= SMALLEST_REMAPPED && page_state_run(start, start + size, &run_end) == PAGE_MIRRORED &&
           run_end == start + size && !page_is_shared(start);
}

void memcheck_reset_shadow(uint64_t start, uint64_t size, uint8_t value)
{
    if (is_worth_remapping(start, size))
        shadow_reset(start, size, value);
    else
        shadow_fill(start, size, value);
}

void memcheck_make_fresh(uint64_t start, uint64_t size, origin_id origin)
{
    if (is_worth_remapping(start, size) && !tracks_value_origins()) {
        shadow_reset(start, size, SHADOW_UNDEFINED);
        shadow_set_origin(start, size, origin);
    } else {
        shadow_make_undefined(start, size, origin);
    }
}

void memcheck_disown_block(struct thread *thread, uint64_t start)
{
    struct heap_block block;
    // A library may keep a header in front of the memory that it gives out.
    if (heap_find_near(start, &block))
        pins_check_release(thread, block.start, call_stack_capture(thread, 0, 0));
    if (!heap_find(start, &block))
        return;
    profile_release(thread, &block);
    block.is_library = true;
    heap_update(&block);
}
