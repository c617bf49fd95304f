// Sends a reference down through the caches, by Callgrind's rules: writes allocate, and a reference that straddles
// lines is one miss if any of them misses, in which case the next level sees all of them.
#include "runtime/tools/cache/hierarchy.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/tools/cache/cache.h"
#include "runtime/tools/cache/data_lines.h"

static size_t line_count(const struct level_shape *shape)
{
    return shape->sets * shape->ways;
}

// ---- Cache use. LL hears of a line's use when the line leaves either level.

static void note_use(struct line_use *use, const struct level_shape *shape, uint64_t line, uint64_t address,
                     uint64_t size, unsigned accesses)
{
    uint64_t base = line << shape->line_bits;
    unsigned first = (max_u64(address, base) - base) >> unit_bits(shape->line_bits);
    unsigned last = (min_u64(address + size, base + shape->line_size) - 1 - base) >> unit_bits(shape->line_bits);
    use->touched |= (UINT64_MAX << first) & (UINT64_MAX >> (63 - last));
    use->accesses += accesses;
}

static void charge_use(struct line_use *use, const struct level_shape *shape, unsigned group)
{
    if (!use->loader.context)
        return;
    uint64_t used = (uint64_t)__builtin_popcountl(use->touched) << unit_bits(shape->line_bits);
    charge_event(&use->loader, group + USE_ACCESS_COST, 1000 / max_u64(use->accesses, 1));
    charge_event(&use->loader, group + USE_SPATIAL_LOSS, shape->line_size - used);
    use->loader.context = NULL;
}

static void merge_use(struct line_use *into, const struct line_use *use)
{
    into->touched |= use->touched;
    into->accesses += use->accesses;
}

static void retire_first_level_use(struct cache_thread *cache, struct line_use *use, uint64_t line)
{
    ptrdiff_t index = line ? lower_level_find(&cache->ll, line) : -1;
    if (index >= 0)
        merge_use(&cache->ll_use[index], use);
    charge_use(use, &cache->ll.shape, events.l1_use);
    use->accesses = 0;
}

static void merge_if_held(struct line_use *into, const struct first_level *level, const struct line_use *uses,
                          uint64_t line)
{
    size_t index = first_level_find(level, line);
    if (uses && level->lines[index] == line)
        merge_use(into, &uses[index]);
}

static struct line_use new_use(const struct cache_thread *cache, struct charge loader)
{
    loader.context = !cache->is_charging ? NULL : cache->late_cost ? cache->late_cost : loader.context;
    return (struct line_use){.loader = loader};
}

// Follows lower_level_touch(). `evicted` matters only after a miss.
static void reorder_ll_use(struct cache_thread *cache, struct line_use *set, size_t way, bool hit, uint64_t evicted,
                           const struct charge *charge)
{
    struct line_use use = set[way];
    if (!hit && use.loader.context) {
        merge_if_held(&use, &cache->i1, cache->i1_use, evicted);
        merge_if_held(&use, &cache->d1, cache->d1_use, evicted);
        charge_use(&use, &cache->ll.shape, events.ll_use);
    }
    memmove(set + 1, set, way * sizeof *set);
    set[0] = hit ? use : new_use(cache, *charge);
}

// ---- References

// Returns whether any line missed.
static ALWAYS_INLINE bool touch_lower(struct cache_thread *cache, struct lower_level *level, struct line_use *uses,
                                      uint64_t address, uint64_t size, const struct charge *charge)
{
    bool missed = false;
    uint64_t line = address >> level->shape.line_bits, last = (address + size - 1) >> level->shape.line_bits;
    do {
        uint64_t set = level_set(&level->shape, line);
        size_t way;
        uint64_t displaced = lower_level_touch(level, lower_level_list(level, set), line, &way);
        bool hit = displaced == line;
        if (uses)
            reorder_ll_use(cache, uses + set * level->shape.ways, way, hit, displaced, charge);
        missed |= !hit;
    } while (UNLIKELY(line++ < last));
    return missed;
}

static ALWAYS_INLINE bool touch_paged_ll(struct cache_thread *cache, uint64_t first, uint64_t last)
{
    bool missed = false;
    do
        missed |= !paged_level_use(&cache->paged_ll, first);
    while (UNLIKELY(first++ < last));
    return missed;
}

// An exclusive L2 gives up the line that the first level wants, and takes the one that it evicts.
static bool swap_with_l2(struct cache_thread *cache, uint64_t wanted, uint64_t evicted)
{
    bool missed = !lower_level_remove(&cache->l2, wanted);
    if (evicted)
        lower_level_use(&cache->l2, evicted);
    return missed;
}

static bool touch_tlb(struct cache_thread *cache, uint64_t address, uint64_t size)
{
    struct first_level *tlb = &cache->tlb;
    bool missed = false;
    for (uint64_t page = address >> tlb->shape.line_bits; page <= (address + size - 1) >> tlb->shape.line_bits;
         page++) {
        // A large page can hold address 0, and line 0 means none.
        size_t index = first_level_find(tlb, page + tlb->shape.sets);
        missed |= tlb->lines[index] != page + tlb->shape.sets;
        first_level_place(tlb, index, page + tlb->shape.sets, ++cache->tlb_time);
    }
    return missed;
}

// Most references are plain: within one line of every level, and with no L2, TLB or cache use.
static ALWAYS_INLINE bool is_plain(const struct cache_thread *cache, uint64_t address, uint64_t size)
{
    return (address ^ (address + size - 1)) < cache->plain_size;
}

static ALWAYS_INLINE void refer(struct cache_thread *cache, uint64_t address, uint64_t size, enum reference reference,
                                unsigned count, uint64_t time, struct charge charge, bool is_data, bool plain)
{
    struct first_level *level = is_data ? &cache->d1 : &cache->i1;
    struct line_use *uses = plain ? NULL : is_data ? cache->d1_use : cache->i1_use;
    bool missed = false, l2_missed = false;
    uint64_t first = address >> level->shape.line_bits,
             last = plain ? first : (address + size - 1) >> level->shape.line_bits;
    uint64_t line = first;
    do {
        size_t index = first_level_find(level, line);
        uint64_t held = level->lines[index];
        first_level_place(level, index, line, time++);
        if (!is_data)
            level->slots[index].base = line << level->shape.line_bits;
        if (is_data) {
            if (held != line)
                close_slot(cache, index);
            if (level->slots[index].base == SLOT_CLOSED)
                open_slot(cache, index, line << level->shape.line_bits);
            if (line == first && cache->is_charging)
                charge.data = !(level->slots[index].base & SLOT_SHARED)
                                  ? cache->slot_data[index]
                                  : data_cost(cache, data_map_at(cache->memo, address));
        }
        if (held != line) {
            missed = true;
            if (!plain && cache->l2_is_exclusive)
                l2_missed |= swap_with_l2(cache, line, held);
            if (uses) {
                retire_first_level_use(cache, &uses[index], held);
                uses[index] = new_use(cache, charge);
            }
        }
        if (uses)
            note_use(&uses[index], &level->shape, line, address, size, line == last ? count : 1);
    } while (UNLIKELY(line++ < last));

    charge.data[EVENT_IR + reference] += is_data;
    if (!plain && is_data && events.tlb_misses && touch_tlb(cache, address, size))
        charge_event(&charge, events.tlb_misses + reference - REFERENCE_READ, 1);
    if (!missed)
        return;
    charge_event(&charge, EVENT_L1_MISSES + reference, 1);
    if (!plain && events.l2_misses) {
        if (!(cache->l2_is_exclusive ? l2_missed : touch_lower(cache, &cache->l2, NULL, address, size, &charge)))
            return;
        charge_event(&charge, events.l2_misses + reference, 1);
    }
    if (cache->has_usual_model ? touch_paged_ll(cache, first, last)
                               : touch_lower(cache, &cache->ll, plain ? NULL : cache->ll_use, address, size, &charge))
        charge_event(&charge, EVENT_LL_MISSES + reference, 1);
}

static __attribute__((noinline)) void access_in_full(struct cache_thread *cache, const struct planned_access *access,
                                                     uint64_t address)
{
    struct charge charge = {cache->cost, instruction_cost(cache, access->cost), cache->ignored};
    enum reference reference = REFERENCE_READ + access->is_write;
    if (is_plain(cache, address, access->size) && address >= cache->lowest_address) {
        refer(cache, address, access->size, reference, 1, cache->now + access->position, charge, true, true);
    } else if (address >= cache->lowest_address) {
        refer(cache, address, access->size, reference, 1, cache->now + access->position, charge, true, false);
    } else {
        charge.context[EVENT_IR + reference]--;
        charge.instruction[EVENT_IR + reference]--;
    }
}

// Hits come here too: in a shared line, or over two lines.
void hierarchy_access(struct cache_thread *cache, const struct planned_access *access, uint64_t address)
{
    struct first_level *d1 = &cache->d1;
    uint64_t line = address >> d1->shape.line_bits, time = cache->now + access->position;
    struct cache_slot *slot = first_level_guess(d1, line), *next = first_level_guess(d1, line + 1);
    bool may_skip_hit = !events.tlb_misses && !events.l1_use;
    if (may_skip_hit && address - (slot->base - SLOT_SHARED) < access->room) {
        slot->used = time;
        count_shared(cache, slot - d1->slots, address, access->is_write, cache->is_charging);
    } else if (may_skip_hit && address - slot->base < d1->shape.line_size &&
               next->base == slot->base + d1->shape.line_size &&
               address + access->size - 1 - next->base < d1->shape.line_size) {
        slot->used = time;
        slot->accesses[access->is_write] += cache->is_charging;
        next->used = time + 1;
    } else {
        access_in_full(cache, access, address);
    }
}

static __attribute__((noinline)) void fetch_in_full(struct cache_thread *cache, const struct replay_plan *plan,
                                                    const struct planned_fetch *fetch)
{
    struct charge charge = {cache->cost, instruction_cost(cache, fetch->cost), cache->ignored};
    uint64_t address = plan->address + fetch->offset;
    uint64_t time = cache->now + (address >> cache->i1.shape.line_bits) - plan->first_line;
    refer(cache, address, fetch->size, REFERENCE_FETCH, fetch->count, time, charge, false, false);
}

// Returns whether it missed.
static ALWAYS_INLINE bool fetch_line(struct cache_thread *cache, uint64_t line, uint64_t time, size_t ways)
{
    struct first_level *i1 = &cache->i1;
    struct cache_slot *guess = first_level_guess(i1, line);
    if (guess->base == line * LINE_SIZE) {
        guess->used = time;
        return false;
    }
    size_t index = first_level_search(i1, line, ways);
    bool missed = index == SIZE_MAX;
    if (missed)
        index = first_level_victim(i1, line, ways);
    first_level_place(i1, index, line, time);
    i1->slots[index].base = line * LINE_SIZE;
    return missed;
}

// As refer() would, in a usual model.
static ALWAYS_INLINE void fetch_usually(struct cache_thread *cache, const struct replay_plan *plan, size_t ways)
{
    for (const struct planned_fetch *fetch = plan->fetches; fetch < plan->fetches + plan->fetch_count; fetch++) {
        uint64_t address = plan->address + fetch->offset;
        uint64_t first = address / LINE_SIZE, last = (address + fetch->size - 1) / LINE_SIZE;
        bool missed = false;
        for (uint64_t line = first; line <= last; line++)
            missed |= fetch_line(cache, line, cache->now + line - plan->first_line, ways);
        if (!missed)
            continue;
        struct charge charge = {cache->cost, instruction_cost(cache, fetch->cost), cache->ignored};
        charge_event(&charge, EVENT_L1_MISSES + REFERENCE_FETCH, 1);
        if (touch_paged_ll(cache, first, last))
            charge_event(&charge, EVENT_LL_MISSES + REFERENCE_FETCH, 1);
    }
}

void hierarchy_fetch(struct cache_thread *cache, const struct replay_plan *plan)
{
    if (cache->has_usual_model && cache->i1.shape.ways == 8)
        fetch_usually(cache, plan, 8);
    else if (cache->has_usual_model)
        fetch_usually(cache, plan, cache->i1.shape.ways);
    else
        for (unsigned i = 0; i < plan->fetch_count; i++)
            fetch_in_full(cache, plan, &plan->fetches[i]);
}

// ---- The whole

static void clear_uses(struct line_use **uses, const struct level_shape *shape)
{
    free(*uses);
    *uses = events.l1_use ? xcalloc(line_count(shape), sizeof **uses) : NULL;
}

static void clear_all_uses(struct cache_thread *cache)
{
    clear_uses(&cache->i1_use, &cache->i1.shape);
    clear_uses(&cache->d1_use, &cache->d1.shape);
    clear_uses(&cache->ll_use, &cache->ll.shape);
}

bool first_level_is_usual(struct cache_geometry geometry)
{
    uint64_t sets = level_shape_of(geometry).sets;
    return geometry.line_size == LINE_SIZE && sets > 1 && !(sets & (sets - 1));
}

bool cache_model_is_usual(void)
{
    struct cache_model model = cache_model();
    struct level_shape ll = level_shape_of(model.ll);
    return !model.l2.size && !model.tlb.size && !process.options.cacheuse && first_level_is_usual(model.i1) &&
           first_level_is_usual(model.d1) && ll.line_size == LINE_SIZE && ll.sets % PAGE_LINES == 0 &&
           ll.sets >= FEWEST_PAGED_SETS;
}

void hierarchy_init(struct cache_thread *cache, struct first_level_hints *hints)
{
    struct cache_model model = cache_model();
    first_level_init(&cache->i1, model.i1, hints ? hints->i1 : NULL);
    first_level_init(&cache->d1, model.d1, hints ? hints->d1 : NULL);
    cache->ll.shape = level_shape_of(model.ll);
    if (events.l2_misses)
        lower_level_init(&cache->l2, model.l2);
    if (events.tlb_misses)
        first_level_init(&cache->tlb, model.tlb, NULL);
    cache->l2_is_exclusive = model.l2_is_exclusive;
    cache->lowest_address = max_u64(model.d1.line_size, max_u64(model.l2.line_size, model.ll.line_size));
    if (!events.l2_misses && !events.tlb_misses && !events.l1_use)
        cache->plain_size = min_u64(model.ll.line_size, min_u64(model.i1.line_size, model.d1.line_size));
    cache->shared_lines = xcalloc(line_count(&cache->d1.shape), sizeof *cache->shared_lines);
    cache->ways_done = xmalloc(cache->d1.shape.sets * sizeof *cache->ways_done);
    cache->memo = xcalloc(1, sizeof *cache->memo);
    cache->slot_data = xmalloc(line_count(&cache->d1.shape) * sizeof *cache->slot_data);
    for (size_t i = 0; i < line_count(&cache->d1.shape); i++)
        cache->slot_data[i] = cache->ignored;
    cache->pages = (struct known_page *)align_up((uint64_t)xmalloc((KNOWN_PAGES + 1) * sizeof *cache->pages),
                                                 sizeof *cache->pages);
    data_lines_forget_pages(cache);
    clear_all_uses(cache);
    cache->has_usual_model = cache_model_is_usual();
    if (cache->has_usual_model)
        paged_level_init(&cache->paged_ll, model.ll);
    else
        lower_level_init(&cache->ll, model.ll);
}

void hierarchy_settle(struct cache_thread *cache)
{
    for (size_t i = 0; i < line_count(&cache->d1.shape); i++)
        close_slot(cache, i);
    if (!events.l1_use)
        return;
    for (size_t i = 0; i < line_count(&cache->i1.shape); i++)
        retire_first_level_use(cache, &cache->i1_use[i], cache->i1.lines[i]);
    for (size_t i = 0; i < line_count(&cache->d1.shape); i++)
        retire_first_level_use(cache, &cache->d1_use[i], cache->d1.lines[i]);
    for (size_t i = 0; i < line_count(&cache->ll.shape); i++)
        charge_use(&cache->ll_use[i], &cache->ll.shape, events.ll_use);
}

void hierarchy_empty(struct cache_thread *cache)
{
    hierarchy_settle(cache);
    first_level_empty(&cache->i1);
    first_level_empty(&cache->d1);
    first_level_empty(&cache->tlb);
    lower_level_empty(&cache->l2);
    lower_level_empty(&cache->ll);
    paged_level_empty(&cache->paged_ll);
    data_lines_forget_pages(cache);
    clear_all_uses(cache);
}

void cache_move_late_costs(struct cache_thread *cache, uint64_t *(*moved)(uint64_t *cost, void *context), void *context)
{
    const struct {
        struct line_use *uses;
        const struct level_shape *shape;
    } levels[] = {
        {cache->i1_use, &cache->i1.shape}, {cache->d1_use, &cache->d1.shape}, {cache->ll_use, &cache->ll.shape}};
    for (size_t level = 0; level < COUNT_OF(levels); level++) {
        for (size_t i = 0; levels[level].uses && i < line_count(levels[level].shape); i++) {
            struct charge *loader = &levels[level].uses[i].loader;
            if (loader->context)
                loader->context = moved(loader->context, context);
        }
    }
}
