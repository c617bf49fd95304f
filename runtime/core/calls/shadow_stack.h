// The frames behind call_stack.h, for the code that replays the trace. A replay loop handles the common events with
// the inline functions here, and hands any other to shadow_stack_apply(). Same contexts as trace_drain().
#pragma once

#include "runtime/core/calls/observer.h"
#include "runtime/core/calls/stack_table.h"
#include "runtime/core/trace.h"

enum frame_flags {
    FRAME_TAIL = 1,     // entered by a jump, so it returns together with the frame below
    FRAME_BASE = 2,     // not a call: the floor of a stack, or of a signal handler's part of it
    FRAME_HANDLER = 4,  // a signal handler, which lasts until sigreturn
    FRAME_RESOLVER = 8, // the lazy resolver
    FRAME_OBSERVER =
        16 // this bit and those above are for the observer with `replay`; any of them keeps a return off the fast path
};

struct call_frame {
    uint64_t stack_pointer; // at the function's entry; 0 in a base, which thus fails every fast test
    uint64_t site;          // just after the call or jump; 0 if there was none
    uint64_t function;      // 0 in an invisible frame: a PLT stub or nameless code
    uint32_t flags;
    uint32_t outer_base;  // in a base: the index of the one below
    void *context, *note; // for the observer that has `replay`
};

// One guest stack. The frames from one base up to the next are a segment, within which stack pointers never rise.
struct shadow_stack {
    struct call_frame *frames, *top, *last;
    uint32_t base; // index of the innermost one
    uint64_t key;  // its place among the thread's other stacks, or 0
};

struct call_stacks {
    struct shadow_stack *current; // NULL on a thread whose calls are not followed
    // The current stack's, where a shortcut reaches them with no register. Its own `top` is stale between
    // shadow_stack_lend() and shadow_stack_reclaim().
    struct call_frame *lent_top, *lent_last;
    struct shadow_stack *previous; // the one that the last switch left, or NULL
    struct shadow_stack own;       // the one that the thread started on
    VECTOR(struct shadow_stack *) others;
    uint64_t arrival;                // the stack pointer, if the last change was a switch to another stack
    struct interned_stack *captured; // last; NULL before the first
};

THREAD_STATE(struct call_stacks, call_stacks_of);

// Before C code reads the thread's frames, and after it has changed them. The thread's calls must be followed.
static inline void shadow_stack_reclaim(const struct thread *thread)
{
    call_stacks_of(thread)->current->top = call_stacks_of(thread)->lent_top;
}

static inline void shadow_stack_lend(const struct thread *thread)
{
    struct call_stacks *stacks = call_stacks_of(thread);
    stacks->lent_top = stacks->current->top;
    stacks->lent_last = stacks->current->last;
}

// The length of a TRACE_CALL or TRACE_JUMP.
extern size_t trace_transfer_words;
enum {
    TRACE_MARK_WORDS = sizeof(struct trace_mark) / sizeof(uint64_t),
    TRACE_TRANSFER_WORDS = sizeof(struct trace_transfer) / sizeof(uint64_t), // without arguments
};

// Whether a call only has to add a frame above `top`.
static inline bool frame_can_call(const struct call_frame *top, const struct call_frame *last, uint64_t stack_pointer)
{
    return stack_pointer + ARCH_CALL_PUSH <= top->stack_pointer && top < last;
}

static inline void frame_fill(struct call_frame *frame, const struct trace_transfer *transfer, uint32_t flags)
{
    frame->stack_pointer = transfer->mark.stack_pointer;
    frame->site = transfer->site;
    frame->function = trace_payload(transfer->mark.head);
    frame->flags = flags;
}

// Whether a jump is the second half of a call through a PLT stub.
static inline bool frame_awaits_function(const struct call_frame *top, uint64_t stack_pointer)
{
    return top->stack_pointer == stack_pointer && !top->function && !top->flags;
}

// Whether a jump is a tail call that only has to add a frame above `top`.
static inline bool frame_can_jump(const struct call_frame *top, const struct call_frame *last,
                                  const struct trace_mark *jump)
{
    uint64_t function = trace_payload(jump->head);
    return top->stack_pointer == jump->stack_pointer && top < last && top->function && function &&
           top->function != function;
}

// The top frame after a plain return, or NULL if it is not one.
static inline struct call_frame *frame_after_return(struct call_frame *top, const struct trace_mark *mark)
{
    while (UNLIKELY(top->flags)) {
        if (top->flags != FRAME_TAIL)
            return NULL;
        top--;
    }
    uint64_t target = trace_payload(mark->head);
    return LIKELY(top->stack_pointer == mark->stack_pointer && (LIKELY(top->site == target) || !target)) ? top - 1
                                                                                                         : NULL;
}

// Applies any event but a TRACE_BLOCK, and returns the next. The current stack may be another one afterwards.
const uint64_t *shadow_stack_apply(struct thread *thread, const uint64_t *event);

// Gives the thread its first frame, for the function around thread->registers.pc. The observers are not told.
void shadow_stack_start(struct thread *thread);

// Leaves the thread one stack, with these frames, innermost first. There must be no observer.
void shadow_stack_replace(struct thread *thread, const struct call_frame *frames, size_t count);

// Frees all the thread's stacks.
void shadow_stack_end(struct thread *thread);

void shadow_stack_enter_handler(struct thread *thread, uint64_t handler, uint64_t site, uint64_t stack_pointer);
void shadow_stack_leave_handler(struct thread *thread, uint64_t stack_pointer);
