// Decides when a code cache is emptied, and when memory that only start-up needed is given back.
//
// Start-up code runs once and would fill the cache, so the cache is emptied at a budget of blocks. The budget grows by
// the blocks that come back each time, such as an interpreter's, and is lower once the thread has settled.
#include "runtime/core/code_pages.h"
#include "runtime/core/engine.h"
#include "runtime/core/module_list.h"
#include "runtime/core/process.h"

enum { FIRST_BLOCK_BUDGET = 56000, DROPPED_HASH_BITS = 21, BLOCKS_BETWEEN_DROPS = 20000 };
// A thread has settled when it has run this many instructions with this few new blocks.
enum { SETTLING_INSTRUCTIONS = 100000000, SETTLING_BLOCKS = 1000, SETTLED_BUDGET_DIVISOR = 2 };

struct cache_budget cache_first_budget(void)
{
    // With no tool, a block takes about half the memory.
    return (struct cache_budget){.most_blocks = (size_t)FIRST_BLOCK_BUDGET << (process.options.tool == TOOL_NONE)};
}

static uint64_t dropped_hash(const struct code_block *block)
{
    return fragment_key(block->destination) * GOLDEN_MULTIPLIER >> (64 - DROPPED_HASH_BITS);
}

// A larger cache would not help code that is unloaded or rewritten again and again.
static bool is_alive(const struct engine *engine, const struct code_block *block)
{
    const struct fragment *fragment = fragment_find(engine, block->destination);
    return fragment && fragment->block && (fragment->block == block || fragment->block->precise == block);
}

bool cache_should_empty(struct engine *engine)
{
    if (!cache_has_room(engine))
        return true;
    bool has_settled = engine->budget.has_settled;
    size_t budget = engine->budget.most_blocks / (has_settled ? SETTLED_BUDGET_DIVISOR : 1);
    engine->budget.has_settled = false;
    if (LIKELY(engine->cache.blocks.count < budget))
        return false;
    if (!engine->budget.once_dropped)
        engine->budget.once_dropped = xcalloc(1 << DROPPED_HASH_BITS >> 6, sizeof *engine->budget.once_dropped);
    size_t come_back = 0;
    for (size_t i = 0; i < engine->cache.blocks.count; i++) {
        const struct code_block *block = engine->cache.blocks.items[i];
        uint64_t hash = dropped_hash(block);
        come_back += engine->budget.once_dropped[hash / 64] >> hash % 64 & 1 && is_alive(engine, block);
    }
    if (come_back > engine->cache.blocks.count / 4 * 3) {
        engine->budget.most_blocks *= 2;
        return false;
    }
    engine->budget.most_blocks = max_u64(engine->budget.most_blocks, FIRST_BLOCK_BUDGET + come_back);
    engine->budget.will_refill = !has_settled;
    for (size_t i = 0; i < engine->cache.blocks.count; i++) {
        uint64_t hash = dropped_hash(engine->cache.blocks.items[i]);
        engine->budget.once_dropped[hash / 64] |= 1ULL << hash % 64;
    }
    return true;
}

// It reads the counts of a running thread, and a stale one only moves the answer to the next call.
static bool has_just_settled(struct engine *engine)
{
    size_t blocks = __atomic_load_n(&engine->cache.blocks.count, __ATOMIC_RELAXED);
    uint64_t instructions = thread_instructions(engine->thread);
    struct settling *since = &engine->budget.settling;
    if (blocks - since->blocks > SETTLING_BLOCKS || instructions < since->instructions)
        *since = (struct settling){.blocks = blocks, .instructions = instructions};
    if (since->is_over || instructions - since->instructions < SETTLING_INSTRUCTIONS)
        return false;
    since->is_over = true;
    return blocks >= FEWEST_BLOCKS_GIVEN_BACK;
}

// Translating reads pages of the guest's code and of its symbols, which are then of no more use.
static bool has_read_much_code(struct engine *engine)
{
    size_t blocks = __atomic_load_n(&engine->cache.blocks.count, __ATOMIC_RELAXED);
    if (blocks - engine->budget.blocks_when_dropped < BLOCKS_BETWEEN_DROPS)
        return false;
    engine->budget.blocks_when_dropped = blocks;
    return true;
}

void caches_trim(void)
{
    for (struct engine *engine = engines_first(); engine; engine = engine->next) {
        bool has_settled = has_just_settled(engine);
        if (!has_read_much_code(engine) && !has_settled)
            continue;
        world_stop();
        modules_drop_pages();
        code_pages_drop();
        if (has_settled) {
            engine->budget.has_settled = true;
            area_give_back_unused(&engine->cache.hot);
            area_give_back_unused(&engine->cache.cold);
        }
        world_resume();
    }
}
