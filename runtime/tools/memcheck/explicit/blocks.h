// The tables of explicit heaps and their blocks, and the shadow of those. Hook and host context.
#pragma once

#include "runtime/tools/memcheck/heap/heap.h"

// Names a heap: the library's module, and the heap's address or its index from 1. With 0 for that, it stands for the
// rest of the library's memory, which is never freed whole.
typedef uint64_t heap_key;
enum { HEAP_KEY_BITS = 48 };

static inline heap_key heap_key_make(uint32_t module, uint64_t heap)
{
    return (uint64_t)module << HEAP_KEY_BITS | (heap & ((1ULL << HEAP_KEY_BITS) - 1));
}

static inline uint32_t heap_key_module(heap_key heap)
{
    return heap >> HEAP_KEY_BITS;
}

struct explicit_block {
    struct heap_block block;
    uint64_t raw, raw_size;
    heap_key heap;
    bool is_pooled; // only a call that names its heap may release it
};

// Records a block that the library has just made, and gives it and its red zones their shadow.
void blocks_add(struct thread *thread, const struct explicit_block *block, bool zeroed);
// The live block with that start, and the one with that raw address.
bool blocks_find(uint64_t start, struct explicit_block *block);
bool blocks_find_raw(uint64_t raw, struct explicit_block *block);
// Before the library gets the block back, since another thread may then be given its memory.
void blocks_release(struct thread *thread, uint64_t start, stack_id stack);

// The program has made the heap. An earlier one of that name may have ended unseen, with its thread.
void blocks_begin_heap(heap_key heap);
bool blocks_is_made_heap(heap_key heap);
// Releases all the blocks of the heap.
void blocks_release_heap(struct thread *thread, heap_key heap, stack_id stack);
// Its blocks pass to the rest of the library, and the memory that the program lent it becomes addressable.
void blocks_end_heap(heap_key heap);

// The program has lent that memory to the heap; and has taken it back from whichever heap had it.
void blocks_note_lent(heap_key heap, uint64_t start, uint64_t size);
void blocks_note_returned(uint64_t start, uint64_t size);
// Makes memory that holds no live block addressable and defined.
void blocks_open_memory(uint64_t start, uint64_t size);
