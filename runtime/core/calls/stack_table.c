// The table of interned stacks. They are told apart by code_ref, because run-time addresses are reused.
#include "runtime/core/calls/stack_table.h"

#include <pthread.h>
#include <string.h>

#include "common/arena.h"

struct interned_stack {
    const struct interned_stack *same_hash;
    stack_id id;
    uint32_t depth;
    uint64_t words[]; // the run-time addresses, then their code_refs
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena arena;
static struct map by_hash;
static VECTOR(const struct interned_stack *) by_id;

static const struct interned_stack *find_or_add(const uint64_t *addresses, size_t depth, uint64_t hash)
{
    code_ref frames[depth];
    for (size_t i = 0; i < depth; i++)
        frames[i] = module_code_ref(addresses[i]);

    pthread_mutex_lock(&lock);
    const struct interned_stack *first = map_get_pointer(&by_hash, hash), *stack = first;
    while (stack && (stack->depth != depth || memcmp(stack->words + depth, frames, sizeof frames)))
        stack = stack->same_hash;
    if (!stack) {
        struct interned_stack *added = arena_alloc(&arena, sizeof *added + 2 * sizeof frames);
        *added = (struct interned_stack){.same_hash = first, .id = by_id.count + 1, .depth = depth};
        memcpy(added->words, addresses, sizeof frames);
        memcpy(added->words + depth, frames, sizeof frames);
        map_put(&by_hash, hash, (uint64_t)added);
        *VECTOR_PUSH(&by_id) = stack = added;
    }
    pthread_mutex_unlock(&lock);
    return stack;
}

stack_id stack_table_intern(struct map *recent, const uint64_t *addresses, size_t depth, uint64_t hash)
{
    if (!depth)
        return 0;
    const struct interned_stack *stack = map_get_pointer(recent, hash);
    if (UNLIKELY(!stack || stack->depth != depth || memcmp(stack->words, addresses, depth * sizeof *addresses))) {
        stack = find_or_add(addresses, depth, hash);
        map_put(recent, hash, (uint64_t)stack);
    }
    return stack->id;
}

const code_ref *call_stack_frames(stack_id id, size_t *depth)
{
    static const code_ref nowhere;
    *depth = 0;
    if (!id)
        return &nowhere;
    pthread_mutex_lock(&lock);
    const struct interned_stack *stack = by_id.items[id - 1];
    pthread_mutex_unlock(&lock);
    *depth = stack->depth;
    return stack->words + stack->depth;
}
