// Makes and empties the levels of a cache.
#include "runtime/tools/cache/levels.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct level_shape level_shape_of(struct cache_geometry geometry)
{
    uint64_t sets = geometry.size / geometry.line_size / geometry.ways;
    return (struct level_shape){.sets = sets,
                                .ways = geometry.ways,
                                .line_size = geometry.line_size,
                                .reciprocal = UINT64_MAX / sets,
                                .line_bits = __builtin_ctzl(geometry.line_size)};
}

void first_level_init(struct first_level *level, struct cache_geometry geometry, struct cache_slot **hints)
{
    level->shape = level_shape_of(geometry);
    size_t count = level->shape.sets * level->shape.ways;
    level->slots = aligned_alloc(sizeof *level->slots, count * sizeof *level->slots);
    if (!level->slots)
        fatal("a first-level cache or TLB of %zu lines is too large to simulate", count);
    level->lines = xmalloc(count * sizeof *level->lines);
    level->hints = hints ? hints : xmalloc(HINT_COUNT * sizeof(struct cache_slot *));
    first_level_forget_hints(level);
    first_level_empty(level);
}

void first_level_forget_hints(struct first_level *level)
{
    for (size_t i = 0; i < HINT_COUNT; i++)
        level->hints[i] = level->slots;
}

void first_level_empty(struct first_level *level)
{
    for (size_t i = 0; i < level->shape.sets * level->shape.ways; i++) {
        level->slots[i] = (struct cache_slot){.base = SLOT_CLOSED};
        level->lines[i] = 0;
    }
}

void *level_memory_map(size_t size)
{
    void *memory = mmap(NULL, size + HUGE_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        fatal("cannot map %zu bytes for a simulated cache: %m", size);
    memory = (void *)align_up((uint64_t)memory, HUGE_PAGE_SIZE);
    madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

void level_memory_clear(void *memory, size_t size)
{
    // The program may have locked its memory.
    if (memory && madvise(memory, size, MADV_DONTNEED))
        memset(memory, 0, size);
}

static size_t lower_level_size(const struct lower_level *level)
{
    return align_up(level->shape.sets, INTERLEAVED_SETS) * level->shape.ways * sizeof *level->lines;
}

void lower_level_init(struct lower_level *level, struct cache_geometry geometry)
{
    *level = (struct lower_level){.shape = level_shape_of(geometry)};
    level->lines = level_memory_map(lower_level_size(level));
}

void lower_level_empty(struct lower_level *level)
{
    level_memory_clear(level->lines, lower_level_size(level));
}

ptrdiff_t lower_level_find(const struct lower_level *level, uint64_t line)
{
    uint64_t set = level_set(&level->shape, line);
    const uint64_t *list = lower_level_list(level, set);
    for (size_t way = 0; way < level->shape.ways && list[way * INTERLEAVED_SETS]; way++)
        if (list[way * INTERLEAVED_SETS] == line)
            return (ptrdiff_t)(set * level->shape.ways + way);
    return -1;
}

bool lower_level_remove(struct lower_level *level, uint64_t line)
{
    ptrdiff_t index = lower_level_find(level, line);
    if (index < 0)
        return false;
    const size_t ways = level->shape.ways;
    uint64_t *list = lower_level_list(level, index / ways);
    for (size_t way = index % ways; way < ways; way++)
        list[way * INTERLEAVED_SETS] = way + 1 < ways ? list[(way + 1) * INTERLEAVED_SETS] : 0;
    return true;
}
