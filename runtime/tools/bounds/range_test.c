// See range_test.h.
#include "runtime/tools/bounds/range_test.h"

#include <string.h>

#include "runtime/core/port.h"

struct jumps {
    uint8_t *from[RANGE_WAYS + 1];
    unsigned count;
};

static void add_jump(struct jumps *jumps, uint8_t *jump)
{
    jumps->from[jumps->count++] = jump;
}

static void land_all(struct emitter *emitter, struct jumps *jumps)
{
    while (jumps->count)
        probe_land(emitter, jumps->from[--jumps->count]);
}

static void emit_service(struct emitter *emitter, void (*function)(struct thread *, const struct service *),
                         const struct walk_test *test)
{
    const void *data = memcpy(arena_alloc(emitter->arena, sizeof *test), test, sizeof *test);
    arch_emit_call(emitter, (struct service){.function = function, .data = data});
}

static void emit_copy(struct emitter *emitter, const uint64_t *cell, struct operand operand)
{
    if (operand.kind == OPERAND_CELL && operand.number == (int64_t)cell)
        return;
    probe_load(emitter, operand);
    probe_store(emitter, cell);
}

static void emit_range_start(struct emitter *emitter, const struct anchored_range *range)
{
    probe_load(emitter, operand_cell(&range->anchor));
    probe_dereference(emitter, 0);
    probe_add(emitter, operand_cell(&range->bias));
}

static bool fits_constants(const struct range_fit *fit)
{
    return fit && fit->offset == (int32_t)fit->offset && fit->shift == (int32_t)fit->shift &&
           fit->growth == (int32_t)fit->growth;
}

// As range_fitted() of recent_room_at(). Whatever room is found there gives a true range, or else a miss.
static void emit_refill(struct emitter *emitter, const struct walk_test *test, const struct anchored_range *way,
                        struct operand first, const struct range_fit *fit, struct jumps *misses)
{
    uint64_t *slot = &workspace_of(emitter->thread)->partial_sum;
    probe_load(emitter, first);
    probe_add(emitter, operand_constant(fit->offset));
    probe_multiply(emitter, operand_constant(sizeof(struct known_room) >> RECENT_ROOM_SHIFT));
    probe_mask(emitter, (RECENT_ROOMS - 1) * sizeof(struct known_room));
    probe_add(emitter, operand_cell(&test->watching->recent_start));
    probe_store(emitter, slot);
    probe_dereference(emitter, offsetof(struct known_room, range.count));
    probe_add(emitter, operand_constant(fit->growth));
    add_jump(misses, probe_jump(emitter, JUMP_IF_NEGATIVE));
    probe_store(emitter, &way->count);
    probe_load(emitter, operand_cell(slot));
    probe_dereference(emitter, offsetof(struct known_room, range.bias));
    probe_add(emitter, operand_constant(fit->shift));
    probe_store(emitter, &way->bias);
    probe_load(emitter, operand_cell(slot));
    probe_dereference(emitter, offsetof(struct known_room, range.anchor));
    probe_store(emitter, &way->anchor);
}

static bool ascends(const struct walk_test *test)
{
    return test->sweep && test->sweep->ascent.count;
}

// A constant distance is part of the range's fit.
static void emit_way(struct emitter *emitter, const struct walk_test *test, unsigned number, struct operand first,
                     struct operand distance, struct jumps *misses)
{
    const struct anchored_range *way = &test->cache->ways[number];
    emit_range_start(emitter, way);
    if (ascends(test)) {
        add_jump(misses, probe_add_and_jump_if_negative(emitter, first));
    } else {
        probe_add(emitter, first);
        add_jump(misses, probe_jump_unless_below(emitter, operand_cell(&way->count)));
    }
    if (distance.kind == OPERAND_CONSTANT)
        return;
    probe_add(emitter, distance);
    add_jump(misses, probe_jump_unless_below(emitter, operand_cell(&way->count)));
}

static void emit_passing_way(struct emitter *emitter, const struct walk_test *test, unsigned number,
                             struct operand first, struct operand distance, struct jumps *passes)
{
    struct jumps misses = {0};
    emit_way(emitter, test, number, first, distance, &misses);
    add_jump(passes, probe_jump(emitter, JUMP_ALWAYS));
    land_all(emitter, &misses);
}

// Returns the jump that is taken once there is none left.
static uint8_t *emit_patience(struct emitter *emitter, const struct range_cache *cache)
{
    probe_load(emitter, operand_cell(&cache->patience));
    probe_add(emitter, operand_constant(-1));
    uint8_t *is_spent = probe_jump(emitter, JUMP_IF_NEGATIVE);
    probe_store(emitter, &cache->patience);
    return is_spent;
}

void range_test_emit(struct emitter *emitter, void (*service)(struct thread *, const struct service *),
                     const struct walk_test *test, struct operand first, struct operand distance,
                     const struct range_fit *fit)
{
    struct workspace *state = workspace_of(emitter->thread);
    const struct anchored_range *ways = test->cache->ways;
    struct jumps misses = {0}, passes = {0};
    emit_way(emitter, test, 0, first, distance, &misses);
    struct cold_path cold = probe_begin_cold(emitter);
    land_all(emitter, &misses);
    emit_passing_way(emitter, test, 1, first, distance, &passes);
    if (ascends(test)) {
        probe_load(emitter, distance);
        add_jump(&passes, probe_add_and_jump_if_negative(emitter, operand_constant(-(int64_t)test->sweep->shortfall)));
    }
    uint8_t *is_out_of_patience = emit_patience(emitter, test->cache);
    for (unsigned way = 2; way < RANGE_WAYS; way++)
        emit_passing_way(emitter, test, way, first, distance, &passes);
    if (fits_constants(fit)) {
        emit_refill(emitter, test, &ways[RANGE_WAYS - 1], first, fit, &misses);
        emit_passing_way(emitter, test, RANGE_WAYS - 1, first, distance, &passes);
        land_all(emitter, &misses);
    }
    probe_land(emitter, is_out_of_patience);
    emit_copy(emitter, &state->first, first);
    emit_copy(emitter, &state->distance, distance);
    emit_service(emitter, service, test);
    probe_end_cold(emitter, cold);
    land_all(emitter, &passes);
}

// Returns the jump that is taken if that has worked.
static uint8_t *emit_binding(struct emitter *emitter, const struct walk_test *test, const struct anchored_range *way)
{
    struct watch *watch = test->watch;
    emit_range_start(emitter, way);
    probe_store(emitter, &watch->bias);
    probe_add(emitter, operand_cell(&watch->first));
    uint8_t *miss = probe_jump_unless_below(emitter, operand_cell(&way->count));
    probe_load(emitter, operand_cell(&way->count));
    if (walk_only_rises(test->walk))
        probe_subtract(emitter, operand_cell(&watch->bias));
    probe_store(emitter, &watch->count);
    uint8_t *bound = probe_jump(emitter, JUMP_ALWAYS);
    probe_land(emitter, miss);
    return bound;
}

void range_test_emit_watch(struct emitter *emitter, const struct walk_test *test)
{
    struct watch *watch = test->watch;
    const struct anchored_range *ways = watch->cache.ways;
    struct range_fit fit = walk_fit(test->walk);
    probe_load_address(emitter, 0);
    if (!walk_only_rises(test->walk))
        probe_add(emitter, operand_cell(&watch->bias));
    uint8_t *outside = probe_jump_unless_below(emitter, operand_cell(&watch->count));

    struct cold_path cold = probe_begin_cold(emitter);
    struct jumps bound = {0}, unbound = {0};
    probe_land(emitter, outside);
    probe_load(emitter, operand_cell(&watch->count));
    add_jump(&unbound, probe_jump(emitter, JUMP_IF_NOT_ZERO));
    probe_load_address(emitter, 0);
    probe_store(emitter, &watch->first);
    add_jump(&bound, emit_binding(emitter, test, &ways[0]));
    add_jump(&bound, emit_binding(emitter, test, &ways[1]));
    emit_refill(emitter, test, &ways[1], operand_cell(&watch->first), &fit, &unbound);
    add_jump(&bound, emit_binding(emitter, test, &ways[1]));
    land_all(emitter, &unbound);
    probe_load_address(emitter, 0);
    probe_store(emitter, &workspace_of(emitter->thread)->first);
    emit_service(emitter, service_watch, test);
    probe_end_cold(emitter, cold);
    land_all(emitter, &bound);
}
