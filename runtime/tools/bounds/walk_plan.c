// Finds a function's walks, sweeps and tails, when its code is first translated. See walk.h.
#include <stdlib.h>

#include "runtime/core/lock.h"
#include "runtime/core/port.h"
#include "runtime/tools/bounds/evaluation.h"
#include "runtime/tools/bounds/frames.h"
#include "runtime/tools/bounds/walk.h"

enum {
    MOST_SWEEPS = 48, // of a loop, to bound the size of its entry's code
    LONGEST_STEP = 1 << 24,
    NEAR_IN_ONE_ARRAY = 16,
    NEAR_BEHIND_POINTER = 1 << 20,
    FARTHEST_TAIL = 64, // in blocks
};

// Section anchors let an optimiser see that static variables are neighbours.
static const bool optimiser_places_statics = ARCH_ELF_MACHINE == EM_PPC64;

// A sweep while it takes in walks.
struct draft {
    struct form first, stride;
    struct sweep sweep;
    uint32_t loop;         // 0 if there is no such sweep
    bool stands_for_inner; // loops inside rely on it, and have no sweep of their own
};

// An access that moves in its innermost loop, as a tail would go on from it.
struct candidate {
    const struct walk *walk;
    struct form address, first; // in its loop's symbols, and in those of the loop around
    int64_t stride;
    bool is_in_every_round; // or else its first address may be none that the program touches
    struct lead *lead;
};

struct loop_draft {
    struct loop_plan *plan;
    struct form remaining;
    uint32_t exit; // the block that counts it
    VECTOR(struct draft) sweeps;
    VECTOR(struct candidate) candidates;
    bool has_stray_access; // one that is neither a walk nor invariant
};

struct planning {
    struct flow_graph graph;
    struct evaluation evaluation;
    struct function_facts facts;
    const struct module *module;
    uint64_t entry;
    struct loop_draft *loops;
    struct function_plan *plan;
};

static void add_site(struct planning *planning, uint64_t pc, struct site site)
{
    struct site *first = map_get_pointer(&planning->plan->sites, pc), **link = &first;
    while (*link && (*link)->kind < site.kind)
        link = &(*link)->next;
    site.next = *link;
    *link = xmalloc(sizeof site);
    **link = site;
    map_put(&planning->plan->sites, pc, (uint64_t)first);
}

// ---- From forms to what a probe can work out

static const struct slot *slot_of_symbol(const struct planning *planning, symbol_id symbol)
{
    unsigned location = evaluation_symbol(&planning->evaluation, symbol)->location;
    return location < PLACE_COUNT ? NULL : &planning->evaluation.slots.list.items[location - PLACE_COUNT];
}

static struct operand operand_of(const struct planning *planning, symbol_id symbol)
{
    const struct slot *slot = slot_of_symbol(planning, symbol);
    struct operand operand = operand_register(evaluation_symbol(&planning->evaluation, symbol)->location);
    if (slot)
        operand = (struct operand){slot->base == NO_PLACE ? OPERAND_STATIC : OPERAND_LOCAL, slot->base,
                                   .number = slot->offset};
    operand.is_narrow = symbol & NARROW || (slot && slot->size < sizeof(uint64_t));
    return operand;
}

static bool can_be_summed(const struct planning *planning, const struct form *form)
{
    for (unsigned i = 0; i < form->count; i++)
        if (form->terms[i].factor != (int32_t)form->terms[i].factor)
            return false;
    FOR_EACH_SYMBOL (symbol, form)
        if (!slot_of_symbol(planning, symbol) &&
            evaluation_symbol(&planning->evaluation, symbol)->location > COUNT_REGISTER)
            return false;
    return form->is_known;
}

static struct sum make_sum(const struct planning *planning, const struct form *form)
{
    struct sum sum = {form->constant, form->count, form->count ? xcalloc(form->count, sizeof *sum.terms) : NULL};
    for (unsigned i = 0; i < form->count; i++) {
        struct product *product = &sum.terms[i];
        product->factor = (int32_t)form->terms[i].factor;
        for (; product->degree < HIGHEST_DEGREE && form->terms[i].symbols[product->degree]; product->degree++)
            product->operands[product->degree] = operand_of(planning, form->terms[i].symbols[product->degree]);
    }
    return sum;
}

// A callee may have changed an exposed bound since it was set.
static struct form constant_if_known(void *context, symbol_id symbol)
{
    struct planning *planning = context;
    struct evaluation *evaluation = &planning->evaluation;
    uint32_t loop = evaluation_symbol(evaluation, symbol)->loop;
    const struct slot *slot = slot_of_symbol(planning, symbol);
    struct form own = form_symbol(symbol);
    if (slot && slot->is_exposed && evaluation_is_invariant(evaluation, &own, loop))
        return own;
    struct form initial = evaluation_first_round(evaluation, &own, loop);
    return form_is_constant(&initial) ? initial : own;
}

static struct form at_entry(struct planning *planning, const struct form *form)
{
    return form_substitute(form, constant_if_known, planning);
}

// ---- Counting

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
    rise = at_entry(planning, &rise);
    if (!form_is_constant(&rise) || !rise.constant || rise.constant > LONGEST_STEP || rise.constant < -LONGEST_STEP)
        return false;
    enum relation staying = test.relation ^ !stays_if_taken;
    enum relation strict = rise.constant > 0 ? IS_LESS : IS_GREATER,
                  loose = rise.constant > 0 ? IS_NOT_GREATER : IS_NOT_LESS;
    struct form remaining = form_constant(staying == loose ? 0 : -1);
    difference = at_entry(planning, &difference);
    form_add(&remaining, &difference, rise.constant > 0 ? -1 : 1);
    if ((staying != IS_NOT_EQUAL && staying != strict && staying != loose) || !can_be_summed(planning, &remaining))
        return false;
    struct loop_draft *draft = &planning->loops[loop];
    draft->exit = index;
    draft->remaining = remaining;
    draft->plan->countdown = (struct countdown){make_sum(planning, &remaining), llabs(rise.constant)};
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

// ---- Walks and sweeps

// Where an address comes from, as far as its function shows.
struct origin {
    bool is_own;      // the function's frame, or a static variable that it names
    bool is_argument; // surely a pointer that the function was given
};

static struct origin origin_of(struct planning *planning, struct form address, uint32_t loop)
{
    struct evaluation *evaluation = &planning->evaluation;
    struct origin origin = {0};
    for (;; loop = planning->graph.loops.items[loop].parent) {
        origin.is_own |= evaluation_is_own_address(evaluation, &address);
        if (!loop)
            break;
        address = evaluation_first_round(evaluation, &address, loop);
    }
    for (unsigned i = 0; i < address.count && !origin.is_own; i++) {
        symbol_id symbol = term_lone_symbol(&address.terms[i]);
        if (symbol &&
            (evaluation_symbol(evaluation, symbol)->kind != SYMBOL_HEADER || slot_of_symbol(planning, symbol)))
            return (struct origin){0};
        origin.is_argument |= symbol && !(symbol & NARROW);
    }
    return origin;
}

static bool can_share(const struct draft *draft, const struct draft *other, struct origin origin)
{
    uint64_t near = origin.is_own ? NEAR_IN_ONE_ARRAY : NEAR_BEHIND_POINTER;
    if (!draft->stride.count && draft->stride.constant)
        near = max_u64(near, min_u64(llabs(draft->stride.constant) - 1, NEAR_BEHIND_POINTER));
    return draft->sweep.is_counted == other->sweep.is_counted &&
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
                           can_be_summed(planning, &own.stride) && own.stride.constant == (int32_t)own.stride.constant;
    own.sweep.is_before_exit = own.sweep.is_counted && (touch->block == draft->exit ||
                                                        !flow_dominates(&planning->graph, draft->exit, touch->block));
    own.first = at_entry(planning, &own.first);
    own.stride = own.sweep.is_counted ? at_entry(planning, &own.stride) : form_constant(0);
    own.loop = can_be_summed(planning, &own.first) && can_be_summed(planning, &own.stride) ? loop : 0;
    return own;
}

static void add_to_sweep(struct planning *planning, struct draft own, const struct walk *walk, struct origin origin)
{
    struct loop_draft *draft = &planning->loops[own.loop];
    if (!own.loop)
        return;
    struct draft *shared = draft->sweeps.items;
    while (shared < draft->sweeps.items + draft->sweeps.count && !can_share(shared, &own, origin))
        shared++;
    if (shared == draft->sweeps.items + draft->sweeps.count) {
        shared = VECTOR_PUSH(&draft->sweeps);
        *shared = own;
    }
    int64_t ahead = own.first.constant - shared->first.constant;
    shared->first.constant += ahead < 0 ? ahead : 0;
    shared->sweep.span = ahead < 0 ? max_u64(shared->sweep.span - ahead, own.sweep.span)
                                   : max_u64(shared->sweep.span, ahead + own.sweep.span);
    shared->stands_for_inner |= own.stands_for_inner;
    shared->sweep.slack = min_u64(shared->sweep.slack, own.sweep.slack);
    *VECTOR_PUSH(&shared->sweep.walks) = walk;
}

// Another thread or a signal handler could swap such a pointer at any time.
static bool has_exposed_pointer(const struct planning *planning, const struct form *address)
{
    for (unsigned i = 0; i < address->count; i++) {
        symbol_id symbol = term_lone_symbol(&address->terms[i]);
        const struct slot *slot = symbol && !(symbol & NARROW) ? slot_of_symbol(planning, symbol) : NULL;
        if (slot && slot->is_exposed)
            return true;
    }
    return false;
}

// No probe sees the way into a loop that starts at a root. And a loop that moves the stack pointer probes the stack.
static bool can_walk(struct planning *planning, const struct form *address, uint32_t loop)
{
    struct evaluation *evaluation = &planning->evaluation;
    const struct basic_block *header = &planning->graph.blocks.items[planning->graph.loops.items[loop].header];
    if (header->is_root || header->start == planning->entry || !evaluation_is_affine(evaluation, address, loop))
        return false;
    FOR_EACH_SYMBOL (symbol, address) {
        struct form own = form_symbol(symbol);
        if (evaluation_symbol(evaluation, symbol)->location == ARCH_STACK_POINTER &&
            !evaluation_is_invariant(evaluation, &own, loop))
            return false;
    }
    return !has_exposed_pointer(planning, address);
}

static struct walk walk_of(const struct step *step)
{
    return (struct walk){.pc = step->pc, .size = step->size, .is_write = step->kind == STEP_STORE};
}

// Compilers join accesses only after they have chosen their induction variables, and until then they step no pointer
// through two objects. So a joined address is always a base plus an index, and never one pointer that moves.
static void allow_for_joining(const struct planning *planning, struct walk *walk, const struct form *address,
                              struct origin origin)
{
    symbol_id pointer = form_lone_symbol(address);
    walk->may_join_locals = !planning->facts.is_unoptimised && (!pointer || pointer & NARROW);
    walk->may_join_statics = walk->may_join_locals && optimiser_places_statics && !origin.is_argument;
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

static bool is_always_foreseen(const struct planning *planning, uint32_t loop)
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

static bool reads_exposed_slot(const struct planning *planning, const struct form *form)
{
    FOR_EACH_SYMBOL (symbol, form)
        if (slot_of_symbol(planning, symbol) && slot_of_symbol(planning, symbol)->is_exposed)
            return true;
    return false;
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
        !is_always_foreseen(planning, outer->loop) || reads_exposed_slot(planning, &outer->first) ||
        reads_exposed_slot(planning, &outer->stride) ||
        (planning->evaluation.slots.effects[outer->loop].calls && reads_exposed_slot(planning, &loop->remaining)))
        return false;
    outer->sweep.span = inner->sweep.span + distance;
    return outer->stands_for_inner = true;
}

// From the innermost loop outwards, for as long as the address stays affine.
static void find_walk(struct planning *planning, const struct touch *touch)
{
    struct evaluation *evaluation = &planning->evaluation;
    uint32_t innermost = planning->graph.blocks.items[touch->block].loop, run = 0;
    struct form address = evaluation_form(evaluation, touch->address);
    struct walk *walk = NULL;
    struct origin origin = {0};
    struct draft inner = {0};
    planning->loops[innermost].has_stray_access |= !can_walk(planning, &address, innermost);
    for (uint32_t loop = innermost; loop && can_walk(planning, &address, loop);
         loop = planning->graph.loops.items[loop].parent) {
        struct form stride = evaluation_stride(evaluation, &address);
        struct form first = evaluation_first_round(evaluation, &address, loop);
        bool moves = !form_is_constant(&stride) || stride.constant;
        if (moves) {
            if (!walk) {
                walk = xmalloc(sizeof *walk);
                *walk = walk_of(touch->step);
                origin = origin_of(planning, address, loop);
            }
            run = loop;
            allow_for_joining(planning, walk, &address, origin);
            if (loop == innermost && !planning->facts.is_unoptimised)
                *VECTOR_PUSH(&planning->loops[loop].candidates) =
                    (struct candidate){walk,
                                       address,
                                       first,
                                       stride.count ? 0 : stride.constant,
                                       flow_is_in_every_round(&planning->graph, loop, touch->block),
                                       NULL};
        }
        if (moves || inner.loop) {
            struct draft own =
                draft_sweep(planning, loop, touch, walk, (struct draft){.first = address, .stride = stride});
            if (!take_in(planning, &own, &inner))
                add_to_sweep(planning, inner, walk, origin);
            inner = moves || own.stands_for_inner ? own : (struct draft){0};
        }
        address = first;
    }
    if (!walk)
        return;
    add_to_sweep(planning, inner, walk, origin);
    *VECTOR_PUSH(&planning->loops[run].plan->walks) = walk;
    *VECTOR_PUSH(&planning->plan->walks) = walk;
    add_site(planning, walk->pc, (struct site){SITE_WALK, .walk = walk});
}

// ---- Tails

static bool has_pointers_of(const struct form *address, const struct form *first)
{
    for (unsigned i = 0; i < first->count; i++)
        if (term_lone_symbol(&first->terms[i]) && !form_has_term(address, &first->terms[i]))
            return false;
    return first->is_known;
}

// The walk whose first address is a part of the tail's, with the nearest constant below. It is NULL if another walk
// could be meant, since an optimiser may have folded any constant into the address of another array.
static struct candidate *lead_for(struct loop_draft *loop, const struct step *step, const struct form *address)
{
    struct candidate *best = NULL;
    const struct form *terms = NULL;
    for (struct candidate *each = loop->candidates.items; each < loop->candidates.items + loop->candidates.count;
         each++) {
        if (!each->first.is_known)
            return NULL;
        if ((uint64_t)address->constant - each->first.constant >= (uint64_t)llabs(each->stride) ||
            !has_pointers_of(address, &each->first))
            continue;
        if (terms && !forms_have_same_terms(terms, &each->first))
            return NULL;
        terms = &each->first;
        bool fits = each->is_in_every_round && each->stride > step->size && each->stride <= LONGEST_STEP &&
                    each->walk->size >= step->size && each->walk->is_write == (step->kind == STEP_STORE) &&
                    form_includes(address, &each->first);
        if (fits && (!best || each->first.constant > best->first.constant))
            best = each;
    }
    return best;
}

// The address in the symbols of the loop around `loop`, if the touch follows that directly or in a loop of its own.
static struct form address_beside(struct planning *planning, uint32_t loop, const struct touch *touch)
{
    const struct loop *loops = planning->graph.loops.items;
    uint32_t own = planning->graph.blocks.items[touch->block].loop;
    struct form address = evaluation_form(&planning->evaluation, touch->address);
    if (own == loops[loop].parent)
        return address;
    bool is_beside = own && own != loop && loops[own].parent == loops[loop].parent;
    return is_beside && evaluation_is_affine(&planning->evaluation, &address, own)
               ? evaluation_first_round(&planning->evaluation, &address, own)
               : (struct form){0};
}

static void find_tail(struct planning *planning, uint32_t loop, const struct touch *touch)
{
    const struct flow_graph *graph = &planning->graph;
    struct form address = address_beside(planning, loop, touch);
    struct candidate *candidate = address.is_known ? lead_for(&planning->loops[loop], touch->step, &address) : NULL;
    uint32_t fork = flow_common_dominator(graph, graph->loops.items[loop].header, touch->block);
    if (!candidate || !fork || !can_be_summed(planning, &candidate->address) ||
        !variables_are_on_one_line(candidate->walk->pc, touch->step->pc))
        return;
    if (!candidate->lead) {
        struct form first = at_entry(planning, &candidate->address);
        candidate->lead = xmalloc(sizeof *candidate->lead);
        *candidate->lead = (struct lead){candidate->walk, make_sum(planning, &first), candidate->stride};
        *VECTOR_PUSH(&planning->loops[loop].plan->leads) = candidate->lead;
    }
    struct tail *tail = xmalloc(sizeof *tail);
    *tail = (struct tail){*candidate->walk, candidate->lead};
    tail->access.pc = touch->step->pc;
    tail->access.size = touch->step->size;
    add_site(planning, tail->access.pc, (struct site){SITE_TAIL, .tail = tail});
    if (flow_loop_holds(graph, loop, fork))
        return;
    uint64_t pc = graph->blocks.items[fork].last;
    for (const struct site *site = map_get_pointer(&planning->plan->sites, pc); site; site = site->next)
        if (site->kind == SITE_BEFORE_LEAD && site->lead == candidate->lead)
            return;
    add_site(planning, pc, (struct site){SITE_BEFORE_LEAD, .lead = candidate->lead});
}

// A jump table could lead to a tail without passing the place where its lead is forgotten.
static bool may_have_jump_table(const struct flow_graph *graph)
{
    bool jumps = false;
    unsigned roots = 0;
    for (size_t i = 1; i < graph->blocks.count; i++) {
        jumps |= graph->blocks.items[i].flow == FLOW_INDIRECT_JUMP;
        roots += graph->blocks.items[i].is_root;
    }
    return jumps && roots > 1;
}

// An instruction that loads and then stores counts as its store.
static bool is_superseded(const struct evaluation *evaluation, const struct touch *touch)
{
    return touch + 1 < evaluation->touches.items + evaluation->touches.count && touch[1].step->pc == touch->step->pc;
}

static void find_tails(struct planning *planning, uint32_t loop)
{
    const struct evaluation *evaluation = &planning->evaluation;
    const struct loop *extent = &planning->graph.loops.items[loop];
    if (!planning->loops[loop].candidates.count || planning->loops[loop].has_stray_access ||
        evaluation->slots.effects[loop].calls)
        return;
    for (const struct touch *touch = evaluation->touches.items;
         touch < evaluation->touches.items + evaluation->touches.count; touch++)
        if (touch->block > extent->header && touch->block <= extent->last_block + FARTHEST_TAIL &&
            !is_superseded(evaluation, touch))
            find_tail(planning, loop, touch);
}

// ---- Putting it together

static void add_entries(struct planning *planning, uint32_t loop)
{
    const struct flow_graph *graph = &planning->graph;
    const struct basic_block *header = &graph->blocks.items[graph->loops.items[loop].header];
    for (uint32_t edge = header->first_predecessor; edge < header->end_predecessor; edge++) {
        uint32_t from = graph->predecessors[edge];
        if (!flow_loop_holds(graph, loop, from))
            add_site(planning, graph->blocks.items[from].last,
                     (struct site){SITE_ENTRY, .loop = planning->loops[loop].plan,
                                   .can_foresee = can_foresee_from(planning, from, loop)});
    }
}

// In case there is no room for all.
enum urgency { STANDS_FOR_INNER, STORES, LOADS };

static enum urgency urgency_of(const struct draft *draft)
{
    return draft->stands_for_inner ? STANDS_FOR_INNER : draft->sweep.walks.items[0]->is_write ? STORES : LOADS;
}

static void finish_loop(struct planning *planning, uint32_t loop)
{
    struct loop_draft *draft = &planning->loops[loop];
    for (enum urgency urgency = STANDS_FOR_INNER; urgency <= LOADS; urgency++) {
        for (struct draft *each = draft->sweeps.items; each < draft->sweeps.items + draft->sweeps.count; each++) {
            if (urgency_of(each) != urgency || draft->plan->sweeps.count == MOST_SWEEPS ||
                is_sure_to_fit(planning, each))
                continue;
            each->sweep.first = make_sum(planning, &each->first);
            each->sweep.stride = make_sum(planning, &each->stride);
            *VECTOR_PUSH(&draft->plan->sweeps) = each->sweep;
        }
    }
    if (draft->plan)
        add_entries(planning, loop);
    free(draft->sweeps.items);
    free(draft->candidates.items);
}

static void plan_loops(struct planning *planning)
{
    struct evaluation *evaluation = &planning->evaluation;
    size_t loop_count = planning->graph.loops.count;
    evaluation_run(evaluation, &planning->graph, planning->module, &planning->facts);
    planning->loops = xcalloc(loop_count, sizeof *planning->loops);
    for (const struct touch *touch = evaluation->touches.items;
         touch < evaluation->touches.items + evaluation->touches.count; touch++)
        if (planning->graph.blocks.items[touch->block].loop && !is_superseded(evaluation, touch))
            find_walk(planning, touch);
    bool has_tails = !may_have_jump_table(&planning->graph);
    for (uint32_t loop = 1; loop < loop_count; loop++) {
        if (has_tails)
            find_tails(planning, loop);
        finish_loop(planning, loop);
    }
    free(planning->loops);
    evaluation_free(evaluation);
}

static const struct function_plan no_plan;

static const struct function_plan *make_plan(const struct module *module, struct function_extent function)
{
    struct planning planning = {.module = module, .entry = arch_second_entry(module, function.start)};
    if (!flow_read(&planning.graph, module, function))
        return &no_plan;
    planning.plan = xcalloc(1, sizeof *planning.plan);
    if (planning.graph.loops.count > 1 && variables_function_at(function.start, &planning.facts) &&
        variables_function_parts(function.start, planning.plan->parts))
        plan_loops(&planning);
    flow_free(&planning.graph);
    if (planning.plan->walks.count)
        return planning.plan;
    free(planning.plan);
    return &no_plan;
}

const struct function_plan *walk_plan_of(const struct module *module, struct function_extent function)
{
    static struct lock lock = LOCK_INITIALIZER(LOCK_LOOPS);
    static struct map plans;
    uint64_t key = function_key(module, function.start);
    lock_acquire(&lock);
    const struct function_plan *plan = map_get_pointer(&plans, key);
    if (!plan) {
        plan = make_plan(module, function);
        map_put(&plans, key, (uint64_t)plan);
    }
    lock_release(&lock);
    return plan == &no_plan ? NULL : plan;
}
