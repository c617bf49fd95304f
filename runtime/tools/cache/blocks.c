// Replays block events by their plans. A hit in the first level is dealt with here, and any other reference goes to
// hierarchy.c.
#include "runtime/core/probes.h"
#include "runtime/tools/cache/cache.h"
#include "runtime/tools/cache/data_lines.h"
#include "runtime/tools/cache/sweep.h"

static ALWAYS_INLINE struct replay_plan *plan_of(struct cache_thread *cache, uint64_t head)
{
    struct block_profile *block = trace_block_of(head);
    return LIKELY(block->tool_data) ? block->tool_data : plan_make(cache, block, NULL);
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
static const uint64_t *replay_with_sweeps(struct cache_thread *cache, const uint64_t *next)
{
    do {
        struct replay_plan *plan = plan_of(cache, *next);
        if (UNLIKELY(cache->now >= plan->sweep_after)) {
            next = sweep(cache, plan, next, run_for_sweep);
            continue;
        }
        run(cache, plan, next, DETAIL_HITS, true);
        if (UNLIKELY(next[plan->word_count] == *next) && plan->sweep_after == UINT64_MAX && sweep_may_suit(cache, plan))
            plan->sweep_after = cache->now;
        next += plan->word_count;
    } while (trace_kind(*next) == TRACE_BLOCK);
    return next;
}

void cache_set_charging(struct cache_thread *cache, bool is_charging, uint64_t *late_cost)
{
    bool discards_hits = probes.inline_accesses && !is_charging;
    if (UNLIKELY(discards_hits != cache->discards_hits))
        data_lines_flush(cache);
    cache->discards_hits = discards_hits;
    cache->is_charging = is_charging;
    cache->late_cost = late_cost;
    if (events.tlb_misses || events.l1_use)
        cache->replay = replay_in_full;
    else if (cache->is_simulating && is_charging && !events.branches && !probes.branches)
        cache->replay = replay_with_sweeps;
    else
        cache->replay = replay_hits;
}

static void charge_references(struct cache_thread *cache)
{
    if (!cache->references)
        return;
    cache->cost[EVENT_DR] += (uint32_t)cache->references;
    cache->cost[EVENT_DW] += cache->references >> 32;
    cache->references = 0;
}

const uint64_t *cache_replay(struct cache_thread *cache, const uint64_t *next, uint64_t *cost)
{
    cache->cost = cost;
    next = cache->replay(cache, next);
    charge_references(cache);
    return next;
}

uint64_t replay_loop(struct cache_thread *cache, const struct block_profile *block, struct loop_run *loop,
                     uint64_t *cost)
{
    enum { MOST_AT_ONCE = 1 << 22 }; // so that neither half of `references` overflows
    uint64_t head = trace_block_head(block), swept = 0;
    struct replay_plan *plan = plan_of(cache, head);
    loop->events[0] = loop->events[plan->word_count] = head;
    cache->cost = cost;
    for (uint64_t left = loop->left; left; charge_references(cache)) {
        left -= loop->left = min_u64(left, MOST_AT_ONCE);
        plan->sweep_after = cache->is_charging && sweep_may_suit(cache, plan) ? cache->now : UINT64_MAX;
        while (loop->left) {
            if (cache->now >= plan->sweep_after) {
                swept += sweep_loop(cache, plan, loop, run_for_sweep);
                continue;
            }
            run(cache, plan, loop->events, DETAIL_HITS, cache->is_charging);
            loop_run_advance(loop, plan->word_count, 1);
        }
    }
    return swept;
}
