// Watches whether replacements of the operators, or of malloc, pass each call on to exactly one call of the allocator.
// See operators.h.
//
// One that keeps a free list does not: a block that malloc made for new[] can then rightly serve a new, and be freed
// by delete. Such an operator shows itself earlier, when its delete[] returns without having called free.
#include <string.h>

#include "common/compare.h"
#include "runtime/findings/output.h"
#include "runtime/tools/memcheck/checker.h"

// How many calls there may be between an operator and the allocator.
enum { DEEPEST_HELPER = 8 };

static _Atomic bool has_irregular, has_own_heap, has_padding, may_run;

bool replacements_may_run(void)
{
    return may_run;
}

bool replacements_all_forward(void)
{
    return !has_irregular;
}

bool replacements_ask_exactly(void)
{
    return !has_padding;
}

static void note_irregular(struct thread *thread)
{
    const struct replacement_call *call = &memcheck_of(thread)->replacement;
    bool is_own_heap = !call->is_operator && !call->has_forwarded && !call->released;
    if (has_own_heap || (has_irregular && !is_own_heap))
        return;
    has_irregular = true;
    has_own_heap = is_own_heap;
    thread_need_libc(thread);
    const struct module *module = module_at(call->function);
    const char *path = module ? module->path : "an unloaded library";
    if (is_own_heap)
        log_note_once(NOTE_CHECK_OFF, "own-malloc", 0,
                      "%s has its own malloc, and blocks that it does not get from libc are not checked\n"
                      "  If nothing but free and realloc looks into those blocks, "
                      "--soname-synonyms=somalloc=%s puts the checked heap in its place.",
                      path, module && *module->soname ? module->soname : "NONE");
    else
        log_note_once(NOTE_CHECK_OFF, "pooled-operators", 0,
                      "MismatchedFree is off for the blocks of %s in %s, which do not pass each call on to %s",
                      call->is_operator ? "operator new and delete" : "malloc and free", path,
                      call->is_operator ? "malloc or free" : "libc");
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

// `released` is the block that the replacement is given, if it `releases` one.
static void begin(struct thread *thread, bool is_operator, bool releases, uint64_t released)
{
    struct replacement_call *call = &memcheck_of(thread)->replacement;
    if (call->is_active && !call->has_forwarded && !has_own_heap) {
        unsigned running = running_replacement(thread);
        if (running) {
            call->operator_family = running;
            // A malloc with a heap of its own must not pass for the operator that has called it.
            call->is_operator &= is_operator;
            call->function = is_operator ? call->function : thread->registers.pc;
            return;
        }
        note_irregular(thread);
    }
    *call = (struct replacement_call){.function = thread->registers.pc,
                                      .released = released,
                                      .size = hook_argument(thread, 0),
                                      .is_operator = is_operator,
                                      .is_active = !releases || released};
}

static enum hook_action on_operator(struct thread *thread, void *data)
{
    const struct operator_form *form = data;
    if (thread->mode != MODE_PROGRAM)
        return HOOK_RUN;
    operators_check_arguments(thread, form, FAMILY_REPLACED);
    begin(thread, true, form->releases, form->releases ? hook_argument(thread, 0) : 0);
    return HOOK_RUN;
}

void replacements_watch_operator(uint64_t function, const struct operator_form *form, bool is_exported)
{
    if (is_exported)
        may_run = true;
    hook_add(function, HOOK_IN_PROGRAM | HOOK_SPARES_LIBC, on_operator, (void *)form);
}

static const struct malloc_function {
    const char *name;
    bool takes_block, only_releases;
} malloc_functions[] = {
    {"malloc", false, false},         {"free", true, true},       {"calloc", false, false},
    {"realloc", true, false},         {"memalign", false, false}, {"aligned_alloc", false, false},
    {"posix_memalign", false, false}, {"valloc", false, false},   {"pvalloc", false, false},
};

static enum hook_action on_malloc_function(struct thread *thread, void *data)
{
    const struct malloc_function *function = data;
    if (thread->mode == MODE_PROGRAM)
        begin(thread, false, function->only_releases, function->takes_block ? hook_argument(thread, 0) : 0);
    return HOOK_RUN;
}

void replacements_watch_malloc(const struct module *module, void (*found)(uint64_t function))
{
    struct symbol symbol;
    for (size_t i = 0; i < COUNT_OF(malloc_functions); i++) {
        if (!module_find_symbol(module, malloc_functions[i].name, &symbol) || symbol.type != STT_FUNC)
            continue;
        // The C++ library's operator delete calls nothing else.
        if (malloc_functions[i].only_releases)
            may_run = true;
        hook_add(symbol.address, HOOK_IN_PROGRAM | HOOK_SPARES_LIBC, on_malloc_function, (void *)&malloc_functions[i]);
        found(symbol.address);
    }
}

void replacements_note_size(struct thread *thread, unsigned family, uint64_t size)
{
    bool is_padded = size != memcheck_of(thread)->replacement.size && size != 1;
    if (family & FAMILY_KIND && !(family & FAMILY_ALIGNED) && is_padded && !has_padding)
        has_padding = true;
}

void replacements_finish(struct thread *thread)
{
    const struct replacement_call *call = &memcheck_of(thread)->replacement;
    if (call->is_active && !call->has_forwarded && !running_replacement(thread))
        note_irregular(thread);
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
    // An operator may reach the program's own malloc by way of a helper.
    if (running && !(running & FAMILY_KIND))
        running |= call->operator_family;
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
