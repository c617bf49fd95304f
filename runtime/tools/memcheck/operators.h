// Tells new, new[] and malloc apart, for MismatchedFree. Hook and host context.
//
// C++'s operators run as they are, because programs replace any subset of them, and the call stack at malloc and free
// tells which was called. That can mislead in two ways, and a mismatch is reported only if neither applies to it:
// - The compiler inlined a replacement operator, so that a new looks like a malloc (inlined_operators.c).
// - A replacement does not pass each call on to one of malloc or free, as a pool does not (replacements.c).
// A program's own malloc may stand between an operator and libc's. It is treated as one more replacement.
#pragma once

#include "runtime/tools/memcheck/heap/heap.h"

struct operator_form {
    const char *symbol;
    enum family family;
    bool releases;
    uint8_t size_argument, alignment_argument; // from 0, which stands for none; only a delete has the first
};

static inline unsigned operators_family_of_form(const struct operator_form *form)
{
    return form->family | (form->alignment_argument ? FAMILY_ALIGNED : 0);
}

// ---- operators.c

// For a module whose operators and malloc run as they are.
void operators_module_loaded(const struct module *module, bool is_libc);
void operators_module_unloaded(const struct module *module);
// The enum family of the operator or replacement malloc at that address, or 0 if there is none. It needs no libc.
unsigned operators_family(uint64_t function);
// NULL if the mangled name is not that of a global operator new or delete.
const struct operator_form *operators_form_of_symbol(const char *name);
// Whether the block was surely made by the function that its family says, and the call at that stack is surely one of
// `family`. Where that cannot be known, the user gets a note.
bool operators_are_certain(const struct heap_block *block, unsigned family, stack_id stack);
// Whether that call is certain to be the wrong way to release the block.
bool operators_mismatch(const struct heap_block *block, unsigned released, stack_id stack);

// ---- operator_hooks.c

void operators_hook_standard(uint64_t function, const struct operator_form *form);
// At the entry of an operator that goes on to run: checks its size and alignment. `flags` are added to its family. It
// gets libc by itself if it needs it.
void operators_check_arguments(struct thread *thread, const struct operator_form *form, unsigned flags);

// ---- replacements.c

// Follows the calls of an operator that is not the shared C++ library's.
void replacements_watch_operator(uint64_t function, const struct operator_form *form, bool is_exported);
// Likewise for the module's own malloc and its kin, each of whose addresses goes to `found`.
void replacements_watch_malloc(const struct module *module, void (*found)(uint64_t function));
// For a call of the allocator while memcheck_of(thread)->replacement is active: the family that it really has.
// `released` is the block to be freed, or 0. It gets libc by itself if it needs it.
unsigned replacements_settle(struct thread *thread, unsigned family, uint64_t released);
// A call whose family has FAMILY_REPLACED asks the allocator for that size.
void replacements_note_size(struct thread *thread, unsigned family, uint64_t size);
// The thread will make no more calls.
void replacements_finish(struct thread *thread);
// Whether the C++ library's operators could lead to a replacement.
bool replacements_may_run(void);
// Whether each one so far has passed its call on; and whether each operator new, aligned ones apart, has asked
// for just its own size.
bool replacements_all_forward(void);
bool replacements_ask_exactly(void);

// ---- inlined_operators.c. One thread at a time.

// A bit for each of FAMILY_NEW and FAMILY_NEW_ARRAY whose operators may be inlined in the code at that address of
// the module's file. Returns false if the debug information cannot tell.
bool inlined_operators_at(const struct module *module, uint64_t address, unsigned *families);
