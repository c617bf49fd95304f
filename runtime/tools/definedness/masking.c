// Masked, gathered and scattered accesses. Only active lanes are checked, and each has a finding of its own size.
#include "runtime/tools/definedness/masking.h"

// The active lanes of a memory operand, as runs of lanes that lie side by side.
struct runs {
    const struct evaluation *evaluation;
    uint64_t lanes; // still to come
    unsigned lane_size;
    uint64_t start;
    uint64_t offsets[VALUE_WORDS]; // of a gather or scatter
    // The current run:
    uint64_t address;
    unsigned offset, size; // within the operand
};

static uint64_t sign_bits(const uint64_t *words, unsigned lanes, unsigned bits)
{
    uint64_t signs = 0;
    for (unsigned lane = 0; lane < lanes; lane++)
        signs |= lane_get(words, lane * bits + bits - 1, 1) << lane;
    return signs;
}

static uint64_t active_lanes(const struct masking *masking)
{
    uint64_t mask[VALUE_WORDS];
    arch_register_values(masking->mask, mask);
    if (masking->by_sign)
        return sign_bits(mask, masking->lanes, masking->mask.size * 8U >> __builtin_ctz(masking->lanes));
    return mask[0] & ones(masking->lanes);
}

static uint64_t lanes_in_memory(const struct masking *masking, uint64_t active)
{
    if (masking->packed)
        return ones(count_ones(active));
    uint64_t lanes = 0;
    for (unsigned lane = 0; lane < masking->lanes; lane += masking->memory_lanes)
        lanes |= active >> lane & ones(masking->memory_lanes);
    return lanes;
}

static uint64_t gathered_address(const struct thread *thread, const struct step_plan *plan, const uint64_t *offsets,
                                 unsigned lane)
{
    bool is_wide = plan->masking.index.size == plan->masking.lanes * sizeof(uint64_t);
    uint64_t offset = is_wide ? offsets[lane] : (uint64_t)sign_extend(lane_get(offsets, lane, 32), 32);
    return arch_address_with(&thread->registers, &plan->addresses[0], offset);
}

bool active_lanes_are_clean(const struct thread *thread, const struct step_plan *plan)
{
    const struct masking *masking = &plan->masking;
    uint64_t lanes = lanes_in_memory(masking, active_lanes(masking));
    if (!lanes)
        return true;
    if (!masking->index.kind) {
        unsigned first = __builtin_ctzll(lanes) * masking->lane_size;
        unsigned size = (64 - __builtin_clzll(lanes)) * masking->lane_size - first;
        return shadow_find(arch_address(&thread->registers, &plan->addresses[0]) + first, size, UINT8_MAX) == size;
    }
    uint64_t offsets[VALUE_WORDS];
    uint64_t shadow = 0;
    arch_register_values(masking->index, offsets);
    for (; lanes; lanes &= lanes - 1) {
        uint64_t address = gathered_address(thread, plan, offsets, __builtin_ctzll(lanes));
        shadow |= is_in_window(address) ? shadow_word_at(address, 8) : UINT64_MAX;
    }
    return !(shadow & ones(masking->lane_size * 8));
}

static void runs_begin(struct runs *runs, const struct evaluation *evaluation, struct operand operand)
{
    const struct masking *masking = &evaluation->plan->masking;
    runs->evaluation = evaluation;
    runs->lane_size = masking->lane_size;
    runs->start = evaluation->addresses[operand.place];
    runs->lanes = lanes_in_memory(masking, evaluation->active);
    if (masking->index.kind)
        arch_register_values(masking->index, runs->offsets);
}

static bool runs_next(struct runs *runs)
{
    if (!runs->lanes)
        return false;
    const struct step_plan *plan = runs->evaluation->plan;
    unsigned first = __builtin_ctzll(runs->lanes);
    unsigned count = 1;
    runs->offset = first * runs->lane_size;
    if (plan->masking.index.kind) {
        runs->address = gathered_address(runs->evaluation->thread, plan, runs->offsets, first);
    } else {
        count = trailing_zeros(~(runs->lanes >> first), 64);
        runs->address = runs->start + runs->offset;
    }
    runs->size = count * runs->lane_size;
    runs->lanes &= ~ones(first + count);
    return true;
}

static void report_run(const struct runs *runs, uint8_t flag)
{
    uint64_t offset = align_down(shadow_find(runs->address, runs->size, flag), runs->lane_size);
    report_access(runs->evaluation->thread, runs->address + offset, runs->lane_size, flag == SHADOW_NO_WRITE);
}

static origin_id first_origin(const struct input *input, unsigned size)
{
    for (unsigned i = 0; definedness_tracks_origins && i < words_in(size); i++)
        if (input->undefined[i])
            return input->origins[i];
    return 0;
}

static void check_offsets(struct evaluation *evaluation)
{
    const struct masking *masking = &evaluation->plan->masking;
    struct input index;
    if (!register_read(evaluation->thread, masking->index, index.undefined, index.origins))
        return;
    unsigned bits = masking->index.size * 8U / masking->lanes;
    for (uint64_t lanes = evaluation->active; lanes; lanes &= lanes - 1) {
        if (lane_get(index.undefined, __builtin_ctzll(lanes), bits)) {
            report_value(evaluation->thread, sizeof(uint64_t), first_origin(&index, masking->index.size));
            register_define(evaluation->thread, masking->index);
            return;
        }
    }
}

origin_id masking_begin(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    const struct masking *masking = &plan->masking;
    struct input mask;
    uint64_t undefined = 0;
    if (plan_checks(plan))
        undefined = register_read(evaluation->thread, masking->mask, mask.undefined, mask.origins);
    if (undefined && masking->by_sign)
        undefined = sign_bits(mask.undefined, masking->lanes, masking->mask.size * 8U / masking->lanes);
    undefined &= ones(masking->lanes);
    origin_id origin = undefined ? first_origin(&mask, masking->mask.size) : 0;
    if (undefined && masking->decides) {
        report_condition(evaluation->thread, origin);
        register_define(evaluation->thread, masking->mask);
        undefined = 0;
    }
    evaluation->active = active_lanes(masking);
    evaluation->mask = word_of(evaluation->active, undefined);
    if (masking->index.kind && plan_checks(plan))
        check_offsets(evaluation);
    return origin;
}

void masked_load(struct evaluation *evaluation, struct operand operand, struct input *input)
{
    uint8_t *undefined = (uint8_t *)input->undefined;
    struct runs runs;
    for (runs_begin(&runs, evaluation, operand); runs_next(&runs);) {
        uint8_t flags = shadow_load(runs.address, runs.size, undefined + runs.offset);
        if (UNLIKELY(flags & SHADOW_NO_READ)) {
            report_run(&runs, SHADOW_NO_READ);
            memset(undefined + runs.offset, 0, runs.size);
        }
        for (unsigned i = 0; flags && definedness_tracks_origins && i < runs.size; i += runs.lane_size)
            if (shadow_find(runs.address + i, runs.lane_size, SHADOW_UNDEFINED) < runs.lane_size)
                input->origins[(runs.offset + i) / 8] = shadow_origin(runs.address + i);
    }
}

void masked_values(struct evaluation *evaluation, struct operand operand, uint64_t *values)
{
    memset(values, 0, align_up(operand.size, 8));
    struct runs runs;
    for (runs_begin(&runs, evaluation, operand); runs_next(&runs);)
        guest_values(evaluation->thread, (uint8_t *)values + runs.offset, runs.address, runs.size);
}

void masked_store(struct evaluation *evaluation, struct operand operand, const uint64_t *undefined,
                  const origin_id *origins)
{
    struct runs runs;
    for (runs_begin(&runs, evaluation, operand); runs_next(&runs);) {
        if (!plan_checks(evaluation->plan)) {
            shadow_define(runs.address, runs.size);
            continue;
        }
        uint8_t flags = 0;
        unsigned piece = definedness_tracks_origins ? runs.lane_size : runs.size;
        for (unsigned done = 0; done < runs.size; done += piece)
            flags |= shadow_store(runs.address + done, piece, (const uint8_t *)undefined + runs.offset + done,
                                  definedness_tracks_origins ? origins[(runs.offset + done) / 8] : 0);
        if (UNLIKELY(flags & SHADOW_NO_WRITE))
            report_run(&runs, SHADOW_NO_WRITE);
    }
}

// Word `index` of a vector whose lanes are all ones where `lanes` has a bit.
static uint64_t spread(uint64_t lanes, unsigned index, unsigned bits)
{
    uint64_t word = 0;
    for (unsigned bit = 0, lane = index * (64 >> __builtin_ctz(bits)); bit < 64; bit += bits, lane++)
        word |= (-(lanes >> lane & 1) & ones(bits)) << bit;
    return word;
}

void masking_apply(struct evaluation *evaluation, origin_id *origins)
{
    const struct step_plan *plan = evaluation->plan;
    uint64_t *result = evaluation->outputs[0];
    struct word mask = evaluation->mask;
    if (plan->writes_mask) {
        // A comparison leaves the lanes where it surely fails in the word after its result. That says nothing of
        // lanes whose memory was not read.
        uint64_t failed = plan->masking.memory_lanes ? result[1] & evaluation->active : result[1];
        result[0] = (result[0] & mask.value) | (mask.undefined & ~failed);
        return;
    }
    struct input old;
    uint64_t any_old = plan->masking.otherwise.kind
                           ? register_read(evaluation->thread, plan->masking.otherwise, old.undefined, old.origins)
                           : 0;
    unsigned bits = plan->outputs[0].size * 8U / plan->masking.lanes;
    for (unsigned i = 0; i < words_in(plan->outputs[0].size); i++) {
        if (!result[i] && !any_old && !mask.undefined)
            continue;
        uint64_t active = spread(mask.value, i, bits);
        uint64_t kept = any_old ? old.undefined[i] & ~active : 0;
        result[i] &= active;
        if (kept && !result[i] && definedness_tracks_origins)
            origins[i] = old.origins[i];
        result[i] |= kept | (mask.undefined ? spread(mask.undefined, i, bits) : 0);
    }
}
