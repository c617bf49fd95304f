// Deals with the commonest accesses that D1's hints do not settle, when lines are 64 bytes and no option needs more.
// Each function either does all the work, or passes the access on before it has changed anything. So none has to keep
// its values across a call.
#include "runtime/tools/cache/shortcuts.h"

enum { LINE_BITS = 6, LINE_SIZE = 1 << LINE_BITS, PAGE_LINES = 1 << (DATA_PAGE_BITS - LINE_BITS) };

// The line is in D1, but its hint leads elsewhere or its slot is closed.
static __attribute__((noinline)) void access_unhinted(struct cache_thread *cache, const struct planned_access *access,
                                                      uint64_t address)
{
    size_t index = first_level_find(&cache->d1, address >> LINE_BITS);
    struct slot *slot = &cache->d1.slots[index];
    if (address - slot->base >= access->room) {
        hierarchy_access(cache, access, address);
        return;
    }
    first_level_place(&cache->d1, index, address >> LINE_BITS, cache->now + access->position);
    slot->accesses[access->is_write]++;
}

static ALWAYS_INLINE bool misses_ll(const struct cache_thread *cache, const struct known_page *page, uint64_t line)
{
    size_t ways = cache->ll.shape.ways, way;
    uint64_t *list = page->ll_lists + align_down(line % PAGE_LINES, INTERLEAVED_SETS) * ways + line % INTERLEAVED_SETS;
    // A stream soon comes to the lists after these.
    __builtin_prefetch(list + 3 * (INTERLEAVED_SETS * ways) + line % 2 * 8, 1);
    return lower_level_touch(&cache->ll, list, line, &way) != line;
}

// If it `straddles` two lines of a page, the first is open and hinted at, and the second is the one that may be
// missing.
static ALWAYS_INLINE void miss(struct cache_thread *cache, const struct planned_access *access, uint64_t address,
                               bool straddles, size_t ways)
{
    struct first_level *d1 = &cache->d1;
    const uint64_t line = (address >> LINE_BITS) + straddles;
    const size_t first = (line & (d1->shape.sets - 1)) * ways;
    const uint64_t *lines = d1->lines + first;
#pragma GCC unroll 16
    for (size_t way = 0; way < ways; way++) {
        if (UNLIKELY(lines[way] == line)) {
            access_unhinted(cache, access, address);
            return;
        }
    }
    const struct known_page *page = &cache->pages[line / PAGE_LINES % KNOWN_PAGES];
    struct slot *before = first_level_guess(d1, line - 1);
    uint64_t *data = page->cost;
    if (UNLIKELY(page->number != line / PAGE_LINES || !data || !data_stamp_holds(page->stamp) ||
                 (straddles && cache->slot_data[before - d1->slots] != data))) {
        hierarchy_access(cache, access, address);
        return;
    }
    const size_t index = first_level_oldest(d1, first, ways);
    struct slot *slot = &d1->slots[index];
    if (UNLIKELY(d1->watches[index] || slot->base & SLOT_SHARED)) {
        hierarchy_access(cache, access, address);
        return;
    }

    uint64_t *evicted = cache->slot_data[index], time = cache->now + access->position;
    cache->slot_data[index] = data;
    if (straddles)
        before->used = time++;
    d1->hints[line % HINT_COUNT] = slot;
    d1->lines[index] = line;
    slot->used = time;
    slot->base = line << LINE_BITS;
    evicted[EVENT_DR] += slot->accesses[0];
    slot->accesses[0] = 0;
    evicted[EVENT_DW] += slot->accesses[1];
    slot->accesses[1] = 0;

    const size_t kind = access->is_write;
    const struct charge charge = {cache->cost + kind, access->cost + kind, data + kind};
    charge.data[EVENT_DR]++;
    charge_event(&charge, EVENT_L1_MISSES + REFERENCE_READ, 1);
    bool first_missed = straddles && misses_ll(cache, page, line - 1);
    if (UNLIKELY(misses_ll(cache, page, line) || first_missed))
        charge_event(&charge, EVENT_LL_MISSES + REFERENCE_READ, 1);
}

static ALWAYS_INLINE void sort_out(struct cache_thread *cache, const struct planned_access *access, uint64_t address,
                                   access_function *first_misses, access_function *second_misses)
{
    const uint64_t line = address >> LINE_BITS, offset = address % LINE_SIZE;
    struct slot *slot = first_level_guess(&cache->d1, line), *next;
    if (LIKELY(offset < access->room)) {
        if (LIKELY(slot->base != address - offset + SLOT_SHARED)) {
            (line ? first_misses : hierarchy_access)(cache, access, address);
            return;
        }
        slot->used = cache->now + access->position;
        count_shared(cache, slot - cache->d1.slots, offset, access->is_write, 1);
    } else if (slot->base != address - offset || offset + access->size > 2ULL * LINE_SIZE) {
        hierarchy_access(cache, access, address);
    } else if ((next = first_level_guess(&cache->d1, line + 1))->base != slot->base + LINE_SIZE) {
        ((line + 1) % PAGE_LINES ? second_misses : hierarchy_access)(cache, access, address);
    } else {
        slot->used = cache->now + access->position;
        slot->accesses[access->is_write]++;
        next->used = slot->used + 1;
    }
}

#define DEFINE_SHORTCUT(name, ways)                                                                                    \
    static __attribute__((noinline)) void name##_first_misses(struct cache_thread *cache,                              \
                                                              const struct planned_access *access, uint64_t address)   \
    {                                                                                                                  \
        miss(cache, access, address, false, ways);                                                                     \
    }                                                                                                                  \
    static __attribute__((noinline)) void name##_second_misses(struct cache_thread *cache,                             \
                                                               const struct planned_access *access, uint64_t address)  \
    {                                                                                                                  \
        miss(cache, access, address, true, ways);                                                                      \
    }                                                                                                                  \
    static void name(struct cache_thread *cache, const struct planned_access *access, uint64_t address)                \
    {                                                                                                                  \
        sort_out(cache, access, address, name##_first_misses, name##_second_misses);                                   \
    }

DEFINE_SHORTCUT(with_8_ways, 8)
DEFINE_SHORTCUT(with_12_ways, 12)
DEFINE_SHORTCUT(with_any_ways, cache->d1.shape.ways)

access_function *shortcuts_choose(const struct cache_thread *cache)
{
    const struct level_shape *d1 = &cache->d1.shape, *ll = &cache->ll.shape;
    // Neighbouring lines must fall in different sets of D1, and a page's lines in neighbouring sets of LL.
    if (!cache->plain_size || d1->line_bits != LINE_BITS || ll->line_bits != LINE_BITS || d1->sets < 2 ||
        d1->sets & (d1->sets - 1) || ll->sets % PAGE_LINES)
        return hierarchy_access;
    return d1->ways == 8 ? with_8_ways : d1->ways == 12 ? with_12_ways : with_any_ways;
}
