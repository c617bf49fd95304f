// Plans and emits what deferred_loops.h describes.
#include <string.h>

#include "runtime/core/adaptation.h"
#include "runtime/tools/cache/amd64/deferred_loops.h"
#include "runtime/tools/cache/amd64/strides.h"
#include "runtime/tools/cache/inline.h"
#include "runtime/tools/cache/sweep.h"

static uint32_t registers_of(const struct linear_form *form)
{
    uint32_t used = 0;
    for (unsigned reg = 0; reg < ARCH_GPR_COUNT; reg++)
        used |= (form->factors[reg] != 0) << reg;
    return used;
}

// Under memory checking a loop may move to its precise version in the middle of any round.
const struct strided_loop *strided_loop_plan(struct emitter *emitter)
{
    const struct block_profile *profile = emitter->block->profile;
    struct strided_word words[SWEEP_MOST_WORDS];
    unsigned count = emitter->loops ? block_address_words(profile) : 0;
    if (!count || count >= SWEEP_MOST_WORDS || options_check_memory(&process.options) ||
        !inline_state_of(emitter->thread)->cache->has_usual_model || !strides_find(emitter, words))
        return NULL;
    struct loop_habits *habits = code_cell(emitter->thread, profile->address, sizeof *habits);
    if (!habits)
        return NULL;
    if (!habits->runs && !habits->failures)
        habits->rounds_left = ROUNDS_BETWEEN_REVIEWS;
    struct strided_loop *loop = arena_alloc(emitter->arena, sizeof *loop);
    *loop = (struct strided_loop){habits, profile, .end = source_end(emitter->source),
                                  .counter = emitter->scratch[LOOP_COUNT], .is_deferred = habits->is_deferred};
    if (!loop->is_deferred)
        return loop;
    loop->words = memcpy(arena_alloc(emitter->arena, count * sizeof *words), words, count * sizeof *words);
    for (unsigned i = 0; i < count; i++)
        loop->registers |= registers_of(&words[i].first) | registers_of(&words[i].stride);
    emitter->counts_loop_in_register = true;
    return loop;
}

void strided_loop_emit_entry(struct emitter *emitter, const struct strided_loop *loop)
{
    uint64_t *saved = inline_state_of(emitter->thread)->loop_registers;
    if (!loop->is_deferred)
        emit_arithmetic_constant(emitter->code, OP_ADD, 8, variable(&loop->habits->runs), 1);
    for (uint32_t left = loop->registers; left; left &= left - 1)
        emit_store(emitter->code, 8, variable(&saved[__builtin_ctz(left)]), __builtin_ctz(left));
}

void strided_loop_emit_round(struct emitter *emitter, const struct strided_loop *loop)
{
    emit_arithmetic_constant(emitter->code, OP_SUB, 8, variable(&loop->habits->rounds_left), 1);
    emit_jump_if(emitter->code, IF_SIGN, emitter->cold->at);
    emitter_call(emitter, emitter->cold, (struct service){.function = service_review_loop, .data = loop});
    emit_jump(emitter->cold, emitter->code->at);
}

void strided_loop_emit_exit(struct emitter *emitter, const struct strided_loop *loop)
{
    if (loop->is_deferred)
        arch_emit_call(emitter, (struct service){.function = service_end_loop, .data = loop});
}
