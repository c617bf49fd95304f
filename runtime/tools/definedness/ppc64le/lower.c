// Makes the plan of a ppc64le instruction from its operands and the rule of its operation. Host context.
#include "runtime/arch/ppc64le/decode.h"
#include "runtime/tools/definedness/branch.h"
#include "runtime/tools/definedness/ppc64le/power_rules.h"

struct lowering {
    struct arena *arena;
    const struct instruction *instruction;
    struct power_plan *power;
    struct step_plan *plan;
    bool has_vector, has_memory, has_scalar_pair;
};

static struct operand resized(struct operand operand, unsigned size)
{
    operand.size = operand.span = size;
    return operand;
}

static struct operand in_cell(unsigned cell, unsigned size)
{
    enum operand_kind kind = cell < ARCH_GPR_COUNT ? OPERAND_GPR : OPERAND_REGISTER;
    return resized((struct operand){.kind = kind, .place = cell * 8}, size);
}

// An output with no bytes of its own becomes defined.
static struct operand as_defined(struct operand operand)
{
    operand.size = 0;
    return operand;
}

static struct operand memory_operand(struct lowering *lowering)
{
    const struct effective_address *address = &lowering->instruction->arch.address;
    uint64_t gprs = 1ULL << address->base | 1ULL << address->index;
    lowering->plan->addresses[0] = (struct address){*address, true};
    lowering->plan->address_gprs = (uint32_t)gprs & ~(1U << ARCH_STACK_POINTER);
    lowering->has_memory = true;
    return resized((struct operand){.kind = OPERAND_MEMORY}, lowering->instruction->accesses[0].size);
}

static struct operand vector_operand(struct lowering *lowering, struct decoded_operand decoded)
{
    unsigned cell = cell_of_vsr(decoded.number + decoded.count - 1);
    lowering->has_vector |= !decoded.is_scalar || decoded.count > 1;
    lowering->has_scalar_pair |= decoded.is_scalar && decoded.count > 1;
    return decoded.is_scalar && decoded.count == 1 ? in_cell(cell + 1, 8) : in_cell(cell, VSR_SIZE * decoded.count);
}

// Of kind OPERAND_NONE for XER and the whole condition register, which are no operands of a plan.
static struct operand lower_operand(struct lowering *lowering, struct decoded_operand decoded)
{
    switch (decoded.location) {
    case IN_GPR:
        return in_cell(decoded.number, 8);
    case IN_VSR:
        return vector_operand(lowering, decoded);
    case IN_CR_FIELD:
        return in_cell(FIRST_CR_CELL + decoded.number, CR_FIELD_BITS);
    case IN_CR_BIT: {
        struct operand bit = in_cell(FIRST_CR_CELL + decoded.number / CR_FIELD_BITS, 1);
        bit.place += decoded.number % CR_FIELD_BITS;
        return bit;
    }
    case IN_BRANCH_REGISTER:
        return in_cell(decoded.number == BRANCH_LR ? LR_CELL : CTR_CELL, 8);
    case IN_MEMORY:
        return memory_operand(lowering);
    case IN_CONSTANT:
        return resized((struct operand){.kind = OPERAND_CONSTANT}, 8);
    default:
        return (struct operand){0};
    }
}

static uint32_t flags_in(struct decoded_operand decoded)
{
    if (decoded.location != IN_XER)
        return 0;
    return (decoded.value & FLAGS_CARRY ? FLAG_CARRIES : 0) | (decoded.value & FLAGS_OVERFLOW ? FLAG_OVERFLOWS : 0);
}

static void add_output(struct lowering *lowering, struct decoded_operand decoded, struct operand operand)
{
    struct step_plan *plan = lowering->plan;
    // These fields come from FPSCR, and from whether a reservation held.
    bool is_status = decoded.field == CR1_IF_RC || has_trait(lowering->instruction, IS_STORE_CONDITIONAL);
    plan->outputs[plan->output_count++] = is_status && decoded.location == IN_CR_FIELD ? as_defined(operand) : operand;
    // A scalar result leaves the other doubleword zero or unspecified.
    if (decoded.is_scalar && decoded.count == 1)
        plan->outputs[plan->output_count++] = as_defined(in_cell(cell_of_vsr(decoded.number), 8));
}

static void lower_operands(struct lowering *lowering)
{
    struct step_plan *plan = lowering->plan;
    for (unsigned i = 0; i < MOST_OPERANDS; i++) {
        struct decoded_operand decoded = operand_of(lowering->instruction, i);
        struct operand operand = lower_operand(lowering, decoded);
        plan->flags_read |= decoded.is_read ? flags_in(decoded) : 0;
        plan->flags_written |= decoded.is_written ? flags_in(decoded) : 0;
        if (decoded.location == IN_CR)
            plan->variant = decoded.value;
        if (decoded.field == BC)
            plan->variant = condition_of(decoded.number, true);
        if (operand.kind && decoded.is_read) {
            lowering->power->constants[plan->input_count] = decoded.value;
            plan->inputs[plan->input_count++] = operand;
        }
        if (operand.kind && decoded.is_written)
            add_output(lowering, decoded, operand);
    }
    plan->flags_computed = plan->flags_written;
}

static void become_copy(struct lowering *lowering, unsigned size)
{
    lowering->power->operation = OP_COPY;
    lowering->power->size = size;
    lowering->plan->input_count = 1;
}

// Compilers spell moves, zero extensions and constants as other operations.
static void apply_idioms(struct lowering *lowering)
{
    struct power_plan *power = lowering->power;
    struct step_plan *plan = lowering->plan;
    struct operand *inputs = plan->inputs;
    unsigned traits = rule_table[power->operation].traits;
    plan->same_inputs = plan->input_count >= 2 && inputs[0].kind == inputs[1].kind &&
                        inputs[0].kind != OPERAND_CONSTANT && inputs[0].place == inputs[1].place;
    if (plan->same_inputs && traits & SAME_IS_COPY) {
        become_copy(lowering, 0);
    } else if (plan->same_inputs && traits & SAME_IS_CONSTANT) {
        inputs[0] = inputs[1] = resized((struct operand){.kind = OPERAND_CONSTANT}, min_u64(inputs[0].size, 8));
    } else if (power->operation == OP_ROTATE && plan->input_count == 3 && inputs[1].kind == OPERAND_CONSTANT &&
               !power->constants[1]) {
        for (unsigned size = 1; size <= 4; size *= 2)
            if (power->constants[2] == ones(8 * size))
                become_copy(lowering, size);
    }
}

static void narrow_inputs(struct step_plan *plan, unsigned size)
{
    for (unsigned i = 0; size && i < plan->input_count; i++)
        plan->inputs[i] = resized(plan->inputs[i], min_u64(plan->inputs[i].size, size));
}

// Each byte is its own pick, plus one.
static quadword numbered_bytes(struct operand operand, unsigned first)
{
    quadword bytes = 0;
    for (unsigned i = 0; i < operand.size; i++)
        bytes |= (quadword)(first + i + 1) << 8 * i;
    return bytes;
}

static void become_rearrangement(struct lowering *lowering)
{
    struct step_plan *plan = lowering->plan;
    uint64_t count = plan->variant ? lowering->power->constants[--plan->input_count] & plan->variant : 0;
    quadword moved =
        moved_bits(plan, numbered_bytes(plan->inputs[0], 0), numbered_bytes(plan->inputs[1], PICK_SECOND), count);
    plan->rule = rule_rearrange;
    plan->lanes = plan->outputs[0].size;
    plan->lane_bits = 8;
    uint8_t *picks = arena_alloc(lowering->arena, plan->lanes);
    for (unsigned i = 0; i < plan->lanes; i++, moved >>= 8)
        picks[i] = (uint8_t)moved ? (uint8_t)moved - 1 : PICK_ZERO;
    plan->picks = picks;
}

static void lower_branch(struct lowering *lowering)
{
    const struct instruction *instruction = lowering->instruction;
    const struct branch_fields *fields = &instruction->arch.branch;
    struct step_plan *plan = lowering->plan;
    lowering->power->branch = *fields;
    if (fields->links)
        plan->outputs[plan->output_count++] = in_cell(LR_CELL, 8);
    if (!fields->tests_bit)
        return;
    plan->variant = condition_of(fields->bi, fields->wants_set);
    plan->branch = arena_alloc(lowering->arena, sizeof *plan->branch);
    *plan->branch = (struct branch){
        lowering->arena, {instruction->address + instruction->length, taken_side_of(instruction)}, NULL};
}

// The rules that are not step_integer's.
static void fit_rule(struct lowering *lowering, const struct rule_row *row)
{
    const struct arch_instruction *arch = &lowering->instruction->arch;
    struct step_plan *plan = lowering->plan;
    enum operation operation = lowering->power->operation;
    if (row->traits & SWAPS) {
        struct operand first = plan->inputs[0];
        plan->inputs[0] = plan->inputs[1];
        plan->inputs[1] = first;
    }
    if (plan->input_count)
        plan->constant = lowering->power->constants[plan->input_count - 1];
    if (operation == OP_COPY) {
        plan->outputs[0].size = plan->inputs[0].size;
    } else if (operation == OP_BRANCH) {
        lower_branch(lowering);
    } else if (operation == OP_UNPACK_HIGH || operation == OP_UNPACK_LOW) {
        plan->inputs[0] = in_cell(plan->inputs[0].place / 8 + (operation == OP_UNPACK_HIGH), 8);
    } else if (operation == OP_EVALUATE) {
        for (unsigned truths = 0; truths < 8; truths++)
            plan->variant |= bits_of(arch->prefix, 7 - truths, 1) << truths;
    } else if (operation == OP_PERMUTE_EXTENDED || operation == OP_OUTER_PRODUCT) {
        plan->constant = arch->prefix;
    } else if (row->step == step_by_length && plan->outputs[0].kind == OPERAND_MEMORY) {
        plan->output_count = 0; // its size is not known yet
    } else if (lowering->has_scalar_pair) {
        plan->rule = rule_scalar_pairs;
    } else if (row->traits & MOVES_BYTES &&
               (!row->variant || plan->inputs[plan->input_count - 1].kind == OPERAND_CONSTANT)) {
        become_rearrangement(lowering);
    }
}

static void choose_rule(struct lowering *lowering)
{
    const struct rule_row *row = &rule_table[lowering->power->operation];
    struct step_plan *plan = lowering->plan;
    unsigned size = lowering->power->size;
    plan->rule = row->rule;
    plan->step = row->step;
    plan->variant |= row->variant;
    plan->lane_bits = size && size <= VSR_SIZE ? size * 8 : 64;
    plan->lanes = max_u64((lowering->has_vector ? VSR_SIZE : 8) * 8 / plan->lane_bits, 1);
    if (row->traits & NARROWS)
        narrow_inputs(plan, size);
    if (row->traits & IS_INTEGER && !lowering->has_vector && !lowering->has_memory)
        plan->step = step_integer;
    else
        fit_rule(lowering, row);
}

// Among them nop, and the hints that are a register moved to itself.
static bool has_no_effect(const struct instruction *instruction)
{
    enum operation operation = instruction->arch.opcode->operation;
    if (operation != OP_OR && operation != OP_XOR)
        return operation == OP_NO_EFFECT;
    struct decoded_operand last = operand_of(instruction, 2);
    bool is_neutral = last.location == IN_CONSTANT ? !last.value : operation == OP_OR;
    return is_neutral && count_ones(instruction->gprs_used) == 1 && !instruction->arch.flags_changed;
}

// The loader's string routines read whole doublewords and vectors past their strings' ends. What it saves on the
// stack, as the lazy resolver does, keeps its definedness.
static bool may_be_string_load(const struct instruction *instruction)
{
    return instruction->accesses[0].size >= 8 && instruction->accesses[0].kind == ACCESS_READ &&
           instruction->arch.address.base != ARCH_STACK_POINTER;
}

const void *definedness_plan(struct arena *arena, const struct instruction *instruction, enum check_level level)
{
    struct power_plan *power = arena_alloc(arena, sizeof *power);
    struct lowering lowering = {.arena = arena, .instruction = instruction, .power = power, .plan = &power->plan};
    power->operation = has_no_effect(instruction) ? OP_NO_EFFECT : instruction->arch.opcode->operation;
    power->size = instruction->arch.opcode->size;
    power->word = instruction->arch.word;
    power->plan.level = level;
    power->plan.trusts_loads = level == CHECK_LOADER && may_be_string_load(instruction);
    power->plan.may_overrun = plan_checks(&power->plan) && loads_string(instruction);
    if (power->operation != OP_NO_EFFECT) {
        lower_operands(&lowering);
        apply_idioms(&lowering);
    }
    choose_rule(&lowering);
    plan_finish(&power->plan);
    return power;
}

enum shortcut arch_shortcut_of(const struct step_plan *plan)
{
    (void)plan;
    return SHORTCUT_NONE;
}

struct taint_mask definedness_touched(const struct instruction *instruction)
{
    const struct arch_instruction *arch = &instruction->arch;
    if (has_no_effect(instruction))
        return (struct taint_mask){0};
    uint64_t vsrs = arch->vsrs_read | arch->vsrs_written;
    uint32_t flags = instruction->flags_read | arch->flags_changed;
    unsigned branch_registers = arch->branch_registers_read | arch->branch_registers_written;
    uint32_t special = (flags & (FLAGS_CARRY | FLAGS_OVERFLOW) ? 1 : 0) |
                       (flags & FLAGS_CR) << (FIRST_CR_CELL - ARCH_FLAGS_CELL) |
                       branch_registers << (LR_CELL - ARCH_FLAGS_CELL);
    return (struct taint_mask){
        {instruction->gprs_used & ~(1U << ARCH_STACK_POINTER), (uint32_t)vsrs, vsrs >> 32, special}};
}
