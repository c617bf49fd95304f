// Finds how many iterations of a trace form a sweep, and simulates its visits in D1. sweep.h explains the method.
#include <stdlib.h>
#include <string.h>

#include "runtime/tools/cache/data_lines.h"
#include "runtime/tools/cache/sweep_visits.h"

enum {
    // After a failure the next try waits for twice as many ticks as the last, within these limits.
    SHORTEST_WAIT = 1 << 8,
    LONGEST_WAIT = 1 << 18,
};

// ---- The length of the loop

static ALWAYS_INLINE uint64_t count_events(const uint64_t *event, size_t words)
{
    uint64_t expected[SWEEP_MOST_WORDS], strides[SWEEP_MOST_WORDS];
    for (size_t i = 0; i < words; i++) {
        expected[i] = event[words + i];
        strides[i] = expected[i] - event[i];
    }
    for (const uint64_t *next = event + 2 * words;; next += words) {
        if (*next != *event)
            return (next - event) / words;
#pragma GCC unroll 4
        for (size_t i = 1; i < words; i++)
            if (next[i] != (expected[i] += strides[i]))
                return (next - event) / words;
    }
}

// How many events in a row are of the same block, with the same strides.
static uint64_t count_iterations(const uint64_t *event, size_t words)
{
    if (event[words] != *event)
        return 1;
    // A constant keeps the strides in registers.
    return words == 2   ? count_events(event, 2)
           : words == 3 ? count_events(event, 3)
           : words == 4 ? count_events(event, 4)
                        : count_events(event, words);
}

// Finds each moving stream's data structure, and returns for how many of the iterations all stay within theirs.
static uint64_t find_data(struct cache_thread *cache, struct pattern *pattern, uint64_t iterations)
{
    for (struct stream *stream = pattern->streams; stream < pattern->streams + pattern->stream_count; stream++) {
        if (!stream->stride)
            continue;
        struct line_range lines = stream_lines(stream, iterations);
        bool rises = stream->stride > 0;
        uint64_t wanted = rises ? lines.high : lines.low, last = wanted;
        if (!lines.low || lines.low > lines.high ||
            !(stream->data = data_lines_owner(cache, rises ? lines.low : lines.high, &last)))
            return 0;
        int64_t room = (int64_t)(rises ? (last + 1) * LINE_SIZE - stream->end : stream->start - last * LINE_SIZE);
        if (room < 0)
            return 0;
        if (last != wanted)
            iterations = room / labs(stream->stride) + 1;
    }
    return iterations;
}

// ---- Visits, one by one

// Returns whether it missed.
static ALWAYS_INLINE bool visit_d1(struct cache_thread *cache, uint64_t line, uint64_t used, uint64_t *data,
                                   size_t ways)
{
    struct first_level *d1 = &cache->d1;
    size_t index = first_level_search(d1, line, ways);
    if (index != SIZE_MAX) {
        first_level_place(d1, index, line, max_u64(used, d1->slots[index].used));
        return false;
    }
    fill_slot(cache, first_level_victim(d1, line, ways), line, used, data);
    return true;
}

static ALWAYS_INLINE void visit_with_ways(struct cache_thread *cache, struct stretch stretch, size_t ways)
{
    const struct paged_level ll = cache->paged_ll;
    for (uint64_t period = stretch.first; period < stretch.end; period++) {
        uint64_t time = stretch.start_time + period * stretch.period_ticks;
        bool missed = false;
        for (struct line_visit *visit = stretch.visits; visit < stretch.visits_end; visit++) {
            uint64_t line = line_of(visit, period);
            missed |= visit_d1(cache, line, time + visit->used, visit->data, ways);
            if (missed && !visit->has_pair) {
                count_miss(&ll, visit, line);
                missed = false;
            }
        }
    }
}

static void visit_each(struct cache_thread *cache, struct stretch stretch)
{
    if (cache->d1.shape.ways == 8)
        visit_with_ways(cache, stretch, 8);
    else if (cache->d1.shape.ways == 12)
        visit_with_ways(cache, stretch, 12);
    else
        visit_with_ways(cache, stretch, cache->d1.shape.ways);
}

// Whether D1 holds a line that the stretch will visit.
static bool holds_any(const struct first_level *d1, struct stretch stretch)
{
    for (const struct line_visit *visit = stretch.visits; visit < stretch.visits_end; visit++)
        for (uint64_t period = stretch.first; period < stretch.end; period++)
            if (first_level_search(d1, line_of(visit, period), d1->shape.ways) != SIZE_MAX)
                return true;
    return false;
}

// ---- The whole

static void visit_periods(struct cache_thread *cache, const struct pattern *pattern, struct stretch stretch,
                          uint64_t last_iteration_time)
{
    uint64_t iterations = 2 * pattern->lifetime + stretch.end * pattern->period;
    uint64_t flush = pattern_flush_periods(pattern, &cache->d1.shape, iterations);
    if (flush >= stretch.end) {
        visit_each(cache, stretch);
        return;
    }
    flush += pattern_lingering_periods(pattern);
    struct stretch start = stretch;
    start.end = min_u64(flush, stretch.end);
    if (stretch.end < flush || holds_any(&cache->d1, start)) {
        start.end = stretch.end < 2 * flush ? stretch.end : flush;
        visit_each(cache, start);
        stretch.first = start.end;
    }
    if (stretch.first < stretch.end)
        long_sweep(cache, pattern, stretch, last_iteration_time);
}

static void charge_visits(struct cache_thread *cache, const struct pattern *pattern)
{
    for (const struct line_visit *visit = pattern->visits; visit < pattern->visits + pattern->visit_count; visit++) {
        struct charge charge = {cache->cost, visit->access->cost, visit->data};
        charge_event(&charge, EVENT_L1_MISSES + REFERENCE_READ + visit->access->is_write, visit->misses);
        charge_event(&charge, EVENT_LL_MISSES + REFERENCE_READ + visit->access->is_write, visit->ll_misses);
    }
}

// Returns how many iterations it has replayed. Their visits end within another `lifetime` of them.
static uint64_t replay_pattern(struct cache_thread *cache, struct replay_plan *plan, const uint64_t *event,
                               struct pattern *pattern, uint64_t periods)
{
    uint64_t iterations = pattern->lifetime + periods * pattern->period;
    uint64_t last_iteration_time = cache->now + (iterations - 1) * plan->duration;
    for (unsigned i = 0; i < plan->access_count; i++) {
        const struct planned_access *access = &plan->accesses[i];
        const struct stream *stream = &pattern->streams[pattern->stream_of[i]];
        if (stream->stride)
            stream->data[EVENT_DR + access->is_write] += iterations;
        else
            data_lines_add_hits(cache, access, planned_address(access, event), iterations,
                                last_iteration_time + access->position);
    }
    struct line_visit *repeating = pattern->visits + pattern->opening_count;
    visit_each(cache, (struct stretch){pattern->visits, repeating, 0, 1, cache->now, 0});
    visit_periods(cache, pattern,
                  (struct stretch){repeating, pattern->visits + pattern->visit_count, 0, periods, cache->now,
                                   pattern->period * plan->duration},
                  last_iteration_time);
    charge_visits(cache, pattern);
    plan->executions += iterations;
    cache->references += iterations * plan->references;
    cache->now += iterations * plan->duration;
    return iterations;
}

// Finding the visits costs about as much as replaying the iterations that show them.
static bool is_worth_it(const struct pattern *pattern, uint64_t iterations)
{
    return iterations >= 3 * (2 * pattern->lifetime + pattern->period);
}

// Returns 0 if the loop does not suit. Either way, it is moved past what has been replayed.
static uint64_t try_sweep(struct cache_thread *cache, struct replay_plan *plan, struct loop_run *loop,
                          event_runner *run)
{
    struct pattern pattern;
    const uint64_t *event = loop->events;
    if (loop->left < SHORTEST_SWEEP || !pattern_find_streams(&pattern, &cache->d1.shape, plan, event) ||
        !is_worth_it(&pattern, loop->left))
        return 0;
    // That loads the code and the lines that stay, and gets past an array's first line, which may be shared.
    bool has_code = false;
    for (uint64_t i = 0; i < pattern.period; i++, loop_run_advance(loop, plan->word_count, 1))
        has_code = run(cache, plan, event);
    if (!has_code || !pattern_find_streams(&pattern, &cache->d1.shape, plan, event))
        return 0;
    uint64_t iterations = find_data(cache, &pattern, loop->left);
    if (iterations < 2 * pattern.lifetime + pattern.period || !pattern_find_visits(&pattern, plan, event))
        return 0;
    uint64_t periods = (iterations - 2 * pattern.lifetime) / pattern.period;
    uint64_t done = replay_pattern(cache, plan, event, &pattern, periods);
    loop_run_advance(loop, plan->word_count, done);
    // Lines carry times that lie ahead, until the rest of these iterations have been replayed.
    plan->sweep_after = cache->now + (iterations - done) * plan->duration;
    return done;
}

uint64_t sweep_loop(struct cache_thread *cache, struct replay_plan *plan, struct loop_run *loop, event_runner *run)
{
    uint64_t iterations = loop->left, swept = try_sweep(cache, plan, loop, run);
    if (swept) {
        plan->sweep_wait = 0;
    } else {
        plan->sweep_wait = min_u64(max_u64(2 * plan->sweep_wait, SHORTEST_WAIT), LONGEST_WAIT);
        plan->sweep_after = cache->now + max_u64(plan->sweep_wait, min_u64(iterations, LONGEST_WAIT) * plan->duration);
    }
    return swept;
}

const uint64_t *sweep(struct cache_thread *cache, struct replay_plan *plan, const uint64_t *event, event_runner *run)
{
    struct loop_run loop;
    const uint64_t iterations = loop.left = count_iterations(event, plan->word_count);
    memcpy(loop.events, event, min_u64(iterations, 2) * plan->word_count * sizeof *event);
    sweep_loop(cache, plan, &loop, run);
    return event + (iterations - loop.left) * plan->word_count;
}
