// Picks one rank out of the heap profile.
#include "aggregate/query/heap.h"

size_t run_rank_with_greatest_heap(const struct run *run)
{
    size_t greatest = run->chosen.items[0];
    for (size_t i = 0; i < run->chosen.count; i++)
        if (run->ranks[run->chosen.items[i]].heap_peak > run->ranks[greatest].heap_peak)
            greatest = run->chosen.items[i];
    return greatest;
}

struct picking {
    size_t rank;
    uint64_t *values;
};

static void pick(const struct rank_values *rank, void *context)
{
    struct picking *picking = context;
    for (size_t i = 0; rank->rank == picking->rank && i < rank->count; i++)
        picking->values[rank->rows[i]] = rank->values[i];
}

const uint64_t *run_heap_at_peak(struct run *run, enum ledger_id id, size_t rank)
{
    struct picking picking = {rank, run_allocate(run, run_row_count(run, id), sizeof(uint64_t))};
    run_visit(run, id, COLUMN_AT_PEAK, pick, &picking);
    return picking.values;
}
