// The precise step: gives an instruction its effect on shadow state, just before it runs.
//
// Undefined bits are reported only where they could change what the program does: in the condition of a jump, in an
// address or a jump's target, and in the mask of a store. Everywhere else they spread by the plan's rule. What has
// been reported becomes defined, so that one mistake gives one finding.
#include "runtime/tools/definedness/step.h"

#include "runtime/tools/definedness/masking.h"
#include "runtime/tools/definedness/rules.h"

void definedness_step(struct thread *thread, const void *plan)
{
    ((const struct step_plan *)plan)->step(thread, plan);
}

static uint64_t address_of(const struct thread *thread, const struct step_plan *plan, struct operand operand)
{
    return arch_address(&thread->registers, &plan->addresses[operand.place]);
}

static bool is_masked(const struct step_plan *plan)
{
    return plan->masking.mask.kind != OPERAND_NONE;
}

static void repeat_to_span(uint64_t *words, struct operand operand)
{
    for (unsigned bits = operand.size * 8; bits < 64; bits *= 2)
        words[0] |= words[0] << bits;
    for (unsigned i = 1; i < words_in(operand.span); i++)
        words[i] = words[0];
}

const uint64_t *input_values(struct evaluation *evaluation, unsigned input)
{
    const struct step_plan *plan = evaluation->plan;
    struct operand operand = plan->inputs[input];
    const uint64_t *undefined = evaluation->inputs[input].undefined;
    uint64_t *values = evaluation->inputs[input].values;
    unsigned words = words_in(operand.size);
    values[words - 1] = 0;
    if (operand.kind == OPERAND_REGISTER)
        arch_register_values(operand, values);
    else if (operand.kind == OPERAND_GPR)
        values[0] = evaluation->thread->registers.gpr[operand.place / 8] >> operand.place % 8 * 8;
    else if (operand.kind == OPERAND_CONSTANT)
        values[0] = plan->constant;
    else if (plan->masking.memory_lanes)
        masked_values(evaluation, operand, values);
    else if (words > 1 || ones(operand.size * 8) & ~undefined[0])
        guest_values(evaluation->thread, values, evaluation->addresses[operand.place], operand.size);
    values[0] &= ones(operand.size * 8);
    if (operand.span > operand.size)
        repeat_to_span(values, operand);
    for (unsigned i = 0; i < words_in(operand.span); i++)
        values[i] &= ~undefined[i];
    return values;
}

// Returns false if it reported an invalid read.
static bool load_input(struct evaluation *evaluation, struct operand operand, struct input *input)
{
    const struct step_plan *plan = evaluation->plan;
    bool valid = true;
    if (plan->trusts_loads || plan->masking.memory_lanes) {
        for (unsigned i = 0; i < VALUE_WORDS; i++)
            input->undefined[i] = input->origins[i] = 0;
        if (!plan->trusts_loads)
            masked_load(evaluation, operand, input);
    } else {
        valid = (plan->may_overrun ? overrunning_load : checked_load)(
            evaluation->thread, evaluation->addresses[operand.place], operand.size, input->undefined, input->origins);
    }
    if (operand.span > operand.size) {
        repeat_to_span(input->undefined, operand);
        for (unsigned i = 1; definedness_tracks_origins && i < VALUE_WORDS; i++)
            input->origins[i] = input->origins[0];
    }
    return valid;
}

// Returns whether any input has an undefined bit. Sets a bit in *invalid for each address whose read was reported.
static bool read_inputs(struct evaluation *evaluation, unsigned *invalid)
{
    const struct step_plan *plan = evaluation->plan;
    uint64_t any = flags_undefined(evaluation->thread) & plan->flags_read;
    for (unsigned i = 0; i < plan->input_count; i++) {
        struct operand operand = plan->inputs[i];
        struct input *input = &evaluation->inputs[i];
        if (operand.kind == OPERAND_GPR) {
            any |= input->undefined[0] = register_word(evaluation->thread, operand);
            input->origins[0] = register_shadow_of(evaluation->thread)->origins[operand.place / 8];
        } else if (operand.kind == OPERAND_CONSTANT) {
            input->undefined[0] = 0;
        } else if (operand.kind == OPERAND_REGISTER) {
            any |= register_read(evaluation->thread, operand, input->undefined, input->origins);
        } else {
            *invalid |= (unsigned)!load_input(evaluation, operand, input) << operand.place;
            for (unsigned word = 0; word < words_in(operand.span); word++)
                any |= input->undefined[word];
        }
    }
    return any != 0;
}

static void follow_picks(const struct evaluation *evaluation, origin_id origins[VALUE_WORDS])
{
    const struct step_plan *plan = evaluation->plan;
    for (unsigned lane = 0; lane < plan->lanes; lane++) {
        unsigned pick = plan->picks[lane];
        const struct input *source = &evaluation->inputs[pick & PICK_SECOND ? plan->input_count - 1 : 0];
        if (lane_get(evaluation->outputs[0], lane, plan->lane_bits))
            origins[lane * plan->lane_bits / 64] = source->origins[pick % PICK_SECOND * plan->lane_bits / 64];
    }
}

// A word of a result is blamed on the same word of an input if that is undefined, and else on any undefined one.
static void choose_origins(const struct evaluation *evaluation, origin_id fallback, origin_id origins[VALUE_WORDS])
{
    const struct step_plan *plan = evaluation->plan;
    if (flags_undefined(evaluation->thread) & plan->flags_read)
        fallback = register_shadow_of(evaluation->thread)->origins[ARCH_FLAGS_CELL];
    memset(origins, 0, VALUE_WORDS * sizeof *origins);
    for (unsigned i = plan->input_count; i-- > 0;)
        for (unsigned word = words_in(plan->inputs[i].span); word-- > 0;)
            if (evaluation->inputs[i].undefined[word] && evaluation->inputs[i].origins[word])
                fallback = origins[word] = evaluation->inputs[i].origins[word];
    if (plan->rule == rule_rearrange && plan->output_count)
        follow_picks(evaluation, origins);
    for (unsigned word = 0; word < VALUE_WORDS; word++)
        if (!origins[word])
            origins[word] = fallback;
}

static void copy_donor(struct thread *thread, const struct step_plan *plan)
{
    struct input donor;
    struct operand receiver = plan->donor;
    receiver.place = plan->outputs[0].place;
    register_read(thread, plan->donor, donor.undefined, donor.origins);
    register_write(thread, receiver, donor.undefined, donor.origins);
}

static void write_outputs(struct evaluation *evaluation, const origin_id *origins, unsigned invalid)
{
    struct thread *thread = evaluation->thread;
    const struct step_plan *plan = evaluation->plan;
    if (plan->donor.kind)
        copy_donor(thread, plan);
    for (unsigned i = 0; i < plan->output_count; i++) {
        struct operand operand = plan->outputs[i];
        if (operand.kind != OPERAND_MEMORY)
            register_write(thread, operand, evaluation->outputs[i], origins);
        else if (is_masked(plan))
            masked_store(evaluation, operand, evaluation->outputs[i], origins);
        else
            checked_store(thread, evaluation->addresses[operand.place], operand.size, evaluation->outputs[i], origins,
                          !(invalid >> operand.place & 1));
    }
    if (plan->flags_written)
        flags_write(thread, plan->flags_written, evaluation->flags & plan->flags_computed, origins[0]);
}

static void clear_outputs(struct evaluation *evaluation)
{
    for (unsigned i = 0; i < evaluation->plan->output_count; i++)
#pragma GCC unroll 8
        for (unsigned word = 0; word < VALUE_WORDS; word++)
            ((volatile uint64_t *)evaluation->outputs[i])[word] = 0; // or it becomes a slow string instruction
    evaluation->flags = 0;
}

static void begin(struct evaluation *evaluation, struct thread *thread, const struct step_plan *plan)
{
    evaluation->thread = thread;
    evaluation->plan = plan;
    evaluation->undecided = false;
    evaluation->mask = word_known(0);
    check_addresses(thread, plan);
    for (unsigned i = 0; i < COUNT_OF(plan->addresses) && plan->addresses[i].is_used; i++)
        evaluation->addresses[i] = arch_address(&thread->registers, &plan->addresses[i]);
    clear_outputs(evaluation);
}

void step_general(struct thread *thread, const struct step_plan *plan)
{
    struct evaluation evaluation;
    begin(&evaluation, thread, plan);
    origin_id mask_origin = is_masked(plan) ? masking_begin(&evaluation) : 0;
    unsigned invalid = 0;
    origin_id origins[VALUE_WORDS];
    origins[0] = 0;
    // Compressing moves the mask's lanes even when the data is defined.
    if (read_inputs(&evaluation, &invalid) || evaluation.mask.undefined || plan->rule == rule_compress)
        plan->rule(&evaluation);
    if (UNLIKELY(definedness_tracks_origins))
        choose_origins(&evaluation, mask_origin, origins);
    if (UNLIKELY(evaluation.undecided)) {
        report_condition(thread, origins[0]);
        register_define(thread, plan->inputs[0]);
        if (plan->flags_read)
            flags_write(thread, FLAG_ALL, 0, 0);
        clear_outputs(&evaluation);
    }
    if (is_masked(plan))
        masking_apply(&evaluation, origins);
    write_outputs(&evaluation, origins, invalid);
}

void step_define(struct thread *thread, const struct step_plan *plan)
{
    check_addresses(thread, plan);
    for (unsigned i = 0; i < plan->output_count; i++) {
        struct operand operand = plan->outputs[i];
        if (operand.kind == OPERAND_MEMORY)
            checked_define(thread, plan, address_of(thread, plan, operand), operand.size);
        else
            register_define(thread, operand);
    }
    if (plan->flags_written)
        flags_write(thread, plan->flags_written, 0, 0);
}

static void step_define_lanes(struct thread *thread, const struct step_plan *plan)
{
    struct evaluation evaluation;
    begin(&evaluation, thread, plan);
    masking_begin(&evaluation);
    masked_store(&evaluation, plan->outputs[0], NULL, NULL);
}

void step_transfer(struct thread *thread, const struct step_plan *plan)
{
    struct operand operand = plan->inputs[0];
    struct input target;
    check_addresses(thread, plan);
    if (operand.kind == OPERAND_MEMORY)
        checked_load(thread, address_of(thread, plan, operand), operand.size, target.undefined, target.origins);
    else
        register_read(thread, operand, target.undefined, target.origins);
    if (UNLIKELY(target.undefined[0])) {
        report_value(thread, operand.size, definedness_tracks_origins ? target.origins[0] : 0);
        if (operand.kind != OPERAND_MEMORY)
            register_define(thread, operand);
    }
    step_define(thread, plan);
}

// ---- Moves, which are most of what runs with undefined data.

static void step_load(struct thread *thread, const struct step_plan *plan)
{
    struct input input;
    check_addresses(thread, plan);
    checked_load(thread, address_of(thread, plan, plan->inputs[0]), plan->inputs[0].size, input.undefined,
                 input.origins);
    register_write(thread, plan->outputs[0], input.undefined, input.origins);
}

static void step_store(struct thread *thread, const struct step_plan *plan)
{
    struct input input;
    check_addresses(thread, plan);
    register_read(thread, plan->inputs[0], input.undefined, input.origins);
    checked_store(thread, address_of(thread, plan, plan->outputs[0]), plan->outputs[0].size, input.undefined,
                  input.origins, true);
}

static void step_move(struct thread *thread, const struct step_plan *plan)
{
    struct input input;
    register_read(thread, plan->inputs[0], input.undefined, input.origins);
    register_write(thread, plan->outputs[0], input.undefined, input.origins);
}

// The same for whole general registers, without origins.

static bool has_defined_address(const struct thread *thread, const struct step_plan *plan)
{
    return LIKELY(!(thread->taint.words[0] & plan->address_gprs));
}

static void step_load_gpr(struct thread *thread, const struct step_plan *plan)
{
    uint64_t address = arch_address(&thread->registers, &plan->addresses[0]);
    uint64_t undefined;
    if (has_defined_address(thread, plan) && load_word(address, plan->inputs[0].size, &undefined))
        gpr_set(thread, plan->outputs[0].place / 8, undefined, 0);
    else
        step_load(thread, plan);
}

static void step_store_gpr(struct thread *thread, const struct step_plan *plan)
{
    uint64_t address = arch_address(&thread->registers, &plan->addresses[0]);
    if (!has_defined_address(thread, plan) ||
        !store_word(address, plan->outputs[0].size, register_word(thread, plan->inputs[0])))
        step_store(thread, plan);
}

static void step_move_gpr(struct thread *thread, const struct step_plan *plan)
{
    gpr_set(thread, plan->outputs[0].place / 8, register_word(thread, plan->inputs[0]), 0);
}

static bool replaces_gpr(struct operand output)
{
    return output.kind == OPERAND_GPR && output.span == 8 && output.place / 8 != ARCH_STACK_POINTER;
}

static step_function *step_of_copy(struct operand from, struct operand to)
{
    bool is_short = !definedness_tracks_origins && from.size <= 8;
    if (from.kind == OPERAND_MEMORY && to.kind == OPERAND_MEMORY)
        return step_general;
    if (to.kind == OPERAND_MEMORY)
        return is_short ? step_store_gpr : step_store;
    if (from.kind == OPERAND_MEMORY)
        return is_short && replaces_gpr(to) ? step_load_gpr : step_load;
    return is_short && replaces_gpr(to) ? step_move_gpr : step_move;
}

// The translator cannot probe single lanes, so most of these come here with nothing undefined.
static void step_masked(struct thread *thread, const struct step_plan *plan)
{
    uint32_t tainted = 0;
    for (unsigned i = 0; i < ARCH_TAINT_WORDS; i++)
        tainted |= thread->taint.words[i] & plan->masking.touched.words[i];
    if (tainted || !active_lanes_are_clean(thread, plan))
        step_general(thread, plan);
}

static step_function *shortest_step(const struct step_plan *plan)
{
    if (plan->masking.memory_lanes)
        return step_masked;
    if (is_masked(plan) || plan->donor.kind)
        return step_general;
    bool has_input = plan->flags_read;
    for (unsigned i = 0; i < plan->input_count; i++)
        has_input |= plan->inputs[i].kind != OPERAND_CONSTANT;
    if (!has_input)
        return step_define;
    if (plan->rule != rule_copy || plan->output_count != 1 || plan->trusts_loads || plan->may_overrun ||
        plan->inputs[0].span != plan->inputs[0].size)
        return step_general;
    return step_of_copy(plan->inputs[0], plan->outputs[0]);
}

// Where nothing is checked, all that is left of a plan is to define some of its outputs.
static void keep_only_definitions(struct step_plan *plan)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < plan->output_count; i++)
        if (plan->outputs[i].kind == OPERAND_MEMORY || plan->level == CHECK_VDSO)
            plan->outputs[kept++] = plan->outputs[i];
    plan->output_count = kept;
    if (plan->level != CHECK_VDSO)
        plan->flags_written = 0;
    bool stores_lanes = is_masked(plan) && kept && plan->outputs[0].kind == OPERAND_MEMORY;
    plan->step = stores_lanes ? step_define_lanes : step_define;
}

static unsigned size_in_memory(const struct step_plan *plan)
{
    for (unsigned i = 0; i < plan->input_count; i++)
        if (plan->inputs[i].kind == OPERAND_MEMORY)
            return plan->inputs[i].size;
    return plan->outputs[0].size;
}

void plan_finish(struct step_plan *plan)
{
    if (plan->masking.memory_lanes)
        plan->masking.lane_size = size_in_memory(plan) / plan->masking.memory_lanes;
    if (!plan_checks(plan))
        plan->address_gprs = 0;
    if (!plan_checks(plan) && plan->rule) {
        keep_only_definitions(plan);
    } else if (!plan->step) {
        plan->step = shortest_step(plan);
        plan->shortcut = arch_shortcut_of(plan);
    }
}
