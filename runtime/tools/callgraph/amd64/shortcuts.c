// The fast paths of observer.c as machine code, which applies a call, a jump or a return as it happens. See
// runtime/arch/amd64/shortcut.h for what surrounds this code.
#include "runtime/arch/amd64/shortcut.h"
#include "runtime/tools/callgraph/profile.h"

enum { FRAME_SIZE = sizeof(struct call_frame), PAYLOAD = SHORTCUT_PAYLOAD, TOP = R11, NODE = RAX, CONTEXT = RDX };

#define FIELD(base, type, member) memory_at(base, offsetof(struct type, member))
#define TOP_FRAME(member) FIELD(TOP, call_frame, member)
#define NEW_FRAME(member) memory_plus(TOP_FRAME(member), FRAME_SIZE)

static struct memory top_of(const struct shortcut *shortcut)
{
    return variable(&call_stacks_of(shortcut->thread)->lent_top);
}

static void emit_move_top(const struct shortcut *shortcut, int frames)
{
    emit_arithmetic_constant(shortcut->code, OP_ADD, 8, top_of(shortcut), frames * FRAME_SIZE);
}

static void give_up_if(const struct shortcut *shortcut, enum condition condition)
{
    emit_jump_if(shortcut->code, condition, shortcut->give_up);
}

static void emit_pass_on(const struct shortcut *shortcut, uint64_t *counter, struct memory cost, int scratch)
{
    emit_load(shortcut->code, 8, scratch, variable(counter));
    emit_store_constant(shortcut->code, 8, variable(counter), 0);
    emit_add_to_memory(shortcut->code, cost, scratch);
}

static void emit_charge(const struct shortcut *shortcut, int context, int scratch)
{
    struct memory charged = variable(&replay_state_of(shortcut->thread)->charged);
    shortcut_load_instructions(shortcut, shortcut->code, scratch);
    emit_arithmetic(shortcut->code, OP_SUB, 8, scratch, charged);
    emit_add_to_memory(shortcut->code, charged, scratch);
    emit_add_to_memory(shortcut->code, FIELD(context, node, cost), scratch);
    if (!options_simulate_cache(&process.options))
        return;
    struct pending_references *references = cache_references_of(shortcut->thread);
    emit_pass_on(shortcut, &references->reads, FIELD(context, node, cost[EVENT_DR]), scratch);
    emit_pass_on(shortcut, &references->writes, FIELD(context, node, cost[EVENT_DW]), scratch);
}

// As tree_bucket(), but the bucket's address.
static void emit_bucket(const struct shortcut *shortcut, struct area *code, int bucket)
{
    const struct replay_state *state = replay_state_of(shortcut->thread);
    emit_move(code, bucket, PAYLOAD);
    emit_multiply(code, bucket, TREE_KEY_FACTOR);
    emit_shift(code, OP_SHR, 4, bucket, 32 - TREE_WINDOW_BITS - TREE_CALLER_SHIFT);
    emit_lea(code, 8, bucket, memory_indexed(bucket, CONTEXT, 1, 0));
    emit_shift(code, OP_SHR, 8, bucket, TREE_CALLER_SHIFT - __builtin_ctz(sizeof(struct node *)));
    emit_arithmetic(code, OP_AND, 8, bucket, variable(&state->bucket_offset_mask));
    emit_arithmetic(code, OP_ADD, 8, bucket, variable(&state->buckets));
}

static void emit_match(const struct shortcut *shortcut, struct area *code, const uint8_t *if_other)
{
    emit_test_self(code, NODE);
    emit_jump_if(code, IF_EQUAL, shortcut->give_up);
    emit_arithmetic(code, OP_CMP, 8, PAYLOAD, FIELD(NODE, node, key));
    emit_jump_if(code, IF_NOT_EQUAL, if_other);
    emit_arithmetic(code, OP_CMP, 8, CONTEXT, FIELD(NODE, node, caller));
    emit_jump_if(code, IF_NOT_EQUAL, if_other);
}

// A call that is found further along its bucket moves to the front, and the shortcut starts again.
static const uint8_t *emit_bucket_search(const struct shortcut *shortcut)
{
    struct area *cold = shortcut->cold;
    const int previous = TOP, bucket = TOP;
    const uint8_t *search = cold->at;
    emit_move(cold, previous, NODE);
    emit_load(cold, 8, NODE, FIELD(NODE, node, same_bucket));
    emit_match(shortcut, cold, search);
    emit_load(cold, 8, CONTEXT, FIELD(NODE, node, same_bucket));
    emit_store(cold, 8, FIELD(previous, node, same_bucket), CONTEXT);
    emit_load(cold, 8, CONTEXT, FIELD(NODE, node, caller));
    emit_bucket(shortcut, cold, bucket);
    emit_load(cold, 8, CONTEXT, memory_at(bucket, 0));
    emit_store(cold, 8, FIELD(NODE, node, same_bucket), CONTEXT);
    emit_store(cold, 8, memory_at(bucket, 0), NODE);
    emit_jump(cold, shortcut->start);
    return search;
}

// The new frame is filled before the shortcut is sure to succeed, which is harmless above the top.
static void emit_entry(const struct shortcut *shortcut)
{
    struct area *code = shortcut->code;
    bool is_call = shortcut->event == TRACE_CALL;
    emit_load(code, 8, TOP, top_of(shortcut));
    emit_arithmetic(code, OP_CMP, 8, TOP, variable(&call_stacks_of(shortcut->thread)->lent_last));
    give_up_if(shortcut, IF_NOT_BELOW);

    shortcut_load_stack_pointer(shortcut, code, RAX);
    emit_store(code, 8, NEW_FRAME(stack_pointer), RAX);
    if (is_call) { // frame_can_call()
        emit_arithmetic_register(code, OP_ADD, 8, RAX, ARCH_CALL_PUSH);
        emit_arithmetic(code, OP_CMP, 8, RAX, TOP_FRAME(stack_pointer));
        give_up_if(shortcut, IF_ABOVE);
    } else { // frame_can_jump()
        emit_arithmetic(code, OP_CMP, 8, RAX, TOP_FRAME(stack_pointer));
        give_up_if(shortcut, IF_NOT_EQUAL);
        emit_arithmetic_constant(code, OP_CMP, 8, TOP_FRAME(function), 0);
        give_up_if(shortcut, IF_EQUAL);
        emit_arithmetic(code, OP_CMP, 8, PAYLOAD, TOP_FRAME(function));
        give_up_if(shortcut, IF_EQUAL);
    }
    emit_load(code, 8, RAX, shortcut->site);
    emit_store(code, 8, NEW_FRAME(site), RAX);
    emit_store(code, 8, NEW_FRAME(function), PAYLOAD);
    emit_store_constant(code, 4, NEW_FRAME(flags), is_call ? 0 : FRAME_TAIL);

    emit_load(code, 8, CONTEXT, TOP_FRAME(context));
    emit_bucket(shortcut, code, NODE);
    emit_load(code, 8, NODE, memory_at(NODE, 0));
    emit_match(shortcut, code, emit_bucket_search(shortcut));
    emit_arithmetic_constant(code, OP_ADD, 8, FIELD(NODE, node, calls), 1);
    emit_load(code, 8, NODE, FIELD(NODE, node, context));
    emit_store(code, 8, NEW_FRAME(context), NODE);
    emit_move_top(shortcut, 1);
    emit_charge(shortcut, CONTEXT, RAX);
}

// A frame that was entered by a jump ends whatever becomes of the one below it, so it is popped by itself.
static const uint8_t *emit_tail_frame_return(const struct shortcut *shortcut)
{
    struct shortcut cold = *shortcut;
    cold.code = shortcut->cold;
    const uint8_t *start = cold.code->at;
    struct memory target = TOP_FRAME(site); // of no further use, so it can hold the payload meanwhile
    emit_arithmetic_constant(cold.code, OP_CMP, 4, TOP_FRAME(flags), FRAME_TAIL);
    give_up_if(&cold, IF_NOT_EQUAL);
    emit_store(cold.code, 8, target, PAYLOAD);
    emit_load(cold.code, 8, TOP, TOP_FRAME(context));
    emit_charge(&cold, TOP, PAYLOAD);
    emit_load(cold.code, 8, TOP, top_of(shortcut));
    emit_move_top(&cold, -1);
    emit_load(cold.code, 8, PAYLOAD, target);
    emit_jump(cold.code, shortcut->start);
    return start;
}

// As frame_after_return().
static void emit_return(const struct shortcut *shortcut)
{
    struct area *code = shortcut->code;
    emit_load(code, 8, TOP, top_of(shortcut));
    emit_arithmetic(code, OP_CMP, 8, RSP, TOP_FRAME(stack_pointer));
    give_up_if(shortcut, IF_NOT_EQUAL);
    emit_arithmetic_constant(code, OP_CMP, 4, TOP_FRAME(flags), 0);
    emit_jump_if(code, IF_NOT_EQUAL, emit_tail_frame_return(shortcut));
    emit_arithmetic(code, OP_CMP, 8, PAYLOAD, TOP_FRAME(site));
    give_up_if(shortcut, IF_NOT_EQUAL);
    emit_move_top(shortcut, -1);
    emit_load(code, 8, TOP, TOP_FRAME(context));
    emit_charge(shortcut, TOP, PAYLOAD);
}

void arch_emit_call_graph_shortcut(const struct shortcut *shortcut)
{
    (shortcut->event == TRACE_RETURN ? emit_return : emit_entry)(shortcut);
}
