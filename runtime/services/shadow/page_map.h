// A number for each 4 KiB of the address space, 0 at first. A long range with one number takes memory only at its two
// ends. Lookups take no lock and are lean; changes need a lock of the caller's.
#pragma once

#include "runtime/services/shadow/sparse.h"

enum { PAGE_MAP_GRANULE = 4096, PAGE_MAP_GROUP = 4 << 20 };

struct page_map {
    struct sparse pages;  // 1 + the number, or 0 where the page has that of its group
    struct sparse groups; // of PAGE_MAP_GROUP bytes
};

static inline uint64_t page_map_slot(uint64_t address, uint64_t unit)
{
    return address / unit * sizeof(uint32_t);
}

// Addresses are below SPARSE_SIZE, and numbers below UINT32_MAX.
static inline uint32_t page_map_get(const struct page_map *map, uint64_t address)
{
    uint32_t own = sparse_word(&map->pages, page_map_slot(address, PAGE_MAP_GRANULE));
    return LIKELY(own) ? own - 1 : sparse_word(&map->groups, page_map_slot(address, PAGE_MAP_GROUP));
}

// Both ends are multiples of PAGE_MAP_GRANULE.
void page_map_set(struct page_map *map, uint64_t start, uint64_t end, uint32_t number);
// The first address from `start` on that has another number, or `end`.
uint64_t page_map_run_end(const struct page_map *map, uint64_t start, uint64_t end);
