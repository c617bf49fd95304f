// Follows the origins of values through instructions, from the plans of the definedness rules: an instruction that
// only moves bytes moves their origins, and any other is the origin of all that it writes. Lean context.
#include "runtime/tools/memcheck/value_flow.h"
#include "arch_value_flow.h"
#include "runtime/tools/definedness/rules.h"
#include "runtime/tools/memcheck/checker.h"
#include "runtime/tools/memcheck/unnamed_routines.h"

enum { CACHED_PLACES = 4096, OPERAND_BYTES = ARCH_VECTOR_SIZE, CELL = sizeof(uint64_t) };

struct value_flow {
    stack_id registers[ARCH_CELL_COUNT * CELL]; // laid out as the register shadow is
    stack_id calls;                             // the calls that the thread is in, or 0 until it is needed
    struct place {
        uint64_t pc;
        stack_id calls, stack;
    } places[CACHED_PLACES];
};

struct flow_plan {
    const struct step_plan *plan;
    bool may_copy;
    bool is_repeated;   // the step of a repeated copy moves origins itself, along with shadow
    bool changes_calls; // or may do so
    bool gives_result;  // a call of a hooked function or the kernel sets the result register with no instruction
    uint16_t repeated_unit;
};

struct value_flow *value_flow_create(void)
{
    return xcalloc(1, sizeof(struct value_flow));
}

void value_flow_forget_calls(struct thread *thread)
{
    memcheck_of(thread)->value_flow->calls = 0;
}

const void *value_flow_plan(struct arena *arena, const struct instruction *instruction, enum check_level level)
{
    struct flow_plan *flow = arena_alloc(arena, sizeof *flow);
    const struct step_plan *plan = flow->plan = unnamed_routines_plan(arena, instruction, level);
    flow->is_repeated = instruction->access_count && instruction->accesses[0].shape == SHAPE_REPEATED;
    flow->may_copy = arch_may_copy(instruction) && !flow->is_repeated && plan->masking.mask.kind == OPERAND_NONE &&
                     plan->input_count && plan->output_count;
    flow->changes_calls = (instruction->flow != FLOW_NEXT && instruction->flow != FLOW_BRANCH) ||
                          instruction->stack_effect == STACK_LOADED;
    flow->gives_result =
        instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL || instruction->flow == FLOW_SYSCALL;
    if (arch_is_repeated_store(instruction))
        flow->repeated_unit = instruction->accesses[0].size;
    return flow;
}

static stack_id capture(struct thread *thread, uint64_t pc)
{
    host_enter(thread);
    stack_id stack = call_stack_capture(thread, pc, 0);
    host_leave(thread);
    return stack;
}

static stack_id here(struct thread *thread)
{
    struct value_flow *flow = memcheck_of(thread)->value_flow;
    uint64_t pc = thread->registers.pc;
    if (!flow->calls)
        flow->calls = capture(thread, 0);
    struct place *place = &flow->places[(pc + (uint64_t)flow->calls * 61) % CACHED_PLACES];
    if (place->pc != pc || place->calls != flow->calls)
        *place = (struct place){pc, flow->calls, capture(thread, pc)};
    return place->stack;
}

static uint64_t address_of(const struct thread *thread, const struct step_plan *plan, struct operand operand)
{
    return arch_address(&thread->registers, &plan->addresses[operand.place]);
}

// A short operand is repeated, as a broadcast has it.
static void read_operand(struct thread *thread, const struct step_plan *plan, struct operand operand,
                         stack_id origins[OPERAND_BYTES])
{
    uint64_t address = operand.kind == OPERAND_MEMORY ? address_of(thread, plan, operand) : 0;
    for (unsigned i = 0; i < OPERAND_BYTES; i++) {
        if (i >= operand.size)
            origins[i] = operand.size ? origins[i - operand.size] : 0;
        else if (operand.kind == OPERAND_MEMORY)
            origins[i] = value_origin(address + i);
        else if (operand.kind == OPERAND_CONSTANT)
            origins[i] = here(thread);
        else
            origins[i] = memcheck_of(thread)->value_flow->registers[operand.place + i];
    }
}

// Without `origins`, the instruction itself is the origin. Padding belongs with the value that it widens.
static void write_operand(struct thread *thread, const struct step_plan *plan, struct operand operand,
                          const stack_id *origins)
{
    if (operand.kind != OPERAND_MEMORY) {
        for (unsigned i = 0; i < operand.span; i++)
            memcheck_of(thread)->value_flow->registers[operand.place + i] =
                origins ? origins[i < operand.size ? i : 0] : here(thread);
    } else if (!origins) {
        value_origins_set(address_of(thread, plan, operand), operand.size, here(thread));
    } else {
        for (unsigned i = 0; i < operand.size; i++)
            value_origins_set(address_of(thread, plan, operand) + i, 1, origins[i % OPERAND_BYTES]);
    }
}

static void rearrange(struct thread *thread, const struct step_plan *plan, stack_id *origins)
{
    stack_id sources[2][OPERAND_BYTES];
    unsigned lane = plan->lane_bits / 8;
    read_operand(thread, plan, plan->inputs[0], sources[0]);
    read_operand(thread, plan, plan->inputs[plan->input_count - 1], sources[1]);
    for (unsigned i = 0; i < OPERAND_BYTES; i++) {
        unsigned pick = i / lane < plan->lanes ? plan->picks[i / lane] : PICK_ZERO;
        origins[i] =
            pick == PICK_ZERO ? here(thread) : sources[pick / PICK_SECOND][pick % PICK_SECOND * lane + i % lane];
    }
}

// Returns how many outputs are copies, and their origins.
static unsigned follow_copies(struct thread *thread, const struct step_plan *plan, stack_id origins[2][OPERAND_BYTES])
{
    if (plan->rule == rule_copy || plan->rule == rule_sign_extend || plan->rule == rule_convert) {
        read_operand(thread, plan, plan->inputs[0], origins[0]);
    } else if (plan->rule == rule_select) {
        read_operand(thread, plan, plan->inputs[condition_truth(thread, plan->variant).value], origins[0]);
    } else if (plan->rule == rule_rearrange && plan->lane_bits >= 8) {
        rearrange(thread, plan, origins[0]);
    } else if (plan->rule == rule_exchange) {
        read_operand(thread, plan, plan->inputs[1], origins[0]);
        read_operand(thread, plan, plan->inputs[0], origins[1]);
        return 2;
    } else {
        return 0;
    }
    return 1;
}

static void follow(struct thread *thread, const struct flow_plan *flow)
{
    const struct step_plan *plan = flow->plan;
    stack_id origins[2][OPERAND_BYTES], kept[OPERAND_BYTES];
    unsigned copies = flow->may_copy ? follow_copies(thread, plan, origins) : 0;
    if (plan->donor.kind) {
        struct operand receiver = plan->donor;
        receiver.place = plan->outputs[0].place;
        read_operand(thread, plan, plan->donor, kept);
        write_operand(thread, plan, receiver, kept);
    }
    // The step forgets the origins of the memory that it writes, so it goes between.
    definedness_step(thread, plan);
    for (unsigned i = 0; i < plan->output_count; i++)
        if (!flow->is_repeated || plan->outputs[i].kind != OPERAND_MEMORY)
            write_operand(thread, plan, plan->outputs[i], i < copies ? origins[i] : NULL);
}

void value_flow_step(struct thread *thread, const void *plan)
{
    const struct flow_plan *flow = plan;
    if (!plan_checks(flow->plan)) {
        definedness_step(thread, flow->plan);
        return;
    }
    follow(thread, flow);
    if (flow->repeated_unit) {
        uint64_t start, size = arch_repeated_store_range(&thread->registers, flow->repeated_unit, &start);
        value_origins_set(start, shadow_find_unaddressable(start, size), here(thread));
    }
    if (flow->gives_result)
        write_operand(thread, flow->plan, (struct operand){ARCH_RESULT_REGISTER * CELL, OPERAND_GPR, CELL, CELL}, NULL);
    if (flow->changes_calls)
        value_flow_forget_calls(thread);
}
