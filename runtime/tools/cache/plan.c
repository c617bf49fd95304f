// Makes a block's plan, and takes its counts.
#include <stdlib.h>

#include "runtime/core/probes.h"
#include "runtime/services/costs/code_info.h"
#include "runtime/tools/cache/cache.h"
#include "runtime/tools/cache/hierarchy.h"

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
            .offset = address.offset - (address.word ? 0 : trace_block_head(block)),
            .cost = costs[access.instruction],
            .room = size > d1->line_size ? 0 : min_u64(d1->line_size - size + 1, INT32_MAX),
            .position = (int32_t)plan->duration,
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

struct replay_plan *plan_make(struct cache_thread *cache, struct block_profile *block, struct arena *arena)
{
    size_t size = 0;
    for (unsigned i = 0; i < block->instruction_count; i++)
        size += block->lengths[i];
    size_t accesses = cache->is_simulating ? block->access_count : 0;
    size_t fetches = cache->is_simulating ? (size >> cache->i1.shape.line_bits) + 2 : 0;
    size_t room =
        sizeof(struct replay_plan) + accesses * sizeof(struct planned_access) + fetches * sizeof(struct planned_fetch);
    struct replay_plan *plan = arena ? arena_alloc(arena, room) : xcalloc(1, room);
    plan->accesses = (struct planned_access *)(plan + 1);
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

    plan->sweep_after = UINT64_MAX;
    plan->word_count = trace_block_words(block);
    if (cache->is_simulating)
        plan_accesses(plan, block, costs, &cache->d1.shape);
    if (cache->is_simulating && !block->is_repetition)
        plan_fetches(plan, block, costs, &cache->i1.shape);
    return block->tool_data = plan;
}

void cache_harvest(struct block_profile *block, uint64_t inline_executions)
{
    struct replay_plan *plan = block->tool_data;
    uint64_t executions = plan->is_inline ? inline_executions : plan->executions;
    for (unsigned i = 0; executions && i < plan->access_count; i++)
        plan->accesses[i].cost[EVENT_DR + plan->accesses[i].is_write] += executions;
    if (plan->is_inline)
        return;
    for (unsigned i = 0, offset = 0; !block->is_repetition && i < block->instruction_count;
         offset += block->lengths[i++])
        cost_at(plan, offset)[EVENT_IR] += executions;
    free(plan);
    block->tool_data = NULL;
}
