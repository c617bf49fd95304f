// Gives threads their arenas, and adds up what those have counted.

#include "runtime/tools/memcheck/heap/arena.h"
#include "runtime/core/lock.h"

struct heap_arena heap_arenas[MOST_ARENAS], heap_large_arena;
unsigned heap_arena_count;

static struct lock arenas_lock = LOCK_INITIALIZER(LOCK_ARENA_LIST);

struct heap_arena *heap_arena_join(void)
{
    lock_acquire(&arenas_lock);
    struct heap_arena *quietest = heap_arenas;
    for (struct heap_arena *arena = heap_arenas; arena < heap_arenas + MOST_ARENAS && quietest->threads; arena++)
        if (arena->threads < quietest->threads)
            quietest = arena;
    quietest->threads++;
    __atomic_store_n(&heap_arena_count, max_u64(heap_arena_count, quietest - heap_arenas + 1), __ATOMIC_RELAXED);
    lock_release(&arenas_lock);
    return quietest;
}

void heap_arena_leave(struct heap_arena *arena)
{
    lock_acquire(&arenas_lock);
    arena->threads--;
    lock_release(&arenas_lock);
}

struct heap_totals heap_totals(void)
{
    struct heap_totals sum = {0};
    for (unsigned i = 0; i <= MOST_ARENAS; i++) {
        struct heap_arena *arena = i < MOST_ARENAS ? &heap_arenas[i] : &heap_large_arena;
        arena_lock(arena);
        sum.allocations += arena->totals.allocations;
        sum.frees += arena->totals.frees;
        sum.bytes_allocated += arena->totals.bytes_allocated;
        sum.bytes_freed += arena->totals.bytes_freed;
        arena_unlock(arena);
    }
    return sum;
}
