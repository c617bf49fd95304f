// The allocator that stands in for libc's. It keeps the blocks' shadow: red zones and freed blocks are not
// addressable. Its records are in the runtime's memory, where the guest cannot damage them. Hook and host context.
#pragma once

#include "runtime/core/call_stack.h"

// The functions that make and release a block must be of one family.
enum family {
    FAMILY_MALLOC,
    FAMILY_NEW,
    FAMILY_NEW_ARRAY,
    FAMILY_KIND = FAMILY_NEW | FAMILY_NEW_ARRAY, // a mask; an operator that serves as both has both bits
    FAMILY_REPLACED = 4, // a flag: by way of a replacement operator or malloc, which runs as it is
    FAMILY_ALIGNED = 8,  // a flag: by an operator that takes an alignment
    FAMILY_ANY = 16,     // by a function that may stand for any of them
};

struct heap_block {
    uint64_t start, size;
    uint64_t alignment; // of a block that was looked up: what it was made with, or HEAP_ALIGNMENT if that is more
    stack_id allocated, freed;
    uint8_t family; // enum family
    bool is_freed;
    bool may_grow;     // for heap_allocate(): it is the result of resizing
    bool is_library;   // made inside MPI: born defined, and a root for the leak check
    bool is_inherited; // made before the fork that started this process: a root too
};

// Threads allocate from arenas of their own, as long as there are enough.
struct heap_arena;
struct heap_arena *heap_arena_join(void);
void heap_arena_leave(struct heap_arena *arena);

enum { HEAP_ALIGNMENT = 16 };

// Makes the block that `block` describes and sets its start. It is undefined, unless it is zeroed or the library's.
// `alignment` is a power of two. False if there is no memory.
bool heap_allocate(struct heap_arena *arena, struct heap_block *block, uint64_t alignment, bool zeroed);
// Puts the live block at `start` in quarantine. False if there is none.
bool heap_free(uint64_t start, stack_id stack);

// The usual cases of those two, without libc: small blocks, of HEAP_ALIGNMENT or of that family and size. They may
// return false for any block, having done nothing.
#define HEAP_ANY_SIZE UINT64_MAX
bool heap_try_allocate(struct heap_arena *arena, struct heap_block *block, bool zeroed);
// It gives `block`, which has a start, its size, allocation stack and owner.
bool heap_try_free(struct heap_block *block, stack_id stack, unsigned family, uint64_t size);

// Resizing moves a block, so that stale pointers to it are caught. Only a large one that has moved many times
// already may stay where it is, or growing it in small steps would take quadratic time. Returns whether the block at
// block->start now has that size and allocation stack; the shadow of new bytes is left to the caller.
bool heap_resize_in_place(const struct heap_block *block);
void heap_note_move(uint64_t from, uint64_t to);
// Records a live block's new allocation stack and owner.
void heap_update(const struct heap_block *block);

// Whether the address is in the heap's memory, in a block or not. It needs no libc.
bool heap_holds(uint64_t address);
// Whether a call into MPI has been given an address in that live block, or in one beside it.
bool heap_was_shown_to_mpi(uint64_t start);
// The live block that starts exactly there.
bool heap_find(uint64_t start, struct heap_block *block);
// The live block that holds that byte.
bool heap_find_holder(uint64_t address, struct heap_block *block);
// The live or quarantined block that holds `address`, or that has it in a red zone.
bool heap_find_near(uint64_t address, struct heap_block *block);
// In the child of a fork: marks every live block as inherited.
void heap_mark_inherited(void);
// With the world stopped: every live block, in no order.
void heap_visit(void (*visit)(const struct heap_block *block, void *context), void *context);

// Of the program's own blocks.
struct heap_totals {
    uint64_t allocations, frees, bytes_allocated, bytes_freed;
};
struct heap_totals heap_totals(void);

// For the service thread, to call this often. Each may stop the world. The first gives back the pages of freed blocks
// that no new block has wanted, and the shadow of long-freed ones. The second gives back shadow that is all defined.
void heap_purge(void);
void heap_sweep_shadow(unsigned period_ms);
