// Watches malloc and its relatives, and names each block for the first call outside them.
#include "runtime/services/allocations/allocations.h"

#include <stdatomic.h>

#include "runtime/core/call_stack.h"
#include "runtime/core/hook.h"
#include "runtime/core/space.h"

enum { NO_ARGUMENT = -1, MAX_KNOWN = 128 };

static const struct allocator {
    const char *name;
    int size, count, result; // which arguments hold these; without a size, it allocates through one of the others
    bool releases;           // the block in its first argument
} allocators[] = {
    {"malloc", 0, NO_ARGUMENT, NO_ARGUMENT, false},
    {"calloc", 1, 0, NO_ARGUMENT, false},
    {"realloc", 1, NO_ARGUMENT, NO_ARGUMENT, true},
    {"memalign", 1, NO_ARGUMENT, NO_ARGUMENT, false},
    {"aligned_alloc", 1, NO_ARGUMENT, NO_ARGUMENT, false},
    {"posix_memalign", 2, NO_ARGUMENT, 0, false},
    {"valloc", 0, NO_ARGUMENT, NO_ARGUMENT, false},
    {"pvalloc", 0, NO_ARGUMENT, NO_ARGUMENT, false},
    {.name = "reallocarray", .size = NO_ARGUMENT},
    {.name = "strdup", .size = NO_ARGUMENT},
    {.name = "strndup", .size = NO_ARGUMENT},
    {.name = "_Znwm", .size = NO_ARGUMENT},
    {.name = "_Znam", .size = NO_ARGUMENT},
    {.name = "_ZnwmRKSt9nothrow_t", .size = NO_ARGUMENT},
    {.name = "_ZnamRKSt9nothrow_t", .size = NO_ARGUMENT},
    {.name = "_ZnwmSt11align_val_t", .size = NO_ARGUMENT},
    {.name = "_ZnamSt11align_val_t", .size = NO_ARGUMENT},
    {.name = "_ZnwmSt11align_val_tRKSt9nothrow_t", .size = NO_ARGUMENT},
    {.name = "_ZnamSt11align_val_tRKSt9nothrow_t", .size = NO_ARGUMENT},
};

// One allocator may call another, or be interrupted by a handler that allocates, so a few places serve in turn.
struct unfinished_calls {
    struct unfinished_call {
        uint64_t size, site;
        uint64_t result; // where the allocator will put the block's address, or 0 if it returns that
        stack_id stack;
    } calls[16];
    size_t count;
    stack_id announced;
};

THREAD_STATE(struct unfinished_calls, unfinished_calls_of);
DEFINE_THREAD_STATE(struct unfinished_calls, unfinished_calls_of);

static bool is_taken_over;
// The entries of the allocators that are loaded.
static _Atomic uint64_t known[MAX_KNOWN];
static atomic_size_t known_count;

static bool is_allocator(uint64_t function)
{
    for (size_t i = 0, count = min_u64(known_count, MAX_KNOWN); i < count; i++)
        if (atomic_load_explicit(&known[i], memory_order_relaxed) == function)
            return function != 0;
    return false;
}

static uint64_t current_site(struct thread *thread)
{
    unsigned level = 0;
    while (is_allocator(call_stack_function(thread, level + 1)))
        level++;
    return call_stack_site(thread, level);
}

void allocations_take_over(void)
{
    is_taken_over = true;
}

void allocations_announce(struct thread *thread, uint64_t start, uint64_t size)
{
    uint64_t site = current_site(thread);
    TOOLS_CALL(allocated, thread, start, size, site);
}

stack_id allocations_stack(const struct thread *thread)
{
    return unfinished_calls_of(thread)->announced;
}

static unsigned wrapper_kind(uint64_t function)
{
    return is_allocator(function);
}

static enum hook_action releaser_entered(struct thread *thread, void *data)
{
    (void)data;
    if (hook_argument(thread, 0))
        TOOLS_CALL(released, thread, hook_argument(thread, 0));
    return HOOK_RUN;
}

static void allocator_returned(struct thread *thread, void *data)
{
    const struct unfinished_call *pending = data;
    uint64_t start = thread->registers.gpr[ARCH_RESULT_REGISTER];
    if (pending->result && ((int)start || !guest_read(&start, pending->result, sizeof start)))
        return;
    unfinished_calls_of(thread)->announced = pending->stack;
    if (start)
        TOOLS_CALL(allocated, thread, start, pending->size, pending->site);
}

static enum hook_action allocator_entered(struct thread *thread, void *data)
{
    const struct allocator *allocator = data;
    struct unfinished_calls *unfinished = unfinished_calls_of(thread);
    struct unfinished_call *pending = &unfinished->calls[unfinished->count++ % COUNT_OF(unfinished->calls)];
    pending->size = hook_argument(thread, allocator->size);
    if (allocator->count != NO_ARGUMENT)
        pending->size *= hook_argument(thread, allocator->count);
    pending->result = allocator->result == NO_ARGUMENT ? 0 : hook_argument(thread, allocator->result);
    pending->site = current_site(thread);
    if (TOOLS_LISTEN(released))
        pending->stack = call_stack_capture_wrapped(thread, wrapper_kind).stack;
    if (allocator->releases)
        releaser_entered(thread, NULL);
    hook_on_return(thread, allocator_returned, pending);
    return HOOK_RUN;
}

static void module_loaded(struct module *module)
{
    struct symbol releaser;
    if (TOOLS_LISTEN(released) && module->role == ROLE_PROGRAM && module_find_symbol(module, "free", &releaser) &&
        releaser.type == STT_FUNC)
        hook_add(releaser.address, HOOK_IN_ALL_MODES, releaser_entered, NULL);
    for (const struct allocator *allocator = allocators; allocator < allocators + COUNT_OF(allocators); allocator++) {
        struct symbol symbol;
        if (module->role != ROLE_PROGRAM || !module_find_symbol(module, allocator->name, &symbol) ||
            symbol.type != STT_FUNC)
            continue;
        if (!is_allocator(symbol.address))
            known[known_count++ % MAX_KNOWN] = symbol.address;
        if (allocator->size != NO_ARGUMENT && !is_taken_over)
            hook_add(symbol.address, HOOK_IN_PROGRAM, allocator_entered, (void *)allocator);
    }
}

const struct tool allocations_tool = {.needs = {&call_stack_tool}, .module_loaded = module_loaded};
