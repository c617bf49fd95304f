// Tells new, new[] and malloc apart, for MismatchedFree. Hook and host context.
//
// C++'s operators run as they are, because programs replace any subset of them, and the call stack at malloc and free
// tells which was called. That can mislead in two ways, and a mismatch is reported only if neither applies to it:
// - The compiler inlined a replacement operator, so that a new looks like a malloc (inlined_operators.c).
// - A replacement does not pass each call on to one of malloc or free, as a pool does not (replacements.c).
#pragma once

#include "runtime/tools/memcheck/heap/heap.h"

// ---- operators.c

void operators_module_loaded(const struct module *module);
void operators_module_unloaded(const struct module *module);
// The enum family of the operator at that address, or FAMILY_MALLOC if there is none. It needs no libc.
unsigned operators_family(uint64_t function);
// The same for a mangled name, without FAMILY_REPLACED.
unsigned operators_family_of_symbol(const char *name);
// Whether a call of that family, at that stack, is certain to be the wrong way to release the block. Where that cannot
// be known, the user gets a note.
bool operators_mismatch(const struct heap_block *block, unsigned released, stack_id stack);

// ---- replacements.c

// Follows the calls of an operator that is not the shared C++ library's.
void replacements_watch(uint64_t function, bool releases);
// For a call of the allocator while memcheck_of(thread)->replacement is active: the family that it really has.
// `released` is the block to be freed, or 0. It gets libc by itself if it needs it.
unsigned replacements_settle(struct thread *thread, unsigned family, uint64_t released);
// Whether each one so far has passed its call on.
bool replacements_all_forward(void);

// ---- inlined_operators.c. One thread at a time.

// A bit for each of FAMILY_NEW and FAMILY_NEW_ARRAY whose operators may be inlined in the code at that address of
// the module's file. Returns false if the debug information cannot tell.
bool inlined_operators_at(const struct module *module, uint64_t address, unsigned *families);
