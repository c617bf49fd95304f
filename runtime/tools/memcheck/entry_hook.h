// The hook that carries out an entry point of another allocator on the checked heap. Hook and host context.
#pragma once

#include "runtime/tools/memcheck/allocator_call.h"
#include "runtime/tools/memcheck/entry_points.h"

// An entry point in one module.
struct hooked_entry {
    char name[32]; // for findings
    enum entry_action action;
    unsigned traits, family, argument_count;
    // Which argument has each meaning, from 1; or 0.
    uint8_t block, size, count, alignment, offset, flags, place, text, heap, size_hint, callbacks;
    bool has_own_blocks; // the library may still make blocks by itself, in memory that it maps
    uint32_t module;     // its id
    uint64_t general;    // see struct allocator_library; 0 if the module lacks it
};

struct hooked_entry entry_describe(const char *name, const struct entry_point *entry_point);
// Keeps a copy of `entry`.
void entry_hook_add(uint64_t function, const struct hooked_entry *entry);

// ---- In the hook. A position is one of those in struct hooked_entry.

static inline uint64_t entry_argument(const struct thread *thread, unsigned position, uint64_t otherwise)
{
    return position ? hook_argument(thread, position - 1) : otherwise;
}

static inline void entry_set_argument(struct thread *thread, unsigned position, uint64_t value)
{
    if (position)
        hook_set_argument(thread, position - 1, value);
}

struct block_request {
    uint64_t size, alignment;
    uint32_t arena; // jemalloc's, from 1; or 0
    bool zeroed;
    bool is_valid;   // as to its alignment
    bool has_offset; // the alignment holds inside the block, which only the library can grant
};

// These three report what is wrong with the arguments.
struct block_request entry_read_request(const struct allocator_call *call, const struct hooked_entry *entry);
struct block_claim entry_read_claim(const struct allocator_call *call, const struct hooked_entry *entry);
// Whether the request to resize the block at `start` releases it instead.
bool entry_resize_releases(const struct allocator_call *call, const struct hooked_entry *entry,
                           const struct block_request *request, uint64_t start);
// For ENTRY_MEASURES and ENTRY_EXPANDS.
enum hook_action entry_answer_size(struct thread *thread, const struct hooked_entry *entry,
                                   const struct heap_block *block);
