// Replays a thread's trace: here when only the call stack is kept, and otherwise in its observer.
#include "runtime/core/calls/shadow_stack.h"

static __attribute__((noinline)) void replay_calls(struct thread *thread, const uint64_t *next, const uint64_t *end)
{
    const size_t transfer_words = trace_transfer_words;
    struct shadow_stack *stack = thread->call_stacks->current;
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
            stack = thread->call_stacks->current;
            top = stack->top;
        }
    }
    stack->top = top;
}

void trace_drain(struct thread *thread)
{
    uint64_t *end = thread->trace_next;
    thread->trace_next = thread->trace_start;
    if (!thread->call_stacks)
        return;
    // The running block's event may have been begun there.
    uint64_t unfinished = *end;
    *end = TRACE_END;
    if (call_observer)
        call_observer->replay(thread, thread->trace_start);
    else
        replay_calls(thread, thread->trace_start, end);
    *end = unfinished;
}
