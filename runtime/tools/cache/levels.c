// Makes and empties the levels of a cache.
#include "runtime/tools/cache/levels.h"

#include <stdlib.h>
#include <string.h>

static struct level_shape shape_of(struct cache_geometry geometry)
{
    uint64_t sets = geometry.size / geometry.line_size / geometry.ways;
    return (struct level_shape){.sets = sets,
                                .ways = geometry.ways,
                                .line_size = geometry.line_size,
                                .reciprocal = UINT64_MAX / sets,
                                .line_bits = __builtin_ctzl(geometry.line_size)};
}

void first_level_init(struct first_level *level, struct cache_geometry geometry)
{
    level->shape = shape_of(geometry);
    size_t count = level->shape.sets * level->shape.ways;
    level->slots = aligned_alloc(sizeof *level->slots, count * sizeof *level->slots);
    if (!level->slots || count > UINT32_MAX / sizeof *level->slots)
        fatal("a first-level cache or TLB of %zu lines is too large to simulate", count);
    level->lines = xmalloc(count * sizeof *level->lines);
    level->hints = xcalloc(UINT16_MAX + 1, sizeof *level->hints);
    first_level_empty(level);
}

void first_level_empty(struct first_level *level)
{
    for (size_t i = 0; i < level->shape.sets * level->shape.ways; i++) {
        level->slots[i] = (struct slot){.base = SLOT_CLOSED};
        level->lines[i] = 0;
    }
}

void lower_level_init(struct lower_level *level, struct cache_geometry geometry)
{
    *level = (struct lower_level){.shape = shape_of(geometry)};
    lower_level_empty(level);
}

void lower_level_empty(struct lower_level *level)
{
    free(level->lines);
    level->lines = xcalloc(level->shape.sets * level->shape.ways, sizeof *level->lines);
}

ptrdiff_t lower_level_find(const struct lower_level *level, uint64_t line)
{
    const uint64_t *set = lower_level_set(level, line);
    for (size_t way = 0; way < level->shape.ways && set[way]; way++)
        if (set[way] == line)
            return set + way - level->lines;
    return -1;
}

bool lower_level_remove(struct lower_level *level, uint64_t line)
{
    ptrdiff_t index = lower_level_find(level, line);
    if (index < 0)
        return false;
    uint64_t *place = level->lines + index, *last = lower_level_set(level, line) + level->shape.ways - 1;
    memmove(place, place + 1, (last - place) * sizeof *place);
    *last = 0;
    return true;
}
