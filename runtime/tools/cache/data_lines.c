// Opens and closes D1's slots, and remembers the pages that belong to one data structure.
#include "runtime/tools/cache/data_lines.h"

uint64_t *new_data_cost(struct cache_thread *cache, data_id id)
{
    uint64_t saved = libc_enter(&cache->memo->gate);
    while (cache->data.count <= id)
        *VECTOR_PUSH(&cache->data) = NULL;
    cache->data.items[id] = arena_alloc(&cache->arena, events.count * sizeof(uint64_t));
    libc_leave(&cache->memo->gate, saved);
    return cache->data.items[id];
}

void flush_shared_line(struct cache_thread *cache, size_t index, uint64_t base)
{
    struct shared_line *shared = &cache->shared_lines[index];
    for (; shared->starts; shared->starts &= shared->starts - 1) {
        unsigned unit = __builtin_ctzl(shared->starts);
        uint64_t address = base + (unit << unit_bits(cache->d1.shape.line_bits));
        uint64_t *cost = data_cost(cache, data_map_at(cache->memo, address)), *accesses = shared->accesses[unit];
        cost[EVENT_DR] += accesses[0];
        cost[EVENT_DW] += accesses[1];
        accesses[0] = accesses[1] = 0;
    }
}

static ALWAYS_INLINE const struct known_page *page_of(struct cache_thread *cache, uint64_t base)
{
    uint64_t number = base >> DATA_PAGE_BITS;
    struct known_page *page = &cache->pages[number % KNOWN_PAGES];
    data_id id;
    if (page->number != number || !data_stamp_holds(page->stamp)) {
        *page = (struct known_page){.number = number};
        if (cache->has_usual_model)
            page->in_ll = paged_level_place(&cache->paged_ll, number);
        if (data_map_page(cache->memo, base, &page->stamp, &id) && cache->d1.shape.line_bits <= DATA_PAGE_BITS)
            page->cost = page->line_cost = data_cost(cache, id);
    }
    return page;
}

// NULL for a shared line.
static ALWAYS_INLINE uint64_t *line_owner(struct cache_thread *cache, const struct known_page *page, uint64_t base)
{
    data_id id;
    if (page->cost)
        return page->cost;
    return data_map_line(cache->memo, page->stamp, base, cache->d1.shape.line_size, &id) ? data_cost(cache, id) : NULL;
}

void open_slot(struct cache_thread *cache, size_t index, uint64_t base)
{
    uint64_t *owner = line_owner(cache, page_of(cache, base), base);
    if (owner)
        cache->slot_data[index] = owner;
    else
        cache->d1.slots[index].shared_counts = (uint64_t)cache->shared_lines[index].accesses / 4;
    cache->d1.slots[index].base = owner ? base : base | SLOT_SHARED;
}

uint64_t *data_lines_owner(struct cache_thread *cache, uint64_t first, uint64_t *last)
{
    const bool rises = *last >= first;
    uint64_t *owner = NULL;
    for (uint64_t line = first; rises ? line <= *last : line >= *last; line += rises ? 1 : -1) {
        const struct known_page *page = page_of(cache, line << USUAL_LINE_BITS);
        uint64_t *own = line_owner(cache, page, line << USUAL_LINE_BITS);
        if (!own || (owner && own != owner)) {
            *last = rises ? line - 1 : line + 1;
            break;
        }
        owner = own;
        if (page->cost)
            line = rises ? line | (PAGE_LINES - 1) : max_u64(align_down(line, PAGE_LINES), 1);
    }
    return owner;
}

void data_lines_forget_pages(struct cache_thread *cache)
{
    for (size_t i = 0; i < KNOWN_PAGES; i++)
        cache->pages[i] = (struct known_page){.number = UINT64_MAX};
}

void data_lines_add_hits(struct cache_thread *cache, const struct planned_access *access, uint64_t address,
                         uint64_t count, uint64_t time)
{
    struct first_level *d1 = &cache->d1;
    const unsigned bits = d1->shape.line_bits;
    size_t index = first_level_find(d1, address >> bits);
    if (d1->slots[index].base & SLOT_SHARED)
        count_shared(cache, index, address, access->is_write, count);
    else
        d1->slots[index].accesses[access->is_write] += count;
    for (uint64_t line = address >> bits; time && line <= (address + access->size - 1) >> bits; line++, time++) {
        struct cache_slot *slot = &d1->slots[first_level_find(d1, line)];
        slot->used = max_u64(slot->used, time);
    }
}

void data_lines_flush(struct cache_thread *cache)
{
    for (size_t i = 0; i < cache->d1.shape.sets * cache->d1.shape.ways; i++)
        flush_slot(cache, i);
}

void data_lines_close(struct cache_thread *cache, uint64_t start, uint64_t size)
{
    struct first_level *d1 = &cache->d1;
    uint64_t first = start >> d1->shape.line_bits, last = (start + size - 1) >> d1->shape.line_bits;
    bool is_small = last - first < d1->shape.sets;
    for (size_t i = 0; i < (is_small ? last - first + 1 : d1->shape.sets * d1->shape.ways); i++) {
        size_t index = is_small ? first_level_find(d1, first + i) : i;
        if (d1->lines[index] >= first && d1->lines[index] <= last)
            close_slot(cache, index);
    }
}
