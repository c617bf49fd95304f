// --tool=massif: the heap profile on the program's own allocator, which keeps no record of its blocks for us.
#include <stdlib.h>

#include "common/containers/map.h"
#include "runtime/core/lock.h"
#include "runtime/core/probes.h"
#include "runtime/core/process.h"
#include "runtime/services/allocations/allocations.h"
#include "runtime/services/heap_use/heap_use.h"

struct block {
    uint64_t size;
    stack_id stack;
};

static struct lock lock = LOCK_INITIALIZER(LOCK_MASSIF);
static struct map blocks; // by start

static void forget(struct thread *thread, uint64_t start, struct block *block)
{
    heap_use_released(thread, start, block->size, block->stack);
    map_remove(&blocks, start);
    free(block);
}

static void allocated(struct thread *thread, uint64_t start, uint64_t size, uint64_t site)
{
    (void)site;
    lock_acquire(&lock);
    struct block *known = map_get_pointer(&blocks, start);
    // One allocator may call another, and then both announce the block.
    if (!known || known->size != size) {
        if (known)
            forget(thread, start, known);
        struct block *block = xmalloc(sizeof *block);
        *block = (struct block){size, allocations_stack(thread)};
        map_put(&blocks, start, (uint64_t)block);
        heap_use_allocated(thread, start, size, block->stack);
    }
    lock_release(&lock);
}

static void released(struct thread *thread, uint64_t start)
{
    lock_acquire(&lock);
    struct block *known = map_get_pointer(&blocks, start);
    if (known)
        forget(thread, start, known);
    lock_release(&lock);
}

static bool is_wanted(const struct options *options)
{
    return options->tool == TOOL_MASSIF;
}

// Allocations ask for stacks too often to unwind.
static struct probe_set wanted_probes(void)
{
    return (struct probe_set){.calls = true};
}

const struct tool massif_tool = {
    .is_wanted = is_wanted,
    .needs = {&allocations_tool, &heap_use_tool},
    .wanted_probes = wanted_probes,
    .allocated = allocated,
    .released = released,
};
