// Gives threads their arenas, and adds up what those have counted.
#include <pthread.h>

#include "runtime/tools/memcheck/heap/arena.h"

struct heap_arena heap_arenas[MOST_ARENAS], heap_large_arena;
unsigned heap_arena_count;

static pthread_mutex_t arenas_lock = PTHREAD_MUTEX_INITIALIZER;

struct heap_arena *heap_arena_join(void)
{
    pthread_mutex_lock(&arenas_lock);
    struct heap_arena *quietest = heap_arenas;
    for (struct heap_arena *arena = heap_arenas; arena < heap_arenas + MOST_ARENAS && quietest->threads; arena++)
        if (arena->threads < quietest->threads)
            quietest = arena;
    quietest->threads++;
    __atomic_store_n(&heap_arena_count, max_u64(heap_arena_count, quietest - heap_arenas + 1), __ATOMIC_RELAXED);
    pthread_mutex_unlock(&arenas_lock);
    return quietest;
}

void heap_arena_leave(struct heap_arena *arena)
{
    pthread_mutex_lock(&arenas_lock);
    arena->threads--;
    pthread_mutex_unlock(&arenas_lock);
}

struct heap_totals heap_totals(void)
{
    struct heap_totals sum = {0};
    for (unsigned i = 0; i <= MOST_ARENAS; i++) {
        struct heap_arena *arena = i < MOST_ARENAS ? &heap_arenas[i] : &heap_large_arena;
        quick_lock(&arena->lock);
        sum.allocations += arena->totals.allocations;
        sum.frees += arena->totals.frees;
        sum.bytes_allocated += arena->totals.bytes_allocated;
        sum.bytes_freed += arena->totals.bytes_freed;
        quick_unlock(&arena->lock);
    }
    return sum;
}
