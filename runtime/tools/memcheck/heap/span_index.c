// Finds a span by its id or by an address, with no lock. Lookups are lean.
#include "runtime/tools/memcheck/heap/span_index.h"

#include "runtime/core/space.h"
#include "runtime/services/shadow/page_map.h"

enum { PAGE_OF_IDS = 1 << 14 };

static struct page_map ids_by_page;
static struct span **spans_by_id[GUEST_WINDOW_END / SMALLEST_LONE_SLOT / PAGE_OF_IDS + 1];
static uint32_t last_id;
static uint64_t lowest = SPARSE_SIZE, highest; // of all that spans have ever covered

struct span *span_by_id(uint32_t id)
{
    return id <= __atomic_load_n(&last_id, __ATOMIC_ACQUIRE) && id ? spans_by_id[id / PAGE_OF_IDS][id % PAGE_OF_IDS]
                                                                   : NULL;
}

struct span *span_at(uint64_t address)
{
    // Most of the registers that a call into MPI is given hold no heap address.
    if (address < __atomic_load_n(&lowest, __ATOMIC_RELAXED) || address >= __atomic_load_n(&highest, __ATOMIC_RELAXED))
        return NULL;
    return span_by_id(page_map_get(&ids_by_page, address));
}

void span_index_add(struct span *span)
{
    span->id = last_id + 1;
    struct span ***page = &spans_by_id[span->id / PAGE_OF_IDS];
    if (!*page)
        *page = xcalloc(PAGE_OF_IDS, sizeof(struct span *));
    (*page)[span->id % PAGE_OF_IDS] = span;
    __atomic_store_n(&last_id, span->id, __ATOMIC_RELEASE);
}

void span_index_set(uint64_t start, uint64_t size, uint32_t id)
{
    __atomic_store_n(&lowest, min_u64(lowest, start), __ATOMIC_RELAXED);
    __atomic_store_n(&highest, max_u64(highest, start + size), __ATOMIC_RELAXED);
    page_map_set(&ids_by_page, start, start + size, id);
}
