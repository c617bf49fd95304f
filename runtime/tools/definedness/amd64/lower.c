// Makes the plan of an amd64 instruction, and lowers the operands that all forms share.
#include "runtime/tools/definedness/amd64/lower.h"

#include "runtime/arch/amd64/decode.h"
#include "runtime/tools/definedness/branch.h"

static struct operand operand_in_cell(enum operand_kind kind, unsigned cell, unsigned size)
{
    return resized((struct operand){.kind = kind, .place = cell * 8}, size);
}

struct operand register_operand(ZydisRegister reg)
{
    unsigned size = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8;
    if (gpr_of(reg) >= 0) {
        struct operand operand = operand_in_cell(OPERAND_GPR, gpr_of(reg), size);
        operand.place += reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH;
        return operand;
    }
    if (vector_of(reg) >= 0)
        return operand_in_cell(OPERAND_REGISTER, FIRST_VECTOR_CELL + vector_of(reg) * VECTOR_CELLS, size);
    if (is_mask_register(reg))
        return operand_in_cell(OPERAND_REGISTER, FIRST_MASK_CELL + (reg - ZYDIS_REGISTER_K0), 8);
    if (is_mmx_register(reg))
        return operand_in_cell(OPERAND_REGISTER, FIRST_X87_CELL + (reg - ZYDIS_REGISTER_MM0) * X87_CELLS, 8);
    if (reg >= ZYDIS_REGISTER_ST0 && reg <= ZYDIS_REGISTER_ST7)
        return operand_in_cell(OPERAND_REGISTER, FIRST_X87_CELL + (reg - ZYDIS_REGISTER_ST0) * X87_CELLS, 10);
    return (struct operand){0};
}

struct operand constant_operand(struct step_plan *plan, uint64_t value, unsigned size)
{
    plan->constant = value;
    return resized((struct operand){.kind = OPERAND_CONSTANT}, size);
}

static uint8_t address_gpr(struct step_plan *plan, ZydisRegister reg)
{
    if (gpr_of(reg) < 0)
        return NO_GPR;
    plan->address_gprs |= 1U << gpr_of(reg) & ~(1U << RSP);
    return gpr_of(reg);
}

// The decoder shows the stack's slots at the stack pointer, wherever they are.
static int64_t stack_adjustment(const struct lowering *lowering, const ZydisDecodedOperand *operand)
{
    if (gpr_of(operand->mem.base) != RSP || !is_written(operand))
        return 0;
    if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
        return -operand->size / 8;
    return lowering->decoded->mnemonic == ZYDIS_MNEMONIC_POP ? operand->size / 8 : 0;
}

static struct operand memory_operand(struct lowering *lowering, const ZydisDecodedOperand *operand)
{
    struct step_plan *plan = lowering->plan;
    const ZydisDecodedOperandMem *memory = &operand->mem;
    unsigned place = plan->addresses[0].is_used;
    bool is_relative = memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP;
    bool is_stack_slot = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
                         (gpr_of(memory->base) == RSP || gpr_of(memory->base) == RBP);
    plan->addresses[place] = (struct address){
        .displacement = memory->disp.value + stack_adjustment(lowering, operand) +
                        (is_relative ? lowering->instruction->address + lowering->instruction->length : 0),
        .base = address_gpr(plan, memory->base),
        .index = address_gpr(plan, memory->index),
        .scale = memory->scale,
        .is_used = true,
        .is_narrow = lowering->decoded->address_width == 32 && !is_stack_slot,
        .segment = memory->segment == ZYDIS_REGISTER_FS   ? IN_FS
                   : memory->segment == ZYDIS_REGISTER_GS ? IN_GS
                                                          : NO_SEGMENT,
    };
    return resized((struct operand){.kind = OPERAND_MEMORY, .place = place},
                   min_u64(operand->size / 8, ARCH_VECTOR_SIZE));
}

struct operand lower_operand(struct lowering *lowering, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return register_operand(operand->reg.value);
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN && operand->size)
        return memory_operand(lowering, operand);
    if (operand->type != ZYDIS_OPERAND_TYPE_IMMEDIATE || operand->imm.is_relative)
        return (struct operand){0};
    return constant_operand(lowering->plan, operand->imm.value.u, lowering->decoded->operand_width / 8);
}

void add_input(struct step_plan *plan, struct operand operand)
{
    if (plan->input_count < MAX_INPUTS)
        plan->inputs[plan->input_count++] = operand;
}

void add_output(struct lowering *lowering, struct operand operand)
{
    unsigned cell = operand.place / 8;
    if ((operand.kind == OPERAND_GPR && operand.span == 4) ||
        (operand.kind == OPERAND_REGISTER && cell >= FIRST_MASK_CELL && cell < FIRST_X87_CELL))
        operand.span = 8;
    else if (operand.kind == OPERAND_REGISTER && cell >= FIRST_VECTOR_CELL && zeroes_upper_lanes(lowering->decoded))
        operand.span = ARCH_VECTOR_SIZE;
    if (lowering->plan->output_count < MAX_OUTPUTS)
        lowering->plan->outputs[lowering->plan->output_count++] = operand;
}

void swap_operands(struct operand *pair)
{
    struct operand first = pair[0];
    pair[0] = pair[1];
    pair[1] = first;
}

void apply_idioms(struct lowering *lowering)
{
    struct step_plan *plan = lowering->plan;
    plan->same_inputs = plan->input_count >= 2 && is_same_register(plan->inputs[0], plan->inputs[1]);
    if (!plan->same_inputs || !(lowering->row->traits & SAME_IS_CONSTANT))
        return;
    if (plan->flags_read) { // a borrow still counts
        plan->inputs[0] = plan->inputs[1] = constant_operand(plan, 0, plan->inputs[0].size);
    } else {
        plan->input_count = 0;
        plan->inputs[0] = (struct operand){0};
        plan->rule = rule_copy;
    }
}

static void note_flags(struct lowering *lowering)
{
    struct step_plan *plan = lowering->plan;
    const ZydisAccessedFlags *flags = lowering->decoded->cpu_flags;
    plan->flags_read = lowering->instruction->flags_read;
    plan->flags_written = flags_changed(lowering->decoded);
    // Flags that the architecture leaves unspecified count as defined: no program looks at them.
    plan->flags_computed = flags ? flags->modified & FLAG_ALL : 0;
    if (plan->flags_computed & FLAG_OVERFLOW && plan->flags_computed & FLAG_SIGN)
        plan->flags_computed |= SETTLED_LESS | SETTLED_LESS_OR_EQUAL;
    if (plan->flags_computed == (FLAG_ALL | SETTLED_LESS | SETTLED_LESS_OR_EQUAL))
        plan->flags_computed |= SETTLED_BELOW_OR_EQUAL;
}

static void lower_branch(struct lowering *lowering)
{
    const struct instruction *instruction = lowering->instruction;
    struct branch *branch = arena_alloc(lowering->arena, sizeof *branch);
    *branch = (struct branch){lowering->arena, {instruction->address + instruction->length, instruction->target}, NULL};
    lowering->plan->branch = branch;
    lowering->plan->step = step_branch;
}

static void lower_transfer(struct lowering *lowering)
{
    struct step_plan *plan = lowering->plan;
    lower_plain(lowering);
    if (plan->input_count && plan->inputs[0].kind == OPERAND_CONSTANT) // the bytes that a return drops
        plan->inputs[0] = plan->inputs[--plan->input_count];
    plan->step = plan->input_count ? step_transfer : step_define;
}

static void lower_enter(struct lowering *lowering)
{
    struct step_plan *plan = lowering->plan;
    for (unsigned i = 0; i < lowering->decoded->operand_count; i++)
        if (lowering->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            plan->outputs[0] = lower_operand(lowering, &lowering->operands[i]);
    plan->constant = lowering->operands[1].imm.value.u % 32;
    plan->rule = NULL;
    plan->step = step_enter;
}

static void lower_saved_state(struct lowering *lowering)
{
    struct step_plan *plan = lowering->plan;
    saved_state_learn_layout();
    lower_operand(lowering, &lowering->operands[0]);
    plan->constant = lowering->operands[0].size / 8;
    plan->rule = NULL;
    plan->step = step_saved_state;
}

static void lower_tile(struct lowering *lowering)
{
    struct step_plan *plan = lowering->plan;
    bool stores = lowering->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY;
    memory_operand(lowering, &lowering->operands[!stores]);
    plan->constant = lowering->operands[stores].reg.value - ZYDIS_REGISTER_TMM0;
    plan->variant = stores;
    plan->rule = NULL;
    plan->step = step_tile;
}

static bool has_no_effect(const struct lowering *lowering)
{
    const ZydisDecodedOperand *first = &lowering->operands[0];
    bool is_hint = lowering->decoded->operand_count && first->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                   !lowering->instruction->access_count;
    return is_hint || lowering->row->form == FORM_NO_EFFECT;
}

static void lower_by_form(struct lowering *lowering)
{
    struct step_plan *plan = lowering->plan;
    switch ((enum form)lowering->row->form) {
    case FORM_UNLISTED:
        if (lowering->decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
            lower_vector(lowering);
        else
            lower_plain(lowering);
        break;
    case FORM_DEFINES:
        lower_plain(lowering);
        plan->step = step_define;
        break;
    case FORM_PLAIN:
        lower_plain(lowering);
        break;
    case FORM_ADDRESS:
        lower_address(lowering);
        break;
    case FORM_BRANCH:
        lower_branch(lowering);
        break;
    case FORM_TRANSFER:
        lower_transfer(lowering);
        break;
    case FORM_ENTER:
        lower_enter(lowering);
        break;
    case FORM_VECTOR:
    case FORM_SCALAR:
        lower_vector(lowering);
        break;
    case FORM_SIGN_MASKED:
        lower_sign_masked(lowering);
        break;
    case FORM_GATHER:
        lower_gather(lowering);
        break;
    case FORM_ZERO_VECTORS:
        plan->step = step_zero_vectors;
        break;
    case FORM_X87:
        lower_x87(lowering);
        break;
    case FORM_X87_RESET:
        plan->step = step_x87_reset;
        break;
    case FORM_TILE:
        lower_tile(lowering);
        break;
    case FORM_SAVED_STATE:
        lower_saved_state(lowering);
        break;
    case FORM_NO_EFFECT:
        break;
    }
}

static step_function *step_of_repeated(const struct lowering *lowering)
{
    if (lowering->plan->rule != rule_add)
        return repeated_step(REPEAT_ALWAYS);
    return repeated_step(lowering->decoded->attributes & ZYDIS_ATTRIB_HAS_REPE ? REPEAT_WHILE_EQUAL
                                                                               : REPEAT_WHILE_DIFFERENT);
}

static bool has_vector_operand(const struct lowering *lowering)
{
    for (unsigned i = 0; i < lowering->decoded->operand_count; i++)
        if (vector_of(register_in(&lowering->operands[i])) >= 0)
            return true;
    return false;
}

const void *definedness_plan(struct arena *arena, const struct instruction *instruction, enum check_level level)
{
    struct step_plan *plan = arena_alloc(arena, sizeof *plan);
    const struct arch_instruction *arch = &instruction->arch;
    struct lowering lowering = {arena, instruction, &arch->decoded, arch->operands, row_of(&arch->decoded), plan};
    plan->level = level;
    plan->trusts_loads = level == CHECK_LOADER && has_vector_operand(&lowering);
    plan->rule = lowering.row->rule ? lowering.row->rule : rule_any;
    plan->variant = lowering.row->variant;
    if (!has_no_effect(&lowering)) {
        note_flags(&lowering);
        lower_by_form(&lowering);
    }
    bool repeats = instruction->access_count && instruction->accesses[0].shape == SHAPE_REPEATED;
    if (repeats)
        plan->flags_read = 0;
    if (plan->masking.memory_lanes)
        plan->masking.touched = definedness_touched(instruction);
    plan_finish(plan);
    if (repeats)
        plan->step = step_of_repeated(&lowering);
    return plan;
}
