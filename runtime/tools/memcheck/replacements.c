// Watches whether replacement operators pass each call on to exactly one call of the allocator. See operators.h.
//
// One that keeps a free list does not: a block that malloc made for new[] can then rightly serve a new, and be freed
// by delete. Such an operator shows itself earlier, when its delete[] returns without having called free.
#include <string.h>

#include "common/compare.h"
#include "runtime/findings/output.h"
#include "runtime/tools/memcheck/checker.h"

// How many calls there may be between an operator and the allocator.
enum { DEEPEST_HELPER = 8 };

static _Atomic bool has_irregular;

bool replacements_all_forward(void)
{
    return !has_irregular;
}

static void note_irregular(struct thread *thread)
{
    if (has_irregular)
        return;
    has_irregular = true;
    thread_need_libc(thread);
    const struct module *module = module_at(memcheck_of(thread)->replacement.function);
    log_note_once(NOTE_CHECK_OFF, "pooled-operators", 0,
                  "MismatchedFree is off for the blocks of operator new and delete in %s, which do not pass each call "
                  "on to malloc or free",
                  module ? module->path : "an unloaded library");
}

// The family of the outermost operator in the nearest run of them on the stack, if one of the run is a replacement.
// Otherwise FAMILY_MALLOC.
static unsigned running_replacement(struct thread *thread)
{
    unsigned level = 1, family = FAMILY_MALLOC;
    while (level <= DEEPEST_HELPER && !operators_family(call_stack_function(thread, level)))
        level++;
    for (unsigned outer; (outer = operators_family(call_stack_function(thread, level))); level++)
        family = outer | (family & FAMILY_REPLACED);
    return family & FAMILY_REPLACED ? family : FAMILY_MALLOC;
}

static enum hook_action on_replacement(struct thread *thread, void *releases)
{
    struct replacement_call *call = &memcheck_of(thread)->replacement;
    if (thread->mode != MODE_PROGRAM)
        return HOOK_RUN;
    if (call->is_active && !call->has_forwarded && !has_irregular) {
        if (running_replacement(thread))
            return HOOK_RUN;
        note_irregular(thread);
    }
    uint64_t released = releases ? hook_argument(thread, 0) : 0;
    *call = (struct replacement_call){
        .function = thread->registers.pc, .released = released, .is_active = !releases || released};
    return HOOK_RUN;
}

void replacements_watch(uint64_t function, bool releases)
{
    hook_add(function, HOOK_IN_PROGRAM | HOOK_SPARES_LIBC, on_replacement, (void *)(uintptr_t)releases);
}

// An operator that prints makes libc allocate for itself.
static bool is_called_by_libc(struct thread *thread)
{
    thread_need_libc(thread);
    const struct module *module = module_at(call_stack_function(thread, 1));
    return module && (module->role == ROLE_LOADER || has_prefix(module->soname, "libc.so"));
}

// An operator may keep a header ahead of what it hands out.
static bool is_same_block(uint64_t given, uint64_t freed)
{
    struct heap_block block;
    return given == freed || (given && freed && heap_find(freed, &block) && given - freed <= block.size);
}

unsigned replacements_settle(struct thread *thread, unsigned family, uint64_t released)
{
    struct replacement_call *call = &memcheck_of(thread)->replacement;
    unsigned running = family & FAMILY_REPLACED ? family : running_replacement(thread);
    if (!running) {
        if (!call->has_forwarded)
            note_irregular(thread);
        call->is_active = false;
        return family;
    }
    if (family == FAMILY_MALLOC && is_called_by_libc(thread))
        return family;
    if (call->has_forwarded || !is_same_block(call->released, released))
        note_irregular(thread);
    call->has_forwarded = true;
    return running;
}
