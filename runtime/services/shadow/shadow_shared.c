// Maps shadow memory from a shared file, and keeps the ends of the range in step.
#include "runtime/services/shadow/shadow_shared.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// In the file, a byte of an edge is SHADOW_UNDEFINED or 0. The two copies are as they were last seen, so that only
// changes are passed on.
struct edge {
    uint64_t start, size;
    uint8_t *in_file, *own_copy, *file_copy;
};

struct shared_shadow {
    uint8_t *file;
    uint64_t file_size;
    uint64_t first, last; // the whole pages, as shadow addresses
    struct edge edges[2];
};

static struct edge edge_of(uint8_t *in_file, uint64_t shadow_start, uint64_t shadow_end)
{
    uint64_t size = shadow_end - shadow_start;
    return (struct edge){shadow_start - SHADOW_OFFSET, size, in_file, xcalloc(size + 1, 1), xcalloc(size + 1, 1)};
}

static bool map_middle(const struct shared_shadow *shared, int flags, int file, uint64_t offset)
{
    return shared->first == shared->last ||
           mmap((void *)shared->first, shared->last - shared->first, PROT_READ | PROT_WRITE,
                flags | MAP_FIXED | MAP_NORESERVE, file, (off_t)offset) != MAP_FAILED;
}

struct shared_shadow *shadow_share(uint64_t start, uint64_t size, int file)
{
    uint64_t page = process.page_size, low = start + SHADOW_OFFSET, high = low + size, base = align_down(low, page);
    struct shared_shadow shared = {.file_size = align_up(high, page) - base,
                                   .first = min_u64(align_up(low, page), high)};
    shared.last = max_u64(align_down(high, page), shared.first);
    if (ftruncate(file, (off_t)shared.file_size) != 0)
        return NULL;
    shared.file = mmap(NULL, shared.file_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file, 0);
    if (shared.file == MAP_FAILED)
        return NULL;
    shadow_define(start, shared.first - low);
    shadow_define(shared.last - SHADOW_OFFSET, high - shared.last);
    if (!map_middle(&shared, MAP_SHARED, file, shared.first - base)) {
        munmap(shared.file, shared.file_size);
        return NULL;
    }
    page_set_shared(start, start + size, true);
    shared.edges[0] = edge_of(shared.file + (low - base), low, shared.first);
    shared.edges[1] = edge_of(shared.file + (shared.last - base), shared.last, high);
    return memcpy(xmalloc(sizeof shared), &shared, sizeof shared);
}

void shadow_unshare(struct shared_shadow *shared)
{
    if (!map_middle(shared, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))
        fatal("no room for the shadow of a shared window");
    page_set_shared(shared->edges[0].start, shared->edges[1].start + shared->edges[1].size, false);
    munmap(shared->file, shared->file_size);
    for (size_t i = 0; i < COUNT_OF(shared->edges); i++) {
        free(shared->edges[i].own_copy);
        free(shared->edges[i].file_copy);
    }
    free(shared);
}

void shadow_publish(struct shared_shadow *shared)
{
    for (const struct edge *edge = shared->edges; edge < shared->edges + COUNT_OF(shared->edges); edge++) {
        const uint8_t *own = shadow_of(edge->start);
        if (!memcmp(own, edge->own_copy, edge->size))
            continue;
        for (uint64_t i = 0; i < edge->size; i++) {
            uint8_t now = own[i];
            if ((now ^ edge->own_copy[i]) & SHADOW_UNDEFINED)
                edge->in_file[i] = edge->file_copy[i] = now & SHADOW_UNDEFINED;
            edge->own_copy[i] = now;
        }
    }
}

void shadow_refresh(struct shared_shadow *shared)
{
    for (const struct edge *edge = shared->edges; edge < shared->edges + COUNT_OF(shared->edges); edge++) {
        if (!memcmp(edge->in_file, edge->file_copy, edge->size))
            continue;
        for (uint64_t i = 0; i < edge->size; i++) {
            uint8_t now = edge->in_file[i], bits = now ? UINT8_MAX : 0;
            if (now == edge->file_copy[i])
                continue;
            edge->file_copy[i] = now;
            shadow_store(edge->start + i, 1, &bits, 0);
            edge->own_copy[i] = *shadow_of(edge->start + i);
        }
    }
}
