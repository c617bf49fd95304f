// Costs by key.
#include "runtime/services/costs/cost_table.h"

uint64_t *cost_table_row(struct cost_table *table, uint64_t key)
{
    uint64_t *row = map_get_pointer(&table->rows, key);
    if (!row) {
        row = arena_alloc(&table->arena, events.count * sizeof *row);
        map_put(&table->rows, key, (uint64_t)row);
    }
    return row;
}

void cost_table_zero(struct cost_table *table)
{
    for (size_t i = 0; i < table->rows.capacity; i++)
        if (table->rows.entries[i].value)
            cost_clear((uint64_t *)table->rows.entries[i].value);
}
