// The origins of the values in memory, in a table with a word for each byte.
#include "runtime/services/shadow/value_origins.h"

#include "runtime/services/shadow/sparse.h"

#define REACH (SPARSE_SIZE / sizeof(stack_id))

static struct sparse origins;

stack_id value_origin(uint64_t address)
{
    return address < REACH ? sparse_word(&origins, address * sizeof(stack_id)) : 0;
}

void value_origins_set(uint64_t start, uint64_t size, stack_id origin)
{
    if (start < REACH)
        sparse_fill(&origins, start * sizeof origin, (start + min_u64(size, REACH - start)) * sizeof origin, origin);
}

void value_origins_copy(uint64_t to, uint64_t from, uint64_t size)
{
    bool backwards = to - from < size;
    for (uint64_t i = 0; i < size; i++) {
        uint64_t offset = backwards ? size - 1 - i : i;
        if (to + offset < REACH)
            sparse_set_word(&origins, (to + offset) * sizeof(stack_id), value_origin(from + offset));
    }
}
