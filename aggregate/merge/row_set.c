// Merging looks up every row of every record. Ranks mostly list the same rows in the same order, so the row after the
// previous one is tried first, which needs no hash and misses no cache.
#include "aggregate/merge/row_set.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 64 };

static uint64_t word_at(const void *row, size_t index)
{
    uint64_t word = 0;
    memcpy(&word, (const uint64_t *)row + index, sizeof word);
    return word;
}

static bool is_at(const struct row_set *set, size_t number, const void *row)
{
    for (size_t i = 0; i < set->words; i++)
        if (set->rows[number * set->words + i] != word_at(row, i))
            return false;
    return true;
}

static size_t home(const struct row_set *set, const void *row)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < set->words; i++)
        hash = ((hash ^ hash >> 29) + word_at(row, i)) * GOLDEN_MULTIPLIER;
    return hash >> (__builtin_clzll(set->capacity));
}

static size_t next_slot(const struct row_set *set, size_t slot)
{
    return (slot + 1) & (2 * set->capacity - 1);
}

static void grow(struct row_set *set)
{
    if (set->capacity > UINT32_MAX / 4)
        fatal("the run has too many rows to merge");
    set->capacity = set->capacity ? 4 * set->capacity : FIRST_CAPACITY;
    set->rows = xrealloc(set->rows, set->capacity * set->words * sizeof *set->rows);
    free(set->slots);
    set->slots = xcalloc(2 * set->capacity, sizeof *set->slots);
    for (size_t number = 0; number < set->count; number++) {
        size_t slot = home(set, row_set_at(set, number));
        while (set->slots[slot])
            slot = next_slot(set, slot);
        set->slots[slot] = number + 1;
    }
}

size_t row_set_add(struct row_set *set, const void *row)
{
    if (set->expected < set->count && is_at(set, set->expected, row))
        return set->expected++;
    if (set->count == set->capacity)
        grow(set);
    size_t slot = home(set, row);
    while (set->slots[slot] && !is_at(set, set->slots[slot] - 1, row))
        slot = next_slot(set, slot);
    if (!set->slots[slot]) {
        memcpy(set->rows + set->count * set->words, row, set->words * sizeof *set->rows);
        set->slots[slot] = ++set->count;
    }
    set->expected = set->slots[slot];
    return set->expected - 1;
}

void row_set_free(struct row_set *set)
{
    free(set->rows);
    free(set->slots);
}
