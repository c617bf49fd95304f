// The inline part of memory checking: tests of the taint mask and of shadow memory. When one fails, a clean block
// jumps into its precise version, and the precise version calls the tool's step for that one instruction.
#include "runtime/tools/memcheck/probes.h"

enum { LARGEST_INLINE_ACCESS = 32, TAINT_HALVES = 2 * ARCH_TAINT_WORDS };

// The branches out of the tests ahead of one instruction.
struct outcomes {
    uint8_t *failures[TAINT_HALVES + 1], *passes[3];
    unsigned failure_count, pass_count;
};

static void fail_if(struct emitter *emitter, struct outcomes *outcomes, enum condition condition)
{
    outcomes->failures[outcomes->failure_count++] = emit_skip_if(emitter->code, condition);
}

static void pass_if(struct emitter *emitter, struct outcomes *outcomes, enum condition condition)
{
    outcomes->passes[outcomes->pass_count++] = emit_skip_if(emitter->code, condition);
}

void arch_probes_start(struct arch_probe_state *state)
{
    const uint64_t each_byte = 0x0101010101010101;
    state->shadow_offset = SHADOW_OFFSET;
    state->forbidding_flags[false] = ~(SHADOW_DEFINEDNESS * each_byte);
    state->forbidding_flags[true] = state->forbidding_flags[false] | SHADOW_RELEASED * each_byte;
}

// Each access is tested at its own instruction.
void arch_plan_checks(struct emitter *emitter)
{
    (void)emitter;
}

static void emit_taint_test(struct emitter *emitter, struct outcomes *outcomes, struct taint_mask touched)
{
    const uint16_t *taint = (const uint16_t *)emitter->thread->taint.words;
    int value = emitter->scratch[VALUE];
    for (unsigned half = 0; half < TAINT_HALVES; half++) {
        uint16_t bits = touched.words[half / 2] >> half % 2 * 16;
        if (!bits)
            continue;
        emit_load(emitter->code, 2, value, variable(emitter, &taint[half]));
        emit_andi_dot(emitter->code, value, value, bits);
        fail_if(emitter, outcomes, IF_NOT_EQUAL);
    }
}

// Passes if the access's shadow is zero, or if it is a store's and merely undefined, in which case it clears it.
// Otherwise it runs on.
static void emit_shadow_test(struct emitter *emitter, struct outcomes *outcomes)
{
    const struct access *access = &emitter->instruction->accesses[0];
    struct arch_probe_state *arch = &checks_of(emitter)->arch;
    struct area *code = emitter->code;
    enum check_level check = checks_of(emitter)->level;
    if (access->shape != SHAPE_PLAIN || access->size > LARGEST_INLINE_ACCESS)
        return;
    int shadow = emit_address(emitter, ADDRESS), flags = emitter->scratch[VALUE], spare = emitter->scratch[SPARE];
    unsigned piece = min_u64(access->size, 8);
    emit_ld(code, spare, variable(emitter, &arch->shadow_offset));
    emit_add(code, shadow, shadow, spare);
    emit_load(code, piece, flags, memory_at(shadow, 0));
    for (unsigned offset = piece; offset < access->size; offset += piece) {
        emit_load(code, piece, spare, memory_at(shadow, offset));
        emit_or(code, flags, flags, spare);
    }
    emit_cmpldi(code, flags, 0);
    pass_if(emitter, outcomes, IF_EQUAL);
    if (access->kind != ACCESS_WRITE && check >= CHECK_LOADER)
        return;

    if (check == CHECK_STORES_DEFINE) {
        // The library is filling a posted buffer, which the wrappers mark when the operation ends.
        emit_andi_dot(code, spare, flags, SHADOW_PENDING);
        pass_if(emitter, outcomes, IF_NOT_EQUAL);
    }
    emit_ld(code, spare, variable(emitter, &arch->forbidding_flags[check >= CHECK_LOADER]));
    emit_and_dot(code, flags, flags, spare);
    fail_if(emitter, outcomes, IF_NOT_EQUAL);
    for (unsigned offset = 0; offset < access->size; offset += piece)
        emit_store(code, piece, flags, memory_at(shadow, offset));
    pass_if(emitter, outcomes, ALWAYS);
}

static void emit_step(struct emitter *emitter)
{
    struct service step = {
        .function = emitter->instruction->flow == FLOW_NEXT ? service_step : service_exact_step,
        .data = memory_probes.plan(emitter->arena, emitter->instruction, checks_of(emitter)->level),
    };
    emitter_describe_scratch(emitter, &step);
    arch_emit_call(emitter, step);
}

// What runs on into this has failed too.
static void emit_outcomes(struct emitter *emitter, struct outcomes *outcomes, unsigned precise_entry)
{
    while (outcomes->failure_count)
        emit_land(emitter->code, outcomes->failures[--outcomes->failure_count]);
    emit_restore_conditions(emitter);
    if (emitter->precise)
        emit_step(emitter);
    else
        emit_way_to_precise(emitter, precise_entry);
    while (outcomes->pass_count)
        emit_land(emitter->code, outcomes->passes[--outcomes->pass_count]);
    emit_restore_conditions(emitter);
}

// Both versions of a checked block hold the same registers throughout, so the clean one can jump into the precise one
// ahead of any instruction.
void arch_emit_taint_guard(struct emitter *emitter, const struct taint_mask *touched)
{
    struct outcomes outcomes = {0};
    bool has_checks = touched;
    for (unsigned i = 0; i < emitter->source->count; i++)
        has_checks |= is_probed(checks_of(emitter)->level, &emitter->source->instructions[i]);
    if (has_checks)
        emitter_hold_for_probes(emitter);
    if (!touched)
        return;
    emit_save_conditions(emitter);
    if (!memory_probes.steps_everywhere) {
        emit_taint_test(emitter, &outcomes, *touched);
        pass_if(emitter, &outcomes, ALWAYS);
    }
    emit_outcomes(emitter, &outcomes, PRECISE_FROM_START);
}

void arch_emit_checks(struct emitter *emitter)
{
    bool tests_taint = emitter->precise && checks_of(emitter)->level >= CHECK_VDSO;
    bool tests_shadow = is_probed(checks_of(emitter)->level, emitter->instruction);
    struct outcomes outcomes = {0};
    if (!tests_taint && !tests_shadow)
        return;
    emit_save_conditions(emitter);
    if (!tests_taint || !memory_probes.steps_everywhere) {
        if (tests_taint)
            emit_taint_test(emitter, &outcomes, definedness_touched(emitter->instruction));
        if (tests_shadow)
            emit_shadow_test(emitter, &outcomes);
        else
            pass_if(emitter, &outcomes, ALWAYS);
    }
    emit_outcomes(emitter, &outcomes, emitter->index);
}
