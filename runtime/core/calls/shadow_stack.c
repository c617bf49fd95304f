// Keeps each guest stack's frames in step with the stack pointer. A frame is dead once the stack pointer is above the
// one at its entry, which covers longjmp and exceptions.
//
// Nothing says where a coroutine's stack lies. So a switch to a place that no known stack explains starts an empty
// stack, and the next event, which tells what function is running, either gives it a root or shows that the thread
// never left the old one.
#include "runtime/core/calls/shadow_stack.h"

#include <stdlib.h>
#include <string.h>

#include "common/containers/map.h"
#include "runtime/core/module.h"
#include "runtime/core/process.h"

DEFINE_THREAD_STATE(struct call_stacks, call_stacks_of);

enum {
    FIRST_CAPACITY = 32,
    // A switch resumes a stack if it lands at most this far below the top frame: room for saved registers.
    NEAR_TOP = 512,
    // Unwinding lands just above a dead frame. Further up is a coroutine's stack in a local array.
    NEAR_CALL = 1024,
    CLONE_GAP = 16,
};

size_t trace_transfer_words = TRACE_TRANSFER_WORDS;

static struct call_frame *top_of(const struct thread *thread)
{
    return call_stacks_of(thread)->current->top;
}

static bool is_empty(const struct thread *thread)
{
    return top_of(thread)->flags & FRAME_BASE;
}

// The frame that a chain of tail calls began with.
static const struct call_frame *called_frame(const struct call_frame *frame)
{
    while (frame->flags & FRAME_TAIL)
        frame--;
    return frame;
}

// 0 if unknown.
static uint64_t function_around(uint64_t address)
{
    const struct module *module = module_at(address);
    struct function_extent extent;
    return module && module_function_at(module, address, &extent) ? extent.start : 0;
}

// ---- Frames of the current stack

static void stack_init(struct shadow_stack *stack)
{
    struct call_frame *frames = xmalloc(FIRST_CAPACITY * sizeof *frames);
    frames[0] = (struct call_frame){.flags = FRAME_BASE};
    *stack = (struct shadow_stack){.frames = frames, .top = frames, .last = frames + FIRST_CAPACITY - 1};
}

// Tail calls can go round for ever without using the guest's stack. This shortens each run of jumps to functions
// that are already in their chain to its last frame, which changes no inclusive cost.
static void fold_tail_calls(struct shadow_stack *stack)
{
    struct map chain_of = {0};
    uint64_t chain = 0;
    bool follows_repeat = false;
    struct call_frame *kept = &stack->frames[stack->base];
    for (const struct call_frame *frame = kept + 1; frame <= stack->top; frame++) {
        chain += !(frame->flags & FRAME_TAIL);
        bool repeats = map_get(&chain_of, frame->function) == chain;
        map_put(&chain_of, frame->function, chain);
        bool is_shown = stack->top - frame < process.options.num_callers;
        kept += !(repeats && follows_repeat) || is_shown;
        *kept = *frame;
        follows_repeat = repeats;
    }
    stack->top = kept;
    map_clear(&chain_of);
}

static void make_room(struct thread *thread)
{
    struct shadow_stack *stack = call_stacks_of(thread)->current;
    if (stack->top < stack->last)
        return;
    fold_tail_calls(stack);
    size_t depth = stack->top - stack->frames, capacity = stack->last - stack->frames + 1;
    if (depth >= capacity / 2) {
        stack->frames = xrealloc(stack->frames, 2 * capacity * sizeof *stack->frames);
        stack->top = stack->frames + depth;
        stack->last = stack->frames + 2 * capacity - 1;
    }
}

static void push(struct thread *thread, struct call_frame frame, bool is_call, const uint64_t *arguments)
{
    make_room(thread);
    *++call_stacks_of(thread)->current->top = frame;
    OBSERVERS_CALL(entered, thread, is_call, arguments);
}

static void pop(struct thread *thread)
{
    OBSERVERS_CALL(leaving, thread);
    call_stacks_of(thread)->current->top--;
}

static void empty_segment(struct thread *thread)
{
    while (!is_empty(thread))
        pop(thread);
}

// Ends signal handlers until the segment on `base` is the running one.
static void resume_segment(struct thread *thread, uint32_t base)
{
    struct shadow_stack *stack = call_stacks_of(thread)->current;
    while (stack->base > base) {
        empty_segment(thread);
        stack->base = stack->top->outer_base;
        stack->top--;
        OBSERVERS_CALL(resumed, thread);
    }
}

// Pops the frames that were entered below `limit`.
static void unwind(struct thread *thread, uint64_t limit)
{
    const struct shadow_stack *stack = call_stacks_of(thread)->current;
    for (;;) {
        while (!is_empty(thread) && stack->top->stack_pointer < limit)
            pop(thread);
        if (!is_empty(thread) || !stack->base)
            return;
        resume_segment(thread, stack->top->outer_base);
    }
}

// ---- The thread's other stacks, sorted by the stack pointer of their outermost frame

static size_t first_other_from(const struct call_stacks *stacks, uint64_t key)
{
    size_t low = 0, high = stacks->others.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (stacks->others.items[middle]->key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void unlist(struct call_stacks *stacks, struct shadow_stack *stack)
{
    if (!stack->key)
        return;
    size_t index = first_other_from(stacks, stack->key);
    struct shadow_stack **place = &stacks->others.items[index];
    memmove(place, place + 1, (--stacks->others.count - index) * sizeof(struct shadow_stack *));
    stack->key = 0;
}

static void discard(struct call_stacks *stacks, struct shadow_stack *stack)
{
    unlist(stacks, stack);
    free(stack->frames);
    free(stack);
}

// Lists a stack that is being left, in place of any finished ones whose memory it has taken over.
static void shelve(struct call_stacks *stacks, struct shadow_stack *stack, const struct shadow_stack *spared)
{
    uint64_t key = stack->frames[stack->base + 1].stack_pointer;
    if (stack->key == key)
        return;
    unlist(stacks, stack);
    size_t index = first_other_from(stacks, stack->top->stack_pointer);
    while (index < stacks->others.count && stacks->others.items[index]->key <= key) {
        if (stacks->others.items[index] == spared)
            index++;
        else
            discard(stacks, stacks->others.items[index]);
    }
    // Keys must differ, so that unlist() finds the right one.
    stack->key = key + (spared->key == key);
    index = first_other_from(stacks, stack->key);
    (void)VECTOR_PUSH(&stacks->others);
    struct shadow_stack **place = &stacks->others.items[index];
    memmove(place + 1, place, (stacks->others.count - 1 - index) * sizeof(struct shadow_stack *));
    *place = stack;
}

static void switch_to(struct thread *thread, struct shadow_stack *stack)
{
    struct call_stacks *stacks = call_stacks_of(thread);
    struct shadow_stack *left = stacks->current;
    if (stack == left)
        return;
    stacks->previous = left;
    if (left != &stacks->own && is_empty(thread)) {
        discard(stacks, left);
        stacks->previous = NULL;
    } else if (left != &stacks->own) {
        shelve(stacks, left, stack);
    }
    stacks->current = stack;
    OBSERVERS_CALL(resumed, thread);
}

// ---- Finding the stack that a stack pointer belongs to

struct search {
    enum { BY_NEARNESS, BY_FUNCTION, BY_ENTRY } evidence;
    uint64_t stack_pointer, function;
};

// `owner` is the innermost frame of its segment that the stack pointer leaves alive.
static bool is_owner(const struct call_frame *owner, const struct call_frame *top, struct search search)
{
    if (search.evidence == BY_FUNCTION)
        return owner->function == search.function;
    if (search.evidence == BY_ENTRY)
        return owner->stack_pointer == search.stack_pointer;
    return owner == top ? owner->stack_pointer - search.stack_pointer <= NEAR_TOP
                        : search.stack_pointer - owner[1].stack_pointer <= NEAR_CALL;
}

// Continues on `stack` if one of its segments fits.
static bool try_stack(struct thread *thread, struct shadow_stack *stack, struct search search)
{
    if (!stack)
        return false;
    const struct call_frame *top = stack->top;
    for (uint32_t base = stack->base;; base = stack->frames[base].outer_base) {
        const struct call_frame *floor = &stack->frames[base];
        if (top > floor && floor[1].stack_pointer >= search.stack_pointer) {
            const struct call_frame *owner = top;
            while (owner->stack_pointer < search.stack_pointer)
                owner--;
            if (is_owner(owner, top, search)) {
                switch_to(thread, stack);
                resume_segment(thread, base);
                return true;
            }
        }
        if (!base)
            return false;
        top = floor - 1;
    }
}

static bool rejoin(struct thread *thread, struct search search)
{
    struct call_stacks *stacks = call_stacks_of(thread);
    if (!try_stack(thread, stacks->previous, search) && !try_stack(thread, &stacks->own, search))
        return false;
    unwind(thread, search.stack_pointer);
    return true;
}

// The current stack is empty, and the code at `address` is running with this stack pointer.
static void find_running_function(struct thread *thread, uint64_t address, uint64_t stack_pointer)
{
    uint64_t function = function_around(address);
    if (rejoin(thread, (struct search){BY_FUNCTION, stack_pointer, function}))
        return;
    // All that is known of the stack pointer at its entry is that it was higher.
    push(thread, (struct call_frame){.stack_pointer = stack_pointer + 1, .function = function ? function : address},
         false, NULL);
}

static bool on_own_stack(const struct thread *thread, uint64_t stack_pointer)
{
    return stack_pointer >= thread->stack_low && stack_pointer < thread->stack_high;
}

// ---- Events

static void on_switch(struct thread *thread, uint64_t stack_pointer)
{
    struct call_stacks *stacks = call_stacks_of(thread);
    struct shadow_stack *from = stacks->current;
    bool grew_own_stack = from == &stacks->own && !from->base && stack_pointer <= from->top->stack_pointer &&
                          on_own_stack(thread, stack_pointer) && on_own_stack(thread, from->top->stack_pointer);
    if (grew_own_stack)
        return;

    struct search search = {.evidence = BY_NEARNESS, .stack_pointer = stack_pointer};
    if (!try_stack(thread, from, search)) {
        stacks->arrival = stack_pointer;
        size_t index = first_other_from(stacks, stack_pointer);
        struct shadow_stack *listed = index < stacks->others.count ? stacks->others.items[index] : NULL;
        if (!try_stack(thread, listed, search) && !try_stack(thread, &stacks->own, search) && !is_empty(thread)) {
            struct shadow_stack *fresh = xmalloc(sizeof *fresh);
            stack_init(fresh);
            switch_to(thread, fresh);
        }
    }
    // A function that is unwound into has made a call, and so is below its own entry. A frame that was entered at
    // exactly this stack pointer is therefore its callee.
    if (top_of(thread)->stack_pointer < stack_pointer)
        unwind(thread, stack_pointer + 1);
}

static void on_call(struct thread *thread, struct call_frame frame, const uint64_t *arguments)
{
    uint64_t before = frame.stack_pointer + ARCH_CALL_PUSH;
    unwind(thread, before);
    if (is_empty(thread))
        find_running_function(thread, frame.site - 1, before);
    push(thread, frame, true, arguments);
}

static void on_jump(struct thread *thread, struct call_frame frame, const uint64_t *arguments)
{
    unwind(thread, frame.stack_pointer);
    if (!frame.function)
        return;
    if (is_empty(thread) && !rejoin(thread, (struct search){BY_ENTRY, frame.stack_pointer, 0})) {
        frame.site = 0;
        push(thread, frame, true, arguments);
        return;
    }
    const struct call_frame *top = top_of(thread);
    // The outermost function has no caller to return to, so it need not pop its frame before a tail call.
    bool is_tail_call = top->stack_pointer == frame.stack_pointer || (top->function && !called_frame(top)->site);
    if (!is_tail_call || top->function == frame.function || top->flags & FRAME_RESOLVER)
        return;
    if (top->function) {
        frame.flags = FRAME_TAIL;
    } else {
        frame.site = top->site;
        frame.flags = top->flags & FRAME_HANDLER;
        pop(thread);
    }
    push(thread, frame, true, arguments);
}

// Where a call leaves the stack pointer alone, a return instruction is a return only if its target says so. Otherwise
// it is a jump through the link register: within the running function, or to the entry of another.
static bool is_only_a_jump(struct thread *thread, uint64_t target, uint64_t stack_pointer)
{
    const struct call_frame *top = top_of(thread), *called = called_frame(top);
    if (top->stack_pointer != stack_pointer || called->site == target || !called->site)
        return false;
    uint64_t function = function_around(target);
    // An exception or a longjmp lands elsewhere in the caller, which may be the same function.
    if (!function ||
        (function != target && (function != top->function || function == function_around(called->site - 1))))
        return false;
    on_jump(thread, (struct call_frame){.stack_pointer = stack_pointer, .site = called->site, .function = function},
            NULL);
    return true;
}

static void on_return(struct thread *thread, uint64_t target, uint64_t stack_pointer, uint64_t arrival)
{
    unwind(thread, stack_pointer);
    if (is_empty(thread))
        rejoin(thread, (struct search){BY_ENTRY, stack_pointer, 0});
    if (!ARCH_CALL_PUSH && !arrival && is_only_a_jump(thread, target, stack_pointer))
        return;
    uint64_t expected = 0;
    if (top_of(thread)->stack_pointer == stack_pointer) {
        while (top_of(thread)->flags & FRAME_TAIL)
            pop(thread);
        if (top_of(thread)->flags & FRAME_HANDLER)
            return;
        expected = top_of(thread)->site;
        pop(thread);
    }
    if (!target)
        return;

    uint64_t after = stack_pointer + ARCH_CALL_PUSH;
    if (target != expected && function_around(target) == target) {
        // A return to a function's entry is a jump: a retpoline, or the start of a coroutine, perhaps in the memory
        // of a finished one.
        struct call_stacks *stacks = call_stacks_of(thread);
        if ((arrival == stack_pointer || arrival == after) && stacks->current != &stacks->own) {
            resume_segment(thread, 0);
            empty_segment(thread);
        }
        on_jump(thread, (struct call_frame){.stack_pointer = after, .site = expected, .function = target}, NULL);
    } else if (is_empty(thread)) {
        find_running_function(thread, target, after);
    }
}

const uint64_t *shadow_stack_apply(struct thread *thread, const uint64_t *event)
{
    const struct trace_transfer *transfer = (const struct trace_transfer *)event;
    enum trace_event kind = trace_kind(*event);
    uint64_t stack_pointer = transfer->mark.stack_pointer;
    uint64_t arrival = call_stacks_of(thread)->arrival;
    call_stacks_of(thread)->arrival = 0;
    size_t words = TRACE_MARK_WORDS;

    thread_need_libc(thread);
    OBSERVERS_CALL(changing, thread);
    if (kind == TRACE_CALL || kind == TRACE_JUMP) {
        struct call_frame frame = {0};
        frame_fill(&frame, transfer, 0);
        words = trace_transfer_words;
        const uint64_t *arguments = words * sizeof *event > sizeof *transfer ? (const uint64_t *)(transfer + 1) : NULL;
        (kind == TRACE_CALL ? on_call : on_jump)(thread, frame, arguments);
    } else if (kind == TRACE_RETURN) {
        on_return(thread, trace_payload(*event), stack_pointer, arrival);
    } else if (kind == TRACE_RESOLVER) {
        unwind(thread, stack_pointer);
        push(thread, (struct call_frame){.stack_pointer = stack_pointer, .flags = FRAME_RESOLVER}, false, NULL);
    } else if (kind == TRACE_SWITCH) {
        on_switch(thread, stack_pointer);
    } else {
        fatal("the trace holds an unexpected event of kind %d", kind);
    }
    OBSERVERS_CALL(changed, thread);
    return event + words;
}

void shadow_stack_enter_handler(struct thread *thread, uint64_t handler, uint64_t site, uint64_t stack_pointer)
{
    struct shadow_stack *stack = call_stacks_of(thread)->current;
    OBSERVERS_CALL(changing, thread);
    make_room(thread);
    *++stack->top = (struct call_frame){.flags = FRAME_BASE, .outer_base = stack->base};
    stack->base = stack->top - stack->frames;
    OBSERVERS_CALL(resumed, thread);
    struct call_frame frame = {
        .stack_pointer = stack_pointer, .site = site, .function = handler, .flags = FRAME_HANDLER};
    push(thread, frame, true, NULL);
    OBSERVERS_CALL(changed, thread);
    shadow_stack_lend(thread);
}

void shadow_stack_leave_handler(struct thread *thread, uint64_t stack_pointer)
{
    OBSERVERS_CALL(changing, thread);
    const struct shadow_stack *stack = call_stacks_of(thread)->current;
    for (uint32_t base = stack->base; base; base = stack->frames[base].outer_base) {
        if (stack->frames[base + 1].stack_pointer == stack_pointer) {
            resume_segment(thread, stack->frames[base].outer_base);
            break;
        }
    }
    OBSERVERS_CALL(changed, thread);
    shadow_stack_lend(thread);
}

void shadow_stack_start(struct thread *thread)
{
    struct call_stacks *stacks = call_stacks_of(thread);
    stack_init(&stacks->own);
    stacks->current = &stacks->own;
    // glibc's unwind tables leave out the few instructions after clone, and resume with the new thread's part.
    uint64_t function = 0;
    for (unsigned ahead = 0; !function && ahead <= (thread->number > 1 ? CLONE_GAP : 0); ahead++)
        function = function_around(thread->registers.pc + ahead);
    *++stacks->own.top = (struct call_frame){.stack_pointer = thread_stack_pointer(thread),
                                             .function = function ? function : thread->registers.pc};
    shadow_stack_lend(thread);
}

static void discard_others(struct call_stacks *stacks)
{
    if (stacks->current != &stacks->own)
        discard(stacks, stacks->current);
    for (size_t i = 0; i < stacks->others.count; i++) {
        free(stacks->others.items[i]->frames);
        free(stacks->others.items[i]);
    }
    stacks->others.count = stacks->arrival = 0;
    stacks->current = &stacks->own;
    stacks->previous = NULL;
}

void shadow_stack_replace(struct thread *thread, const struct call_frame *frames, size_t count)
{
    struct shadow_stack *own = &call_stacks_of(thread)->own;
    discard_others(call_stacks_of(thread));
    own->top = own->frames;
    own->base = 0;
    while (count)
        push(thread, frames[--count], false, NULL);
    shadow_stack_lend(thread);
}

void shadow_stack_end(struct thread *thread)
{
    struct call_stacks *stacks = call_stacks_of(thread);
    discard_others(stacks);
    free(stacks->others.items);
    free(stacks->own.frames);
    *stacks = (struct call_stacks){0};
}
