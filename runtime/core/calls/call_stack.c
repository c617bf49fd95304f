// Answers questions about a thread's calls from its shadow stack.
#include "runtime/core/call_stack.h"

#include <string.h>

#include "runtime/core/calls/shadow_stack.h"
#include "runtime/core/calls/unwind.h"
#include "runtime/core/probes.h"

// Beyond this, a stack skips the frames of libraries on its way to the program's own.
enum { DEEPEST_STACK = 100 };

bool (*call_stack_is_own_code)(uint64_t address, struct code_span *foreign);

// Brings at least the top `depth` frames up to date.
static inline void catch_up(struct thread *thread, size_t depth)
{
    if (thread->trace_next != thread->trace_start)
        trace_drain(thread);
    shadow_stack_reclaim(thread);
    if (UNLIKELY(probes.calls_paused)) {
        thread_need_libc(thread);
        unwind_shadow_stack(thread, depth);
    }
}

// From `frame` down, the first that is visible; or else the floor of the stack, whose function and site are 0.
static inline const struct call_frame *first_visible(const struct shadow_stack *stack, const struct call_frame *frame)
{
    while (UNLIKELY(!frame->function) && frame > stack->frames)
        frame--;
    return frame;
}

static inline const struct call_frame *caller_of(const struct shadow_stack *stack, const struct call_frame *frame)
{
    return frame > stack->frames ? first_visible(stack, frame - 1) : frame;
}

// The one `level` calls out, or the floor.
static const struct call_frame *visible_frame(const struct shadow_stack *stack, unsigned level)
{
    const struct call_frame *frame = first_visible(stack, stack->top);
    for (; level && frame > stack->frames; level--)
        frame = caller_of(stack, frame);
    return frame;
}

static const struct call_frame *frame_at(struct thread *thread, unsigned level)
{
    static const struct call_frame none;
    if (!call_stacks_of(thread)->current)
        return &none;
    catch_up(thread, level + 1);
    return visible_frame(call_stacks_of(thread)->current, level);
}

uint64_t call_stack_function(struct thread *thread, unsigned level)
{
    return frame_at(thread, level)->function;
}

uint64_t call_stack_site(struct thread *thread, unsigned level)
{
    uint64_t site = frame_at(thread, level)->site;
    return site ? site - 1 : 0;
}

struct entered_call call_stack_entry(struct thread *thread, unsigned level)
{
    const struct call_frame *frame = frame_at(thread, level);
    return (struct entered_call){frame->function, frame->stack_pointer};
}

struct entered_call call_stack_callee_of(struct thread *thread, uint64_t function)
{
    if (!call_stacks_of(thread)->current)
        return (struct entered_call){0};
    catch_up(thread, SIZE_MAX);
    const struct shadow_stack *stack = call_stacks_of(thread)->current;
    for (const struct call_frame *frame = stack->frames; frame < stack->top; frame++)
        if (frame->function == function)
            return (struct entered_call){frame[1].function, frame[1].stack_pointer};
    return (struct entered_call){0};
}

bool call_stack_frame_holding(struct thread *thread, uint64_t pc, uint64_t address, struct holding_frame *holder)
{
    if (!call_stacks_of(thread)->current || probes.calls_paused)
        return false;
    catch_up(thread, 0);
    const struct call_frame *frame = call_stacks_of(thread)->current->top;
    uint64_t low = 0;
    for (; frame->stack_pointer && frame->stack_pointer + ARCH_CALL_PUSH <= address; frame--) {
        pc = frame->site ? frame->site - 1 : 0;
        low = frame->stack_pointer + ARCH_CALL_PUSH;
    }
    *holder = (struct holding_frame){frame->function, pc, frame->stack_pointer + ARCH_CALL_PUSH, low};
    return frame->stack_pointer && frame->function && pc;
}

// It says no if any frame lacks a site, but for the outermost, which was never called.
static inline bool is_this_stack(const struct interned_stack *guess, uint64_t innermost, const struct call_frame *frame,
                                 const struct call_frame *floor)
{
    size_t callers = guess->depth - 1;
    const uint64_t *ends = stack_site_ends;
    if (ends[guess->sites[0]] != innermost + 1 || callers * sizeof *frame > (uintptr_t)frame - (uintptr_t)floor)
        return false;
    const uint32_t *sites = guess->sites + 1;
#pragma GCC unroll 8
    for (size_t i = 0; i < callers; i++, frame--)
        if (UNLIKELY(ends[sites[i]] != frame->site || !frame->site))
            return false;
    return guess->reach == REACH_OWN_CODE || frame == floor || (frame == floor + 1 && !frame->site);
}

static struct interned_stack *intern(struct thread *thread, const uint64_t *addresses, size_t depth, uint64_t hash)
{
    struct interned_stack *stack = stack_table_find(addresses, depth, hash);
    if (LIKELY(stack))
        return stack;
    thread_need_libc(thread);
    return stack_table_intern(addresses, depth, hash);
}

static bool reaches_own_code(struct thread *thread, struct interned_stack *stack, const uint64_t *addresses,
                             size_t depth)
{
    if (UNLIKELY(stack->reach == REACH_UNKNOWN)) {
        thread_need_libc(thread);
        bool reaches = !call_stack_is_own_code;
        for (size_t i = 0; !reaches && i < depth; i++)
            reaches = call_stack_is_own_code(addresses[i], &(struct code_span){0});
        stack->reach = reaches ? REACH_OWN_CODE : REACH_LIBRARIES_ONLY;
    }
    return stack->reach == REACH_OWN_CODE;
}

// The `depth` addresses so far, and then the sites from `frame` down to the first in the program's own code.
static __attribute__((noinline)) struct interned_stack *deepen(struct thread *thread, const uint64_t *top, size_t depth,
                                                               const struct call_frame *frame)
{
    thread_need_libc(thread);
    uint64_t addresses[max_u64(DEEPEST_STACK, depth) + 1];
    memcpy(addresses, top, depth * sizeof *top);
    bool is_own = false;
    struct code_span foreign = {0}; // a library that recurses may allocate thousands of frames deep
    for (const struct call_frame *floor = call_stacks_of(thread)->current->frames; frame > floor && !is_own; frame--) {
        bool is_foreign = frame->site - 1 - foreign.start < foreign.end - foreign.start;
        is_own = !is_foreign && frame->site && call_stack_is_own_code(frame->site - 1, &foreign);
        if (is_own || (frame->site && depth < DEEPEST_STACK))
            addresses[depth++] = frame->site - 1;
    }
    uint64_t hash = 0;
    for (size_t i = 0; i < depth; i++)
        hash = stack_hash_step(hash, addresses[i]);
    struct interned_stack *stack = intern(thread, addresses, depth, hash);
    stack->reach = is_own ? REACH_OWN_CODE : REACH_LIBRARIES_ONLY;
    return stack;
}

static __attribute__((noinline)) stack_id look_up(struct thread *thread, uint64_t innermost,
                                                  const struct call_frame *frame)
{
    struct call_stacks *stacks = call_stacks_of(thread);
    size_t limit = max_u64(process.options.num_callers, 1);
    uint64_t addresses[limit];
    addresses[0] = innermost;
    size_t depth = innermost != 0;
    uint64_t hash = stack_hash_step(0, innermost);
    for (const struct call_frame *floor = stacks->current->frames; frame > floor && depth < limit; frame--) {
        if (LIKELY(frame->site)) {
            addresses[depth++] = frame->site - 1;
            hash = stack_hash_step(hash, frame->site - 1);
        }
    }
    if (!depth)
        return 0;
    struct interned_stack *stack = intern(thread, addresses, depth, hash);
    if (depth == limit && !reaches_own_code(thread, stack, addresses, depth))
        stack = deepen(thread, addresses, depth, frame);
    if (stacks->captured)
        atomic_store_explicit(&stacks->captured->successor, stack, memory_order_release);
    stacks->captured = stack;
    return stack->id;
}

// `innermost`, and then the sites from `frame` down.
static inline stack_id capture(struct thread *thread, uint64_t innermost, const struct call_frame *frame)
{
    struct call_stacks *stacks = call_stacks_of(thread);
    struct interned_stack *guess = stacks->captured ? stacks->captured->successor : NULL;
    if (UNLIKELY(!guess || !is_this_stack(guess, innermost, frame, stacks->current->frames)))
        return look_up(thread, innermost, frame);
    stacks->captured = guess;
    const char *successor = (const char *)guess->successor;
    __builtin_prefetch(successor);
    __builtin_prefetch(successor + 64);
    return guess->id;
}

stack_id call_stack_capture(struct thread *thread, uint64_t pc, unsigned skipped)
{
    if (!call_stacks_of(thread)->current)
        return 0;
    catch_up(thread, skipped + process.options.num_callers);
    const struct shadow_stack *stack = call_stacks_of(thread)->current;
    const struct call_frame *frame = skipped ? visible_frame(stack, skipped) : stack->top;
    return capture(thread, pc ? pc : frame->function, frame);
}

struct wrapped_call call_stack_capture_wrapped(struct thread *thread, unsigned (*wrapper_kind)(uint64_t function))
{
    if (!call_stacks_of(thread)->current)
        return (struct wrapped_call){0};
    catch_up(thread, SIZE_MAX);
    const struct shadow_stack *stack = call_stacks_of(thread)->current;
    const struct call_frame *frame = stack->top, *caller = caller_of(stack, first_visible(stack, frame));
    unsigned kind = 0;
    for (unsigned outer; caller->function && (outer = wrapper_kind(caller->function));) {
        kind = outer;
        frame = caller;
        caller = caller_of(stack, caller);
    }
    return (struct wrapped_call){capture(thread, frame->function, frame), kind};
}

void call_stack_enter_handler(struct thread *thread, uint64_t handler, uint64_t interrupted_pc, uint64_t stack_pointer)
{
    if (!call_stacks_of(thread)->current || probes.calls_paused)
        return;
    trace_drain(thread);
    // A site is shown less 1, and the interrupted instruction is shown as it is.
    shadow_stack_enter_handler(thread, handler, interrupted_pc + 1, stack_pointer);
}

void call_stack_leave_handler(struct thread *thread, uint64_t stack_pointer)
{
    if (!call_stacks_of(thread)->current || probes.calls_paused)
        return;
    trace_drain(thread);
    shadow_stack_leave_handler(thread, stack_pointer);
}

void call_stack_resume(void)
{
    for (struct thread *thread = world_threads(); thread && probes.calls_paused; thread = thread->next)
        if (call_stacks_of(thread)->current)
            catch_up(thread, SIZE_MAX);
}

static void start(void)
{
    probes.calls = true;
}

static void thread_started(struct thread *thread, struct thread *parent)
{
    (void)parent;
    const int argument_registers[] = {ARCH_ARGUMENT_REGISTERS};
    if (probes.call_arguments)
        trace_transfer_words = sizeof(struct trace_transfer) / sizeof(uint64_t) + COUNT_OF(argument_registers);
    shadow_stack_start(thread);
}

static void module_unloaded(struct module *module)
{
    stack_table_forget(module);
    unwind_forget_tables();
}

const struct tool call_stack_tool = {
    .stage = STAGE_STACKS,
    .start = start,
    .thread_started = thread_started,
    .thread_ended = shadow_stack_end,
    .module_unloaded = module_unloaded,
};
