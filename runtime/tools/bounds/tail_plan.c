// Finds the tails of vectorised and unrolled loops. See walk.h.
#include <stdlib.h>

#include "runtime/tools/bounds/planning.h"

enum { FARTHEST_TAIL = 64 }; // in blocks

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
    if (!candidate || !fork || !sum_can_express(planning, &candidate->address) ||
        !variables_are_on_one_line(candidate->walk->pc, touch->step->pc))
        return;
    if (!candidate->lead) {
        struct form first = sum_at_entry(planning, &candidate->address);
        candidate->lead = xmalloc(sizeof *candidate->lead);
        *candidate->lead = (struct lead){candidate->walk, sum_make(planning, &first), candidate->stride};
        *VECTOR_PUSH(&planning->loops[loop].plan->leads) = candidate->lead;
    }
    struct tail *tail = xmalloc(sizeof *tail);
    *tail = (struct tail){*candidate->walk, candidate->lead};
    tail->access.pc = touch->step->pc;
    tail->access.size = touch->step->size;
    planning_add_site(planning, tail->access.pc, (struct site){SITE_TAIL, .tail = tail});
    if (flow_loop_holds(graph, loop, fork))
        return;
    uint64_t pc = graph->blocks.items[fork].last;
    for (const struct site *site = map_get_pointer(&planning->plan->sites, pc); site; site = site->next)
        if (site->kind == SITE_BEFORE_LEAD && site->lead == candidate->lead)
            return;
    planning_add_site(planning, pc, (struct site){SITE_BEFORE_LEAD, .lead = candidate->lead});
}

void tails_find(struct planning *planning, uint32_t loop)
{
    const struct evaluation *evaluation = &planning->evaluation;
    const struct loop *extent = &planning->graph.loops.items[loop];
    if (!planning->loops[loop].candidates.count || planning->loops[loop].has_stray_access ||
        evaluation->slots.effects[loop].calls)
        return;
    for (const struct touch *touch = evaluation->touches.items;
         touch < evaluation->touches.items + evaluation->touches.count; touch++)
        if (touch->block > extent->header && touch->block <= extent->last_block + FARTHEST_TAIL &&
            !touch_is_superseded(evaluation, touch))
            find_tail(planning, loop, touch);
}
