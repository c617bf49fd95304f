// Finds a function's walks and makes its plan, when its code is first translated. See walk.h.
#include <stdlib.h>

#include "runtime/core/lock.h"
#include "runtime/core/port.h"
#include "runtime/tools/bounds/frames.h"
#include "runtime/tools/bounds/planning.h"

// Section anchors let an optimiser see that static variables are neighbours.
static const bool optimiser_places_statics = ARCH_ELF_MACHINE == EM_PPC64;

void planning_add_site(struct planning *planning, uint64_t pc, struct site site)
{
    struct site *first = map_get_pointer(&planning->plan->sites, pc), **link = &first;
    while (*link && (*link)->kind < site.kind)
        link = &(*link)->next;
    site.next = *link;
    *link = xmalloc(sizeof site);
    **link = site;
    map_put(&planning->plan->sites, pc, (uint64_t)first);
}

// The address is in terms of the function's entry.
static uint64_t apparent_room(const struct planning *planning, const struct form *address)
{
    struct room room;
    FOR_EACH_SYMBOL (symbol, address)
        if (evaluation_symbol(&planning->evaluation, symbol)->location == ARCH_STACK_POINTER)
            return variables_room_in_frame(planning->facts.layout, ARCH_CALL_PUSH, address->constant, &room) ? room.low
                                                                                                             : 0;
    return variables_static_room(address->constant, &room) ? room.low : 0;
}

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
    origin.room = origin.is_own ? apparent_room(planning, &address) : 0;
    for (unsigned i = 0; i < address.count && !origin.is_own; i++) {
        symbol_id symbol = term_lone_symbol(&address.terms[i]);
        if (symbol && (evaluation_symbol(evaluation, symbol)->kind != SYMBOL_HEADER || sum_slot_of(planning, symbol)))
            return (struct origin){0};
        origin.is_argument |= symbol && !(symbol & NARROW);
    }
    return origin;
}

// Another thread or a signal handler could swap such a pointer at any time.
static bool has_exposed_pointer(const struct planning *planning, const struct form *address)
{
    for (unsigned i = 0; i < address->count; i++) {
        symbol_id symbol = term_lone_symbol(&address->terms[i]);
        const struct slot *slot = symbol && !(symbol & NARROW) ? sum_slot_of(planning, symbol) : NULL;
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

// From the innermost loop outwards, for as long as the address stays affine.
static void find_walk(struct planning *planning, const struct touch *touch)
{
    struct evaluation *evaluation = &planning->evaluation;
    uint32_t innermost = planning->graph.blocks.items[touch->block].loop, run = 0;
    struct form address = evaluation_form(evaluation, touch->address);
    struct walk *walk = NULL;
    struct nest nest = {.touch = touch};
    planning->loops[innermost].has_stray_access |= !can_walk(planning, &address, innermost);
    for (uint32_t loop = innermost; loop && can_walk(planning, &address, loop);
         loop = planning->graph.loops.items[loop].parent) {
        struct form stride = evaluation_stride(evaluation, &address);
        struct form first = evaluation_first_round(evaluation, &address, loop);
        if (!form_is_constant(&stride) || stride.constant) {
            if (!walk) {
                nest.walk = walk = xmalloc(sizeof *walk);
                *walk = walk_of(touch->step);
                nest.origin = origin_of(planning, address, loop);
            }
            walk->steady_stride = loop == innermost && !stride.count ? stride.constant : 0;
            run = loop;
            allow_for_joining(planning, walk, &address, nest.origin);
            if (loop == innermost && !planning->facts.is_unoptimised)
                *VECTOR_PUSH(&planning->loops[loop].candidates) =
                    (struct candidate){walk,
                                       address,
                                       first,
                                       stride.count ? 0 : stride.constant,
                                       flow_is_in_every_round(&planning->graph, loop, touch->block),
                                       NULL};
        }
        sweeps_follow(planning, &nest, loop, (struct draft){.first = address, .stride = stride});
        address = first;
    }
    if (!walk)
        return;
    sweeps_end_nest(planning, &nest);
    *VECTOR_PUSH(&planning->loops[run].plan->walks) = walk;
    *VECTOR_PUSH(&planning->plan->walks) = walk;
    planning_add_site(planning, walk->pc, (struct site){SITE_WALK, .walk = walk});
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

static void plan_loops(struct planning *planning)
{
    struct evaluation *evaluation = &planning->evaluation;
    size_t loop_count = planning->graph.loops.count;
    evaluation_run(evaluation, &planning->graph, planning->module, &planning->facts);
    planning->loops = xcalloc(loop_count, sizeof *planning->loops);
    for (const struct touch *touch = evaluation->touches.items;
         touch < evaluation->touches.items + evaluation->touches.count; touch++)
        if (planning->graph.blocks.items[touch->block].loop && !touch_is_superseded(evaluation, touch))
            find_walk(planning, touch);
    bool has_tails = !may_have_jump_table(&planning->graph);
    for (uint32_t loop = 1; loop < loop_count; loop++) {
        if (has_tails)
            tails_find(planning, loop);
        scans_find(planning, loop);
        sweeps_finish_loop(planning, loop);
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
