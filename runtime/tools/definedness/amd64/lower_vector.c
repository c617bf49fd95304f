// Lowers vector instructions in all their encodings: two or three operands, masks, broadcasts, gathers and scatters.
#include "runtime/tools/definedness/amd64/lower.h"

enum { XMM_SIZE = 16, MAX_DATA_OPERANDS = 5 };

// An instruction's operands without its mask, its immediate and the flags.
struct data_operands {
    const ZydisDecodedOperand *decoded[MAX_DATA_OPERANDS];
    struct operand lowered[MAX_DATA_OPERANDS];
    unsigned count;
    const ZydisDecodedOperand *immediate;
    unsigned vector_size;
};

static struct data_operands data_operands_of(struct lowering *lowering)
{
    struct data_operands data = {.vector_size = lowering->decoded->avx.vector_length / 8};
    for (unsigned i = 0; i < MAX_DATA_OPERANDS; i++)
        data.decoded[i] = lowering->operands;
    for (unsigned i = 0; i < lowering->decoded->operand_count && data.count < MAX_DATA_OPERANDS; i++) {
        const ZydisDecodedOperand *operand = &lowering->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
            data.immediate = operand;
        if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE || operand->encoding == ZYDIS_OPERAND_ENCODING_MASK)
            continue;
        data.decoded[data.count] = operand;
        data.lowered[data.count] = lower_operand(lowering, operand);
        data.count += data.lowered[data.count].kind != OPERAND_NONE;
        if (!zeroes_upper_lanes(lowering->decoded) &&
            (vector_of(register_in(operand)) >= 0 || operand->size == XMM_SIZE * 8))
            data.vector_size = XMM_SIZE;
    }
    if (!data.vector_size)
        data.vector_size = 8;
    return data;
}

static bool is_broadcast(const struct lowering *lowering, struct operand operand)
{
    const struct ZydisDecodedInstructionAvxBroadcast_ *broadcast = &lowering->decoded->avx.broadcast;
    return operand.kind == OPERAND_MEMORY && broadcast->mode != ZYDIS_BROADCAST_MODE_INVALID && !broadcast->is_static;
}

// Memory keeps its size, which is what the instruction accesses.
static struct operand narrowed_input(const struct lowering *lowering, struct operand operand, unsigned size)
{
    if (is_broadcast(lowering, operand))
        operand.span = size;
    return operand.kind == OPERAND_REGISTER ? resized(operand, min_u64(operand.size, size)) : operand;
}

static unsigned element_size(const ZydisDecodedOperand *operand)
{
    return max_u64(operand->element_size / 8, 1);
}

// The widest element decides, unless an operand is too short for that many.
static unsigned converted_lanes(const struct lowering *lowering, const struct data_operands *data)
{
    unsigned lanes = ARCH_VECTOR_SIZE;
    for (unsigned i = 0; i < data->count; i++) {
        unsigned size = is_broadcast(lowering, data->lowered[i]) ? data->vector_size : data->decoded[i]->size / 8U;
        lanes = min_u64(lanes, min_u64(size, data->vector_size) / element_size(data->decoded[i]));
    }
    return lanes;
}

// How many bytes of a vector register the instruction works on.
static unsigned used_size(const struct lowering *lowering, const struct data_operands *data, unsigned index)
{
    const struct row *row = lowering->row;
    if (row->traits & CONVERTS)
        return lowering->plan->lanes * element_size(data->decoded[index]);
    bool moves_lane = row->rule == rule_copy && row->lane && !(row->traits & MASK_BLENDS);
    return row->form == FORM_SCALAR || moves_lane ? row->lane : data->vector_size;
}

ZydisRegister scalar_donor(const struct arch_instruction *arch, const struct row *row)
{
    const ZydisDecodedOperand *operands = arch->operands;
    if (!zeroes_upper_lanes(&arch->decoded))
        return row->rule == rule_copy && operands[0].size > 64 ? ZYDIS_REGISTER_NONE : operands[0].reg.value;
    bool has_mask = arch->decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX &&
                    operands[1].encoding == ZYDIS_OPERAND_ENCODING_MASK;
    unsigned count = arch->decoded.operand_count_visible;
    count -= has_mask + (operands[count - 1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE);
    if (count != 3)
        return ZYDIS_REGISTER_NONE;
    return operands[row->sources == 3 && !(row->traits & FIRST_IS_DONOR) ? 0 : 1 + has_mask].reg.value;
}

static void keep_other_lanes(struct lowering *lowering, ZydisRegister destination)
{
    struct step_plan *plan = lowering->plan;
    ZydisRegister donor = scalar_donor(&lowering->instruction->arch, lowering->row);
    struct operand *output = &plan->outputs[0];
    if (donor == ZYDIS_REGISTER_NONE)
        return;
    if (donor != destination)
        plan->donor = register_operand(donor);
    output->span = output->size;
    if (zeroes_upper_lanes(lowering->decoded))
        plan->outputs[plan->output_count++] = (struct operand){
            .kind = OPERAND_REGISTER, .place = output->place + XMM_SIZE, .span = ARCH_VECTOR_SIZE - XMM_SIZE};
}

static void add_destination(struct lowering *lowering, const struct data_operands *data)
{
    struct step_plan *plan = lowering->plan;
    ZydisRegister destination = register_in(data->decoded[0]);
    struct operand operand = data->lowered[0];
    plan->writes_mask = is_mask_register(destination) && plan->rule != rule_rearrange;
    if (vector_of(destination) >= 0 || is_mmx_register(destination))
        operand.size = min_u64(operand.size, used_size(lowering, data, 0));
    if (lowering->row->form == FORM_VECTOR && lowering->row->traits & CONVERTS && vector_of(destination) >= 0)
        operand.span = data->decoded[0]->size / 8;
    add_output(lowering, operand);
    if (lowering->row->traits & WRITES_MASK_PAIR)
        add_output(lowering, register_operand(ZYDIS_REGISTER_K0 + ((destination - ZYDIS_REGISTER_K0) ^ 1)));
    if (lowering->row->form == FORM_SCALAR && vector_of(destination) >= 0)
        keep_other_lanes(lowering, destination);
}

// Lanes wider than a word move as words.
static void make_picks(struct lowering *lowering, const struct data_operands *data)
{
    struct step_plan *plan = lowering->plan;
    const struct row *row = lowering->row;
    if (row->pick == pick_extracted || row->pick == pick_joined)
        plan->outputs[0].size = row->pick == pick_joined ? 2 * row->lane : row->lane;
    struct shuffle shuffle = {
        .immediate = data->immediate ? data->immediate->imm.value.u & 0xff : 0,
        .lanes = plan->outputs[0].size / row->lane,
        .source_lanes = plan->inputs[0].span / row->lane,
        .group = max_u64(min_u64(data->vector_size, XMM_SIZE) / row->lane, 1),
        .reads_memory = plan->inputs[plan->input_count - 1].kind == OPERAND_MEMORY,
    };
    unsigned words = words_in(row->lane);
    uint8_t *picks = arena_alloc(lowering->arena, (size_t)shuffle.lanes * words);
    for (unsigned i = 0; i < shuffle.lanes * words; i++) {
        unsigned pick = row->pick(&shuffle, i / words);
        picks[i] = pick == PICK_ZERO ? pick : (pick & PICK_SECOND) | (pick % PICK_SECOND * words + i % words);
    }
    plan->picks = picks;
    plan->lanes = shuffle.lanes * words;
    plan->lane_bits = row->lane / words * 8;
}

// The integer comparisons number theirs as the first eight floating-point ones.
static unsigned relations_of_predicate(const struct lowering *lowering, unsigned predicate)
{
    static const uint8_t first_four[] = {WHEN_EQUAL, WHEN_LESS, WHEN_LESS | WHEN_EQUAL, WHEN_UNORDERED};
    unsigned relations = first_four[predicate & 3];
    if (predicate & 4)
        relations ^= WHEN_LESS | WHEN_EQUAL | WHEN_GREATER | WHEN_UNORDERED;
    return predicate & 8 && zeroes_upper_lanes(lowering->decoded) ? relations ^ WHEN_UNORDERED : relations;
}

// Rewrites the truth table so that it ignores an input that repeats an earlier one.
static void merge_ternary_inputs(struct step_plan *plan)
{
    unsigned table = 0;
    for (unsigned row = 0; row < 8; row++) {
        unsigned bits[] = {row >> 2, row >> 1 & 1, row & 1};
        for (unsigned later = 1; later < 3; later++)
            for (unsigned earlier = 0; earlier < later; earlier++)
                if (is_same_register(plan->inputs[earlier], plan->inputs[later]))
                    bits[later] = bits[earlier];
        table |= (plan->variant >> (bits[0] * 4 + bits[1] * 2 + bits[2]) & 1U) << row;
    }
    plan->variant = table;
}

static void apply_immediate(struct lowering *lowering, unsigned immediate)
{
    struct step_plan *plan = lowering->plan;
    if (lowering->row->traits & IMMEDIATE_IS_VARIANT)
        plan->variant = immediate;
    if (lowering->row->traits & IMMEDIATE_IS_PREDICATE)
        plan->variant |= relations_of_predicate(lowering, immediate);
    if (plan->rule == rule_ternary)
        merge_ternary_inputs(plan);
    if (plan->rule == rule_lanes)
        add_input(plan, constant_operand(plan, immediate, 1));
}

static bool suppresses_faults(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.exception_class) {
    case ZYDIS_EXCEPTION_CLASS_E1NF:
    case ZYDIS_EXCEPTION_CLASS_E2NF:
    case ZYDIS_EXCEPTION_CLASS_E3NF:
    case ZYDIS_EXCEPTION_CLASS_E4NF:
    case ZYDIS_EXCEPTION_CLASS_E5NF:
    case ZYDIS_EXCEPTION_CLASS_E6NF:
    case ZYDIS_EXCEPTION_CLASS_E9NF:
    case ZYDIS_EXCEPTION_CLASS_E10NF:
    case ZYDIS_EXCEPTION_CLASS_E11NF:
        return false;
    default:
        return true;
    }
}

// Whether a lane depends on other lanes of memory, whatever the exception class says.
static bool mixes_lanes(ZydisMnemonic mnemonic)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_VPCONFLICTD:
    case ZYDIS_MNEMONIC_VPCONFLICTQ:
    case ZYDIS_MNEMONIC_VDBPSADBW:
    case ZYDIS_MNEMONIC_VGF2P8AFFINEQB:
    case ZYDIS_MNEMONIC_VGF2P8AFFINEINVQB:
    case ZYDIS_MNEMONIC_VCVTNE2PS2BF16:
        return true;
    default:
        return false;
    }
}

static unsigned lanes_in_memory(const struct lowering *lowering, struct operand operand)
{
    const struct step_plan *plan = lowering->plan;
    if (operand.kind != OPERAND_MEMORY || !suppresses_faults(lowering->decoded))
        return 0;
    if (mixes_lanes(lowering->decoded->mnemonic) || plan->rule == rule_permute ||
        (plan->rule == rule_lanes && plan->variant & LANE_ONE_COUNT && plan->inputs[1].kind == OPERAND_MEMORY))
        return 0;
    if (lowering->row->pick == pick_first)
        return operand.size * plan->masking.lanes / plan->outputs[0].size;
    return is_broadcast(lowering, operand) ? 1 : min_u64(plan->masking.lanes, operand.size);
}

static void use_mask_register(struct lowering *lowering, unsigned lanes)
{
    struct masking *masking = &lowering->plan->masking;
    masking->mask = resized(register_operand(lowering->decoded->avx.mask.reg), words_in(lanes));
    masking->lanes = lanes;
}

static void add_masking(struct lowering *lowering, const struct data_operands *data)
{
    struct step_plan *plan = lowering->plan;
    struct masking *masking = &plan->masking;
    struct operand output = plan->outputs[0];
    bool by_operation = plan->writes_mask || lowering->row->form == FORM_SCALAR;
    use_mask_register(lowering, by_operation ? plan->lanes : output.size / element_size(data->decoded[0]));
    if (output.kind == OPERAND_MEMORY) {
        masking->memory_lanes = masking->lanes;
        masking->decides = true;
    } else {
        for (unsigned i = 1; i < data->count; i++)
            masking->memory_lanes |= lanes_in_memory(lowering, data->lowered[i]);
        if (!lowering->decoded->raw.evex.z && !plan->writes_mask)
            masking->otherwise = resized(data->lowered[lowering->row->traits & MASK_BLENDS ? 1 : 0], output.size);
    }
    masking->packed = plan->rule == rule_compress || plan->rule == rule_expand;
}

static unsigned source_count(const struct lowering *lowering, const struct data_operands *data)
{
    const struct row *row = lowering->row;
    if (row->form == FORM_UNLISTED)
        return data->count - !(data->decoded[0]->actions & ZYDIS_OPERAND_ACTION_MASK_READ);
    // An immediate takes the place of the counts or the indexes; and a store has no old destination.
    bool lacks_one = (data->immediate && (row->rule == rule_lanes || row->rule == rule_permute)) ||
                     (row->sources == data->count && data->lowered[0].kind == OPERAND_MEMORY);
    return row->sources - lacks_one;
}

void lower_vector(struct lowering *lowering)
{
    struct step_plan *plan = lowering->plan;
    const struct row *row = lowering->row;
    struct data_operands data = data_operands_of(lowering);
    if (row->pick && data.immediate)
        plan->rule = rule_rearrange;
    unsigned lane = row->lane ? row->lane : element_size(data.decoded[data.count - 1]);
    plan->lane_bits = min_u64(lane, 8) * 8;
    plan->lanes = row->form == FORM_SCALAR ? 1
                  : row->traits & CONVERTS ? converted_lanes(lowering, &data)
                                           : data.vector_size / lane;

    for (unsigned i = data.count - source_count(lowering, &data); i < data.count; i++)
        add_input(plan, narrowed_input(lowering, data.lowered[i], used_size(lowering, &data, i)));
    if (is_written(data.decoded[0]))
        add_destination(lowering, &data);
    if (plan->rule == rule_rearrange)
        make_picks(lowering, &data);
    else if (data.immediate)
        apply_immediate(lowering, data.immediate->imm.value.u & 0xff);
    if (row->traits & SWAPS_INPUTS && plan->rule == rule_permute)
        swap_operands(plan->inputs);
    if (plan->rule == rule_copy) {
        plan->outputs[0].size = min_u64(plan->outputs[0].size, plan->inputs[0].span);
        if (plan->inputs[0].kind != OPERAND_MEMORY)
            plan->inputs[0] = resized(plan->inputs[0], plan->outputs[0].size);
    }
    if (lowering->decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && lowering->decoded->raw.evex.aaa)
        add_masking(lowering, &data);
    else if (plan->rule == rule_compress || plan->rule == rule_expand)
        plan->rule = rule_copy;
    apply_idioms(lowering);
}

static void mask_by_signs(struct step_plan *plan, struct operand mask, unsigned lanes)
{
    plan->masking.mask = mask;
    plan->masking.lanes = lanes;
    plan->masking.by_sign = true;
}

static void copy_active_lanes(struct lowering *lowering, struct operand to, struct operand from)
{
    struct step_plan *plan = lowering->plan;
    plan->rule = rule_copy;
    add_input(plan, from);
    add_output(lowering, to);
    plan->masking.memory_lanes = plan->masking.lanes;
    plan->masking.decides = true;
}

void lower_sign_masked(struct lowering *lowering)
{
    struct data_operands data = data_operands_of(lowering);
    bool stores_at_rdi = lowering->row->lane == 1;
    mask_by_signs(lowering->plan, data.lowered[1], data.vector_size / lowering->row->lane);
    copy_active_lanes(lowering, data.lowered[stores_at_rdi ? 2 : 0], data.lowered[stores_at_rdi ? 0 : 2]);
}

void lower_gather(struct lowering *lowering)
{
    struct step_plan *plan = lowering->plan;
    struct data_operands data = data_operands_of(lowering);
    unsigned index_size = lowering->row->variant;
    unsigned lanes = data.vector_size / max_u64(index_size, lowering->row->lane);
    unsigned size = lanes * lowering->row->lane;
    bool scatters = data.lowered[0].kind == OPERAND_MEMORY;
    if (data.count == 3)
        mask_by_signs(plan, resized(data.lowered[2], size), lanes);
    else
        use_mask_register(lowering, lanes);
    plan->masking.index = resized(register_operand(data.decoded[!scatters]->mem.index), lanes * index_size);
    if (!scatters)
        plan->masking.otherwise = resized(data.lowered[0], size);
    copy_active_lanes(lowering, resized(data.lowered[0], size), resized(data.lowered[1], size));
    add_output(lowering, plan->masking.mask); // it ends as zero
}
