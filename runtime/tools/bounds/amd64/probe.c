// The instructions of probe.h on amd64. The accumulator is the block's first scratch register.
#include "runtime/tools/bounds/probe.h"

#include "runtime/arch/amd64/emitter.h"

static int accumulator(const struct emitter *emitter)
{
    return emitter->scratch[TEMPORARY];
}

void probe_begin(struct emitter *emitter, bool is_after)
{
    emitter_scratch(emitter, TEMPORARY);
    // What matters after an instruction are the flags that are live ahead of the next.
    emitter->index += is_after;
    emitter_free_flags(emitter);
    emitter->index -= is_after;
}

void probe_end(struct emitter *emitter)
{
    (void)emitter;
}

void probe_set(struct emitter *emitter, uint64_t *cell, int32_t value)
{
    emit_store_constant(emitter->code, 8, variable(cell), value);
}

// False for a constant, and for a register that holds its own value.
static bool is_in_memory(const struct emitter *emitter, struct operand operand)
{
    return operand.kind != OPERAND_CONSTANT &&
           (operand.kind != OPERAND_REGISTER || emitter_spilled(emitter, operand.reg));
}

static bool needs_accumulator(const struct emitter *emitter, struct operand operand)
{
    return (operand.kind == OPERAND_LOCAL && emitter_spilled(emitter, operand.reg)) ||
           (operand.kind == OPERAND_STATIC && !memory_is_reachable(emitter, variable((void *)operand.number)));
}

static struct memory memory_of(struct emitter *emitter, struct operand operand)
{
    if (operand.kind == OPERAND_REGISTER)
        return variable(emitter_spilled(emitter, operand.reg));
    if (!needs_accumulator(emitter, operand))
        return memory_at(operand.kind == OPERAND_LOCAL ? operand.reg : NO_REGISTER, operand.number);
    if (operand.kind == OPERAND_STATIC)
        return emitter_reachable(emitter, variable((void *)operand.number), accumulator(emitter));
    emit_load(emitter->code, 8, accumulator(emitter), variable(emitter_spilled(emitter, operand.reg)));
    return memory_at(accumulator(emitter), operand.number);
}

void probe_load(struct emitter *emitter, struct operand operand)
{
    struct area *code = emitter->code;
    int to = accumulator(emitter);
    if (operand.kind == OPERAND_CONSTANT)
        emit_move_constant(code, to, operand.number);
    else if (!is_in_memory(emitter, operand))
        (operand.is_narrow ? emit_move_signed_32 : emit_move)(code, to, operand.reg);
    else if (operand.is_narrow)
        emit_load_signed_32(code, to, memory_of(emitter, operand));
    else
        emit_load(code, 8, to, memory_of(emitter, operand));
}

static struct memory offset_address(const struct emitter *emitter, int64_t offset)
{
    return memory_plus(operand_memory(emitter, emitter->instruction, emitter->instruction->accesses[0].operand),
                       offset);
}

bool probe_can_offset_address(const struct emitter *emitter, int64_t offset)
{
    return fits_32_bits(offset_address(emitter, offset).displacement);
}

void probe_load_address(struct emitter *emitter, int64_t offset)
{
    emit_lea(emitter->code, 8, accumulator(emitter), offset_address(emitter, offset));
}

void probe_dereference(struct emitter *emitter, int16_t offset)
{
    emit_load(emitter->code, 8, accumulator(emitter), memory_at(accumulator(emitter), offset));
}

void probe_store(struct emitter *emitter, const void *cell)
{
    emit_store(emitter->code, 8, variable(cell), accumulator(emitter));
}

bool probe_can_add(const struct emitter *emitter, struct operand operand)
{
    return !operand.is_narrow && !needs_accumulator(emitter, operand);
}

void probe_add(struct emitter *emitter, struct operand operand)
{
    int to = accumulator(emitter);
    if (is_in_memory(emitter, operand))
        emit_arithmetic(emitter->code, OP_ADD, 8, to, memory_of(emitter, operand));
    else if (operand.kind == OPERAND_REGISTER)
        emit_add(emitter->code, to, operand.reg);
    else if (operand.number)
        emit_arithmetic_register(emitter->code, OP_ADD, 8, to, (int32_t)operand.number);
}

void probe_subtract(struct emitter *emitter, struct operand operand)
{
    if (is_in_memory(emitter, operand))
        emit_arithmetic(emitter->code, OP_SUB, 8, accumulator(emitter), memory_of(emitter, operand));
    else
        emit_subtract(emitter->code, accumulator(emitter), operand.reg);
}

void probe_multiply(struct emitter *emitter, struct operand operand)
{
    if (operand.kind == OPERAND_CELL)
        emit_multiply_by(emitter->code, accumulator(emitter), memory_of(emitter, operand));
    else if (operand.number != 1)
        emit_multiply(emitter->code, accumulator(emitter), (int32_t)operand.number);
}

void probe_mask(struct emitter *emitter, uint16_t mask)
{
    emit_arithmetic_register(emitter->code, OP_AND, 4, accumulator(emitter), mask);
}

void probe_shift_right(struct emitter *emitter, unsigned bits)
{
    emit_shift(emitter->code, OP_SHR, 8, accumulator(emitter), bits);
}

uint8_t *probe_jump(struct emitter *emitter, enum jump_condition condition)
{
    static const enum condition conditions[] = {
        [JUMP_IF_ZERO] = IF_EQUAL, [JUMP_IF_NOT_ZERO] = IF_NOT_EQUAL, [JUMP_IF_NEGATIVE] = IF_SIGN};
    if (condition == JUMP_ALWAYS)
        return emit_jump(emitter->code, NULL);
    emit_test_self(emitter->code, accumulator(emitter));
    return emit_jump_if(emitter->code, conditions[condition], NULL);
}

uint8_t *probe_add_and_jump_if_negative(struct emitter *emitter, struct operand operand)
{
    if (operand.kind == OPERAND_CONSTANT && !operand.number)
        return probe_jump(emitter, JUMP_IF_NEGATIVE);
    probe_add(emitter, operand);
    return emit_jump_if(emitter->code, IF_SIGN, NULL);
}

uint8_t *probe_jump_unless_below(struct emitter *emitter, struct operand limit)
{
    if (limit.kind == OPERAND_CELL)
        emit_arithmetic(emitter->code, OP_CMP, 8, accumulator(emitter), memory_of(emitter, limit));
    else
        emit_arithmetic_register(emitter->code, OP_CMP, 8, accumulator(emitter), (int32_t)limit.number);
    return emit_jump_if(emitter->code, IF_NOT_BELOW, NULL);
}

uint8_t *probe_jump_unless_register_below(struct emitter *emitter, unsigned reg, int32_t limit)
{
    if (emitter_spilled(emitter, (int)reg))
        emit_arithmetic_constant(emitter->code, OP_CMP, 8, variable(emitter_spilled(emitter, (int)reg)), limit);
    else
        emit_arithmetic_register(emitter->code, OP_CMP, 8, (int)reg, limit);
    return emit_jump_if(emitter->code, IF_NOT_BELOW, NULL);
}

uint8_t *probe_jump_unless_above(struct emitter *emitter, unsigned reg)
{
    if (emitter_spilled(emitter, (int)reg))
        emit_arithmetic(emitter->code, OP_CMP, 8, accumulator(emitter), memory_of(emitter, operand_register(reg)));
    else
        emit_compare(emitter->code, accumulator(emitter), (int)reg);
    return emit_jump_if(emitter->code, IF_BELOW_OR_EQUAL, NULL);
}

void probe_land(struct emitter *emitter, uint8_t *jump)
{
    arch_patch_jump(jump, emitter->code->at);
}

struct cold_path probe_begin_cold(struct emitter *emitter)
{
    struct cold_path path = {.hot = emitter->code};
    emitter->code = emitter->cold;
    return path;
}

void probe_end_cold(struct emitter *emitter, struct cold_path path)
{
    emit_jump(emitter->code, path.hot->at);
    emitter->code = path.hot;
}
