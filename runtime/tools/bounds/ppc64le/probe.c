// The instructions of probe.h on ppc64le. The accumulator is ADDRESS, and a second operand goes to VALUE.
#include "runtime/tools/bounds/probe.h"

#include "runtime/arch/ppc64le/emitter.h"
#include "runtime/tools/bounds/steps.h"

void probe_begin(struct emitter *emitter, bool is_after)
{
    (void)is_after;
    emitter_hold_for_probes(emitter);
    emit_save_conditions(emitter);
}

void probe_end(struct emitter *emitter)
{
    emit_restore_conditions(emitter);
}

// A displacement has 16 bits, so SPARE takes the rest.
static struct memory reach(struct emitter *emitter, int base, int64_t offset)
{
    if (offset == (int16_t)offset)
        return memory_at(base, offset);
    int spare = emitter_scratch(emitter, SPARE);
    emit_addis(emitter->code, spare, base, (offset - (int16_t)offset) >> 16);
    return memory_at(spare, offset);
}

static struct memory reach_cell(struct emitter *emitter, const void *cell)
{
    return reach(emitter, THREAD, (const uint8_t *)cell - (const uint8_t *)emitter->thread);
}

void probe_set(struct emitter *emitter, uint64_t *cell, int32_t value)
{
    int reg = emitter_scratch(emitter, VALUE);
    emit_constant(emitter->code, reg, value);
    emit_std(emitter->code, reg, reach_cell(emitter, cell));
}

static void emit_register(struct emitter *emitter, int to, int reg)
{
    const uint64_t *saved = reg == THREAD ? &emitter->thread->registers.thread_pointer : emitter_spilled(emitter, reg);
    if (reg == COUNT_REGISTER)
        emit_mfspr(emitter->code, to, SPR_CTR);
    else if (saved)
        emit_ld(emitter->code, to, variable(emitter, saved));
    else
        emit_mr(emitter->code, to, reg);
}

static int emit_operand(struct emitter *emitter, enum scratch which, struct operand operand)
{
    struct area *code = emitter->code;
    int to = emitter->scratch[which];
    if (operand.kind == OPERAND_CELL)
        emit_ld(code, to, reach_cell(emitter, (const void *)operand.number));
    else if (operand.kind == OPERAND_REGISTER || operand.kind == OPERAND_LOCAL)
        emit_register(emitter, to, operand.reg);
    else
        emit_constant(code, to, operand.number);
    if (operand.kind == OPERAND_LOCAL || operand.kind == OPERAND_STATIC)
        emit_load(code, operand.is_narrow ? 4 : 8, to,
                  reach(emitter, to, operand.kind == OPERAND_LOCAL ? operand.number : 0));
    if (operand.is_narrow)
        emit_extsw(code, to, to);
    return to;
}

void probe_load(struct emitter *emitter, struct operand operand)
{
    emit_operand(emitter, ADDRESS, operand);
}

bool probe_can_offset_address(const struct emitter *emitter, int64_t offset)
{
    (void)emitter, (void)offset;
    return true;
}

void probe_load_address(struct emitter *emitter, int64_t offset)
{
    emit_address(emitter, ADDRESS);
    probe_add(emitter, operand_constant(offset));
}

void probe_dereference(struct emitter *emitter, int16_t offset)
{
    emit_ld(emitter->code, emitter->scratch[ADDRESS], memory_at(emitter->scratch[ADDRESS], offset));
}

void probe_store(struct emitter *emitter, const void *cell)
{
    emit_std(emitter->code, emitter->scratch[ADDRESS], reach_cell(emitter, cell));
}

bool probe_can_add(const struct emitter *emitter, struct operand operand)
{
    (void)emitter, (void)operand;
    return true;
}

void probe_add(struct emitter *emitter, struct operand operand)
{
    int sum = emitter->scratch[ADDRESS];
    if (operand.kind != OPERAND_CONSTANT || operand.number)
        emit_add(emitter->code, sum, sum, emit_operand(emitter, VALUE, operand));
}

void probe_subtract(struct emitter *emitter, struct operand operand)
{
    int sum = emitter->scratch[ADDRESS];
    emit_subf(emitter->code, sum, emit_operand(emitter, VALUE, operand), sum);
}

void probe_multiply(struct emitter *emitter, struct operand operand)
{
    int product = emitter->scratch[ADDRESS];
    if (operand.kind != OPERAND_CONSTANT || operand.number != 1)
        emit_mulld(emitter->code, product, product, emit_operand(emitter, VALUE, operand));
}

void probe_mask(struct emitter *emitter, uint16_t mask)
{
    emit_andi_dot(emitter->code, emitter->scratch[ADDRESS], emitter->scratch[ADDRESS], mask);
}

void probe_shift_right(struct emitter *emitter, unsigned bits)
{
    emit_srdi(emitter->code, emitter->scratch[ADDRESS], emitter->scratch[ADDRESS], bits);
}

uint8_t *probe_jump(struct emitter *emitter, enum jump_condition condition)
{
    static const enum condition conditions[] = {[JUMP_ALWAYS] = ALWAYS,
                                                [JUMP_IF_ZERO] = IF_EQUAL,
                                                [JUMP_IF_NOT_ZERO] = IF_NOT_EQUAL,
                                                [JUMP_IF_NEGATIVE] = IF_LESS};
    int tested = emitter->scratch[ADDRESS];
    if (condition != JUMP_ALWAYS)
        emit_and_dot(emitter->code, tested, tested, tested);
    return emit_skip_if(emitter->code, conditions[condition]);
}

uint8_t *probe_add_and_jump_if_negative(struct emitter *emitter, struct operand operand)
{
    probe_add(emitter, operand);
    return probe_jump(emitter, JUMP_IF_NEGATIVE);
}

uint8_t *probe_jump_unless_below(struct emitter *emitter, struct operand limit)
{
    emit_cmpld(emitter->code, emitter->scratch[ADDRESS], emit_operand(emitter, VALUE, limit));
    return emit_skip_if(emitter->code, IF_NOT_LESS);
}

uint8_t *probe_jump_unless_register_below(struct emitter *emitter, unsigned reg, int32_t limit)
{
    probe_load(emitter, operand_register(reg));
    return probe_jump_unless_below(emitter, operand_constant(limit));
}

uint8_t *probe_jump_unless_above(struct emitter *emitter, unsigned reg)
{
    emit_cmpld(emitter->code, emit_operand(emitter, VALUE, operand_register(reg)), emitter->scratch[ADDRESS]);
    return emit_skip_if(emitter->code, IF_NOT_LESS);
}

void probe_land(struct emitter *emitter, uint8_t *jump)
{
    emit_land(emitter->code, jump);
}

// All code is in the hot area.
struct cold_path probe_begin_cold(struct emitter *emitter)
{
    return (struct cold_path){.skip = probe_jump(emitter, JUMP_ALWAYS)};
}

void probe_end_cold(struct emitter *emitter, struct cold_path path)
{
    probe_land(emitter, path.skip);
}
