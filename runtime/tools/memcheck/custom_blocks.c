// Keeps the blocks of custom allocators. Those that belong to no pool are in a pool of their own.
#include "runtime/tools/memcheck/custom_blocks.h"

#include <stdlib.h>

#include "common/containers/map.h"
#include "runtime/core/lock.h"
#include "runtime/tools/memcheck/checker.h"

enum { REMEMBERED_FREES = 1 << 14, NEAREST_BYTES = 16 };

struct chunk {
    struct heap_block block;
    uint64_t red_zone;
};

struct pool {
    struct map chunks; // by start
    uint64_t red_zone;
    bool zeroed;
    unsigned flags;
};

typedef VECTOR(struct chunk *) chunk_list;

static struct lock lock = LOCK_INITIALIZER(LOCK_CUSTOM_BLOCKS);
static struct pool unpooled, recorded;
static struct map pools;           // by anchor
static struct chunk *freed_chunks; // a ring
static uint64_t free_count;

// A list, unlike the table, can be walked while chunks come and go.
static void list_chunks(const struct pool *pool, chunk_list *list)
{
    for (size_t i = 0; i < pool->chunks.capacity; i++)
        if (pool->chunks.entries[i].value)
            *VECTOR_PUSH(list) = (struct chunk *)pool->chunks.entries[i].value;
}

static chunk_list list_all_chunks(void)
{
    chunk_list list = {0};
    list_chunks(&unpooled, &list);
    list_chunks(&recorded, &list);
    for (size_t i = 0; i < pools.capacity; i++)
        if (pools.entries[i].value)
            list_chunks((const struct pool *)pools.entries[i].value, &list);
    return list;
}

static void put_chunk(struct pool *pool, struct chunk *chunk)
{
    free(map_get_pointer(&pool->chunks, chunk->block.start));
    map_put(&pool->chunks, chunk->block.start, (uint64_t)chunk);
}

static void add_chunk(struct thread *thread, struct pool *pool, struct chunk wanted, bool zeroed)
{
    struct chunk *chunk = xmalloc(sizeof *chunk);
    *chunk = wanted;
    struct heap_block *block = &chunk->block;
    block->allocated = call_stack_capture(thread, thread->registers.pc, 0);
    block->is_library = mode_is_mpi(thread->mode);
    put_chunk(pool, chunk);
    shadow_fill(block->start - chunk->red_zone, chunk->red_zone, SHADOW_NO_ACCESS);
    shadow_fill(block->start + block->size, chunk->red_zone, SHADOW_NO_ACCESS);
    if (zeroed || block->is_library)
        shadow_fill(block->start, block->size, 0);
    else
        shadow_make_undefined(block->start, block->size, origin_make(ORIGIN_HEAP, block->allocated));
}

static void retire_chunk(struct pool *pool, struct chunk *chunk, stack_id stack)
{
    map_remove(&pool->chunks, chunk->block.start);
    chunk->block.is_freed = true;
    chunk->block.freed = stack;
    if (!freed_chunks)
        freed_chunks = xcalloc(REMEMBERED_FREES, sizeof *freed_chunks);
    freed_chunks[free_count++ % REMEMBERED_FREES] = *chunk;
    free(chunk);
}

static void remove_chunk(struct pool *pool, struct chunk *chunk, stack_id stack)
{
    shadow_fill(chunk->block.start, chunk->block.size, SHADOW_NO_ACCESS);
    retire_chunk(pool, chunk, stack);
}

static void free_chunk(struct thread *thread, struct pool *pool, struct chunk *chunk)
{
    stack_id stack = call_stack_capture(thread, thread->registers.pc, 0);
    chunk_list inner = {0};
    if (pool->flags & POOL_AUTO_FREE)
        list_chunks(&unpooled, &inner);
    for (size_t i = 0; i < inner.count; i++)
        if (inner.items[i]->block.start - chunk->block.start < chunk->block.size)
            remove_chunk(&unpooled, inner.items[i], stack);
    free(inner.items);
    remove_chunk(pool, chunk, stack);
}

// Without the lock, since a report describes the address.
static void report_misuse(struct thread *thread, uint64_t address, const char *headline)
{
    if (mode_is_mpi(thread->mode))
        return;
    stack_id stack = call_stack_capture(thread, thread->registers.pc, 0);
    if (headline)
        report_at_address(thread, (struct finding){.kind = FINDING_CLIENT_CHECK, .stack = stack, .headline = headline},
                          address, 0);
    else
        malloc_report_free(thread, FINDING_INVALID_FREE, stack, address);
}

// Frees the lock too.
static void free_at(struct thread *thread, struct pool *pool, uint64_t start)
{
    struct chunk *chunk = map_get_pointer(&pool->chunks, start);
    bool found = chunk;
    if (found)
        free_chunk(thread, pool, chunk);
    lock_release(&lock);
    if (!found)
        report_misuse(thread, start, NULL);
}

void custom_allocate(struct thread *thread, uint64_t start, uint64_t size, uint64_t red_zone, bool zeroed)
{
    if (!start)
        return;
    lock_acquire(&lock);
    add_chunk(thread, &unpooled, (struct chunk){{.start = start, .size = size}, red_zone}, zeroed);
    lock_release(&lock);
}

void custom_resize(struct thread *thread, uint64_t start, uint64_t old_size, uint64_t size, uint64_t red_zone)
{
    lock_acquire(&lock);
    struct chunk *chunk = map_get_pointer(&unpooled.chunks, start);
    bool is_valid = chunk && chunk->block.size == old_size && size;
    if (is_valid) {
        chunk->block.size = size;
        chunk->block.allocated = call_stack_capture(thread, thread->registers.pc, 0);
        if (size > old_size)
            shadow_make_undefined(start + old_size, size - old_size, origin_make(ORIGIN_HEAP, chunk->block.allocated));
        shadow_fill(start + size, max_u64(size, old_size) - size + red_zone, SHADOW_NO_ACCESS);
    }
    lock_release(&lock);
    if (!is_valid)
        report_misuse(thread, start, NULL);
}

void custom_free(struct thread *thread, uint64_t start)
{
    if (!start)
        return;
    lock_acquire(&lock);
    free_at(thread, &unpooled, start);
}

void custom_record(const struct heap_block *block, uint64_t red_zone)
{
    struct chunk *chunk = xmalloc(sizeof *chunk);
    *chunk = (struct chunk){*block, red_zone};
    lock_acquire(&lock);
    put_chunk(&recorded, chunk);
    lock_release(&lock);
}

void custom_record_release(uint64_t start, stack_id stack)
{
    lock_acquire(&lock);
    struct chunk *chunk = map_get_pointer(&recorded.chunks, start);
    if (chunk)
        retire_chunk(&recorded, chunk, stack);
    lock_release(&lock);
}

// ---- Pools

// Returns the pool with the lock held, or NULL without.
static struct pool *lock_pool(struct thread *thread, uint64_t anchor)
{
    lock_acquire(&lock);
    struct pool *pool = map_get_pointer(&pools, anchor);
    if (!pool) {
        lock_release(&lock);
        report_misuse(thread, anchor, "Illegal memory pool address");
    }
    return pool;
}

void pool_create(uint64_t anchor, uint64_t red_zone, bool zeroed, unsigned flags)
{
    lock_acquire(&lock);
    struct pool *pool = map_get_pointer(&pools, anchor);
    if (!pool) {
        pool = xcalloc(1, sizeof *pool);
        map_put(&pools, anchor, (uint64_t)pool);
    }
    *pool = (struct pool){pool->chunks, red_zone, zeroed, flags};
    lock_release(&lock);
}

static void trim(struct thread *thread, struct pool *pool, uint64_t start, uint64_t end)
{
    chunk_list list = {0};
    list_chunks(pool, &list);
    for (size_t i = 0; i < list.count; i++) {
        struct heap_block *block = &list.items[i]->block;
        uint64_t low = max_u64(block->start, start), high = min_u64(block->start + block->size, end);
        if (low > high || (low == high && (block->size || low == end))) {
            free_chunk(thread, pool, list.items[i]);
            continue;
        }
        shadow_fill(block->start, low - block->start, SHADOW_NO_ACCESS);
        shadow_fill(high, block->start + block->size - high, SHADOW_NO_ACCESS);
        block->size = high - low;
        // Of chunks that overlap, only one can start there.
        if (low != block->start && !map_get(&pool->chunks, low)) {
            map_remove(&pool->chunks, block->start);
            block->start = low;
            put_chunk(pool, list.items[i]);
        }
    }
    free(list.items);
}

void pool_destroy(struct thread *thread, uint64_t anchor)
{
    struct pool *pool = lock_pool(thread, anchor);
    if (!pool)
        return;
    trim(thread, pool, 0, 0);
    map_clear(&pool->chunks);
    map_remove(&pools, anchor);
    free(pool);
    lock_release(&lock);
}

void pool_move(struct thread *thread, uint64_t anchor, uint64_t new_anchor)
{
    struct pool *pool = lock_pool(thread, anchor);
    if (!pool)
        return;
    map_remove(&pools, anchor);
    map_put(&pools, new_anchor, (uint64_t)pool);
    lock_release(&lock);
}

bool pool_exists(uint64_t anchor)
{
    lock_acquire(&lock);
    bool exists = map_get(&pools, anchor);
    lock_release(&lock);
    return exists;
}

void pool_allocate(struct thread *thread, uint64_t anchor, uint64_t start, uint64_t size)
{
    struct pool *pool = lock_pool(thread, anchor);
    if (!pool)
        return;
    add_chunk(thread, pool, (struct chunk){{.start = start, .size = size}, pool->red_zone}, pool->zeroed);
    lock_release(&lock);
}

void pool_free(struct thread *thread, uint64_t anchor, uint64_t start)
{
    struct pool *pool = lock_pool(thread, anchor);
    if (pool)
        free_at(thread, pool, start);
}

void pool_trim(struct thread *thread, uint64_t anchor, uint64_t start, uint64_t size)
{
    struct pool *pool = lock_pool(thread, anchor);
    if (!pool)
        return;
    trim(thread, pool, start, start + size);
    lock_release(&lock);
}

void pool_change(struct thread *thread, uint64_t anchor, uint64_t start, uint64_t new_start, uint64_t size)
{
    struct pool *pool = lock_pool(thread, anchor);
    if (!pool)
        return;
    struct chunk *chunk = map_get_pointer(&pool->chunks, start);
    if (chunk) {
        map_remove(&pool->chunks, start);
        chunk->block.start = new_start;
        chunk->block.size = size;
        put_chunk(pool, chunk);
    }
    lock_release(&lock);
    if (!chunk)
        report_misuse(thread, start, NULL);
}

// ---- Looking up

// The best is the smallest chunk around the address, which is the innermost; then one that has it in a red zone.
static void consider(const struct chunk *chunk, uint64_t address, const struct chunk **best, uint64_t *best_rank)
{
    const struct heap_block *block = &chunk->block;
    if (address - (block->start - chunk->red_zone) >= block->size + 2 * chunk->red_zone)
        return;
    uint64_t rank = block->size + (address - block->start < block->size ? 0 : SPARSE_SIZE);
    if (rank < *best_rank) {
        *best = chunk;
        *best_rank = rank;
    }
}

bool custom_find_near(uint64_t address, struct heap_block *block)
{
    lock_acquire(&lock);
    const struct chunk *best = NULL;
    uint64_t best_rank = UINT64_MAX;
    chunk_list list = list_all_chunks();
    for (size_t i = 0; i < list.count; i++)
        consider(list.items[i], address, &best, &best_rank);
    free(list.items);
    // A freed chunk matters only while its memory has not been given out again, as a block or as the bytes next to one.
    bool is_reused = best && best_rank >= SPARSE_SIZE &&
                     address - (best->block.start - NEAREST_BYTES) < best->block.size + 2ULL * NEAREST_BYTES;
    if (!is_reused && shadow_find_unaddressable(address, 1) == 0)
        for (uint64_t age = 1; age <= min_u64(free_count, REMEMBERED_FREES); age++)
            consider(&freed_chunks[(free_count - age) % REMEMBERED_FREES], address, &best, &best_rank);
    if (best)
        *block = best->block;
    lock_release(&lock);
    return best;
}

void custom_mark_inherited(void)
{
    chunk_list list = list_all_chunks();
    for (size_t i = 0; i < list.count; i++)
        list.items[i]->block.is_inherited = true;
    free(list.items);
}

void custom_visit(void (*visit)(const struct heap_block *block, void *context), void *context)
{
    chunk_list list = list_all_chunks();
    for (size_t i = 0; i < list.count; i++)
        visit(&list.items[i]->block, context);
    free(list.items);
}
