// Replays the trace into a thread's profile, by giving each frame a context.
//
// The fast paths add costs straight to a frame's `context` and look calls up from it. A frame that needs more (in
// the resolver, or while counting is off) has the holding node there instead, from which no call is ever found, and
// keeps its real node in `note`.
#include "runtime/core/module.h"
#include "runtime/core/probes.h"
#include "runtime/services/costs/code_info.h"
#include "runtime/tools/callgraph/profile.h"

enum {
    FRAME_NOTED = FRAME_OBSERVER,          // `note` is the call that made the frame, or else its context
    FRAME_TRIGGERED = FRAME_OBSERVER << 1, // the outermost call of a function with triggers
    FRAME_TRACED = FRAME_OBSERVER << 2,
};

static struct call_frame *top_of(const struct thread *thread)
{
    return call_stacks_of(thread)->current->top;
}

static struct node *context_of(const struct callgraph_thread *profile, const struct call_frame *frame)
{
    if (frame->flags & FRAME_BASE)
        return profile->tree.root;
    return frame->flags & FRAME_NOTED ? ((struct node *)frame->note)->context : frame->context;
}

static bool is_real(const struct node *context)
{
    return context->kind == NODE_FIRST || context->kind == NODE_AGAIN;
}

// Decides whether the fast paths may use the frame. Once noted it stays so: its return then takes the slow path,
// which decides again for its caller.
static void set_context(struct callgraph_thread *profile, struct call_frame *frame, struct node *context)
{
    if (is_real(context) && profile_is_collecting(profile) && !profile->traced_depth) {
        frame->context = context;
        return;
    }
    if (!(frame->flags & (FRAME_NOTED | FRAME_BASE))) {
        frame->flags |= FRAME_NOTED;
        frame->note = context;
    }
    frame->context = profile->holding;
}

static void pass_on_held_costs(struct thread *thread)
{
    struct callgraph_thread *profile = profile_of(thread);
    uint64_t *held = profile->holding->cost;
    if (cost_is_zero(held))
        return;
    struct node *context = context_of(profile, top_of(thread));
    if (profile_is_collecting(profile)) {
        // On an empty stack, the costs wait until the running function is known.
        if (context->kind == NODE_ROOT)
            return;
        if (is_real(context))
            cost_add(context->cost, held);
    }
    cost_clear(held);
}

static void changed(struct thread *thread)
{
    struct callgraph_thread *profile = profile_of(thread);
    if (UNLIKELY(profile->tree.nodes.count > profile->tree.limit))
        profile_prune(thread);
    replay_state_of(thread)->buckets = profile->tree.buckets;
    replay_state_of(thread)->bucket_offset_mask = profile->tree.bucket_mask * sizeof(struct node *);
    struct call_frame *top = top_of(thread);
    struct node *context = context_of(profile, top);
    set_context(profile, top, context);
    if (!profile_is_collecting(profile) || context->kind == NODE_HIDDEN)
        cache_set_charging(profile->cache, false, NULL);
    else if (top->context != profile->holding)
        cache_set_charging(profile->cache, true, NULL);
    else
        cache_set_charging(profile->cache, true, context->cost);
}

static struct function *function_at(struct context_tree *tree, uint64_t address)
{
    struct function *function = tree_function(tree, address);
    return function ? function : tree_add_function(tree, address, module_code_ref(address), triggers_of(address));
}

static void bind(struct callgraph_thread *profile, struct call_frame *frame, bool is_call, const uint64_t *arguments)
{
    struct context_tree *tree = &profile->tree;
    struct node *caller = context_of(profile, frame - 1);
    struct node *call = frame->flags & FRAME_RESOLVER ? tree->hidden : caller;
    frame->flags &= FRAME_OBSERVER - 1;
    if (frame->function && call != tree->hidden) {
        struct function *function = function_at(tree, frame->function);
        bool starts_tracing = false;
        if (function->triggers && !function->has_triggered) {
            function->has_triggered = true;
            frame->flags |= FRAME_NOTED | FRAME_TRIGGERED;
            triggers_enter(profile, function, is_call);
            starts_tracing = function->triggers & TRIGGER_TRACE;
        }
        if (starts_tracing || profile->traced_depth) {
            frame->flags |= FRAME_TRACED;
            call_trace_enter(profile, frame->function, arguments);
            profile->traced_depth++;
        }
        call = tree_call(tree, caller, function);
        call->calls += is_call && profile_is_collecting(profile);
    }
    if (frame[-1].context == profile->holding)
        frame->flags |= FRAME_NOTED;
    frame->note = call;
    set_context(profile, frame, call->context);
}

static void entered(struct thread *thread, bool is_call, const uint64_t *arguments)
{
    struct call_frame *top = top_of(thread);
    bind(profile_of(thread), top, is_call, arguments);
    if (top[-1].flags & FRAME_BASE)
        pass_on_held_costs(thread);
}

static void leaving(struct thread *thread)
{
    struct callgraph_thread *profile = profile_of(thread);
    const struct call_frame *top = top_of(thread);
    const struct node *call = top->note;
    if (top->flags & FRAME_TRACED && profile->traced_depth) {
        profile->traced_depth--;
        call_trace_leave(profile, top->function);
    }
    if (top->flags & FRAME_TRIGGERED) {
        call->function->has_triggered = false;
        triggers_leave(profile, call->function);
    }
}

// A base's note is the binding that the frames above it belong to.
static void resume(struct thread *thread, bool is_new)
{
    struct callgraph_thread *profile = profile_of(thread);
    const struct shadow_stack *stack = call_stacks_of(thread)->current;
    struct call_frame *frame = &stack->frames[stack->base];
    if ((uint64_t)frame->note == profile->binding)
        return;
    frame->note = (void *)profile->binding;
    frame->context = profile->holding;
    while (++frame <= stack->top)
        bind(profile, frame, is_new, NULL);
}

static void resumed(struct thread *thread)
{
    resume(thread, false);
}

void observer_attach(struct thread *thread, bool is_new)
{
    profile_of(thread)->binding++;
    replay_state_of(thread)->charged = thread_instructions(thread);
    resume(thread, is_new);
    changed(thread);
}

void observer_detach(struct callgraph_thread *profile)
{
    for (size_t i = 0; i < profile->tree.functions.count; i++)
        profile->tree.functions.items[i]->has_triggered = false;
    profile->is_toggled = false;
    profile->traced_depth = 0;
    cost_clear(profile->holding->cost);
}

static void visit_contexts_of(const struct callgraph_thread *profile, const struct shadow_stack *stack,
                              context_visitor *visit, void *argument)
{
    bool is_bound = false;
    for (const struct call_frame *frame = stack->frames; frame <= stack->top; frame++) {
        if (frame->flags & FRAME_BASE) {
            is_bound = (uint64_t)frame->note == profile->binding;
        } else if (is_bound) {
            visit(context_of(profile, frame), argument);
            if (frame->flags & FRAME_NOTED)
                visit(frame->note, argument);
        }
    }
}

void observer_visit_contexts(const struct thread *thread, context_visitor *visit, void *argument)
{
    const struct call_stacks *stacks = call_stacks_of(thread);
    visit_contexts_of(profile_of(thread), &stacks->own, visit, argument);
    visit_contexts_of(profile_of(thread), stacks->current, visit, argument);
    for (size_t i = 0; i < stacks->others.count; i++)
        visit_contexts_of(profile_of(thread), stacks->others.items[i], visit, argument);
}

// ---- Replaying

// What the hot loop keeps in registers.
struct cursor {
    const uint64_t *next;
    struct call_frame *top;
    struct node *context; // the top frame's
    uint64_t charged;
};

static inline void charge(struct cursor *at, uint64_t instructions)
{
    at->context->cost[EVENT_IR] += instructions - at->charged;
    at->charged = instructions;
}

// The three below return false, having changed nothing, if the event needs shadow_stack_apply().
static inline bool replay_return(struct cursor *at)
{
    const struct trace_mark *mark = (const struct trace_mark *)at->next;
    struct call_frame *caller = frame_after_return(at->top, mark);
    if (UNLIKELY(!caller))
        return false;
    charge(at, mark->instructions);
    at->top = caller;
    at->context = caller->context;
    at->next += TRACE_MARK_WORDS;
    return true;
}

static inline bool replay_jump(struct cursor *at, const struct context_tree *tree, const struct call_frame *last,
                               size_t words)
{
    const struct trace_transfer *jump = (const struct trace_transfer *)at->next;
    uint64_t function = trace_payload(jump->mark.head);
    struct node *call = function ? tree_find(tree, at->context, function) : NULL;
    if (UNLIKELY(!call))
        return false;
    if (frame_can_jump(at->top, last, &jump->mark))
        frame_fill(++at->top, jump, FRAME_TAIL);
    else if (frame_awaits_function(at->top, jump->mark.stack_pointer))
        at->top->function = function;
    else
        return false;
    charge(at, jump->mark.instructions);
    call->calls++;
    at->top->context = at->context = call->context;
    at->next += words;
    return true;
}

// Two sequences are common enough to be taken whole: a call and the jump of its PLT stub, and a call and its return.
static inline __attribute__((always_inline)) bool replay_call(struct cursor *at, const struct callgraph_thread *profile,
                                                              const struct call_frame *last, size_t words)
{
    const struct trace_transfer *event = (const struct trace_transfer *)at->next;
    const struct trace_mark *entry = &event->mark, *following = (const struct trace_mark *)(at->next + words);
    uint64_t stack_pointer = entry->stack_pointer, function = trace_payload(entry->head);
    if (UNLIKELY(!frame_can_call(at->top, last, stack_pointer)))
        return false;
    if (!function) {
        if (trace_kind(following->head) != TRACE_JUMP || following->stack_pointer != stack_pointer ||
            !trace_payload(following->head)) {
            if (UNLIKELY(at->context == profile->holding))
                return false;
            frame_fill(++at->top, event, 0);
            at->top->context = at->context;
            at->next += words;
            return true;
        }
        entry = following;
        following = (const struct trace_mark *)(at->next + 2 * words);
        function = trace_payload(entry->head);
    }
    struct node *call = tree_find(&profile->tree, at->context, function);
    if (UNLIKELY(!call))
        return false;
    call->calls++;
    if (following->head == (event->site << TRACE_EVENT_BITS | TRACE_RETURN) &&
        LIKELY(following->stack_pointer == stack_pointer)) {
        // The caller is charged later, for all but these.
        uint64_t instructions = following->instructions - entry->instructions;
        call->context->cost[EVENT_IR] += instructions;
        at->charged += instructions;
        at->next = (const uint64_t *)(following + 1);
        return true;
    }
    charge(at, entry->instructions);
    frame_fill(++at->top, event, 0);
    at->top->function = function;
    at->top->context = at->context = call->context;
    at->next = (const uint64_t *)following;
    return true;
}

// The hot loop of every tool. It charges all that came before the event that it returns: TRACE_END, or one that it
// cannot handle. `words` is trace_transfer_words.
static inline __attribute__((always_inline)) const uint64_t *replay_fast(struct thread *thread, const uint64_t *next,
                                                                         size_t words, bool has_blocks)
{
    struct callgraph_thread *profile = profile_of(thread);
    struct shadow_stack *stack = call_stacks_of(thread)->current;
    struct cursor at = {next, stack->top, stack->top->context, replay_state_of(thread)->charged};
    for (;;) {
        enum trace_event kind = trace_kind(*at.next);
        if (has_blocks && kind == TRACE_BLOCK) {
            at.next = cache_replay(profile->cache, at.next, at.context->cost);
            kind = trace_kind(*at.next);
        }
        if (kind == TRACE_CALL) {
            if (!replay_call(&at, profile, stack->last, words))
                break;
        } else if (kind == TRACE_RETURN) {
            if (!replay_return(&at))
                break;
        } else if (kind != TRACE_JUMP || !replay_jump(&at, &profile->tree, stack->last, words)) {
            break;
        }
    }
    charge(&at,
           *at.next == TRACE_END ? thread_instructions(thread) : ((const struct trace_mark *)at.next)->instructions);
    stack->top = at.top;
    replay_state_of(thread)->charged = at.charged;
    return at.next;
}

static inline __attribute__((always_inline)) void replay_all(struct thread *thread, const uint64_t *next, size_t words,
                                                             bool has_blocks)
{
    if (probes.inline_accesses)
        cache_charge_references(thread, ((struct node *)top_of(thread)->context)->cost);
    while (next = replay_fast(thread, next, words, has_blocks), UNLIKELY(*next != TRACE_END))
        next = shadow_stack_apply(thread, next);
    if (UNLIKELY(top_of(thread)->context == profile_of(thread)->holding)) {
        thread_need_libc(thread);
        pass_on_held_costs(thread);
    }
}

static __attribute__((noinline)) void replay_with_extras(struct thread *thread, const uint64_t *next)
{
    thread_need_libc(thread);
    phases_catch_up(profile_of(thread));
    replay_all(thread, next, trace_transfer_words, true);
}

static void replay(struct thread *thread, const uint64_t *next)
{
    if (UNLIKELY(!profile_of(thread)))
        return;
    if (probes.accesses || probes.call_arguments || phases_are_behind(profile_of(thread)))
        replay_with_extras(thread, next);
    else
        replay_all(thread, next, TRACE_TRANSFER_WORDS, false);
}

// ---- The same step by step, beside other observers

static void blocks(struct thread *thread, const uint64_t *first)
{
    struct callgraph_thread *profile = profile_of(thread);
    phases_catch_up(profile);
    cache_replay(profile->cache, first, ((struct node *)top_of(thread)->context)->cost);
}

static void counted(struct thread *thread, uint64_t instructions)
{
    struct callgraph_thread *profile = profile_of(thread);
    if (!profile)
        return;
    phases_catch_up(profile);
    ((struct node *)top_of(thread)->context)->cost[EVENT_IR] += instructions - replay_state_of(thread)->charged;
    replay_state_of(thread)->charged = instructions;
    pass_on_held_costs(thread);
}

// ---- Blocks that count themselves

static void harvest_block(struct thread *owner, struct block_profile *block)
{
    struct callgraph_thread *profile = profile_of(owner);
    bool counts = block->executions && profile && profile_is_collecting(profile) && !profile->is_lent;
    uint64_t executions = counts ? *block->executions : 0;
    if (block->tool_data)
        cache_harvest(block, executions);
    code_ref ref = executions ? code_info_line_ref(block->address) : 0;
    for (unsigned i = 0; ref && !block->is_repetition && i < block->instruction_count; ref += block->lengths[i++])
        cost_table_row(&profile->instructions, ref)[EVENT_IR] += executions;
}

static bool has_lines(uint64_t address)
{
    return code_info_line_ref(address);
}

const struct trace_observer callgraph_observer = {
    .blocks = blocks,
    .counted = counted,
    .harvest = harvest_block,
    .wants_executions = has_lines,
    .replay = replay,
    .emit_shortcut = arch_emit_call_graph_shortcut,
    .changing = pass_on_held_costs,
    .changed = changed,
    .entered = entered,
    .leaving = leaving,
    .resumed = resumed,
};
