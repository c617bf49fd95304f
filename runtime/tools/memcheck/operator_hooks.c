// Hooks on the C++ library's operators that take a size or an alignment, which malloc and free never get to see.
#include "runtime/tools/memcheck/allocator_call.h"

static struct block_claim read_claim(const struct thread *thread, const struct operator_form *form)
{
    return (struct block_claim){
        .has_size = form->size_argument,
        .has_alignment = form->alignment_argument,
        .size = form->size_argument ? hook_argument(thread, form->size_argument) : 0,
        .alignment = form->alignment_argument ? hook_argument(thread, form->alignment_argument) : 0,
    };
}

void operators_check_arguments(struct thread *thread, const struct operator_form *form, unsigned flags)
{
    // An operator that passes its call on has been checked already.
    if (thread->mode != MODE_PROGRAM || (!form->size_argument && !form->alignment_argument) ||
        operators_family(call_stack_function(thread, 1)))
        return;
    struct block_claim claim = read_claim(thread, form);
    struct heap_block block;
    bool has_block = form->releases && heap_find(hook_argument(thread, 0), &block);
    if (!claim.has_alignment && (!has_block || block.size == claim.size))
        return;
    thread_need_libc(thread);
    struct allocator_call call = {.thread = thread,
                                  .stack = call_stack_capture(thread, 0, 0),
                                  .family = operators_family_of_form(form) | flags,
                                  .is_checked = true};
    // free() reports a block that was made by the other kind of operator, with or without an alignment.
    if ((!claim.has_alignment || allocator_check_alignment(&call, claim.alignment, 1)) && has_block &&
        !((block.family ^ call.family) & FAMILY_ALIGNED))
        allocator_check_claim(&call, &block, &claim);
}

// While nothing is replaced, a delete is sure to end in libc's free(). Doing that here saves a second hook.
static enum hook_action on_operator(struct thread *thread, void *data)
{
    const struct operator_form *form = data;
    if (!form->releases || replacements_may_run()) {
        operators_check_arguments(thread, form, 0);
        return HOOK_RUN;
    }
    uint64_t start = hook_argument(thread, 0);
    struct block_claim claim = read_claim(thread, form);
    struct allocator_call call = allocator_begin(thread, 1, start, operators_family_of_form(form));
    if (UNLIKELY(claim.has_alignment) && !allocator_check_alignment(&call, claim.alignment, 1))
        claim.has_alignment = false;
    allocator_free(&call, start, &claim);
    return HOOK_RETURN;
}

void operators_hook_standard(uint64_t function, const struct operator_form *form)
{
    // With no modes, this cancels the hook of another name for the same function.
    bool is_wanted = form->size_argument || form->alignment_argument;
    if (is_wanted || !form->symbol)
        hook_add(function, is_wanted ? HOOK_IN_PROGRAM | HOOK_SPARES_LIBC : 0, on_operator, (void *)form);
}
