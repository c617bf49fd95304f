// A hash table from 64-bit keys to non-zero 64-bit values, empty when zeroed. It takes no lock.
#pragma once

#include "common/base.h"

struct map_entry {
    uint64_t key, value;
};

// To visit every entry, walk entries[0..capacity) and skip those whose value is 0.
struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

static inline size_t map_home(const struct map *map, uint64_t key)
{
    return ((key ^ (key >> 32)) * GOLDEN_MULTIPLIER >> 32) & (map->capacity - 1);
}

// Returns 0 for an absent key.
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
    if (!map->count)
        return 0;
    size_t slot = map_home(map, key);
    while (map->entries[slot].value && map->entries[slot].key != key)
        slot = (slot + 1) & (map->capacity - 1);
    return map->entries[slot].value;
}

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
    return (void *)map_get(map, key);
}

// Adds or replaces. `value` must not be 0.
void map_put(struct map *map, uint64_t key, uint64_t value);
void map_remove(struct map *map, uint64_t key);
// Frees the table and leaves it empty.
void map_clear(struct map *map);

uint64_t hash_bytes(const void *bytes, size_t size);
