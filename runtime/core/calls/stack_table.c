// The table of interned stacks. They are told apart by code_ref, because run-time addresses are reused.
//
// Readers take no lock. So a table that has grown is left in place for them, which at most doubles its memory, until
// the world is next stopped for an unloading.
#include "runtime/core/calls/stack_table.h"

#include <stdlib.h>
#include <string.h>

#include "common/containers/arena.h"
#include "common/containers/map.h"
#include "runtime/core/lock.h"
#include "runtime/core/module.h"

enum { FIRST_CAPACITY = 256, TAG_SHIFT = 48 };

// Open addressing. A slot has a stack's address, and above that some bits of its hash, which spare a visit to most of
// the stacks that are not the one.
struct stack_index {
    size_t mask;
    _Atomic uint64_t *slots;
};

const uint64_t *_Atomic stack_site_ends;

static struct lock lock = LOCK_INITIALIZER(LOCK_STACK_TABLE);
static struct arena arena = {.wants_huge_pages = true};
static const struct stack_index *_Atomic by_hash;
static VECTOR(struct interned_stack *) by_id;
static VECTOR(uint32_t) homes;                  // by id, from the hash: where the index starts to look
static VECTOR(code_ref) site_refs;              // by number
static struct map site_by_ref, site_by_address; // to 1 + the number
static struct map frames_by_id;                 // of the stacks that have been asked for theirs
static VECTOR(void *) outgrown;

// ---- Sites

static uint32_t site_of_ref(code_ref ref)
{
    uint64_t known = map_get(&site_by_ref, ref);
    if (known)
        return known - 1;
    size_t capacity = site_refs.capacity;
    *VECTOR_PUSH(&site_refs) = ref;
    if (site_refs.capacity != capacity) {
        uint64_t *ends = xcalloc(site_refs.capacity, sizeof *ends);
        if (capacity)
            memcpy(ends, stack_site_ends, capacity * sizeof *ends);
        *VECTOR_PUSH(&outgrown) = (void *)stack_site_ends;
        stack_site_ends = ends;
    }
    map_put(&site_by_ref, ref, site_refs.count);
    return site_refs.count - 1;
}

// The list of modules has a lock that comes before this one.
static uint32_t site_at(uint64_t address)
{
    uint64_t known = map_get(&site_by_address, address);
    if (LIKELY(known && stack_site_ends[known - 1] == address + 1))
        return known - 1;
    lock_release(&lock);
    code_ref ref = module_code_ref(address);
    lock_acquire(&lock);
    uint32_t site = site_of_ref(ref);
    ((uint64_t *)stack_site_ends)[site] = address + 1;
    map_put(&site_by_address, address, site + 1);
    return site;
}

void stack_table_forget(const struct module *module)
{
    lock_acquire(&lock);
    for (size_t site = 0; site < site_refs.count; site++) {
        uint32_t owner = code_ref_module(site_refs.items[site]);
        if (!owner || owner == module->id)
            ((uint64_t *)stack_site_ends)[site] = 0;
    }
    while (outgrown.count)
        free(outgrown.items[--outgrown.count]);
    lock_release(&lock);
}

// ---- Stacks

static uint32_t home_of(uint64_t hash)
{
    return (hash ^ hash >> 32) * GOLDEN_MULTIPLIER >> 32;
}

static uint64_t tag_of(uint32_t home)
{
    return (uint64_t)(home * 0x9e3779b1 >> 16) << TAG_SHIFT;
}

// The next stack that may have that hash, from *slot on; NULL if there is none.
static struct interned_stack *next_candidate(const struct stack_index *index, uint32_t home, size_t *slot)
{
    for (uint64_t word;
         index && (word = atomic_load_explicit(&index->slots[(*slot)++ & index->mask], memory_order_acquire));)
        if (!((word ^ tag_of(home)) >> TAG_SHIFT))
            return (struct interned_stack *)(word ^ tag_of(home));
    return NULL;
}

static void enter_in(const struct stack_index *index, size_t position)
{
    size_t slot = homes.items[position];
    while (atomic_load_explicit(&index->slots[slot & index->mask], memory_order_relaxed))
        slot++;
    atomic_store_explicit(&index->slots[slot & index->mask],
                          tag_of(homes.items[position]) | (uint64_t)by_id.items[position], memory_order_release);
}

static void make_room(void)
{
    if (by_hash && by_id.count * 4 < by_hash->mask * 3)
        return;
    size_t capacity = by_hash ? 2 * (by_hash->mask + 1) : FIRST_CAPACITY;
    struct stack_index *index = arena_alloc(&arena, sizeof *index);
    *index = (struct stack_index){capacity - 1, xcalloc_table(capacity, sizeof *index->slots)};
    for (size_t position = 0; position < by_id.count; position++)
        enter_in(index, position);
    if (by_hash)
        *VECTOR_PUSH(&outgrown) = (void *)by_hash->slots;
    by_hash = index;
}

static struct interned_stack *find_or_add(long rank, const uint32_t *sites, size_t depth, uint64_t hash)
{
    size_t size = depth * sizeof *sites, slot = home_of(hash);
    struct interned_stack *stack;
    while ((stack = next_candidate(by_hash, home_of(hash), &slot)))
        if (stack->depth == depth && stack->rank == rank && !memcmp(stack->sites, sites, size))
            return stack;
    make_room();
    stack = arena_alloc(&arena, offsetof(struct interned_stack, sites) + max_u64(size, sizeof *sites));
    *stack = (struct interned_stack){.id = by_id.count + 1, .depth = depth, .rank = (int32_t)rank};
    memcpy(stack->sites, sites, size);
    *VECTOR_PUSH(&by_id) = stack;
    *VECTOR_PUSH(&homes) = home_of(hash);
    enter_in(by_hash, by_id.count - 1);
    return stack;
}

static bool has_addresses(const struct interned_stack *stack, const uint64_t *addresses, size_t depth)
{
    const uint64_t *ends = stack_site_ends;
    size_t same = 0;
    while (stack->depth == depth && same < depth && ends[stack->sites[same]] == addresses[same] + 1)
        same++;
    return same == depth && stack->rank == OWN_RANK;
}

struct interned_stack *stack_table_find(const uint64_t *addresses, size_t depth, uint64_t hash)
{
    const struct stack_index *index = by_hash;
    size_t slot = home_of(hash);
    struct interned_stack *stack;
    while ((stack = next_candidate(index, home_of(hash), &slot)) && UNLIKELY(!has_addresses(stack, addresses, depth)))
        continue;
    return stack;
}

struct interned_stack *stack_table_intern(const uint64_t *addresses, size_t depth, uint64_t hash)
{
    uint32_t sites[depth];
    lock_acquire(&lock);
    for (size_t i = 0; i < depth; i++)
        sites[i] = site_at(addresses[i]);
    struct interned_stack *stack = find_or_add(OWN_RANK, sites, depth, hash);
    lock_release(&lock);
    return stack;
}

stack_id call_stack_import(long rank, const code_ref *frames, size_t depth)
{
    uint32_t sites[depth + 1];
    lock_acquire(&lock);
    for (size_t i = 0; i < depth; i++)
        sites[i] = site_of_ref(frames[i]);
    stack_id id =
        find_or_add(rank, sites, depth, stack_hash_step(hash_bytes(frames, depth * sizeof *frames), rank))->id;
    lock_release(&lock);
    return id;
}

long call_stack_rank(stack_id id)
{
    lock_acquire(&lock);
    long rank = id ? by_id.items[id - 1]->rank : OWN_RANK;
    lock_release(&lock);
    return rank;
}

const code_ref *call_stack_frames(stack_id id, size_t *depth)
{
    static const code_ref nowhere;
    *depth = 0;
    if (!id)
        return &nowhere;
    lock_acquire(&lock);
    const struct interned_stack *stack = by_id.items[id - 1];
    code_ref *frames = map_get_pointer(&frames_by_id, id);
    if (!frames) {
        frames = arena_alloc(&arena, stack->depth * sizeof *frames);
        for (size_t i = 0; i < stack->depth; i++)
            frames[i] = site_refs.items[stack->sites[i]];
        map_put(&frames_by_id, id, (uint64_t)frames);
    }
    lock_release(&lock);
    *depth = stack->depth;
    return frames;
}
