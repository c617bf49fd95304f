// A radix tree over the address space, in which any entry may give one id to all that it covers. Nodes are never
// freed, and only those of pages are used again, so readers need no lock. A module's symbols are sorted when its data
// is first touched.
#include "runtime/tools/cache/data_map.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "common/containers/map.h"
#include "runtime/core/lock.h"

enum {
    GRANULE_BITS = DATA_GRANULE_BITS,
    PAGE_BITS = DATA_PAGE_BITS,
    FANOUT_BITS = 12,
    TOP_SHIFT = PAGE_BITS + 2 * FANOUT_BITS,
    ADDRESS_BITS = TOP_SHIFT + FANOUT_BITS,
    FANOUT = 1 << FANOUT_BITS,
    GRANULES = 1 << (PAGE_BITS - GRANULE_BITS),
    // A granule holds 16 bits, so the heap sites that come after that many ids share this one.
    DATA_ID_ANY_HEAP = DATA_ID_MODULE + 1,
    MAX_GRANULE_ID = UINT16_MAX,
};

// Twice an id; or 1 more than the address of the next level, which is entries, or for a page its granules.
typedef _Atomic uint64_t entry;
typedef _Atomic uint16_t granule;

struct global {
    uint64_t start, end;
    data_id id; // 0 until it is touched
};

struct globals {
    VECTOR(struct global) sorted;
};

static entry root[FANOUT];
static atomic_uint_fast64_t unloads;

static struct lock lock = LOCK_INITIALIZER(LOCK_DATA_MAP);
static VECTOR(struct data_description) descriptions; // of the ids after DATA_ID_ANY_HEAP
static VECTOR(granule *) spare_pages;
static struct map heap_sites, globals_by_module;

#define LOAD(place) atomic_load_explicit(place, memory_order_acquire)
#define STORE(place, value) atomic_store_explicit(place, value, memory_order_release)

static uint64_t entry_of(data_id id)
{
    return (uint64_t)id << 1;
}

static void *node_of(uint64_t value)
{
    return value & 1 ? (void *)(value - 1) : NULL;
}

static data_id new_id(enum data_kind kind, code_ref place)
{
    *VECTOR_PUSH(&descriptions) = (struct data_description){kind, place};
    return DATA_ID_ANY_HEAP + descriptions.count;
}

data_id data_map_heap_site(code_ref site)
{
    lock_acquire(&lock);
    data_id id = map_get(&heap_sites, site);
    if (!id) {
        id = DATA_ID_ANY_HEAP + descriptions.count < MAX_GRANULE_ID ? new_id(DATA_HEAP, site) : DATA_ID_ANY_HEAP;
        map_put(&heap_sites, site, id);
    }
    lock_release(&lock);
    return id;
}

struct data_description data_map_describe(data_id id)
{
    static const enum data_kind kinds[] = {
        [DATA_ID_OTHER] = DATA_OTHER, [DATA_ID_STACK] = DATA_STACK, [DATA_ID_ANY_HEAP] = DATA_HEAP};
    if (id <= DATA_ID_ANY_HEAP)
        return (struct data_description){kinds[id], 0};
    lock_acquire(&lock);
    struct data_description description = descriptions.items[id - DATA_ID_ANY_HEAP - 1];
    lock_release(&lock);
    return description;
}

// ---- The tree

static void *split(entry *place, unsigned shift)
{
    uint64_t value = LOAD(place);
    void *node = shift == PAGE_BITS && spare_pages.count
                     ? spare_pages.items[--spare_pages.count]
                     : xmalloc(shift == PAGE_BITS ? GRANULES * sizeof(granule) : FANOUT * sizeof(entry));
    for (size_t i = 0; shift == PAGE_BITS && i < GRANULES; i++)
        atomic_init((granule *)node + i, value >> 1);
    for (size_t i = 0; shift != PAGE_BITS && i < FANOUT; i++)
        atomic_init((entry *)node + i, value);
    STORE(place, (uint64_t)node + 1);
    return node;
}

// Each of `entries` covers 2^shift bytes. `first` and `last` are offsets from the start of them all.
static void paint(entry *entries, unsigned shift, uint64_t first, uint64_t last, data_id id)
{
    uint64_t mask = (1ULL << shift) - 1;
    for (uint64_t index = first >> shift; index <= last >> shift; index++) {
        uint64_t from = index == first >> shift ? first & mask : 0, to = index == last >> shift ? last & mask : mask;
        uint64_t value = LOAD(&entries[index]);
        void *node = node_of(value);
        if (value == entry_of(id) || (to - from == mask && (!node || shift == PAGE_BITS))) {
            STORE(&entries[index], entry_of(id));
            if (node)
                *VECTOR_PUSH(&spare_pages) = node;
            continue;
        }
        node = node ? node : split(&entries[index], shift);
        if (shift != PAGE_BITS)
            paint(node, shift - FANOUT_BITS, from, to, id);
        else
            for (uint64_t i = from >> GRANULE_BITS; i <= to >> GRANULE_BITS; i++)
                STORE((granule *)node + i, id);
    }
}

void data_map_set(uint64_t start, uint64_t size, data_id id)
{
    if (!size || start >> ADDRESS_BITS || size > (1ULL << ADDRESS_BITS) - start)
        return;
    lock_acquire(&lock);
    paint(root, TOP_SHIFT, start, start + size - 1, id);
    lock_release(&lock);
}

// The entry for the page around an address.
static inline struct data_stamp page_entry(uint64_t address)
{
    const entry *place = &root[(address >> TOP_SHIFT) % FANOUT];
    uint64_t value = LOAD(place);
    for (unsigned shift = TOP_SHIFT - FANOUT_BITS; shift >= PAGE_BITS && value & 1; shift -= FANOUT_BITS) {
        place = (entry *)(value - 1) + (address >> shift) % FANOUT;
        value = LOAD(place);
    }
    return (struct data_stamp){place, value};
}

static inline data_id painted_at(uint64_t page, uint64_t address)
{
    return page & 1 ? LOAD((granule *)(page - 1) + (address >> GRANULE_BITS) % GRANULES) : page >> 1;
}

// ---- Globals

static void add_global(const struct symbol *symbol, void *context)
{
    struct globals *globals = context;
    if ((symbol->type == STT_OBJECT || symbol->type == STT_COMMON) && symbol->size)
        *VECTOR_PUSH(&globals->sorted) = (struct global){symbol->address, symbol->address + symbol->size, 0};
}

static int by_start_then_size(const void *left, const void *right)
{
    const struct global *a = left, *b = right;
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start) : (a->end < b->end) - (a->end > b->end);
}

static struct globals *globals_of(const struct module *module)
{
    struct globals *globals = map_get_pointer(&globals_by_module, module->id);
    if (globals)
        return globals;
    globals = xcalloc(1, sizeof *globals);
    map_put(&globals_by_module, module->id, (uint64_t)globals);
    module_visit_symbols(module, add_global, globals);
    struct global *items = globals->sorted.items;
    if (!items)
        return globals;
    qsort(items, globals->sorted.count, sizeof *items, by_start_then_size);
    // Aliases, and symbols inside others, give way to the first.
    size_t kept = 1;
    for (size_t i = 1; i < globals->sorted.count; i++)
        if (items[i].start >= items[kept - 1].end)
            items[kept++] = items[i];
    globals->sorted.count = kept;
    return globals;
}

// The symbol, or the gap between two, around the address.
static struct data_range find_global(uint64_t address)
{
    const struct module *module = module_at(address);
    if (!module)
        return (struct data_range){address, 1, DATA_ID_OTHER};
    lock_acquire(&lock);
    const struct globals *globals = globals_of(module);
    struct global *items = globals->sorted.items;
    size_t low = 0, high = globals->sorted.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    uint64_t start = low ? items[low - 1].end : module->start;
    uint64_t end = low < globals->sorted.count ? items[low].start : module->end;
    struct data_range range = {start, end - start, DATA_ID_OTHER};
    if (end <= address) {
        struct global *global = &items[low];
        if (!global->id)
            global->id = new_id(DATA_GLOBAL, code_ref_make(module->id, global->start - module->bias));
        range = (struct data_range){global->start, global->end - global->start, global->id};
    }
    lock_release(&lock);
    return range;
}

static COLD void recall_global(struct data_memo *memo, struct data_range *range, uint64_t address)
{
    for (size_t i = 0; memo->unloads == LOAD(&unloads) && i < COUNT_OF(memo->long_ranges); i++) {
        if (address - memo->long_ranges[i].start < memo->long_ranges[i].size) {
            *range = memo->long_ranges[i];
            return;
        }
    }
    uint64_t saved = libc_enter(&memo->gate);
    if (memo->unloads != LOAD(&unloads)) {
        memo->unloads = unloads;
        memset(memo->ranges, 0, sizeof memo->ranges);
        memset(memo->long_ranges, 0, sizeof memo->long_ranges);
    }
    *range = find_global(address);
    if (range->size >= 1 << PAGE_BITS)
        memo->long_ranges[memo->long_count++ % COUNT_OF(memo->long_ranges)] = *range;
    libc_leave(&memo->gate, saved);
}

static const struct data_range *global_at(struct data_memo *memo, uint64_t address)
{
    struct data_range *range = &memo->ranges[(address / 4 ^ address >> PAGE_BITS) % COUNT_OF(memo->ranges)];
    if (UNLIKELY(address - range->start >= range->size || memo->unloads != LOAD(&unloads)))
        recall_global(memo, range, address);
    return range;
}

void data_map_module_unloaded(const struct module *module)
{
    data_map_set(module->start, module->end - module->start, DATA_ID_OTHER);
    unloads++;
}

data_id data_map_at(struct data_memo *memo, uint64_t address)
{
    data_id id = painted_at(page_entry(address).value, address);
    return id == DATA_ID_MODULE ? global_at(memo, address)->id : id;
}

bool data_map_page(struct data_memo *memo, uint64_t address, struct data_stamp *stamp, data_id *id)
{
    *stamp = page_entry(address);
    return !node_of(stamp->value) &&
           data_map_line(memo, *stamp, align_down(address, 1 << PAGE_BITS), 1 << PAGE_BITS, id);
}

bool data_map_line(struct data_memo *memo, struct data_stamp stamp, uint64_t start, uint64_t size, data_id *id)
{
    if (size > 1 << PAGE_BITS)
        return false;
    uint64_t page = stamp.value;
    data_id owner = painted_at(page, start);
    for (uint64_t at = start + (1 << GRANULE_BITS); page & 1 && at < start + size; at += 1 << GRANULE_BITS) {
        data_id other = painted_at(page, at);
        if (other && owner && other != owner)
            return false;
        owner |= other;
    }
    *id = owner;
    if (owner != DATA_ID_MODULE)
        return true;
    const struct data_range *range = global_at(memo, start);
    *id = range->id;
    return start + size <= range->start + range->size;
}
