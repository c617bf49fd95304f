// The profiler tells each cost only once, so it is kept here until every reader has had it.
#include "runtime/tools/mpi/waits/leading_functions.h"

#include "common/containers/map.h"
#include "runtime/findings/output.h"

static struct map untold[COST_READER_COUNT]; // instructions by function
static size_t contexts;

size_t context_count(void)
{
    return contexts;
}

void leading_functions_add(struct record_slice_cost *list, size_t count, struct record_slice_cost cost)
{
    struct record_slice_cost *least = list;
    for (struct record_slice_cost *item = list; item < list + count; item++) {
        if (item->instructions && item->function == cost.function) {
            item->instructions += cost.instructions;
            return;
        }
        if (item->instructions < least->instructions)
            least = item;
    }
    if (cost.instructions > least->instructions)
        *least = cost;
}

static void keep(code_ref function, uint64_t instructions, void *unused)
{
    (void)unused;
    for (struct map *map = untold; map <= &untold[process.options.timeline ? FOR_TIMELINE : FOR_SAMPLES]; map++)
        map_put(map, function, map_get(map, function) + instructions);
}

void leading_functions_take(struct thread *thread, enum cost_reader reader, struct record_slice_cost *list,
                            size_t count)
{
    FOR_EACH_TOOL (tool, visit_recent_costs)
        contexts = tool->visit_recent_costs(thread, keep, NULL);
    struct map *map = &untold[reader];
    for (const struct map_entry *entry = map->entries; entry < map->entries + map->capacity; entry++)
        if (entry->value)
            leading_functions_add(list, count, (struct record_slice_cost){entry->key, entry->value});
    map_clear(map);
}

void leading_functions_write(enum record_type type, const void *head, size_t head_size, size_t count)
{
    const struct record_slice_cost *list = (const void *)((const char *)head + head_size);
    size_t used = 0;
    while (used < count && list[used].instructions)
        used++;
    record_append(type, head, head_size + used * sizeof *list);
}
