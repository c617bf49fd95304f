// The hook that carries out an entry point of another allocator on the checked heap. Hook and host context.
#pragma once

#include "runtime/core/hook.h"
#include "runtime/tools/memcheck/entry_points.h"

// An entry point in one module.
struct hooked_entry {
    char name[32]; // for findings
    enum entry_action action;
    unsigned traits, family, argument_count;
    // Which argument has each meaning, from 1; or 0.
    uint8_t block, size, count, alignment, offset, flags, place, text;
    bool has_own_blocks; // the library may still make blocks by itself, in memory that it maps
};

struct hooked_entry entry_describe(const char *name, const struct entry_point *entry_point);
// Keeps a copy of `entry`.
void entry_hook_add(uint64_t function, const struct hooked_entry *entry);
