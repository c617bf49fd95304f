// Replays a thread's trace: for the call stack alone, for one observer that has a fast path, or event by event for all.
#include "runtime/core/calls/shadow_stack.h"
#include "runtime/core/probes.h"

static __attribute__((noinline)) void replay_calls(struct thread *thread, const uint64_t *next, const uint64_t *end)
{
    const size_t transfer_words = trace_transfer_words;
    struct shadow_stack *stack = call_stacks_of(thread)->current;
    struct call_frame *top = stack->top, *caller;
    while (next < end) {
        const struct trace_transfer *event = (const struct trace_transfer *)next;
        enum trace_event kind = trace_kind(*next);
        if (kind == TRACE_RETURN && (caller = frame_after_return(top, &event->mark))) {
            top = caller;
            next += TRACE_MARK_WORDS;
        } else if (kind == TRACE_CALL && frame_can_call(top, stack->last, event->mark.stack_pointer)) {
            frame_fill(++top, event, 0);
            next += transfer_words;
        } else if (kind == TRACE_JUMP && frame_awaits_function(top, event->mark.stack_pointer)) {
            top->function = trace_payload(*next);
            next += transfer_words;
        } else if (kind == TRACE_JUMP && frame_can_jump(top, stack->last, &event->mark)) {
            frame_fill(++top, event, FRAME_TAIL);
            next += transfer_words;
        } else {
            stack->top = top;
            next = shadow_stack_apply(thread, next);
            stack = call_stacks_of(thread)->current;
            top = stack->top;
        }
    }
    stack->top = top;
}

static __attribute__((noinline)) void replay_for_observers(struct thread *thread, const uint64_t *next)
{
    thread_need_libc(thread);
    for (;;) {
        if (trace_kind(*next) == TRACE_BLOCK)
            OBSERVERS_CALL(blocks, thread, next);
        while (trace_kind(*next) == TRACE_BLOCK)
            next += trace_block_words(trace_block_of(*next));
        if (*next == TRACE_END)
            break;
        OBSERVERS_CALL(counted, thread, ((const struct trace_mark *)next)->instructions);
        next = shadow_stack_apply(thread, next);
    }
    OBSERVERS_CALL(counted, thread, thread_instructions(thread));
}

void trace_drain(struct thread *thread)
{
    uint64_t *end = thread->trace_next;
    thread->trace_next = thread->trace_start;
    if (!call_stacks_of(thread)->current)
        return;
    // The running block's event may have been begun there.
    uint64_t unfinished = *end;
    *end = TRACE_END;
    shadow_stack_reclaim(thread);
    if (!trace_observers[0])
        replay_calls(thread, thread->trace_start, end);
    else if (LIKELY(!trace_observers[1] && trace_observers[0]->replay))
        trace_observers[0]->replay(thread, thread->trace_start);
    else
        replay_for_observers(thread, thread->trace_start);
    shadow_stack_lend(thread);
    *end = unfinished;
}
