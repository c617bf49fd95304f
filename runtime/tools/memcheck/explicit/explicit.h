// Checks the blocks of explicit heaps: jemalloc's arenas, mimalloc's heaps and TBB's memory pools. Hook context.
//
// Such a heap may take its memory from the program, and is freed whole, so the checked heap cannot stand in for it. The
// library runs instead, and is asked for a block that is larger by two red zones:
//
//     raw                start                   start + size        raw + raw_size
//     | not addressable  | the program's block   | not addressable   |
//
// The program sees only `start`, and the library only `raw`. So the library's own pointers never hide a leak. A
// released block goes straight back to the library, and is not addressable until the library hands that memory out
// again: as a block, or to the callback with which the program takes its memory back.
#pragma once

#include "runtime/tools/memcheck/allocator_call.h"
#include "runtime/tools/memcheck/entry_hook.h"

// False until the program first uses an explicit heap. Until then, only an entry point that names one needs this part.
extern bool explicit_heaps_are_used;

// ---- entries.c. Each returns false, and leaves *action, for a call that is for the checked heap.

// Whether the library has made this call of an allocating entry point in the course of another.
bool explicit_is_inner_call(struct thread *thread, const struct hooked_entry *entry);
// `text` is the string to duplicate, or 0.
bool explicit_allocate(const struct allocator_call *call, const struct hooked_entry *entry,
                       const struct block_request *request, uint64_t text, enum hook_action *action);
// Resizes a block of the checked heap into the explicit heap that the call names.
bool explicit_adopt(const struct allocator_call *call, const struct hooked_entry *entry,
                    const struct block_request *request, const struct heap_block *old, enum hook_action *action);
// For an entry point that releases, resizes or asks about the block at `start`.
bool explicit_take_block(struct thread *thread, const struct hooked_entry *entry, uint64_t start,
                         enum hook_action *action);

// ---- heaps.c

// The hook of an entry point that concerns a whole heap. `entry` is a struct hooked_entry.
enum hook_action explicit_on_heap(struct thread *thread, void *entry);

// ---- library_call.c

// Whether the library is running one of its entry points, and so may touch any of its memory.
bool explicit_is_in_library(const struct thread *thread);
