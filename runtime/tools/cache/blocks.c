// Replays block events by their plans. A hit in the first level is dealt with here, or in a hot block's routine; any
// other reference goes to hierarchy.c.
#include <stdlib.h>

#include "runtime/core/calls/shadow_stack.h"
#include "runtime/core/probes.h"
#include "runtime/services/costs/code_info.h"
#include "runtime/tools/cache/cache.h"
#include "runtime/tools/cache/routine.h"
#include "runtime/tools/cache/sweep.h"

static uint64_t head_of(const struct block_profile *block)
{
    return (uint64_t)block << TRACE_EVENT_BITS | TRACE_BLOCK;
}

static uint64_t *cost_at(const struct replay_plan *plan, uint64_t offset)
{
    return plan->ref ? cost_table_row(plan->cache->instructions, plan->ref + offset) : plan->cache->ignored;
}

static void plan_accesses(struct replay_plan *plan, const struct block_profile *block, uint64_t *const *costs,
                          const struct level_shape *d1)
{
    plan->access_count = block->access_count;
    for (unsigned i = 0; i < block->access_count; i++) {
        struct block_access access = block->accesses[i];
        struct access_address address = block->addresses ? block->addresses[i] : (struct access_address){0, i + 1};
        // Callgrind counts an instruction that modifies memory as one write.
        bool is_write = access.kind & ACCESS_WRITE;
        uint16_t size = max_u64(access.size, 1);
        plan->accesses[i] = (struct planned_access){
            .offset = address.offset - (address.word ? 0 : head_of(block)),
            .cost = costs[access.instruction],
            .room = size > d1->line_size ? 0 : min_u64(d1->line_size - size + 1, INT32_MAX),
            .position = plan->duration,
            .size = size,
            .word = address.word,
            .is_write = is_write,
        };
        plan->duration += (size >> d1->line_bits) + 2;
        plan->references += 1ULL << 32 * is_write;
    }
}

static void plan_fetches(struct replay_plan *plan, const struct block_profile *block, uint64_t *const *costs,
                         const struct level_shape *i1)
{
    uint64_t address = block->address, base = 0;
    for (unsigned i = 0; i < block->instruction_count; address += block->lengths[i++]) {
        uint64_t reached = align_down(address + block->lengths[i] - 1, i1->line_size);
        if (reached != base)
            plan->fetches[plan->fetch_count++] =
                (struct planned_fetch){.cost = costs[i], .offset = address - block->address};
        base = reached;
        // The instructions after the first are sure to hit, so only cache use needs their bytes.
        struct planned_fetch *fetch = &plan->fetches[plan->fetch_count - 1];
        if (!fetch->count++ || events.l1_use)
            fetch->size += block->lengths[i];
    }
    plan->first_line = block->address >> i1->line_bits;
    plan->line_count = (base >> i1->line_bits) - plan->first_line + 1;
    plan->duration = max_u64(plan->duration, plan->line_count);
}

static __attribute__((noinline)) struct replay_plan *make_plan(struct cache_thread *cache, struct block_profile *block)
{
    size_t size = 0, words = 1 + block_address_words(block);
    for (unsigned i = 0; i < block->instruction_count; i++)
        size += block->lengths[i];
    size_t accesses = cache->is_simulating ? block->access_count : 0;
    size_t fetches = cache->is_simulating ? (size >> cache->i1.shape.line_bits) + 2 : 0;
    struct replay_plan *plan = xcalloc(1, sizeof *plan + words * sizeof *plan->expected +
                                              accesses * sizeof *plan->accesses + fetches * sizeof *plan->fetches);
    plan->accesses = (struct planned_access *)(plan->expected + words);
    plan->fetches = (struct planned_fetch *)(plan->accesses + accesses);
    plan->cache = cache;
    plan->ref = code_info_line_ref(block->address);

    uint64_t *costs[UINT8_MAX];
    plan->address = plan->last_address = block->address;
    for (size_t i = 0; i < block->instruction_count; i++) {
        plan->last_address += i ? block->lengths[i - 1] : 0;
        plan->last_cost = costs[i] = cost_at(plan, plan->last_address - block->address);
    }
    if (events.branches && block->last_flow == FLOW_BRANCH)
        plan->branch = CONDITIONAL;
    if (events.branches && (block->last_flow == FLOW_INDIRECT_JUMP || block->last_flow == FLOW_INDIRECT_CALL))
        plan->branch = INDIRECT;

    plan->code = cache->way_out;
    plan->sweep_after = UINT64_MAX;
    plan->countdown = RUNS_BEFORE_COMPILING;
    plan->word_count = trace_block_words(block);
    if (cache->is_simulating)
        plan_accesses(plan, block, costs, &cache->d1.shape);
    if (cache->is_simulating && !block->is_repetition)
        plan_fetches(plan, block, costs, &cache->i1.shape);
    return block->tool_data = plan;
}

static ALWAYS_INLINE struct replay_plan *plan_of(struct cache_thread *cache, uint64_t head)
{
    struct block_profile *block = trace_block_of(head);
    return LIKELY(block->tool_data) ? block->tool_data : make_plan(cache, block);
}

void cache_harvest(struct block_profile *block)
{
    struct replay_plan *plan = block->tool_data;
    uint64_t executions = plan->executions + plan->runs;
    routine_free(plan->cache, plan);
    for (unsigned i = 0, offset = 0; !block->is_repetition && i < block->instruction_count;
         offset += block->lengths[i++])
        cost_at(plan, offset)[EVENT_IR] += executions;
    for (unsigned i = 0; i < plan->access_count; i++)
        plan->accesses[i].cost[EVENT_DR + plan->accesses[i].is_write] += executions;
    free(plan);
    block->tool_data = NULL;
}

// Giving up part of the way is harmless: the lines that were touched are then given the same times again.
static ALWAYS_INLINE bool fetches_hit(struct cache_thread *cache, const struct replay_plan *plan)
{
    for (unsigned i = 0; i < plan->line_count; i++) {
        struct cache_slot *slot = first_level_guess(&cache->i1, plan->first_line + i);
        if (UNLIKELY(slot->base != (plan->first_line + i) << cache->i1.shape.line_bits))
            return false;
        slot->used = cache->now + i;
    }
    return true;
}

// The predictors that Cachegrind's manual describes: 2-bit counters chosen by the branch's address and the latest
// outcomes, and the last target for an indirect branch.
static void predict(struct cache_thread *cache, const struct replay_plan *plan, uint64_t outcome)
{
    enum { ADDRESS_BITS = 7 };
    struct predictor *predictor = cache->predictor;
    unsigned event = events.branches + (plan->branch == CONDITIONAL ? BRANCH_CONDITIONAL : BRANCH_INDIRECT);
    bool missed;
    if (plan->branch == CONDITIONAL) {
        uint64_t index = predictor->history << ADDRESS_BITS | plan->last_address % (1 << ADDRESS_BITS);
        uint8_t *counter = &predictor->counters[index % CONDITIONAL_COUNTERS];
        missed = (*counter >= 2) != (outcome != 0);
        *counter += outcome ? *counter < 3 : -(*counter > 0);
        predictor->history = predictor->history << 1 | (outcome != 0);
    } else {
        uint64_t *target = &predictor->targets[plan->last_address % INDIRECT_TARGETS];
        missed = *target != outcome;
        *target = outcome;
    }
    uint64_t *cost = cache->cost, *own = instruction_cost(cache, plan->last_cost);
    cost[event]++, own[event]++;
    cost[event + 1] += missed, own[event + 1] += missed;
}

enum detail {
    DETAIL_HITS, // hits take the fast path
    DETAIL_FULL, // the TLB or cache use needs to see every reference
};

// The rest of a run, from that access on.
static ALWAYS_INLINE void finish_run(struct cache_thread *cache, struct replay_plan *plan, const uint64_t *event,
                                     const struct planned_access *access, enum detail detail, bool is_charging)
{
    const unsigned line_bits = cache->d1.shape.line_bits;
    for (const struct planned_access *end = plan->accesses + plan->access_count; access < end; access++) {
        uint64_t address = planned_address(access, event);
        struct cache_slot *slot = detail == DETAIL_HITS ? first_level_guess(&cache->d1, address >> line_bits) : NULL;
        if (detail == DETAIL_HITS && LIKELY(address - slot->base < access->room)) {
            slot->used = cache->now + access->position;
            slot->accesses[access->is_write] += is_charging;
        } else {
            hierarchy_access(cache, access, address);
        }
    }
    plan->executions += is_charging;
    cache->references += plan->references;
    cache->now += plan->duration;
}

static ALWAYS_INLINE void run(struct cache_thread *cache, struct replay_plan *plan, const uint64_t *event,
                              enum detail detail, bool is_charging)
{
    // A plan that has no routine is seldom in the host's cache.
    __builtin_prefetch(&plan->fetches);
    __builtin_prefetch(plan->expected + 8);
    __builtin_prefetch(plan->expected + 16);
    if (detail == DETAIL_FULL || !fetches_hit(cache, plan))
        hierarchy_fetch(cache, plan);
    finish_run(cache, plan, event, plan->accesses, detail, is_charging);
}

static ALWAYS_INLINE const uint64_t *replay(struct cache_thread *cache, const uint64_t *next, enum detail detail)
{
    do {
        struct replay_plan *plan = plan_of(cache, *next);
        run(cache, plan, next, detail, cache->is_charging);
        next += plan->word_count;
        if (plan->branch)
            predict(cache, plan, next[-1]);
    } while (trace_kind(*next) == TRACE_BLOCK);
    return next;
}

static const uint64_t *replay_hits(struct cache_thread *cache, const uint64_t *next)
{
    return replay(cache, next, DETAIL_HITS);
}

static const uint64_t *replay_in_full(struct cache_thread *cache, const uint64_t *next)
{
    return replay(cache, next, DETAIL_FULL);
}

static bool run_for_sweep(struct cache_thread *cache, struct replay_plan *plan, const uint64_t *event)
{
    run(cache, plan, event, DETAIL_HITS, true);
    for (uint64_t line = plan->first_line; line < plan->first_line + plan->line_count; line++)
        if (cache->i1.lines[first_level_find(&cache->i1, line)] != line)
            return false;
    return true;
}

// Only while charging, and with no branches.
static const uint64_t *replay_by_routines(struct cache_thread *cache, const uint64_t *next)
{
    do {
        struct replay_plan *plan = plan_of(cache, *next);
        if (plan->code != cache->way_out) {
            next = cache->enter(cache, next, plan);
            cache->running = NULL;
            if (trace_kind(*next) != TRACE_BLOCK)
                break;
            plan = plan_of(cache, *next);
        }
        if (UNLIKELY(cache->interrupted)) {
            finish_run(cache, plan, next, cache->interrupted + 1, DETAIL_HITS, true);
            cache->interrupted = NULL;
        } else if (UNLIKELY(cache->now >= plan->sweep_after)) {
            next = sweep(cache, plan, next, run_for_sweep);
            continue;
        } else {
            run(cache, plan, next, DETAIL_HITS, true);
        }
        if (UNLIKELY(next[plan->word_count] == *next) && !plan->loops && sweep_may_suit(cache, plan)) {
            plan->loops = true;
            plan->sweep_after = cache->now;
        }
        if (!--plan->countdown)
            routine_prepare(cache, plan, next);
        next += plan->word_count;
    } while (trace_kind(*next) == TRACE_BLOCK);
    return next;
}

void cache_set_charging(struct cache_thread *cache, bool is_charging, uint64_t *late_cost)
{
    cache->is_charging = is_charging;
    cache->late_cost = late_cost;
    if (events.tlb_misses || events.l1_use)
        cache->replay = replay_in_full;
    else if (cache->is_simulating && is_charging && !events.branches && !probes.branches)
        cache->replay = replay_by_routines;
    else
        cache->replay = replay_hits;
}

const uint64_t *cache_replay(struct cache_thread *cache, const uint64_t *next, uint64_t *cost)
{
    cache->cost = cost;
    next = cache->replay(cache, next);
    if (cache->references) {
        cost[EVENT_DR] += (uint32_t)cache->references;
        cost[EVENT_DW] += cache->references >> 32;
        cache->references = 0;
    }
    return next;
}
