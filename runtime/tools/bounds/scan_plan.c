// Finds the scans among a loop's walks, and marks the places where their runs end. See walk.h.
#include "runtime/tools/bounds/planning.h"

// Whether the loop has none inside it, and can be left only for blocks of its own function.
static bool has_plain_exits(const struct flow_graph *graph, uint32_t loop)
{
    const struct loop *extent = &graph->loops.items[loop];
    for (uint32_t index = extent->header; index <= extent->last_block; index++) {
        const struct basic_block *block = &graph->blocks.items[index];
        bool is_plain = block->flow == FLOW_NEXT ? block->next
                                                 : (block->flow == FLOW_JUMP || block->flow == FLOW_BRANCH) &&
                                                       block->taken && (block->next || !block->is_conditional);
        if (flow_loop_holds(graph, loop, index) && (block->loop != loop || !is_plain))
            return false;
    }
    return true;
}

// Whether each probe at the loop's entry is followed by one round or more, and the last of them is complete.
static bool runs_whole_rounds(const struct flow_graph *graph, uint32_t loop)
{
    uint32_t header = graph->loops.items[loop].header;
    for (uint32_t index = 1; index < graph->blocks.count; index++) {
        const struct basic_block *block = &graph->blocks.items[index];
        bool goes_to_header = block->taken == header || block->next == header;
        bool stays = graph->blocks.items[block->taken].loop == loop && graph->blocks.items[block->next].loop == loop;
        if (block->is_conditional && (block->loop == loop ? !goes_to_header && !stays : goes_to_header))
            return false;
    }
    return true;
}

static bool follows_loop(const struct flow_graph *graph, uint32_t loop, uint32_t index)
{
    const struct basic_block *block = &graph->blocks.items[index];
    for (uint32_t edge = block->first_predecessor; edge < block->end_predecessor; edge++)
        if (graph->blocks.items[graph->predecessors[edge]].loop == loop)
            return block->loop != loop;
    return false;
}

static void make_scan(struct planning *planning, uint32_t loop, const struct candidate *candidate)
{
    struct form first = sum_at_entry(planning, &candidate->address);
    struct scan *scan = xcalloc(1, sizeof *scan);
    scan->first = sum_make(planning, &first);
    if (runs_whole_rounds(&planning->graph, loop)) {
        scan->last = sum_make(planning, &candidate->address);
        scan->last.constant -= candidate->stride;
    }
    candidate->walk->scan = scan;
    for (uint32_t index = 1; index < planning->graph.blocks.count; index++)
        if (follows_loop(&planning->graph, loop, index))
            planning_add_site(planning, planning->graph.blocks.items[index].start,
                              (struct site){SITE_AFTER_SCAN, .walk = candidate->walk});
}

// What a scan reads outside its array must not be able to keep the program from the test, as a stray access or a call
// could.
void scans_find(struct planning *planning, uint32_t loop)
{
    const struct loop_draft *draft = &planning->loops[loop];
    if (!draft->candidates.count || draft->exit || draft->has_stray_access ||
        planning->evaluation.slots.effects[loop].calls || !has_plain_exits(&planning->graph, loop) ||
        !sweeps_are_always_foreseen(planning, loop))
        return;
    for (const struct candidate *each = draft->candidates.items;
         each < draft->candidates.items + draft->candidates.count; each++)
        if (!each->walk->is_write && each->walk->steady_stride && each->is_in_every_round &&
            sum_can_express(planning, &each->address) && !sum_reads_exposed_slot(planning, &each->address))
            make_scan(planning, loop, each);
}
