// Open addressing with linear probing. Removal shifts entries back, so there are no tombstones.
#include "common/containers/map.h"

#include <stdlib.h>

static struct map_entry *slot_for(const struct map *map, uint64_t key)
{
    size_t slot = map_home(map, key);
    while (map->entries[slot].value && map->entries[slot].key != key)
        slot = (slot + 1) & (map->capacity - 1);
    return &map->entries[slot];
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->entries = xcalloc_table(map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].value)
            *slot_for(map, old.entries[i].key) = old.entries[i];
    free(old.entries);
}

void map_put(struct map *map, uint64_t key, uint64_t value)
{
    if (map->count * 3 >= map->capacity * 2)
        grow(map);
    struct map_entry *entry = slot_for(map, key);
    map->count += !entry->value;
    *entry = (struct map_entry){key, value};
}

void map_remove(struct map *map, uint64_t key)
{
    if (!map_get(map, key))
        return;
    size_t mask = map->capacity - 1;
    size_t hole = slot_for(map, key) - map->entries;
    for (size_t next = (hole + 1) & mask; map->entries[next].value; next = (next + 1) & mask) {
        size_t displacement = (next - map_home(map, map->entries[next].key)) & mask;
        if (displacement >= ((next - hole) & mask)) {
            map->entries[hole] = map->entries[next];
            hole = next;
        }
    }
    map->entries[hole].value = 0;
    map->count--;
}

void map_clear(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

// FNV-1a.
uint64_t hash_bytes(const void *bytes, size_t size)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    return hash;
}
