// Compiles the cache simulator's routines for hot blocks: see runtime/tools/cache/routine.h.
#include "runtime/tools/cache/amd64/emit_routine.h"

#include "runtime/arch/amd64/processor.h"
#include "runtime/tools/cache/sweep.h"

static const int kept_registers[] = {EVENT, PLAN, HINTS, NOW, REFERENCES, CACHE};
enum { FRAME_SIZE = 8 * COUNT_OF(kept_registers) + 8 };

static struct area area_at(uint8_t *at)
{
    return (struct area){.at = at, .aligns_jumps = processor.needs_aligned_jumps};
}

// Each routine has its own copy, so that the processor learns what follows it.
static void emit_dispatch(struct area *code, const uint8_t *way_out)
{
    _Static_assert(TRACE_BLOCK == 0, "the test below needs it");
    emit_load(code, 8, RAX, memory_at(EVENT, 0));
    emit_align_jump(code, 2 + JUMP_IF_SIZE);
    emit_test_al(code, (1 << TRACE_EVENT_BITS) - 1);
    emit_jump_if(code, IF_NOT_EQUAL, way_out);
    emit_shift(code, OP_SHR, 8, RAX, TRACE_EVENT_BITS);
    emit_load(code, 8, PLAN, memory_at(RAX, offsetof(struct block_profile, tool_data)));
    emit_test_self(code, PLAN);
    emit_jump_if(code, IF_EQUAL, way_out);
    emit_jump_through(code, IN_PLAN(code));
}

static void start(struct cache_thread *cache, uint8_t **at)
{
    struct area area = area_at(*at), *code = &area;
    cache->way_out = code->at;
    emit_store(code, 8, IN_CACHE(now), NOW);
    emit_store(code, 8, IN_CACHE(references), REFERENCES);
    emit_move(code, RAX, EVENT);
    for (size_t i = 0; i < COUNT_OF(kept_registers); i++)
        emit_load(code, 8, kept_registers[i], memory_at(RSP, 8 * (int64_t)i));
    emit_lea(code, 8, RSP, memory_at(RSP, FRAME_SIZE));
    emit_ret(code);

    code->at = (uint8_t *)align_up((uint64_t)code->at, 64);
    cache->enter = (routine_entry *)(uintptr_t)code->at;
    emit_lea(code, 8, RSP, memory_at(RSP, -FRAME_SIZE));
    for (size_t i = 0; i < COUNT_OF(kept_registers); i++)
        emit_store(code, 8, memory_at(RSP, 8 * (int64_t)i), kept_registers[i]);
    emit_move(code, CACHE, RDI);
    emit_move(code, EVENT, RSI);
    emit_move(code, PLAN, RDX);
    emit_load(code, 8, HINTS, IN_CACHE(d1.hints));
    emit_load(code, 8, NOW, IN_CACHE(now));
    emit_load(code, 8, REFERENCES, IN_CACHE(references));
    emit_jump_through(code, IN_PLAN(code));

    cache->unsettled_fetch = emit_unsettled_fetch(code);
    cache->unsettled_access = emit_unsettled_access(code, cache);
    *at = code->at;
}

static void emit_stamp(struct area *code, uint32_t position)
{
    if (position)
        emit_lea(code, 8, RDX, memory_at(NOW, position));
    emit_store(code, 8, IN_SLOT(used), position ? RDX : NOW);
}

static void emit_compare_and_leave(struct area *code, struct memory operand, const uint8_t *way_out)
{
    emit_align_jump(code, 7 + JUMP_IF_SIZE);
    emit_arithmetic(code, OP_CMP, 8, RAX, operand);
    emit_jump_if(code, IF_NOT_EQUAL, way_out);
}

static void aim_here(const struct area *code, uint8_t *displacement)
{
    int32_t distance = (int32_t)(code->at - displacement - sizeof distance);
    memcpy(displacement, &distance, sizeof distance);
}

// `failures` gets a jump for each line.
static void emit_fetches(struct area *code, const struct cache_thread *cache, const struct replay_plan *plan,
                         uint8_t **failures)
{
    emit_load(code, 8, RSI, IN_CACHE(i1.hints));
    for (unsigned i = 0; i < plan->line_count; i++) {
        uint64_t line = plan->first_line + i;
        emit_load(code, 8, SLOT, memory_at(RSI, (int64_t)(line % HINT_COUNT * sizeof(struct cache_slot *))));
        emit_move_constant(code, RAX, line << cache->i1.shape.line_bits);
        emit_align_jump(code, 3 + JUMP_IF_SIZE);
        emit_arithmetic(code, OP_CMP, 8, RAX, IN_SLOT(base));
        failures[i] = emit_jump_if(code, IF_NOT_EQUAL, NULL);
        emit_stamp(code, i);
    }
}

static void emit_address(struct area *code, const struct planned_access *access)
{
    struct memory word = memory_at(EVENT, 8 * (int64_t)access->word);
    if (fits_32_bits((int64_t)access->offset)) {
        emit_load(code, 8, RAX, word);
        if (access->offset)
            emit_arithmetic_register(code, OP_ADD, 8, RAX, (int32_t)access->offset);
    } else {
        emit_move_constant(code, RAX, access->offset);
        emit_arithmetic(code, OP_ADD, 8, RAX, word);
    }
}

// Accesses that are probed together: the same bytes again, with nothing but bound accesses in between.
struct probe {
    const struct planned_access *first, *last;
    uint8_t *failure, *end;
};

static bool repeats(const struct planned_access *access, const struct planned_access *first)
{
    return access->word == first->word && access->offset == first->offset && access->size == first->size;
}

static void emit_probe(struct area *code, const struct cache_thread *cache, struct probe *probe)
{
    emit_address(code, probe->first);
    emit_move(code, SLOT, RAX);
    emit_shift(code, OP_SHR, 8, SLOT, cache->d1.shape.line_bits);
    emit_and_constant(code, 4, SLOT, HINT_COUNT - 1);
    emit_load(code, 8, SLOT, memory_indexed(HINTS, SLOT, sizeof(struct cache_slot *), 0));
    emit_arithmetic(code, OP_SUB, 8, RAX, IN_SLOT(base));
    emit_align_jump(code, 4 + JUMP_IF_SIZE);
    emit_arithmetic_register(code, OP_CMP, 8, RAX, (int32_t)probe->first->room);
    probe->failure = emit_jump_if(code, IF_NOT_BELOW, NULL);
    emit_stamp(code, probe->last->position);
    int32_t counts[2] = {0};
    for (const struct planned_access *access = probe->first; access <= probe->last; access++)
        counts[access->is_write] += repeats(access, probe->first);
    for (int64_t kind = 0; kind < 2; kind++)
        if (counts[kind])
            emit_arithmetic_constant(code, OP_ADD, 8, memory_plus(IN_SLOT(accesses), 8 * kind), counts[kind]);
    probe->end = code->at;
}

// Once the first of the accesses is settled, the rest are probed again.
static void emit_failure(struct area *code, const struct cache_thread *cache, struct probe probe)
{
    for (const uint8_t *end = probe.end;;) {
        aim_here(code, probe.failure);
        emit_arithmetic(code, OP_ADD, 8, RAX, IN_SLOT(base));
        emit_move_constant(code, RSI, (uint64_t)probe.first);
        emit_call(code, cache->unsettled_access);
        if (probe.first == probe.last) {
            emit_jump(code, end);
            return;
        }
        while (!repeats(++probe.first, probe.last)) {
        }
        emit_probe(code, cache, &probe);
        emit_jump(code, end);
    }
}

static size_t plan_probes(const struct replay_plan *plan, const struct binding_choice *bound, struct probe *probes)
{
    size_t count = 0;
    for (const struct planned_access *access = plan->accesses; access < plan->accesses + plan->access_count; access++) {
        if (bound->words[access->word])
            continue;
        if (count && repeats(access, probes[count - 1].first))
            probes[count - 1].last = access;
        else
            probes[count++] = (struct probe){.first = access, .last = access};
    }
    return count;
}

static void emit_sweep_test(struct area *code, const struct cache_thread *cache, const struct replay_plan *plan)
{
    emit_arithmetic(code, OP_CMP, 8, NOW, IN_PLAN(sweep_after));
    uint8_t *is_early = emit_skip_if(code, IF_BELOW);
    emit_load(code, 8, RAX, memory_at(EVENT, 0));
    emit_arithmetic(code, OP_CMP, 8, RAX, memory_at(EVENT, 8L * SWEEP_LOOKAHEAD * plan->word_count));
    emit_jump_if(code, IF_EQUAL, cache->way_out);
    emit_land(code, is_early);
}

static const uint8_t *compile(const struct cache_thread *cache, const struct replay_plan *plan,
                              const struct binding_choice *bound, uint8_t **at)
{
    struct area area = area_at((uint8_t *)align_up((uint64_t)*at, 32)), *code = &area;
    const uint8_t *entry = code->at;
    if (plan->loops)
        emit_sweep_test(code, cache, plan);
    for (int64_t word = 1; word < plan->word_count; word++) {
        if (bound->words[word]) {
            emit_load(code, 8, RAX, memory_at(EVENT, 8 * word));
            emit_compare_and_leave(code, memory_plus(IN_PLAN(expected), 8 * word), cache->way_out);
        }
    }
    uint8_t *fetch_failures[UINT8_MAX];
    const unsigned probed_lines = bound->fetches ? 0 : plan->line_count;
    if (probed_lines)
        emit_fetches(code, cache, plan, fetch_failures);
    const uint8_t *fetched = code->at;

    struct probe probes[UINT8_MAX];
    size_t count = plan_probes(plan, bound, probes);
    for (size_t i = 0; i < count; i++)
        emit_probe(code, cache, &probes[i]);

    emit_store(code, 8, IN_PLAN(ran_at), NOW);
    emit_arithmetic_constant(code, OP_ADD, 8, IN_PLAN(runs), 1);
    emit_arithmetic_register(code, OP_ADD, 8, NOW, (int32_t)plan->duration);
    if (plan->references)
        emit_arithmetic(code, OP_ADD, 8, REFERENCES, IN_PLAN(references));
    emit_arithmetic_register(code, OP_ADD, 8, EVENT, 8 * plan->word_count);
    emit_dispatch(code, cache->way_out);
    for (unsigned i = 0; i < probed_lines; i++)
        aim_here(code, fetch_failures[i]);
    if (probed_lines) {
        emit_call(code, cache->unsettled_fetch);
        emit_jump(code, fetched);
    }
    for (size_t i = 0; i < count; i++)
        emit_failure(code, cache, probes[i]);
    *at = code->at;
    return entry;
}

const struct routine_compiler arch_routine_compiler = {start, compile};
