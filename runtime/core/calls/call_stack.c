// Answers questions about a thread's calls from its shadow stack.
#include "runtime/core/call_stack.h"

#include "runtime/core/calls/shadow_stack.h"
#include "runtime/core/calls/unwind.h"
#include "runtime/core/probes.h"

// Brings at least the top `depth` frames up to date.
static void catch_up(struct thread *thread, size_t depth)
{
    if (thread->trace_next != thread->trace_start)
        trace_drain(thread);
    if (UNLIKELY(probes.calls_paused))
        unwind_shadow_stack(thread, depth);
}

// The one `level` calls out, or else the floor of the stack, whose function and site are 0.
static const struct frame *visible_frame(const struct shadow_stack *stack, unsigned level)
{
    const struct frame *frame = stack->top;
    while (frame > stack->frames && (!frame->function || level--))
        frame--;
    return frame;
}

static const struct frame *frame_at(struct thread *thread, unsigned level)
{
    static const struct frame none;
    if (!thread->call_stacks)
        return &none;
    catch_up(thread, level + 1);
    return visible_frame(thread->call_stacks->current, level);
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

// It says no if any frame lacks a site.
static bool is_this_stack(const struct interned_stack *guess, uint64_t innermost, const struct frame *frame,
                          size_t depth)
{
    if (!guess || guess->depth != depth || guess->words[0] != innermost)
        return false;
    uint64_t difference = 0;
    for (size_t i = 1; i < depth; i++, frame--)
        difference |= guess->words[i] ^ (frame->site - 1);
    return !difference;
}

stack_id call_stack_capture(struct thread *thread, uint64_t pc, unsigned skipped)
{
    if (!thread->call_stacks)
        return 0;
    catch_up(thread, skipped + process.options.num_callers);
    const struct shadow_stack *stack = thread->call_stacks->current;
    const struct frame *frame = skipped ? visible_frame(stack, skipped) : stack->top, *floor = stack->frames;

    size_t limit = max_u64(process.options.num_callers, 1);
    struct recent_stacks *recent = &thread->call_stacks->captured;
    struct interned_stack *guess = stack_table_guess(recent);
    // The outermost frame was never called.
    size_t callers = frame - floor - (frame > floor && !floor[1].site);
    if (is_this_stack(guess, pc ? pc : frame->function, frame, min_u64(limit, 1 + callers))) {
        recent->last = guess;
        __builtin_prefetch(guess->successor);
        __builtin_prefetch((const char *)guess->successor + 64);
        return guess->id;
    }
    uint64_t addresses[limit];
    addresses[0] = pc ? pc : frame->function;
    size_t depth = addresses[0] != 0;
    uint64_t hash = stack_hash_step(0, addresses[0]);
    for (; frame > floor && depth < limit; frame--) {
        if (LIKELY(frame->site)) {
            addresses[depth++] = frame->site - 1;
            hash = stack_hash_step(hash, frame->site - 1);
        }
    }
    return stack_table_intern(recent, addresses, depth, hash);
}

void call_stack_enter_handler(struct thread *thread, uint64_t handler, uint64_t interrupted_pc, uint64_t stack_pointer)
{
    if (!thread->call_stacks || probes.calls_paused)
        return;
    trace_drain(thread);
    // A site is shown less 1, and the interrupted instruction is shown as it is.
    shadow_stack_enter_handler(thread, handler, interrupted_pc + 1, stack_pointer);
}

void call_stack_leave_handler(struct thread *thread, uint64_t stack_pointer)
{
    if (!thread->call_stacks || probes.calls_paused)
        return;
    trace_drain(thread);
    shadow_stack_leave_handler(thread, stack_pointer);
}

void call_stack_resume(void)
{
    for (struct thread *thread = world_threads(); thread && probes.calls_paused; thread = thread->next)
        if (thread->call_stacks)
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
    (void)module;
    stack_table_era++;
    unwind_forget_tables();
    for (struct thread *thread = world_threads(); thread; thread = thread->next)
        if (thread->call_stacks)
            stack_table_forget(&thread->call_stacks->captured);
}

const struct tool call_stack_tool = {
    .start = start,
    .thread_started = thread_started,
    .thread_ended = shadow_stack_end,
    .module_unloaded = module_unloaded,
};
