// See blocks.h. Reports and the leak check learn of the blocks from custom_blocks.c.
#include "runtime/tools/memcheck/explicit/blocks.h"

#include <stdlib.h>

#include "common/containers/map.h"
#include "runtime/core/lock.h"
#include "runtime/tools/memcheck/allocator_call.h"
#include "runtime/tools/memcheck/custom_blocks.h"

struct record {
    struct explicit_block block;
    struct record *next, **link; // in its heap's list
};

struct explicit_heap {
    struct record *first;
    bool is_made;
};

struct loan {
    uint64_t start, end;
    heap_key heap;
};

static struct lock lock = LOCK_INITIALIZER(LOCK_EXPLICIT_BLOCKS);
static struct map by_start, by_raw, heaps;
// Oldest first. A heap may be lent a block of another, so the latest loan of an address is the innermost.
static VECTOR(struct loan) loans;

static struct explicit_heap *find_or_add_heap(heap_key key)
{
    if (!map_get(&heaps, key))
        map_put(&heaps, key, (uint64_t)xcalloc(1, sizeof(struct explicit_heap)));
    return map_get_pointer(&heaps, key);
}

static void link_record(struct record *record)
{
    record->link = &find_or_add_heap(record->block.heap)->first;
    record->next = *record->link;
    if (record->next)
        record->next->link = &record->next;
    *record->link = record;
}

static void unlink_record(struct record *record)
{
    *record->link = record->next;
    if (record->next)
        record->next->link = record->link;
}

// ---- Blocks

// The heap profile has memory from malloc already.
static bool is_profiled(const struct heap_block *block)
{
    return !heap_holds(block->start);
}

void blocks_add(struct thread *thread, const struct explicit_block *block, bool zeroed)
{
    const struct heap_block *own = &block->block;
    uint64_t end = own->start + own->size, front = own->start - block->raw;
    shadow_fill(block->raw, front, SHADOW_NO_ACCESS);
    shadow_fill(end, block->raw + block->raw_size - end, SHADOW_NO_ACCESS);
    if (zeroed || own->is_library)
        memcheck_reset_shadow(own->start, own->size, 0);
    else
        memcheck_make_fresh(own->start, own->size, origin_make(ORIGIN_HEAP, own->allocated));
    if (is_profiled(own))
        profile_allocation(thread, own);

    struct record *record = xmalloc(sizeof *record);
    record->block = *block;
    lock_acquire(&lock);
    link_record(record);
    map_put(&by_start, own->start, (uint64_t)record);
    map_put(&by_raw, block->raw, (uint64_t)record);
    custom_record(own, max_u64(front, block->raw + block->raw_size - end));
    lock_release(&lock);
}

static bool find(const struct map *table, uint64_t address, struct explicit_block *block)
{
    lock_acquire(&lock);
    const struct record *record = map_get_pointer(table, address);
    if (record)
        *block = record->block;
    lock_release(&lock);
    return record;
}

bool blocks_find(uint64_t start, struct explicit_block *block)
{
    return find(&by_start, start, block);
}

bool blocks_find_raw(uint64_t raw, struct explicit_block *block)
{
    return find(&by_raw, raw, block);
}

static void release(struct thread *thread, struct record *record, stack_id stack)
{
    const struct heap_block *own = &record->block.block;
    unlink_record(record);
    map_remove(&by_start, own->start);
    map_remove(&by_raw, record->block.raw);
    custom_record_release(own->start, stack);
    memcheck_reset_shadow(own->start, own->size, SHADOW_NO_ACCESS);
    if (is_profiled(own))
        profile_release(thread, own);
    free(record);
}

void blocks_release(struct thread *thread, uint64_t start, stack_id stack)
{
    lock_acquire(&lock);
    struct record *record = map_get_pointer(&by_start, start);
    if (record)
        release(thread, record, stack);
    lock_release(&lock);
}

// ---- Heaps

void blocks_begin_heap(heap_key heap)
{
    if (blocks_is_made_heap(heap))
        blocks_end_heap(heap);
    lock_acquire(&lock);
    find_or_add_heap(heap)->is_made = true;
    lock_release(&lock);
}

bool blocks_is_made_heap(heap_key heap)
{
    lock_acquire(&lock);
    const struct explicit_heap *found = map_get_pointer(&heaps, heap);
    bool is_made = found && found->is_made;
    lock_release(&lock);
    return is_made;
}

void blocks_release_heap(struct thread *thread, heap_key heap, stack_id stack)
{
    lock_acquire(&lock);
    for (struct record *record = find_or_add_heap(heap)->first, *next; record; record = next) {
        next = record->next;
        release(thread, record, stack);
    }
    lock_release(&lock);
}

static void drop_empty_loans(void)
{
    size_t kept = 0;
    for (size_t i = 0; i < loans.count; i++)
        if (loans.items[i].start < loans.items[i].end)
            loans.items[kept++] = loans.items[i];
    loans.count = kept;
}

void blocks_end_heap(heap_key heap)
{
    lock_acquire(&lock);
    struct explicit_heap *ended = find_or_add_heap(heap);
    map_remove(&heaps, heap);
    for (struct record *record = ended->first, *next; record; record = next) {
        next = record->next;
        record->block.heap = heap_key_make(heap_key_module(heap), 0);
        link_record(record);
    }
    free(ended);
    for (struct loan *loan = loans.items; loan < loans.items + loans.count; loan++)
        if (loan->heap == heap) {
            blocks_open_memory(loan->start, loan->end - loan->start);
            loan->end = loan->start;
        }
    drop_empty_loans();
    lock_release(&lock);
}

// ---- The program's memory

void blocks_note_lent(heap_key heap, uint64_t start, uint64_t size)
{
    lock_acquire(&lock);
    *VECTOR_PUSH(&loans) = (struct loan){start, start + size, heap};
    lock_release(&lock);
}

// jemalloc splits and merges extents, so what comes back may be a part of one loan, or span several.
void blocks_note_returned(uint64_t start, uint64_t size)
{
    uint64_t end = start + size;
    heap_key borrower = 0;
    lock_acquire(&lock);
    for (size_t i = loans.count; i-- && !borrower;)
        if (loans.items[i].start <= start && start < loans.items[i].end)
            borrower = loans.items[i].heap;
    for (size_t i = 0, count = loans.count; i < count; i++) {
        struct loan loan = loans.items[i];
        if (loan.heap != borrower || loan.end <= start || loan.start >= end)
            continue;
        loans.items[i].end = start;
        *VECTOR_PUSH(&loans) = (struct loan){end, loan.end, borrower};
    }
    drop_empty_loans();
    lock_release(&lock);
}

void blocks_open_memory(uint64_t start, uint64_t size)
{
    memcheck_reset_shadow(start, size, 0);
}
