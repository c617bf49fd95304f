// The table of interned stacks. They are told apart by code_ref, because run-time addresses are reused.
#include "runtime/core/calls/stack_table.h"

#include <stdatomic.h>
#include <string.h>

#include "common/containers/arena.h"
#include "runtime/core/lock.h"

uint32_t stack_table_era;

static struct lock lock = LOCK_INITIALIZER(LOCK_STACK_TABLE);
static struct arena arena;
static struct map by_hash;
static VECTOR(const struct interned_stack *) by_id;

// An imported stack has no addresses.
static struct interned_stack *find_or_add(long rank, const uint64_t *addresses, const code_ref *frames, size_t depth,
                                          uint64_t hash)
{
    size_t size = depth * sizeof *frames;
    lock_acquire(&lock);
    struct interned_stack *first = map_get_pointer(&by_hash, hash), *stack = first;
    while (stack && (stack->depth != depth || stack->rank != rank || memcmp(stack->words + depth, frames, size)))
        stack = stack->same_hash;
    if (!stack) {
        struct interned_stack *added = arena_alloc(&arena, sizeof *added + 2 * size);
        *added =
            (struct interned_stack){.same_hash = first, .id = by_id.count + 1, .depth = depth, .rank = (int32_t)rank};
        for (size_t i = 0; addresses && i < depth; i++)
            added->words[i] = addresses[i] + 1;
        memcpy(added->words + depth, frames, size);
        map_put(&by_hash, hash, (uint64_t)added);
        *VECTOR_PUSH(&by_id) = stack = added;
    }
    lock_release(&lock);
    return stack;
}

stack_id call_stack_import(long rank, const code_ref *frames, size_t depth)
{
    uint64_t hash = stack_hash_step(hash_bytes(frames, depth * sizeof *frames), rank);
    return find_or_add(rank, NULL, frames, depth, hash)->id;
}

static bool has_addresses(const struct interned_stack *stack, const uint64_t *addresses, size_t depth)
{
    size_t same = 0;
    while (stack->depth == depth && same < depth && stack->words[same] == addresses[same] + 1)
        same++;
    return same == depth;
}

stack_id stack_table_recall(struct recent_stacks *recent, const uint64_t *addresses, size_t depth, uint64_t hash)
{
    struct interned_stack *stack = depth ? map_get_pointer(&recent->by_hash, hash) : NULL;
    if (UNLIKELY(!stack || !has_addresses(stack, addresses, depth)))
        return 0;
    if (recent->last) {
        atomic_store_explicit(&recent->last->successor, stack, memory_order_release);
        atomic_store_explicit(&recent->last->successor_era, stack_table_era, memory_order_release);
    }
    recent->last = stack;
    return stack->id;
}

stack_id stack_table_intern(struct recent_stacks *recent, const uint64_t *addresses, size_t depth, uint64_t hash)
{
    stack_id id = stack_table_recall(recent, addresses, depth, hash);
    if (id || !depth)
        return id;
    code_ref frames[depth];
    for (size_t i = 0; i < depth; i++)
        frames[i] = module_code_ref(addresses[i]);
    recent->last = find_or_add(OWN_RANK, addresses, frames, depth, hash);
    map_put(&recent->by_hash, hash, (uint64_t)recent->last);
    return recent->last->id;
}

void stack_table_forget(struct recent_stacks *recent)
{
    map_clear(&recent->by_hash);
    recent->last = NULL;
}

static const struct interned_stack *stack_of(stack_id id)
{
    lock_acquire(&lock);
    const struct interned_stack *stack = by_id.items[id - 1];
    lock_release(&lock);
    return stack;
}

long call_stack_rank(stack_id id)
{
    return id ? stack_of(id)->rank : OWN_RANK;
}

const code_ref *call_stack_frames(stack_id id, size_t *depth)
{
    static const code_ref nowhere;
    *depth = 0;
    if (!id)
        return &nowhere;
    const struct interned_stack *stack = stack_of(id);
    *depth = stack->depth;
    return stack->words + stack->depth;
}
