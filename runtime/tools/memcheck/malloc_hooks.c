// Hooks that put our heap behind libc's malloc and its kin. They behave as glibc's do, and where a call fails the
// real function runs with a size that it must refuse, which sets the guest's errno.
#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>

#include "runtime/services/allocations/allocations.h"
#include "runtime/services/shadow/value_origins.h"
#include "runtime/tools/memcheck/checker.h"
#include "runtime/tools/memcheck/pins.h"

#define IMPOSSIBLE_SIZE (1ULL << 63)

// One call of the allocator by the guest.
struct call {
    struct thread *thread;
    stack_id stack;
    enum family family;
    bool is_checked, is_library, is_resizing;
};

// Every one of the first `argument_count` arguments decides what happens. `released` is the block of a free, or 0.
static inline struct call begin_with(struct thread *thread, unsigned argument_count, uint64_t released)
{
    struct call call = {
        .thread = thread, .is_checked = thread->mode == MODE_PROGRAM, .is_library = mode_is_mpi(thread->mode)};
    if (call.is_library) {
        call.stack = call_stack_capture(thread, 0, 0);
    } else {
        // One operator may call another, and the outermost is the one that the program used.
        struct wrapped_call outermost = call_stack_capture_wrapped(thread, operators_family);
        call.stack = outermost.stack;
        call.family = outermost.kind;
        if (UNLIKELY(memcheck_of(thread)->replacement.is_active))
            call.family = replacements_settle(thread, call.family, released);
    }
    if (UNLIKELY(thread_is_tainted(thread)) && call.is_checked)
        for (unsigned i = 0; i < argument_count; i++)
            report_undefined_argument(thread, 0, i, UINT64_MAX, false);
    return call;
}

static inline struct call begin(struct thread *thread, unsigned argument_count)
{
    return begin_with(thread, argument_count, 0);
}

static enum hook_action answer(struct thread *thread, uint64_t result)
{
    hook_set_result(thread, result);
    return HOOK_RETURN;
}

// The real function may call a hooked one, which must not report the size again.
static enum hook_action refuse(const struct call *call, unsigned size_argument)
{
    hook_set_argument(call->thread, size_argument, IMPOSSIBLE_SIZE);
    return call->is_checked ? HOOK_RUN_UNCHECKED : HOOK_RUN;
}

static __attribute__((cold)) void report_size(struct call call, const char *function, const char *argument,
                                              uint64_t size)
{
    thread_need_libc(call.thread);
    if (call.family != FAMILY_MALLOC)
        function = call.family & FAMILY_NEW ? "__builtin_new" : "__builtin_vec_new";
    char headline[160], parameter[64];
    snprintf(parameter, sizeof parameter, "%s(%s)", function, argument);
    snprintf(headline, sizeof headline, "Argument '%s' of function %s has a fishy (possibly negative) value: %ld",
             argument, function, (int64_t)size);
    struct finding finding = {
        .kind = FINDING_FISHY_VALUE, .stack = call.stack, .headline = headline, .parameter = parameter};
    if (!finding_count_repeat(call.thread, &finding))
        finding_report(call.thread, &finding);
}

static inline void check_size(const struct call *call, const char *function, const char *argument, uint64_t size)
{
    if (UNLIKELY((int64_t)size < 0) && call->is_checked)
        report_size(*call, function, argument, size);
}

static inline void announce(const struct call *call, uint64_t start, uint64_t size)
{
    if (UNLIKELY(TOOLS_LISTEN(allocated)) && !call->is_library)
        allocations_announce(call->thread, start, size);
}

static inline uint64_t allocate(const struct call *call, uint64_t size, uint64_t alignment, bool zeroed)
{
    struct heap_block block = {.size = size,
                               .allocated = call->stack,
                               .family = call->family,
                               .may_grow = call->is_resizing,
                               .is_library = call->is_library};
    struct heap_arena *arena = memcheck_of(call->thread)->arena;
    bool is_made = alignment == HEAP_ALIGNMENT && heap_try_allocate(arena, &block, zeroed);
    if (LIKELY(is_made && process.options.track_origins == ORIGINS_NO && !TOOLS_LISTEN(allocated)))
        return block.start;
    thread_need_libc(call->thread);
    if (!is_made && !heap_allocate(arena, &block, alignment, zeroed)) {
        memcheck_of(call->thread)->replacement.is_active = false; // an operator now runs its handler, or throws
        return 0;
    }
    if (UNLIKELY(process.options.track_origins != ORIGINS_NO))
        shadow_set_origin(block.start, size, origin_make(ORIGIN_HEAP, call->stack));
    if (tracks_value_origins())
        value_origins_set(block.start, size, call->stack);
    announce(call, block.start, size);
    return block.start;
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

// Finds the block that the call is to release, and reports what is wrong with that.
static inline bool find_to_release(const struct call *call, uint64_t start, struct heap_block *block)
{
    bool found = heap_find(start, block);
    if (!call->is_checked)
        return found;
    if (UNLIKELY(!found)) {
        malloc_report_free(call->thread, FINDING_INVALID_FREE, call->stack, start);
        return false;
    }
    if (UNLIKELY(block->family != call->family) && !block->is_library &&
        operators_mismatch(block, call->family, call->stack))
        malloc_report_free(call->thread, FINDING_MISMATCHED_FREE, call->stack, start);
    uint64_t pending = shadow_has_pending ? shadow_find(start, block->size, SHADOW_PENDING) : block->size;
    if (UNLIKELY(pending < block->size))
        malloc_report_free(call->thread, FINDING_MPI_PENDING_ACCESS, call->stack, start + pending);
    else if (shadow_has_pending)
        pins_check_release(call->thread, start, call->stack);
    return true;
}

static inline void release(const struct call *call, uint64_t start)
{
    if (UNLIKELY(!heap_free(start, call->stack)) && call->is_checked)
        malloc_report_free(call->thread, FINDING_INVALID_FREE, call->stack, start);
}

static enum hook_action on_free(struct thread *thread, void *data)
{
    (void)data;
    uint64_t start = hook_argument(thread, 0);
    if (!start && !thread_is_tainted(thread))
        return HOOK_RETURN;
    struct call call = begin_with(thread, 1, start);
    if (LIKELY(!shadow_has_pending && heap_try_free(start, call.stack, call.family)))
        return HOOK_RETURN;
    thread_need_libc(thread);
    struct heap_block block;
    if (start && find_to_release(&call, start, &block))
        release(&call, start);
    return HOOK_RETURN;
}

// ---- Allocating

static enum hook_action on_malloc(struct thread *thread, void *data)
{
    uint64_t size = hook_argument(thread, 0);
    struct call call = begin(thread, 1);
    check_size(&call, data, "size", size);
    uint64_t start = allocate(&call, size, HEAP_ALIGNMENT, false);
    return start ? answer(thread, start) : refuse(&call, 0);
}

static enum hook_action on_calloc(struct thread *thread, void *data)
{
    uint64_t count = hook_argument(thread, 0), each = hook_argument(thread, 1), size;
    struct call call = begin(thread, 2);
    check_size(&call, data, "nmemb", count);
    check_size(&call, data, "size", each);
    uint64_t start = __builtin_mul_overflow(count, each, &size) ? 0 : allocate(&call, size, HEAP_ALIGNMENT, true);
    if (start)
        return answer(thread, start);
    hook_set_argument(thread, 0, 1);
    return refuse(&call, 1);
}

static uint64_t resize(const struct call *call, const struct heap_block *old, uint64_t size)
{
    struct heap_block resized = {
        .start = old->start, .size = size, .allocated = call->stack, .is_library = call->is_library};
    if (heap_resize_in_place(&resized)) {
        if (size < old->size)
            shadow_fill(old->start + size, old->size - size, SHADOW_NO_ACCESS);
        else if (call->is_library)
            shadow_fill(old->start + old->size, size - old->size, 0);
        else
            shadow_make_undefined(old->start + old->size, size - old->size, origin_make(ORIGIN_HEAP, call->stack));
        announce(call, old->start, size);
        return old->start;
    }
    uint64_t start = allocate(call, size, HEAP_ALIGNMENT, false), kept = min_u64(size, old->size);
    if (start) {
        memcpy((void *)start, (const void *)old->start, kept);
        shadow_copy(start, old->start, kept);
        heap_note_move(old->start, start);
        release(call, old->start);
    }
    return start;
}

static enum hook_action on_realloc(struct thread *thread, void *data)
{
    uint64_t old_start = hook_argument(thread, 0), size = hook_argument(thread, 1);
    struct call call = begin(thread, 2);
    call.is_resizing = old_start;
    struct heap_block old;
    check_size(&call, data, "size", size);
    if (old_start && !find_to_release(&call, old_start, &old))
        return answer(thread, 0);
    if (old_start && !size) {
        release(&call, old_start);
        return answer(thread, 0);
    }
    uint64_t start = old_start ? resize(&call, &old, size) : allocate(&call, size, HEAP_ALIGNMENT, false);
    if (start)
        return answer(thread, start);
    hook_set_argument(thread, 0, 0);
    return refuse(&call, 1);
}

static bool is_power_of_two(uint64_t value)
{
    return value && !(value & (value - 1));
}

static enum hook_action on_memalign(struct thread *thread, void *data)
{
    uint64_t alignment = hook_argument(thread, 0), size = hook_argument(thread, 1);
    struct call call = begin(thread, 2);
    check_size(&call, data, "size", size);
    if (alignment > IMPOSSIBLE_SIZE)
        return refuse(&call, 1);
    uint64_t rounded = alignment <= HEAP_ALIGNMENT ? HEAP_ALIGNMENT : 2ULL << (63 - __builtin_clzll(alignment - 1));
    uint64_t start = allocate(&call, size, rounded, false);
    if (start)
        return answer(thread, start);
    hook_set_argument(thread, 0, HEAP_ALIGNMENT);
    return refuse(&call, 1);
}

// Only where libc has one apart from memalign, which then refuses other alignments.
static enum hook_action on_aligned_alloc(struct thread *thread, void *data)
{
    return is_power_of_two(hook_argument(thread, 0)) ? on_memalign(thread, data) : HOOK_RUN;
}

// Stores a result as the function itself would. If the place is not there, the real function will fault on it.
static bool store_result(struct thread *thread, uint64_t place, const void *result, size_t size)
{
    if (thread->mode == MODE_PROGRAM && shadow_find(place, size, SHADOW_NO_WRITE) < size)
        memcheck_report_access(thread, 0, place, size, true);
    shadow_define_received(place, size);
    return guest_write(place, result, size);
}

static enum hook_action on_posix_memalign(struct thread *thread, void *data)
{
    uint64_t place = hook_argument(thread, 0), alignment = hook_argument(thread, 1), size = hook_argument(thread, 2);
    struct call call = begin(thread, 3);
    check_size(&call, data, "size", size);
    if (!is_power_of_two(alignment) || alignment < sizeof(void *))
        return answer(thread, EINVAL);
    uint64_t start = allocate(&call, size, alignment, false);
    if (!start)
        return answer(thread, ENOMEM);
    return store_result(thread, place, &start, sizeof start) ? answer(thread, 0) : HOOK_RUN;
}

static enum hook_action allocate_pages(struct thread *thread, const char *name, uint64_t size_multiple)
{
    uint64_t size = hook_argument(thread, 0);
    struct call call = begin(thread, 1);
    check_size(&call, name, "size", size);
    uint64_t start =
        size < IMPOSSIBLE_SIZE ? allocate(&call, align_up(size, size_multiple), process.page_size, false) : 0;
    return start ? answer(thread, start) : refuse(&call, 0);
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
    return answer(thread, heap_find(hook_argument(thread, 0), &block) ? block.size : 0);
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
    return store_result(thread, place, result, size) ? answer(thread, place) : HOOK_RUN;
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
    block.is_library = false;
    block.allocated = call_stack_capture(thread, 0, 0);
    heap_update(&block);
    shadow_make_undefined(start, block.size, origin_make(ORIGIN_HEAP, block.allocated));
    return true;
}

void memcheck_disown_block(struct thread *thread, uint64_t start)
{
    struct heap_block block;
    // A library may keep a header in front of the memory that it gives out.
    if (heap_find_near(start, &block))
        pins_check_release(thread, block.start, call_stack_capture(thread, 0, 0));
    if (!heap_find(start, &block))
        return;
    block.is_library = true;
    heap_update(&block);
}
