// The inline part of memory checking: tests of the taint mask and of shadow memory. When one fails, a clean block
// jumps into its precise version, and the precise version calls the tool's step for that one instruction.
#include "runtime/tools/memcheck/probes.h"

void arch_probes_start(struct arch_probe_state *state)
{
    for (size_t is_checked = 0; is_checked <= 1; is_checked++)
        memset(state->forbidding_flags[is_checked], ~SHADOW_DEFINEDNESS | (is_checked ? SHADOW_RELEASED : 0),
               sizeof *state->forbidding_flags);
    state->undefined_flags = SHADOW_UNDEFINED * 0x0101010101010101ULL;
    state->unusual_flags = ~state->undefined_flags;
}

static void add_failure(struct emitter *emitter, uint8_t *jump)
{
    struct arch_probe_state *state = &checks_of(emitter)->arch;
    state->failures[state->failure_count++] = jump;
}

static void fail_if_not_zero(struct emitter *emitter)
{
    add_failure(emitter, emit_jump_if(emitter->code, IF_NOT_EQUAL, NULL));
}

// Points the failed tests at the way to the precise step, which goes on at the current place.
static void resolve_failures(struct emitter *emitter, unsigned precise_entry)
{
    struct arch_probe_state *state = &checks_of(emitter)->arch;
    struct area *cold = emitter->cold;
    if (!state->failure_count)
        return;
    while (state->failure_count)
        arch_patch_jump(state->failures[--state->failure_count], cold->at);
    if (emitter->precise) {
        const void *plan = memory_probes.plan(emitter->arena, emitter->instruction, checks_of(emitter)->level);
        if (!memory_probes.steps_everywhere)
            emit_shortcut(emitter, plan);
        emitter_emit_flags_restore(emitter, cold);
        struct service step = {
            .function = emitter->instruction->flow == FLOW_BRANCH ? service_exact_step : service_step, .data = plan};
        emitter_describe_scratch(emitter, &step);
        emitter_call(emitter, cold, step);
        emitter_restore_flags(emitter);
        emit_jump(cold, emitter->code->at);
        return;
    }
    emit_way_to_precise(emitter, precise_entry);
}

static void emit_taint_test(struct emitter *emitter, struct taint_mask touched)
{
    if (memory_probes.steps_everywhere) {
        add_failure(emitter, emit_jump(emitter->code, NULL));
        return;
    }
    for (unsigned word = 0; word < ARCH_TAINT_WORDS; word++) {
        if (!touched.words[word])
            continue;
        emitter_free_flags(emitter);
        emit_test_constant(emitter->code, 4, variable(&emitter->thread->taint.words[word]), touched.words[word]);
        fail_if_not_zero(emitter);
    }
}

void arch_emit_taint_guard(struct emitter *emitter, const struct taint_mask *touched)
{
    if (!touched)
        return;
    emit_taint_test(emitter, *touched);
    resolve_failures(emitter, PRECISE_FROM_START);
}

// Covers a range with pieces of one size, the largest that fits; the last piece may overlap the one before.
struct pieces {
    struct memory first;
    unsigned size, count, range;
};

static struct pieces cut(struct memory shadow, unsigned range, unsigned largest)
{
    unsigned size = range >= largest ? largest : 1U << (31 - __builtin_clz(range));
    return (struct pieces){shadow, size, (range + size - 1) / size, range};
}

static struct memory piece(struct pieces pieces, unsigned index)
{
    return memory_plus(pieces.first, (int64_t)min_u64((uint64_t)index * pieces.size, pieces.range - pieces.size));
}

static void emit_clear(struct area *code, struct memory shadow, unsigned size)
{
    struct pieces words = cut(shadow, size, 8);
    for (unsigned i = 0; i < words.count; i++)
        emit_store_constant(code, words.size, piece(words, i), 0);
}

// The shadow that has been combined in a register, to be tested at once.
struct batch {
    struct spare_vector vector;
    bool may_use_scratch;
    bool has_vector;
    unsigned words; // in the scratch register
};

static bool suits_vector(const struct batch *batch, unsigned size)
{
    return batch->vector.width && size >= batch->vector.width;
}

static bool suits_scratch(const struct emitter *emitter, const struct batch *batch, struct memory shadow, unsigned size)
{
    int scratch = emitter->scratch[TEMPORARY];
    return batch->may_use_scratch && size >= 8 && shadow.base != scratch && shadow.index != scratch;
}

static void finish_batch(struct emitter *emitter, struct batch *batch)
{
    if (batch->words == 1)
        emit_test_self(emitter->code, emitter->scratch[TEMPORARY]);
    if (batch->words)
        fail_if_not_zero(emitter);
    batch->words = 0;
    if (batch->has_vector) {
        emit_vector_test_self(emitter->code, batch->vector.width, batch->vector.number);
        fail_if_not_zero(emitter);
    }
    batch->has_vector = false;
}

// By the end of the batch, the code will have failed unless this shadow is all zero.
static void add_to_batch(struct emitter *emitter, struct batch *batch, struct memory shadow, unsigned size)
{
    struct area *code = emitter->code;
    int scratch = emitter->scratch[TEMPORARY];
    struct pieces pieces = cut(shadow, size, suits_vector(batch, size) ? batch->vector.width : 8);
    for (unsigned i = 0; i < pieces.count; i++) {
        if (suits_vector(batch, size)) {
            emit_vector(code, batch->has_vector ? VECTOR_OR : VECTOR_LOAD, pieces.size, batch->vector.number,
                        piece(pieces, i));
            batch->has_vector = true;
        } else if (suits_scratch(emitter, batch, shadow, size)) {
            if (batch->words++)
                emit_arithmetic(code, OP_OR, 8, scratch, piece(pieces, i));
            else
                emit_load(code, 8, scratch, piece(pieces, i));
        } else {
            emit_arithmetic_constant(code, OP_CMP, pieces.size, piece(pieces, i), 0);
            fail_if_not_zero(emitter);
        }
    }
}

static void fail_in_cold_code(struct emitter *emitter)
{
    add_failure(emitter, emit_jump_if(emitter->cold, IF_NOT_EQUAL, NULL));
}

// Tests a store's shadow. If that is merely undefined, cold code defines it and comes back.
static void emit_store_probe(struct emitter *emitter, struct batch *batch, struct memory shadow, unsigned size)
{
    struct arch_probe_state *state = &checks_of(emitter)->arch;
    struct area *cold = emitter->cold;
    const uint8_t *forbidding_flags =
        checks_of(emitter)->arch.forbidding_flags[checks_of(emitter)->level >= CHECK_LOADER];
    struct memory forbidding = variable(forbidding_flags);
    unsigned first_failure = state->failure_count;
    struct batch own = {.vector = batch->vector, .may_use_scratch = batch->may_use_scratch && size > 8};
    add_to_batch(emitter, &own, shadow, size);
    bool in_vector = own.has_vector, in_scratch = own.words;
    finish_batch(emitter, &own);

    while (state->failure_count > first_failure)
        arch_patch_jump(state->failures[--state->failure_count], cold->at);
    if (checks_of(emitter)->level == CHECK_STORES_DEFINE) {
        // The library is filling a posted buffer, which the wrappers mark when the operation ends.
        emit_test_constant(cold, 1, shadow, SHADOW_PENDING);
        emit_jump_if(cold, IF_NOT_EQUAL, emitter->code->at);
    }
    if (in_vector) {
        struct pieces vectors = cut(shadow, size, own.vector.width);
        emit_vector(cold, VECTOR_TEST, vectors.size, own.vector.number, forbidding);
        fail_in_cold_code(emitter);
        emit_vector_zero(cold, own.vector.number);
        for (unsigned i = 0; i < vectors.count; i++)
            emit_vector(cold, VECTOR_STORE, vectors.size, own.vector.number, piece(vectors, i));
    } else if (in_scratch) {
        emit_test(cold, 8, forbidding, emitter->scratch[TEMPORARY]);
        fail_in_cold_code(emitter);
        emit_clear(cold, shadow, size);
    } else {
        struct pieces words = cut(shadow, size, 4);
        for (unsigned i = 0; i < words.count; i++) {
            emit_test_constant(cold, words.size, piece(words, i), *forbidding_flags * 0x01010101U);
            fail_in_cold_code(emitter);
        }
        emit_clear(cold, shadow, size);
    }
    emit_jump(cold, emitter->code->at);
}

// Lanes that are masked off are tested too: the precise step sorts them out.
static void emit_gather_probe(struct emitter *emitter, const struct probe *probe)
{
    struct access access = {.size = probe->size, .operand = probe->operand};
    emit_save_lane_indexes(emitter, &access);
    for (unsigned lane = 0; lane < gather_lanes(emitter->instruction, &access); lane++)
        add_to_batch(emitter, &(struct batch){0}, shadow_operand(emit_lane_address(emitter, &access, lane)),
                     probe->size);
}

// Probes that need the scratch register for their address, or the flags for themselves, come ahead of the batches.
enum step { STEP_ALONE, STEP_BATCHED, STEP_VECTORS, STEP_STORES, STEP_COUNT };

static enum step step_of(const struct emitter *emitter, const struct batch *batch, const struct probe *probe)
{
    if (probe->kind == ACCESS_WRITE)
        return STEP_STORES;
    if (probe->shape != SHAPE_PLAIN || probe->size < 8 || !memory_is_reachable(emitter, probe->memory))
        return STEP_ALONE;
    return suits_vector(batch, probe->size) ? STEP_VECTORS : STEP_BATCHED;
}

static void emit_probe(struct emitter *emitter, struct batch *batch, const struct probe *probe)
{
    if (probe->shape == SHAPE_GATHER) {
        emit_gather_probe(emitter, probe);
    } else if (probe->shape != SHAPE_PLAIN) {
        add_failure(emitter, emit_jump(emitter->code, NULL));
    } else if (probe->is_push) {
        emit_clear(emitter->code, shadow_operand(probe->memory), probe->size);
    } else {
        struct memory memory = emitter_reachable(emitter, probe->memory, emitter->scratch[TEMPORARY]);
        if (probe->kind == ACCESS_WRITE)
            emit_store_probe(emitter, batch, shadow_operand(memory), probe->size);
        else
            add_to_batch(emitter, batch, shadow_operand(memory), probe->size);
    }
}

// A failed test must find the emitter's state as its stub expects, so the state settles before the first.
static struct batch prepare_batch(struct emitter *emitter, const struct probe *first, const struct probe *past)
{
    struct batch batch = {0};
    unsigned words = 0, widest = 0;
    for (const struct probe *probe = first; probe < past; probe++)
        if (probe->anchor == emitter->index && probe->shape == SHAPE_PLAIN)
            widest = max_u64(widest, probe->size);
    // The precise step may need the value that any register has now.
    if (widest >= 32 && !emitter->precise)
        emitter_spill_vector(emitter);
    batch.vector = emitter->arch.spare;
    for (const struct probe *probe = first; probe < past; probe++) {
        if (probe->anchor != emitter->index || probe->is_push)
            continue;
        emitter_free_flags(emitter);
        if (step_of(emitter, &batch, probe) == STEP_BATCHED)
            words += (probe->size + 7) / 8;
        if (probe->shape == SHAPE_GATHER || !memory_is_reachable(emitter, probe->memory) || words > 2 ||
            (probe->size > 16 && !suits_vector(&batch, probe->size)))
            emitter_scratch(emitter, TEMPORARY);
    }
    batch.may_use_scratch = emitter->arch.state & SITE_SCRATCH_0;
    return batch;
}

void arch_emit_checks(struct emitter *emitter)
{
    struct arch_probe_state *state = &checks_of(emitter)->arch;
    const struct probe *first = state->probes, *past = first + state->probe_count;
    while (first < past && first->anchor != emitter->index)
        first++;
    if (first == past && !emitter->precise)
        return;
    struct batch batch = prepare_batch(emitter, first, past);
    if (emitter->precise && checks_of(emitter)->level >= CHECK_VDSO)
        emit_taint_test(emitter, definedness_touched(emitter->instruction));
    // Probes that may write shadow come last, so that a read is tested against shadow as it was.
    for (enum step step = 0; step < STEP_COUNT; step++) {
        for (const struct probe *probe = first; probe < past; probe++) {
            if (probe->anchor != emitter->index || step_of(emitter, &batch, probe) != step)
                continue;
            if (!emitter->precise && state->failure_count > COUNT_OF(state->failures) / 2)
                resolve_failures(emitter, emitter->index);
            emit_probe(emitter, &batch, probe);
        }
        finish_batch(emitter, &batch);
    }
    resolve_failures(emitter, emitter->index);
}
