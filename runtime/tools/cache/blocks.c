// Replays block events. All that is the same each time a block runs is worked out once, in its plan, and a hit in
// the first level is dealt with here; any other reference goes to hierarchy.c.
#include <stdlib.h>

#include "runtime/core/calls/shadow_stack.h"
#include "runtime/tools/cache/cache.h"
#include "runtime/tools/cache/hierarchy.h"
#include "runtime/tools/costs/code_info.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

enum branch { NO_BRANCH, CONDITIONAL, INDIRECT };

struct planned_access {
    uint32_t room; // it stays within its line if it starts less than this far in
    uint16_t size;
    uint8_t is_write;
    uint8_t instruction;
};

// The instructions from one that reaches a new line up to the next that does.
struct planned_fetch {
    uint16_t offset, size;
    uint8_t instruction, count;
};

// While I1 has no miss, a block that has hit goes on hitting. From its second run in such a spell it is resident: it
// only notes the time, and its lines are given that time when the spell ends.
struct plan {
    uint64_t resident_in, hit_in; // numbers of spells
    uint64_t ran_at;
    uint64_t executions;
    uint64_t references; // reads in the low half, and writes in the high
    uint8_t access_count, fetch_count;
    uint8_t branch; // enum branch
    uint8_t line_count;
    uint64_t first_line;
    struct plan *next_resident;
    struct cache_thread *cache;
    struct planned_fetch *fetches;
    uint64_t **costs; // of each instruction
    uint64_t address, last_address;
    struct planned_access accesses[];
};

static void plan_accesses(struct plan *plan, const struct block_profile *block, uint64_t line_size)
{
    for (unsigned i = 0; i < block->access_count; i++) {
        struct block_access access = block->accesses[i];
        // Callgrind counts an instruction that modifies memory as one write.
        bool is_write = access.kind & ACCESS_WRITE;
        uint16_t size = max_u64(access.size, 1);
        uint32_t room = size > line_size ? 0 : min_u64(line_size - size + 1, UINT32_MAX);
        plan->accesses[i] = (struct planned_access){room, size, is_write, access.instruction};
        plan->references += 1ULL << 32 * is_write;
    }
}

static void plan_fetches(struct plan *plan, const struct block_profile *block, const struct level_shape *i1)
{
    uint64_t address = block->address, base = 0;
    for (unsigned i = 0; i < block->instruction_count; address += block->lengths[i++]) {
        uint64_t reached = align_down(address + block->lengths[i] - 1, i1->line_size);
        if (reached != base)
            plan->fetches[plan->fetch_count++] =
                (struct planned_fetch){.offset = address - block->address, .instruction = i};
        base = reached;
        // The instructions after the first are sure to hit, so only cache use needs their bytes.
        struct planned_fetch *fetch = &plan->fetches[plan->fetch_count - 1];
        if (!fetch->count++ || events.l1_use)
            fetch->size += block->lengths[i];
    }
    plan->first_line = block->address >> i1->line_bits;
    plan->line_count = (base >> i1->line_bits) - plan->first_line + 1;
}

static __attribute__((noinline)) struct plan *make_plan(struct cache_thread *cache, struct block_profile *block)
{
    size_t count = max_u64(block->instruction_count, 1);
    size_t head = sizeof(struct plan) + block->access_count * sizeof(struct planned_access);
    struct plan *plan = xcalloc(1, head + count * (sizeof *plan->costs + sizeof(struct planned_fetch)));
    plan->costs = (uint64_t **)((char *)plan + head);
    plan->fetches = (struct planned_fetch *)(plan->costs + count);

    code_ref ref = code_info_line_ref(block->address);
    plan->address = plan->last_address = block->address;
    for (size_t i = 0; i < count; i++) {
        plan->last_address += i ? block->lengths[i - 1] : 0;
        plan->costs[i] =
            ref ? cost_table_row(cache->instructions, ref + plan->last_address - block->address) : cache->ignored;
    }
    if (events.branches && block->last_flow == FLOW_BRANCH)
        plan->branch = CONDITIONAL;
    if (events.branches && (block->last_flow == FLOW_INDIRECT_JUMP || block->last_flow == FLOW_INDIRECT_CALL))
        plan->branch = INDIRECT;

    plan->cache = cache;
    plan->access_count = block->access_count;
    if (cache->is_simulating)
        plan_accesses(plan, block, cache->d1.shape.line_size);
    if (cache->is_simulating && !block->is_repetition)
        plan_fetches(plan, block, &cache->i1.shape);
    return block->tool_data = plan;
}

static void end_spell(struct cache_thread *cache)
{
    for (const struct plan *plan = cache->residents; plan; plan = plan->next_resident) {
        for (unsigned i = 0; i < plan->line_count; i++) {
            struct slot *slot = &cache->i1.slots[first_level_find(&cache->i1, plan->first_line + i)];
            slot->used = max_u64(slot->used, fetch_time(plan->ran_at, i));
        }
    }
    cache->residents = NULL;
    cache->spell++;
}

void cache_harvest(struct block_profile *block)
{
    struct plan *plan = block->tool_data;
    if (plan->resident_in == plan->cache->spell)
        end_spell(plan->cache);
    for (unsigned i = 0; !block->is_repetition && i < block->instruction_count; i++)
        plan->costs[i][EVENT_IR] += plan->executions;
    for (unsigned i = 0; plan->references && i < plan->access_count; i++)
        plan->costs[plan->accesses[i].instruction][EVENT_DR + plan->accesses[i].is_write] += plan->executions;
    free(plan);
    block->tool_data = NULL;
}

static uint64_t *cost_of(struct cache_thread *cache, const struct plan *plan, unsigned instruction)
{
    return cache->is_charging ? plan->costs[instruction] : cache->ignored;
}

static __attribute__((noinline)) void fetch_in_full(struct cache_thread *cache, const struct plan *plan, uint64_t *cost)
{
    end_spell(cache);
    for (const struct planned_fetch *fetch = plan->fetches; fetch < plan->fetches + plan->fetch_count; fetch++)
        hierarchy_fetch(cache, plan->address + fetch->offset, fetch->size, fetch->count, cost,
                        cost_of(cache, plan, fetch->instruction));
}

// Giving up part of the way is harmless: the lines that were touched are then touched again in the same order.
static ALWAYS_INLINE bool fetch_hits(struct cache_thread *cache, struct plan *plan, uint64_t now)
{
    const struct first_level *i1 = &cache->i1;
    for (unsigned i = 0; i < plan->line_count; i++) {
        size_t index = i1->hints[(uint16_t)(plan->first_line + i)] / sizeof(struct slot);
        if (UNLIKELY(i1->lines[index] != plan->first_line + i))
            return false;
        i1->slots[index].used = fetch_time(now, i);
    }
    if (plan->hit_in == cache->spell) {
        plan->resident_in = cache->spell;
        plan->next_resident = cache->residents;
        cache->residents = plan;
    }
    plan->hit_in = cache->spell;
    return true;
}

static __attribute__((noinline)) void pass_access_on(struct cache_thread *cache, const struct plan *plan,
                                                     const struct planned_access *access, uint64_t address,
                                                     uint64_t *cost)
{
    uint64_t *instruction = cost_of(cache, plan, access->instruction);
    if (LIKELY(address >= cache->lowest_address)) {
        hierarchy_access(cache, address, access->size, REFERENCE_READ + access->is_write, cost, instruction);
    } else {
        // It did not happen, though its block counts it.
        cost[EVENT_DR + access->is_write]--;
        instruction[EVENT_DR + access->is_write]--;
    }
}

static ALWAYS_INLINE void count_shared(struct cache_thread *cache, const struct slot *slot, unsigned unit,
                                       bool is_write)
{
    struct shared_line *shared = &cache->shared_lines[slot - cache->d1.slots];
    shared->starts |= 1ULL << unit;
    shared->accesses[unit][is_write]++;
}

// The predictors that Cachegrind's manual describes: 2-bit counters chosen by the branch's address and the latest
// outcomes, and the last target for an indirect branch.
static void predict(struct cache_thread *cache, const struct plan *plan, uint64_t outcome, uint64_t *cost,
                    unsigned instruction)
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
    uint64_t *own = cost_of(cache, plan, instruction);
    cost[event]++, own[event]++;
    cost[event + 1] += missed, own[event + 1] += missed;
}

enum detail {
    DETAIL_NONE, // no caches
    DETAIL_HITS, // hits take the fast path
    DETAIL_FULL, // the TLB or cache use needs to see every reference
};

static ALWAYS_INLINE const uint64_t *replay(struct cache_thread *cache, const uint64_t *next, const uint64_t *end,
                                            uint64_t *cost, enum detail detail, unsigned line_bits, bool is_charging,
                                            bool has_branches)
{
    struct slot *const slots = cache->d1.slots;
    const uint32_t *const hints = cache->d1.hints;
    uint64_t now = cache->now, references = 0;
    do {
        struct block_profile *block = (struct block_profile *)trace_payload(*next++);
        struct plan *plan = LIKELY(block->tool_data) ? block->tool_data : make_plan(cache, block);
        plan->executions += is_charging;
        references += plan->references;
        plan->ran_at = ++now;
        if (detail == DETAIL_FULL ||
            (detail == DETAIL_HITS && UNLIKELY(plan->resident_in != cache->spell) && !fetch_hits(cache, plan, now))) {
            cache->now = now;
            fetch_in_full(cache, plan, cost);
            now = cache->now;
        }

        // One index, counting up to 0, serves both arrays.
        next += plan->access_count;
        const struct planned_access *accesses = plan->accesses + plan->access_count;
        for (ptrdiff_t i = -(ptrdiff_t)plan->access_count; detail != DETAIL_NONE && i; i++) {
            struct slot *slot = detail == DETAIL_HITS ? first_level_guess(slots, hints, next[i] >> line_bits) : NULL;
            uint64_t offset = detail == DETAIL_HITS ? next[i] - slot->base : 0;
            if (detail == DETAIL_HITS && LIKELY(offset < accesses[i].room)) {
                slot->used = ++now;
                slot->accesses[accesses[i].is_write] += is_charging;
            } else if (detail == DETAIL_HITS && offset + SLOT_SHARED < accesses[i].room) {
                slot->used = ++now;
                if (is_charging)
                    count_shared(cache, slot, (offset + SLOT_SHARED) >> unit_bits(line_bits), accesses[i].is_write);
            } else {
                cache->now = now;
                pass_access_on(cache, plan, &accesses[i], next[i], cost);
                now = cache->now;
            }
        }
        if (has_branches && plan->branch)
            predict(cache, plan, *next++, cost, block->instruction_count - 1);
    } while (next < end && trace_kind(*next) == TRACE_BLOCK);

    cache->now = now;
    if (detail != DETAIL_NONE) {
        cost[EVENT_DR] += (uint32_t)references;
        cost[EVENT_DW] += references >> 32;
    }
    return next;
}

// Each form is a function of its own, so that the common one keeps its values in registers.

enum { COMMON_LINE_BITS = 6 };

static const uint64_t *replay_common(struct cache_thread *cache, const uint64_t *next, const uint64_t *end,
                                     uint64_t *cost)
{
    return replay(cache, next, end, cost, DETAIL_HITS, COMMON_LINE_BITS, true, false);
}

static const uint64_t *replay_hits(struct cache_thread *cache, const uint64_t *next, const uint64_t *end,
                                   uint64_t *cost)
{
    return replay(cache, next, end, cost, DETAIL_HITS, cache->d1.shape.line_bits, cache->is_charging, true);
}

static const uint64_t *replay_in_full(struct cache_thread *cache, const uint64_t *next, const uint64_t *end,
                                      uint64_t *cost)
{
    return replay(cache, next, end, cost, DETAIL_FULL, 0, cache->is_charging, true);
}

static const uint64_t *replay_without_caches(struct cache_thread *cache, const uint64_t *next, const uint64_t *end,
                                             uint64_t *cost)
{
    return replay(cache, next, end, cost, DETAIL_NONE, 0, cache->is_charging, true);
}

void cache_set_charging(struct cache_thread *cache, bool is_charging, uint64_t *late_cost)
{
    cache->is_charging = is_charging;
    cache->late_cost = late_cost;
    if (!cache->is_simulating)
        cache->replay = replay_without_caches;
    else if (events.tlb_misses || events.l1_use)
        cache->replay = replay_in_full;
    else if (is_charging && !events.branches && cache->d1.shape.line_bits == COMMON_LINE_BITS)
        cache->replay = replay_common;
    else
        cache->replay = replay_hits;
}

const uint64_t *cache_replay(struct cache_thread *cache, const uint64_t *next, const uint64_t *end, uint64_t *cost)
{
    return cache->replay(cache, next, end, cost);
}
