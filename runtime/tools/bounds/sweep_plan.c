// Counts a function's loops, and plans the sweeps that their entries test. See walk.h.
#include <stdlib.h>

#include "runtime/tools/bounds/planning.h"

enum {
    MOST_SWEEPS = 48, // of a loop, to bound the size of its entry's code
    NEAR_IN_ONE_ARRAY = 16,
    NEAR_BEHIND_POINTER = 1 << 20,
};

// ---- Counting

// An unrolled loop has a test for equality in each copy of its body, and its counter steps over all but one.
static bool is_sole_exit(const struct flow_graph *graph, uint32_t loop, uint32_t exit)
{
    const struct loop *extent = &graph->loops.items[loop];
    for (uint32_t index = extent->header; index <= extent->last_block; index++) {
        const struct basic_block *block = &graph->blocks.items[index];
        if (index != exit && block->is_conditional && flow_loop_holds(graph, loop, index) &&
            !(flow_loop_holds(graph, loop, block->taken) && flow_loop_holds(graph, loop, block->next)))
            return false;
    }
    return true;
}

static bool count_by_exit(struct planning *planning, uint32_t loop, uint32_t index)
{
    const struct flow_graph *graph = &planning->graph;
    const struct basic_block *block = &graph->blocks.items[index];
    struct branch_test test = planning->evaluation.tests[index];
    struct form difference = evaluation_form(&planning->evaluation, test.difference);
    bool stays_if_taken = flow_loop_holds(graph, loop, block->taken);
    if (stays_if_taken == flow_loop_holds(graph, loop, block->next) ||
        !evaluation_is_affine(&planning->evaluation, &difference, loop) || !flow_is_in_every_round(graph, loop, index))
        return false;
    struct form rise = evaluation_stride(&planning->evaluation, &difference);
    rise = sum_at_entry(planning, &rise);
    if (!form_is_constant(&rise) || !rise.constant || rise.constant > LONGEST_STEP || rise.constant < -LONGEST_STEP)
        return false;
    enum relation staying = test.relation ^ !stays_if_taken;
    enum relation strict = rise.constant > 0 ? IS_LESS : IS_GREATER,
                  loose = rise.constant > 0 ? IS_NOT_GREATER : IS_NOT_LESS;
    struct form remaining = form_constant(staying == loose ? 0 : -1);
    difference = sum_at_entry(planning, &difference);
    form_add(&remaining, &difference, rise.constant > 0 ? -1 : 1);
    if ((staying != IS_NOT_EQUAL && staying != strict && staying != loose) || !sum_can_express(planning, &remaining))
        return false;
    struct loop_draft *draft = &planning->loops[loop];
    draft->exit = index;
    draft->remaining = remaining;
    draft->ends_exactly = llabs(rise.constant) == 1 || (staying == IS_NOT_EQUAL && is_sole_exit(graph, loop, index));
    draft->plan->countdown = (struct countdown){sum_make(planning, &remaining), llabs(rise.constant)};
    return true;
}

// Any counted exit bounds the number of rounds, however many others there are.
static struct loop_draft *draft_of(struct planning *planning, uint32_t loop)
{
    struct loop_draft *draft = &planning->loops[loop];
    if (draft->plan)
        return draft;
    draft->plan = xcalloc(1, sizeof *draft->plan);
    const struct loop *extent = &planning->graph.loops.items[loop];
    for (uint32_t index = extent->header; index <= extent->last_block; index++)
        if (planning->graph.blocks.items[index].loop == loop && count_by_exit(planning, loop, index))
            break;
    return draft;
}

// ---- Sweeps

static bool can_share(const struct draft *draft, const struct draft *other, struct origin origin)
{
    uint64_t near = origin.is_own ? NEAR_IN_ONE_ARRAY : NEAR_BEHIND_POINTER;
    if (!draft->stride.count && draft->stride.constant)
        near = max_u64(near, min_u64(llabs(draft->stride.constant) - 1, NEAR_BEHIND_POINTER));
    return draft->room == origin.room && draft->sweep.is_counted == other->sweep.is_counted &&
           draft->sweep.is_before_exit == other->sweep.is_before_exit &&
           forms_have_same_terms(&draft->first, &other->first) &&
           (uint64_t)other->first.constant - draft->first.constant + near <= 2 * near &&
           forms_have_same_terms(&draft->stride, &other->stride) && draft->stride.constant == other->stride.constant;
}

static struct draft draft_sweep(struct planning *planning, uint32_t loop, const struct touch *touch,
                                const struct walk *walk, struct draft own)
{
    const struct loop_draft *draft = draft_of(planning, loop);
    own.sweep = (struct sweep){.span = walk->size, .slack = walk_slack(walk)};
    own.sweep.is_counted = draft->exit && evaluation_is_invariant(&planning->evaluation, &own.stride, loop) &&
                           sum_can_express(planning, &own.stride) &&
                           own.stride.constant == (int32_t)own.stride.constant;
    own.sweep.is_before_exit = own.sweep.is_counted && (touch->block == draft->exit ||
                                                        !flow_dominates(&planning->graph, draft->exit, touch->block));
    own.first = sum_at_entry(planning, &own.first);
    own.stride = own.sweep.is_counted ? sum_at_entry(planning, &own.stride) : form_constant(0);
    own.loop = sum_can_express(planning, &own.first) && sum_can_express(planning, &own.stride) ? loop : 0;
    return own;
}

static void add_to_sweep(struct planning *planning, struct draft own, const struct walk *walk, struct origin origin)
{
    struct loop_draft *draft = &planning->loops[own.loop];
    struct draft *shared = draft->sweeps.items;
    while (shared < draft->sweeps.items + draft->sweeps.count && !can_share(shared, &own, origin))
        shared++;
    if (shared == draft->sweeps.items + draft->sweeps.count) {
        shared = VECTOR_PUSH(&draft->sweeps);
        *shared = own;
        shared->room = origin.room;
    }
    int64_t ahead = own.first.constant - shared->first.constant;
    shared->first.constant += ahead < 0 ? ahead : 0;
    shared->sweep.span = ahead < 0 ? max_u64(shared->sweep.span - ahead, own.sweep.span)
                                   : max_u64(shared->sweep.span, ahead + own.sweep.span);
    shared->stands_for_inner |= own.stands_for_inner;
    shared->sweep.slack = min_u64(shared->sweep.slack, own.sweep.slack);
    *VECTOR_PUSH(&shared->sweep.walks) = walk;
}

// From the first round's address to the last's.
static bool has_constant_distance(const struct planning *planning, const struct draft *draft, int64_t *distance)
{
    const struct loop_draft *loop = &planning->loops[draft->loop];
    if (!draft->loop || !draft->sweep.is_counted || loop->remaining.count || loop->remaining.constant < 0 ||
        loop->remaining.constant > INT32_MAX || draft->stride.count)
        return false;
    int64_t later_rounds = loop->remaining.constant / loop->plan->countdown.step + draft->sweep.is_before_exit;
    return !__builtin_mul_overflow(later_rounds, draft->stride.constant, distance);
}

// A sweep with constant ends, in static storage or an unoptimised frame, can be settled here and now.
static bool is_sure_to_fit(const struct planning *planning, const struct draft *draft)
{
    const struct function_facts *facts = &planning->facts;
    int64_t distance;
    if (!has_constant_distance(planning, draft, &distance))
        return false;
    symbol_id base = form_lone_symbol(&draft->first);
    bool is_local = base && facts->has_frame_register &&
                    evaluation_symbol(&planning->evaluation, base)->location == facts->frame_register;
    uint64_t first = draft->first.constant;
    struct room room;
    if (is_local ? !variables_room_in_frame(facts->layout, facts->frame_offset, first, &room)
                 : draft->first.count || !variables_static_room(first, &room))
        return false;
    uint64_t last = first + distance, size = room.high - room.low;
    return size >= draft->sweep.span && first - room.low <= size - draft->sweep.span &&
           last - room.low <= size - draft->sweep.span;
}

// A probe ahead of a branch runs whether or not that enters the loop, which is too often at the end of another loop.
static bool can_foresee_from(const struct planning *planning, uint32_t from, uint32_t loop)
{
    const struct basic_block *block = &planning->graph.blocks.items[from];
    bool is_plain = block->flow == FLOW_NEXT || block->flow == FLOW_JUMP || block->is_conditional;
    return (is_plain || planning->facts.is_unoptimised) && block->loop == planning->graph.loops.items[loop].parent;
}

bool sweeps_are_always_foreseen(const struct planning *planning, uint32_t loop)
{
    const struct flow_graph *graph = &planning->graph;
    const struct basic_block *header = &graph->blocks.items[graph->loops.items[loop].header];
    for (uint32_t edge = header->first_predecessor; edge < header->end_predecessor; edge++) {
        uint32_t from = graph->predecessors[edge];
        if (!flow_loop_holds(graph, loop, from) && !can_foresee_from(planning, from, loop))
            return false;
    }
    return true;
}

// A short loop, as over the three components of a vector, would spend more on its test than on its rounds. So the sweep
// of the loop around takes in a constant one, provided that nothing unseen can spoil that forecast.
static bool take_in(struct planning *planning, struct draft *outer, const struct draft *inner)
{
    const struct loop_draft *loop = &planning->loops[outer->loop];
    int64_t distance;
    if (!outer->loop || !outer->sweep.is_counted || loop->sweeps.count >= MOST_SWEEPS ||
        !has_constant_distance(planning, inner, &distance) || distance < 0 ||
        distance > LONGEST_STEP - (int64_t)inner->sweep.span || is_sure_to_fit(planning, inner) ||
        !sweeps_are_always_foreseen(planning, outer->loop) || sum_reads_exposed_slot(planning, &outer->first) ||
        sum_reads_exposed_slot(planning, &outer->stride) ||
        (planning->evaluation.slots.effects[outer->loop].calls && sum_reads_exposed_slot(planning, &loop->remaining)))
        return false;
    outer->sweep.span = inner->sweep.span + distance;
    return outer->stands_for_inner = true;
}

void sweeps_follow(struct planning *planning, struct nest *nest, uint32_t loop, struct draft own)
{
    bool moves = !form_is_constant(&own.stride) || own.stride.constant;
    if (!moves && !nest->inner.loop)
        return;
    own = draft_sweep(planning, loop, nest->touch, nest->walk, own);
    if (!take_in(planning, &own, &nest->inner))
        sweeps_end_nest(planning, nest);
    nest->inner = moves || own.stands_for_inner ? own : (struct draft){0};
}

void sweeps_end_nest(struct planning *planning, const struct nest *nest)
{
    if (nest->inner.loop)
        add_to_sweep(planning, nest->inner, nest->walk, nest->origin);
}

// ---- A loop's plan

static void add_entries(struct planning *planning, uint32_t loop)
{
    const struct flow_graph *graph = &planning->graph;
    const struct basic_block *header = &graph->blocks.items[graph->loops.items[loop].header];
    for (uint32_t edge = header->first_predecessor; edge < header->end_predecessor; edge++) {
        uint32_t from = graph->predecessors[edge];
        if (!flow_loop_holds(graph, loop, from))
            planning_add_site(planning, graph->blocks.items[from].last,
                              (struct site){SITE_ENTRY, .loop = planning->loops[loop].plan,
                                            .can_foresee = can_foresee_from(planning, from, loop)});
    }
}

static void find_ascent(struct planning *planning, struct draft *draft)
{
    const struct loop_draft *loop = &planning->loops[draft->loop];
    int64_t step = loop->plan->countdown.step;
    if (!draft->sweep.is_counted || !loop->ends_exactly || draft->stride.count || draft->stride.constant <= 0 ||
        draft->stride.constant % step)
        return;
    struct form ascent = form_constant(0), steps = form_constant(draft->sweep.is_before_exit ? 1 : 1 - step);
    form_add(&steps, &loop->remaining, 1);
    form_add(&ascent, &steps, draft->stride.constant / step);
    if (!ascent.count || !sum_can_express(planning, &ascent))
        return;
    draft->sweep.shortfall = ascent.constant < 0 && ascent.constant > -LONGEST_STEP ? -ascent.constant : 0;
    ascent.constant += draft->sweep.shortfall;
    draft->sweep.ascent = sum_make(planning, &ascent);
}

// In case there is no room for all.
enum urgency { STANDS_FOR_INNER, STORES, LOADS };

static enum urgency urgency_of(const struct draft *draft)
{
    return draft->stands_for_inner ? STANDS_FOR_INNER : draft->sweep.walks.items[0]->is_write ? STORES : LOADS;
}

void sweeps_finish_loop(struct planning *planning, uint32_t loop)
{
    struct loop_draft *draft = &planning->loops[loop];
    for (enum urgency urgency = STANDS_FOR_INNER; urgency <= LOADS; urgency++) {
        for (struct draft *each = draft->sweeps.items; each < draft->sweeps.items + draft->sweeps.count; each++) {
            if (urgency_of(each) != urgency || draft->plan->sweeps.count == MOST_SWEEPS ||
                is_sure_to_fit(planning, each))
                continue;
            each->sweep.first = sum_make(planning, &each->first);
            each->sweep.stride = sum_make(planning, &each->stride);
            find_ascent(planning, each);
            *VECTOR_PUSH(&draft->plan->sweeps) = each->sweep;
        }
    }
    if (draft->plan)
        add_entries(planning, loop);
    free(draft->sweeps.items);
    free(draft->candidates.items);
}
