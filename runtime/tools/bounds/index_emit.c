// Emits the test of an index. See index.h.
#include "runtime/core/port.h"
#include "runtime/tools/bounds/index.h"
#include "runtime/tools/bounds/watch.h"

static struct operand slot_operand(const struct index_check *check, int32_t slot)
{
    return (struct operand){OPERAND_LOCAL, check->frame_register, .number = slot + (int64_t)check->room.frame_address};
}

// As an operand that can be subtracted. That may take the accumulator.
static struct operand emit_subtrahend(struct emitter *emitter, struct operand slot)
{
    uint64_t *cell = &workspace_of(emitter->thread)->partial_sum;
    if (probe_can_add(emitter, slot))
        return slot;
    probe_load(emitter, slot);
    probe_store(emitter, cell);
    return operand_cell(cell);
}

static void emit_extent(struct emitter *emitter, const struct index_check *check, struct dynamic_range range)
{
    struct operand first =
        range.first.slot ? emit_subtrahend(emitter, slot_operand(check, range.first.slot)) : operand_constant(0);
    probe_load(emitter, range.last.slot ? slot_operand(check, range.last.slot) : operand_constant(0));
    if (range.first.slot)
        probe_subtract(emitter, first);
    probe_add(emitter, operand_constant(range.last.constant - range.first.constant + 1));
}

// The least distance from the array's start at which the access does not fit.
static struct operand emit_dynamic_limit(struct emitter *emitter, const struct index_check *check)
{
    const struct variable *variable = &check->array->variable;
    uint64_t *limit = &workspace_of(emitter->thread)->factor;
    for (unsigned i = 0; i < variable->rank; i++) {
        emit_extent(emitter, check, check->array->ranges[i]);
        probe_multiply(emitter, i ? operand_cell(limit) : operand_constant((int64_t)variable->element_size));
        if (i + 1 == variable->rank)
            probe_add(emitter, operand_constant(1 - (int64_t)check->size));
        probe_store(emitter, limit);
    }
    return operand_cell(limit);
}

static void emit_distance(struct emitter *emitter, const struct index_check *check)
{
    struct operand base = check->array ? emit_subtrahend(emitter, slot_operand(check, check->array->start_slot))
                                       : operand_register(check->frame_register);
    probe_load_address(emitter, -(int64_t)check->room.low);
    if (check->room.layout)
        probe_subtract(emitter, base);
}

// Returns the jump that is taken if the access is outside.
static uint8_t *emit_test(struct emitter *emitter, const struct index_check *check)
{
    int32_t last = (int32_t)(check->room.high - check->room.low - check->size);
    if (check->index_scale && check->array) {
        emit_extent(emitter, check, check->array->ranges[0]);
        return probe_jump_unless_above(emitter, check->index_register);
    }
    if (check->index_scale)
        return probe_jump_unless_register_below(emitter, check->index_register, last / check->index_scale + 1);
    struct operand limit = check->array ? emit_dynamic_limit(emitter, check) : operand_constant(last + 1);
    emit_distance(emitter, check);
    return probe_jump_unless_below(emitter, limit);
}

void index_emit(struct emitter *emitter, const struct index_check *check)
{
    struct workspace *state = workspace_of(emitter->thread);
    if (!probe_can_offset_address(emitter, -(int64_t)check->room.low))
        return;
    probe_begin(emitter, false);
    uint8_t *outside = emit_test(emitter, check);
    struct cold_path cold = probe_begin_cold(emitter);
    probe_land(emitter, outside);
    if (check->index_scale)
        emit_distance(emitter, check);
    probe_store(emitter, &state->distance);
    if (check->room.layout) {
        probe_load(emitter, operand_register(check->frame_register));
        probe_store(emitter, &state->first);
    }
    arch_emit_call(emitter, (struct service){.function = service_index_outside, .data = check});
    probe_end_cold(emitter, cold);
    probe_end(emitter);
}
