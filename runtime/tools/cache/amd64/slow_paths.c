// The usual kinds of reference have their rules here, as they are under a usual model. hierarchy.c has the rules for
// every case.
#include "runtime/tools/cache/amd64/slow_paths.h"

#include "runtime/core/calls/shadow_stack.h"
#include "runtime/tools/cache/data_lines.h"

static ALWAYS_INLINE uint64_t *context_cost(const struct thread *thread)
{
    return (uint64_t *)((char *)call_stacks_of(thread)->lent_top->context + inline_state_of(thread)->cost_offset);
}

// The slot that holds the line, or else the one that it is to take.
static ALWAYS_INLINE size_t find_slot(const struct first_level *level, uint64_t line, size_t ways)
{
    size_t index = first_level_guess(level, line) - level->slots;
    if (level->lines[index] != line)
        index = first_level_search(level, line, ways);
    return index == SIZE_MAX ? first_level_victim(level, line, ways) : index;
}

// Returns whether it missed. Its slot is then open.
static ALWAYS_INLINE bool touch_data_line(struct cache_thread *cache, uint64_t line, uint64_t time, size_t ways,
                                          size_t *index)
{
    struct first_level *d1 = &cache->d1;
    *index = find_slot(d1, line, ways);
    bool missed = d1->lines[*index] != line;
    if (missed)
        close_slot(cache, *index);
    first_level_place(d1, *index, line, time);
    if (d1->slots[*index].base == SLOT_CLOSED)
        open_slot(cache, *index, line * LINE_SIZE);
    return missed;
}

static ALWAYS_INLINE void charge_miss(struct cache_thread *cache, struct charge charge, enum reference reference,
                                      uint64_t first, uint64_t last)
{
    if (UNLIKELY(!cache->is_charging))
        charge.instruction = charge.data = cache->ignored;
    charge_event(&charge, EVENT_L1_MISSES + reference, 1);
    bool missed = !paged_level_use(&cache->paged_ll, first);
    if (last != first)
        missed |= !paged_level_use(&cache->paged_ll, last);
    if (UNLIKELY(missed))
        charge_event(&charge, EVENT_LL_MISSES + reference, 1);
}

// One line or two, whatever they belong to.
static ALWAYS_INLINE void access_lines(struct thread *thread, const struct probed_access *access, uint64_t address,
                                       size_t ways)
{
    struct cache_thread *cache = inline_state_of(thread)->cache;
    uint64_t first = address / LINE_SIZE, last = (address + access->size - 1) / LINE_SIZE;
    uint64_t time = inline_state_of(thread)->now + access->position;
    size_t index, second;
    bool missed = touch_data_line(cache, first, time, ways, &index);
    if (last != first)
        missed |= touch_data_line(cache, last, time, ways, &second);
    bool is_shared = cache->d1.slots[index].base & SLOT_SHARED;
    if (is_shared)
        count_shared(cache, index, address, access->is_write, cache->is_charging);
    else
        cache->d1.slots[index].accesses[access->is_write]++;
    if (!missed)
        return;
    uint64_t *data = is_shared ? data_cost(cache, data_map_at(cache->memo, address)) : cache->slot_data[index];
    charge_miss(cache, (struct charge){context_cost(thread), access->cost, data}, REFERENCE_READ + access->is_write,
                first, last);
}

static __attribute__((noinline)) void access_unusually(struct thread *thread, const struct probed_access *access,
                                                       uint64_t address)
{
    struct cache_thread *cache = inline_state_of(thread)->cache;
    const struct planned_access planned = {.cost = access->cost,
                                           .room = access->room,
                                           .position = access->position,
                                           .size = access->size,
                                           .is_write = access->is_write};
    cache->cost = context_cost(thread);
    cache->now = inline_state_of(thread)->now;
    hierarchy_access(cache, &planned, address);
}

void simulate_access(struct thread *thread, const void *data, uint64_t address)
{
    const struct probed_access *access = data;
    struct cache_thread *cache = inline_state_of(thread)->cache;
    if (UNLIKELY(inline_state_of(thread)->is_lent))
        return;
    cache->memo->gate.lean_thread = thread;
    if (UNLIKELY(address < LINE_SIZE || access->size > LINE_SIZE || !cache->has_usual_model))
        access_unusually(thread, access, address);
    else if (cache->d1.shape.ways == 8)
        access_lines(thread, access, address, 8);
    else
        access_lines(thread, access, address, cache->d1.shape.ways);
    cache->memo->gate.lean_thread = NULL;
}

static ALWAYS_INLINE void fetch_lines(struct thread *thread, const struct probed_fetch *fetch, size_t ways)
{
    struct cache_thread *cache = inline_state_of(thread)->cache;
    struct first_level *i1 = &cache->i1;
    uint64_t first = fetch->first_line, last = first + fetch->has_second_line;
    bool missed = false;
    for (uint64_t line = first; line <= last; line++) {
        size_t index = find_slot(i1, line, ways);
        missed |= i1->lines[index] != line;
        first_level_place(i1, index, line, inline_state_of(thread)->now);
        i1->slots[index].base = line * LINE_SIZE;
    }
    if (missed)
        charge_miss(cache, (struct charge){context_cost(thread), fetch->cost, cache->ignored}, REFERENCE_FETCH, first,
                    last);
}

// As the last byte of the first line and the first byte of the second, if it has one.
static __attribute__((noinline)) void fetch_unusually(struct thread *thread, const struct probed_fetch *fetch)
{
    struct cache_thread *cache = inline_state_of(thread)->cache;
    struct planned_fetch planned = {.cost = fetch->cost, .size = 1 + fetch->has_second_line, .count = 1};
    const struct replay_plan plan = {.first_line = fetch->first_line,
                                     .fetches = &planned,
                                     .fetch_count = 1,
                                     .address = (uint64_t)fetch->first_line * LINE_SIZE + LINE_SIZE - 1};
    cache->cost = context_cost(thread);
    cache->now = inline_state_of(thread)->now - fetch->has_second_line;
    hierarchy_fetch(cache, &plan);
}

void simulate_fetch(struct thread *thread, const void *fetch, uint64_t nothing)
{
    (void)nothing;
    size_t ways = inline_state_of(thread)->cache->i1.shape.ways;
    if (UNLIKELY(inline_state_of(thread)->is_lent))
        return;
    if (!inline_state_of(thread)->cache->has_usual_model)
        fetch_unusually(thread, fetch);
    else if (ways == 8)
        fetch_lines(thread, fetch, 8);
    else
        fetch_lines(thread, fetch, ways);
}

uint64_t simulate_loop(struct thread *thread, const struct block_profile *profile, struct loop_run *loop)
{
    struct inline_state *state = inline_state_of(thread);
    if (state->is_lent)
        return 0;
    host_enter(thread);
    state->cache->now = state->now + LONGEST_ACCESS_TICKS;
    uint64_t swept = replay_loop(state->cache, profile, loop, context_cost(thread));
    state->now = state->cache->now;
    host_leave(thread);
    return swept;
}

// The repetition's plan is one for replays, and the first replay makes it.
void service_simulate_repetition(struct thread *thread, const struct service *service)
{
    enum { FEWEST_REPLAYED_PIECES = 24 };
    const struct block_profile *profile = service->data;
    struct replay_plan *plan = profile->tool_data;
    struct inline_state *state = inline_state_of(thread);
    struct repetition repetition = repetition_of(thread, service);
    if (state->is_lent)
        return;
    if (!plan || repetition.piece_count >= FEWEST_REPLAYED_PIECES) {
        struct loop_run loop;
        loop.left = repetition.piece_count;
        for (unsigned i = 0, words = 1 + profile->access_count; i < profile->access_count; i++) {
            loop.events[1 + i] = repetition.starts[i];
            loop.events[words + 1 + i] = repetition.starts[i] + repetition.step;
        }
        simulate_loop(thread, profile, &loop);
        return;
    }
    for (uint64_t piece = 0; piece < repetition.piece_count; piece++) {
        for (unsigned i = 0; i < plan->access_count; i++) {
            struct probed_access access = probed_access_of(&plan->accesses[i]);
            access.position = 0;
            state->now += LONGEST_ACCESS_TICKS;
            simulate_access(thread, &access, repetition.starts[i] + piece * repetition.step);
        }
    }
    state->references.reads += repetition.piece_count * (uint32_t)plan->references;
    state->references.writes += repetition.piece_count * (plan->references >> 32);
    plan->executions += state->cache->is_charging ? repetition.piece_count : 0;
}
