// Lowers the instructions whose operands reach their rule in the decoder's own order: those of the general, mask and
// x87 registers.
#include "runtime/arch/amd64/decode.h"
#include "runtime/tools/definedness/amd64/lower.h"

enum { X87_CONDITION_CODES = 0x4700 };

// The stack pointer of a push and the pointers and count of a string instruction only ever stay defined.
static bool is_bookkeeping(const struct lowering *lowering, const ZydisDecodedOperand *operand)
{
    if (operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN)
        return false;
    int gpr = gpr_of(register_in(operand));
    return gpr == RSP || (lowering->decoded->meta.category == ZYDIS_CATEGORY_STRINGOP && gpr > RAX);
}

static bool is_input(const struct lowering *lowering, const ZydisDecodedOperand *operand)
{
    bool may_survive = operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE &&
                       lowering->decoded->meta.category != ZYDIS_CATEGORY_STRINGOP;
    return may_survive || operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
}

static void collect_operands(struct lowering *lowering)
{
    for (unsigned i = 0; i < lowering->decoded->operand_count; i++) {
        const ZydisDecodedOperand *source = &lowering->operands[i];
        struct operand operand = lower_operand(lowering, source);
        if (operand.kind == OPERAND_NONE || is_bookkeeping(lowering, source))
            continue;
        if (is_mask_register(register_in(source)) && lowering->row->lane)
            operand = resized(operand, lowering->row->lane);
        if (is_input(lowering, source))
            add_input(lowering->plan, operand);
        if (is_written(source))
            add_output(lowering, operand);
    }
}

static void fit_copy(struct step_plan *plan)
{
    if (!plan->input_count || !plan->output_count)
        return;
    plan->input_count = 1;
    plan->outputs[0].size = min_u64(plan->inputs[0].size, plan->outputs[0].size);
    plan->inputs[0] = resized(plan->inputs[0], plan->outputs[0].size);
}

// A 32-bit register that the instruction may leave alone then keeps its upper half too.
static void widen_unwritten(struct operand *operand)
{
    if (operand->kind == OPERAND_GPR && operand->size == 4)
        *operand = resized(*operand, 8);
}

static void fit_shift(struct lowering *lowering)
{
    struct step_plan *plan = lowering->plan;
    if (!plan->flags_written || lowering->instruction->flags_written) {
        plan->flags_computed |= plan->flags_written & FLAG_OVERFLOW;
        return;
    }
    // A count of zero leaves the flags as they were.
    plan->flags_read |= plan->flags_written;
    plan->flags_computed = plan->flags_written;
}

static void add_to_address(struct step_plan *plan, unsigned gpr, unsigned size)
{
    plan->addresses[0].extra = gpr;
    plan->addresses[0].extra_size = size;
    plan->address_gprs |= 1U << gpr & ~(1U << RSP);
}

// A register can name a bit anywhere in memory. Only the byte that holds it counts as accessed.
static void fit_bit_test(struct step_plan *plan)
{
    if (plan->inputs[0].kind != OPERAND_MEMORY || plan->inputs[1].kind != OPERAND_GPR)
        return;
    add_to_address(plan, plan->inputs[1].place / 8, plan->inputs[1].size);
    plan->inputs[0] = plan->outputs[0] = resized(plan->inputs[0], 1);
    plan->lane_bits = 8;
}

// The decoder does not say that the destination is read in every form, and the two immediates are one control.
static void fit_vector_field(struct lowering *lowering)
{
    struct step_plan *plan = lowering->plan;
    const ZydisDecodedInstructionRaw *raw = &lowering->decoded->raw;
    plan->input_count = 0;
    for (unsigned i = 0; i < 2 && lowering->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER; i++)
        add_input(plan, register_operand(lowering->operands[i].reg.value));
    if (raw->imm[0].size)
        add_input(plan, constant_operand(plan, (raw->imm[0].value.u & 0xff) | (raw->imm[1].value.u & 0xff) << 8, 2));
}

static void fit_to_rule(struct lowering *lowering)
{
    struct step_plan *plan = lowering->plan;
    if (plan->rule == rule_copy) {
        fit_copy(plan);
    } else if (plan->rule == rule_shift) {
        fit_shift(lowering);
    } else if (plan->rule == rule_lowest_one) {
        plan->flags_computed |= FLAG_CARRY; // the decoder says that blsi clears it
    } else if (plan->rule == rule_vector_field) {
        fit_vector_field(lowering);
    } else if (plan->rule == rule_test_bit) {
        fit_bit_test(plan);
    } else if (plan->rule == rule_count_bits && plan->variant >= FIND_LOWEST_ONE) {
        widen_unwritten(&plan->outputs[0]);
        add_input(plan, plan->outputs[0]);
    } else if (plan->rule == rule_compare_exchange || plan->rule == rule_compare_exchange_pair) {
        widen_unwritten(&plan->inputs[plan->rule == rule_compare_exchange ? 0 : 1]);
        widen_unwritten(&plan->inputs[2]);
        for (unsigned i = 0; i < plan->output_count; i++)
            widen_unwritten(&plan->outputs[i]);
    }
}

void lower_plain(struct lowering *lowering)
{
    struct step_plan *plan = lowering->plan;
    unsigned traits = lowering->row->traits;
    collect_operands(lowering);
    plan->lanes = 1;
    plan->lane_bits = min_u64(plan->inputs[0].size, 8) * 8;
    if (plan->rule == rule_add && plan->input_count == 1)
        add_input(plan, constant_operand(plan, !(traits & SWAPS_INPUTS), plan->inputs[0].size));
    if (traits & SWAPS_INPUTS)
        swap_operands(plan->inputs);
    if (traits & SWAPS_OUTPUTS)
        swap_operands(plan->outputs);
    if (lowering->decoded->mnemonic == ZYDIS_MNEMONIC_XLAT)
        add_to_address(plan, RAX, 1);
    fit_to_rule(lowering);
    apply_idioms(lowering);
}

static struct operand address_term(struct step_plan *plan, ZydisRegister reg)
{
    // The constant is taken by the displacement, so an absent register reads as none of its bytes.
    return gpr_of(reg) >= 0 ? register_operand(reg) : constant_operand(plan, plan->constant, 0);
}

void lower_address(struct lowering *lowering)
{
    struct step_plan *plan = lowering->plan;
    const ZydisDecodedOperandMem *memory = &lowering->operands[1].mem;
    bool doubles = memory->base == memory->index && memory->scale == 1;
    plan->rule = rule_scaled_sum;
    plan->variant = doubles ? 1 : trailing_zeros(memory->scale, 0);
    add_input(plan, constant_operand(plan, memory->disp.value, 8));
    add_input(plan, address_term(plan, doubles ? ZYDIS_REGISTER_NONE : memory->base));
    add_input(plan, address_term(plan, memory->index));
    add_output(lowering, register_operand(lowering->operands[0].reg.value));
    plan->outputs[0].size = min_u64(plan->outputs[0].size, lowering->decoded->address_width / 8);
}

static void note_x87_status(struct lowering *lowering)
{
    struct step_plan *plan = lowering->plan;
    struct operand status = resized((struct operand){.kind = OPERAND_REGISTER, .place = X87_STATUS_CELL * 8}, 2);
    ZydisMnemonic mnemonic = lowering->decoded->mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_FNSTSW) {
        add_input(plan, status);
        add_input(plan, constant_operand(plan, X87_CONDITION_CODES, 2));
        plan->lane_bits = 16;
        return;
    }
    if (mnemonic == ZYDIS_MNEMONIC_FTST || mnemonic == ZYDIS_MNEMONIC_FXAM) // the decoder says that they write st(0)
        plan->output_count = 0;
    add_output(lowering, status);
}

void lower_x87(struct lowering *lowering)
{
    struct step_plan *plan = lowering->plan;
    unsigned traits = lowering->row->traits;
    collect_operands(lowering);
    if (plan->rule == rule_copy && plan->inputs[0].size != plan->outputs[0].size)
        plan->rule = rule_any;
    if (traits & X87_PUSHES && plan->output_count) // st(7) is about to become the top
        plan->outputs[plan->output_count - 1] = register_operand(ZYDIS_REGISTER_ST7);
    if (traits & X87_STATUS)
        note_x87_status(lowering);
    plan->step = traits & X87_PUSHES       ? step_x87_push
                 : traits & X87_POPS       ? step_x87_pop
                 : traits & X87_POPS_TWICE ? step_x87_pop_twice
                                           : NULL;
}
