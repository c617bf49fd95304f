// Load-reserve sequences. A probe between a larx and its stcx. can cost the reservation every time, so the guest's own
// instructions are only a rehearsal: they run with all their probes, and note what they load. The stcx. then becomes
// one unit with no probe in it, which reserves the word, loads all those values again, and stores only if none has
// changed. That has the effect of the whole sequence running at that moment, even for a list whose head came back to an
// old value. Otherwise it fails, as a stcx. always may.
#include "runtime/arch/ppc64le/emit_block.h"
#include "runtime/core/space.h"

enum { LONGEST_SEQUENCE = 24 };

bool follows_load_reserve(uint64_t pc)
{
    uint32_t words[LONGEST_SEQUENCE];
    if (!guest_read(words, pc - sizeof words, sizeof words))
        return false;
    for (size_t i = COUNT_OF(words); i-- > 0;) {
        struct instruction earlier;
        if (opcode_field(words[i]) != OP_X ||
            decode_instruction(pc, (const uint8_t *)&words[i], sizeof *words, &earlier) != DECODE_OK)
            continue;
        if (has_trait(&earlier, IS_LOAD_RESERVE | IS_STORE_CONDITIONAL))
            return has_trait(&earlier, IS_LOAD_RESERVE);
    }
    return false;
}

static unsigned registers_in(const struct instruction *instruction)
{
    return instruction->accesses[0].size > 8 ? 2 : 1;
}

static void emit_rehearsed_reserve(struct emitter *emitter)
{
    struct reservation *reservation = &emitter->engine->arch.reservation;
    emit_std(emitter->code, emit_address(emitter, ADDRESS), variable(emitter, &reservation->address));
    emit_copy(emitter);
    for (unsigned i = 0; i < registers_in(emitter->instruction); i++)
        emit_std(emitter->code, rt_field(emitter->instruction->arch.word) + (int)i,
                 variable(emitter, &reservation->value[i]));
    emit_set(emitter, 8, &reservation->witness_count, 0);
}

// Whether a general register receives the bytes in their order.
static bool is_plain_load(const struct instruction *instruction)
{
    enum { LDBRX = 532, LWBRX = 534, LHBRX = 790 };
    uint32_t word = instruction->arch.word;
    return !instruction->arch.vsrs_written && instruction->accesses[0].size <= 8 && !is_x_form(word, LDBRX) &&
           !is_x_form(word, LWBRX) && !is_x_form(word, LHBRX);
}

static void emit_rehearsed_access(struct emitter *emitter)
{
    const struct instruction *instruction = emitter->instruction;
    struct service note = {
        .function = writes_memory(instruction) ? service_witness_store : service_witness_load,
        .numbers = {instruction->accesses[0].size, rt_field(instruction->arch.word)},
    };
    emit_std(emitter->code, emit_address(emitter, ADDRESS), variable(emitter, &emitter->engine->arch.previous));
    emit_copy(emitter);
    arch_emit_call(emitter, note);
}

struct unit {
    uint8_t *failures[3 + MOST_WITNESSES];
    unsigned failure_count;
};

static void emit_comparison(struct emitter *emitter, struct unit *unit, int reg, const uint64_t *expected)
{
    emit_ld(emitter->code, emitter->scratch[SPARE], variable(emitter, expected));
    emit_cmpld(emitter->code, reg, emitter->scratch[SPARE]);
    unit->failures[unit->failure_count++] = emit_skip_if(emitter->code, IF_NOT_EQUAL);
}

static void emit_witness_checks(struct emitter *emitter, struct unit *unit)
{
    struct reservation *reservation = &emitter->engine->arch.reservation;
    struct area *code = emitter->code;
    int count = emitter->scratch[ADDRESS], value = emitter->scratch[VALUE], mask = emitter->scratch[SPARE];
    uint8_t *checked[MOST_WITNESSES];
    emit_ld(code, count, variable(emitter, &reservation->witness_count));
    for (unsigned i = 0; i < MOST_WITNESSES; i++) {
        const struct witness *witness = &reservation->witnesses[i];
        emit_cmpldi(code, count, i);
        checked[i] = emit_skip_if(code, IF_EQUAL);
        // The guest's load may have followed the one before by depending on it.
        emit_isync(code);
        emit_ld(code, value, variable(emitter, &witness->address));
        emitter_add_site(emitter);
        emit_ld(code, value, memory_at(value, 0));
        emit_ld(code, mask, variable(emitter, &witness->mask));
        emit_and_dot(code, value, value, mask);
        emit_comparison(emitter, unit, value, &witness->value);
    }
    for (unsigned i = 0; i < MOST_WITNESSES; i++)
        emit_land(code, checked[i]);
}

// It is free to change field 0 of the condition register, which is the stcx.'s result.
static void emit_unit(struct emitter *emitter)
{
    const struct instruction *instruction = emitter->instruction;
    struct reservation *reservation = &emitter->engine->arch.reservation;
    struct area *code = emitter->code;
    struct unit unit = {0};
    emitter_hold_for_probes(emitter);
    int address = emit_address(emitter, CONDITIONS), loaded = emitter->scratch[ADDRESS];
    emit_comparison(emitter, &unit, address, &reservation->address);

    emitter_add_site(emitter);
    emit_larx(code, instruction->accesses[0].size, loaded, address);
    for (unsigned i = 0; i < registers_in(instruction); i++)
        emit_comparison(emitter, &unit, loaded + (int)i, &reservation->value[i]);
    emit_witness_checks(emitter, &unit);
    int stored = rt_field(instruction->arch.word);
    if (stored == THREAD) {
        stored = loaded;
        emit_ld(code, stored, variable(emitter, &emitter->engine->thread->registers.thread_pointer));
    }
    emitter_add_site(emitter);
    emit_word(code, X_FORM(0, stored, 0, address) | (instruction->arch.word & 0x7ff));
    uint8_t *done = emit_skip_if(code, ALWAYS);

    while (unit.failure_count)
        emit_land(code, unit.failures[--unit.failure_count]);
    emit_cmpld(code, address, address);
    emit_crclr_eq(code);
    emit_land(code, done);
    emit_set(emitter, 8, &reservation->address, 0);
}

bool emit_reserved_access(struct emitter *emitter)
{
    const struct instruction *instruction = emitter->instruction;
    if (has_trait(instruction, IS_LOAD_RESERVE)) {
        emit_rehearsed_reserve(emitter);
        emitter->arch.reserves = true;
    } else if (has_trait(instruction, IS_STORE_CONDITIONAL)) {
        emit_unit(emitter);
        emitter->arch.reserves = false;
    } else if (emitter->arch.reserves && instruction->access_count &&
               (writes_memory(instruction) || is_plain_load(instruction))) {
        emit_rehearsed_access(emitter);
    } else {
        return false;
    }
    return true;
}
