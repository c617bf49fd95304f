// The steps of branches and traps, and of moves to and from the whole condition register. Lean context.
#include "runtime/tools/definedness/branch.h"
#include "runtime/tools/definedness/ppc64le/power_rules.h"

static bool is_set(const struct thread *thread, unsigned bit)
{
    return thread->registers.cr >> (31 - bit) & 1;
}

struct word condition_truth(const struct thread *thread, unsigned condition)
{
    unsigned bit = condition / 2;
    uint64_t field = register_shadow_of(thread)->cells[arch_condition_cell(condition)];
    return word_of(is_set(thread, bit) ^ (condition & 1), field >> bit % CR_FIELD_BITS * 8 & 1);
}

// Returns whether the count's test passes.
static bool count_down(struct thread *thread, bool wants_zero)
{
    struct register_shadow *shadow = register_shadow_of(thread);
    struct word count = word_of(thread->registers.ctr, shadow->cells[CTR_CELL]);
    bool is_undecided = word_is_equal(count, word_known(1)).undefined;
    if (is_undecided)
        report_condition(thread, shadow->origins[CTR_CELL]);
    shadow->cells[CTR_CELL] = is_undecided ? 0 : word_subtract(count, word_known(1)).undefined;
    taint_refresh(thread, CTR_CELL, 1);
    return (thread->registers.ctr == 1) == wants_zero;
}

void step_jump(struct thread *thread, const struct step_plan *plan)
{
    const struct branch_fields *branch = &power_plan_of(plan)->branch;
    bool is_taken = !branch->counts_down || count_down(thread, branch->wants_zero);
    if (is_taken && branch->tests_bit) {
        step_branch(thread, plan);
        is_taken = is_set(thread, branch->bi) == branch->wants_set;
    }
    (is_taken && branch->through ? step_transfer : step_define)(thread, plan);
}

void step_trap(struct thread *thread, const struct step_plan *plan)
{
    enum { ALL_SIGNED = 0x1c, ALL_UNSIGNED = 0x7 };
    unsigned options = bits_of(power_plan_of(plan)->word, 21, 5);
    if ((options & ALL_SIGNED) == ALL_SIGNED || (options & ALL_UNSIGNED) == ALL_UNSIGNED || plan->same_inputs)
        return;
    struct word a = scalar_input(thread, plan, 0);
    struct word b = scalar_input(thread, plan, 1);
    unsigned as_signed = possible_relations(COMPARE_SIGNED, a, b, plan->lane_bits);
    unsigned as_unsigned = possible_relations(0, a, b, plan->lane_bits);
    unsigned equal = options & 0x4 ? WHEN_EQUAL : 0;
    unsigned signed_traps = equal | (options & 0x10 ? WHEN_LESS : 0) | (options & 0x8 ? WHEN_GREATER : 0);
    unsigned unsigned_traps = equal | (options & 0x2 ? WHEN_LESS : 0) | (options & 0x1 ? WHEN_GREATER : 0);
    bool may_trap = as_signed & signed_traps || as_unsigned & unsigned_traps;
    if (!may_trap || !(as_signed & ~signed_traps) || !(as_unsigned & ~unsigned_traps))
        return;
    report_condition(thread, origin_of_inputs(thread, plan));
    for (unsigned i = 0; i < plan->input_count; i++)
        if (plan->inputs[i].kind == OPERAND_GPR)
            register_define(thread, plan->inputs[i]);
}

// The next two have a bit for each of their fields in `variant`.

void step_from_cr(struct thread *thread, const struct step_plan *plan)
{
    const struct register_shadow *shadow = register_shadow_of(thread);
    uint64_t undefined = 0;
    origin_id origin = 0;
    for (unsigned bit = 0; bit < CR_FIELDS * CR_FIELD_BITS; bit++) {
        unsigned condition = condition_of(bit, true);
        if (plan->variant >> bit / CR_FIELD_BITS & 1 && condition_truth(thread, condition).undefined) {
            undefined |= 1U << (31 - bit);
            origin = shadow->origins[arch_condition_cell(condition)];
        }
    }
    register_write(thread, plan->outputs[0], &undefined, &origin);
}

void step_to_cr(struct thread *thread, const struct step_plan *plan)
{
    uint64_t source = register_word(thread, plan->inputs[0]);
    origin_id origin = origin_of_inputs(thread, plan);
    for (unsigned fields = plan->variant; fields; fields &= fields - 1) {
        unsigned field = __builtin_ctz(fields);
        uint64_t undefined = 0;
        for (unsigned bit = 0; bit < CR_FIELD_BITS; bit++)
            undefined |= (source >> (31 - field * CR_FIELD_BITS - bit) & 1) << 8 * bit;
        struct operand cell = {(FIRST_CR_CELL + field) * 8, OPERAND_REGISTER, CR_FIELD_BITS, CR_FIELD_BITS};
        register_write(thread, cell, &undefined, &origin);
    }
}
