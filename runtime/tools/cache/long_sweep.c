// The rest of a sweep over arrays that are larger than D1. The sweep has by then evicted everything that D1 held before
// it, so each new line is certain to miss there, and needs no lookup. Only the last level sees every line. At the end
// D1 is filled with the lines that the sweep touched last, which is what it would have held.
#include <stdlib.h>
#include <string.h>

#include "runtime/tools/cache/data_lines.h"
#include "runtime/tools/cache/sweep_visits.h"

// ---- LL

enum { LINES_AT_ONCE = 4 * PAGE_LINES };

// The visits of a stream that touches every line once, in order.
struct run {
    uint64_t low; // line of period 0
    int64_t step;
    uint32_t width;                         // its lines in one period
    uint64_t margin;                        // lines on either side that its accesses may touch meanwhile
    struct line_visit *visits[MOST_VISITS]; // by line
};

static void miss_in_order(const struct paged_level *ll, struct stretch stretch)
{
    for (uint64_t period = stretch.first; period < stretch.end; period++)
        for (struct line_visit *visit = stretch.visits; visit < stretch.visits_end; visit++)
            if (!visit->has_pair)
                count_miss(ll, visit, line_of(visit, period));
}

static struct line_visit *visit_of_line(struct stretch stretch, size_t stream, uint64_t line)
{
    for (struct line_visit *visit = stretch.visits; visit < stretch.visits_end; visit++)
        if (visit->stream == stream && visit->line == line)
            return visit;
    return NULL;
}

// Returns how many there are, or 0 unless every moving stream is one.
static size_t find_runs(struct run *runs, const struct pattern *pattern, struct stretch stretch)
{
    size_t count = 0;
    for (size_t number = 0; number < pattern->stream_count; number++) {
        const struct stream *stream = &pattern->streams[number];
        if (!stream->stride)
            continue;
        struct run *run = &runs[count++];
        run->width = 0;
        run->low = UINT64_MAX;
        run->step = stream->stride * (int64_t)pattern->period / LINE_SIZE;
        run->margin = (stream->end - stream->start + 2 * pattern->lifetime * labs(stream->stride)) / LINE_SIZE + 2;
        for (const struct line_visit *visit = stretch.visits; visit < stretch.visits_end; visit++) {
            if (visit->stream == number) {
                run->low = min_u64(run->low, visit->line);
                run->width++;
            }
        }
        if (!run->width || run->width != labs(run->step))
            return 0;
        for (uint32_t i = 0; i < run->width; i++) {
            run->visits[i] = visit_of_line(stretch, number, run->low + i);
            if (!run->visits[i] || run->visits[i]->has_pair)
                return 0;
        }
    }
    return count;
}

static struct line_range run_lines(const struct run *run, struct stretch stretch)
{
    uint64_t low = run->low + run->step * (run->step > 0 ? stretch.first : stretch.end - 1);
    return (struct line_range){low, low + run->width * (stretch.end - stretch.first) - 1};
}

// Whether no set of LL gets two lines, so that their order does not matter.
static bool runs_are_apart(const struct level_shape *ll, const struct run *runs, size_t count, struct stretch stretch)
{
    uint64_t starts[MOST_STREAMS], lengths[MOST_STREAMS];
    for (size_t i = 0; i < count; i++) {
        struct line_range lines = run_lines(&runs[i], stretch);
        starts[i] = level_set(ll, lines.low - runs[i].margin);
        lengths[i] = lines.high - lines.low + 1 + 2 * runs[i].margin;
        if (lengths[i] > ll->sets || lines.low < runs[i].margin)
            return false;
        for (size_t j = 0; j < i; j++) {
            uint64_t ahead = starts[i] - starts[j] + (starts[i] < starts[j] ? ll->sets : 0);
            if (ahead < lengths[j] || ll->sets - ahead < lengths[i])
                return false;
        }
    }
    return true;
}

// An access over two lines takes both to LL, but the older has just been there, which changes nothing.
static void miss_by_pages(const struct paged_level *ll, const struct run *run, struct stretch stretch)
{
    struct line_range lines = run_lines(run, stretch);
    const uint32_t width = run->width;
    for (uint64_t line = lines.low; line <= lines.high;) {
        unsigned count = min_u64(lines.high + 1 - line, PAGE_LINES - line % PAGE_LINES);
        uint64_t misses = paged_level_use_run(ll, line, count);
        if (width == 1)
            run->visits[0]->ll_misses += __builtin_popcountl(misses);
        for (; width > 1 && misses; misses &= misses - 1)
            run->visits[(uint32_t)(line - lines.low + __builtin_ctzl(misses)) % width]->ll_misses++;
        line += count;
    }
    for (uint32_t i = 0; i < width; i++)
        run->visits[i]->misses += stretch.end - stretch.first;
}

static void miss_each(struct cache_thread *cache, const struct pattern *pattern, struct stretch stretch)
{
    struct run runs[MOST_STREAMS];
    size_t count = find_runs(runs, pattern, stretch);
    // The lines that were under way at the start may not have been to LL.
    struct stretch piece = stretch;
    piece.end = count ? min_u64(stretch.first + pattern_lingering_periods(pattern), stretch.end) : stretch.end;
    miss_in_order(&cache->paged_ll, piece);
    while (piece.end < stretch.end) {
        piece.first = piece.end;
        piece.end = min_u64(piece.first + LINES_AT_ONCE / runs[0].width, stretch.end);
        if (!runs_are_apart(&cache->ll.shape, runs, count, piece))
            miss_in_order(&cache->paged_ll, piece);
        else
            for (size_t i = 0; i < count; i++)
                miss_by_pages(&cache->paged_ll, &runs[i], piece);
    }
}

// ---- D1

// A visit's last touch, as a number of periods after its own and a time within that one.
struct last_touch {
    const struct line_visit *visit;
    uint64_t delay, time;
};

static int latest_first(const void *left, const void *right)
{
    const struct last_touch *a = left, *b = right;
    return (a->time < b->time) - (a->time > b->time);
}

// Fills each set with its most recently used lines, but keeps those that were used at `kept_since` or later.
static void refill_d1(struct cache_thread *cache, struct stretch stretch, uint64_t kept_since)
{
    struct first_level *d1 = &cache->d1;
    const size_t sets = d1->shape.sets, ways = d1->shape.ways, count = stretch.visits_end - stretch.visits;
    struct last_touch touches[MOST_VISITS];
    uint64_t longest_delay = 0;
    for (size_t i = 0; i < count; i++) {
        const struct line_visit *visit = &stretch.visits[i];
        touches[i] = (struct last_touch){visit, visit->used / stretch.period_ticks, visit->used % stretch.period_ticks};
        longest_delay = max_u64(longest_delay, touches[i].delay);
    }
    qsort(touches, count, sizeof *touches, latest_first);

    uint32_t *ways_done = memset(cache->ways_done, 0, sets * sizeof *ways_done);
    size_t slots_left = sets * ways;
    for (uint64_t moment = stretch.end + longest_delay; slots_left && moment-- > stretch.first;) {
        for (const struct last_touch *touch = touches; touch < touches + count; touch++) {
            uint64_t period = moment - touch->delay, line = line_of(touch->visit, period), set = line & (sets - 1);
            for (bool is_due = period < stretch.end; is_due && ways_done[set] < ways; slots_left--) {
                size_t index = set * ways + ways_done[set]++;
                if (UNLIKELY(d1->slots[index].used >= kept_since))
                    continue;
                fill_slot(cache, index, line, stretch.start_time + moment * stretch.period_ticks + touch->time,
                          touch->visit->data);
                is_due = false;
            }
        }
    }
}

void long_sweep(struct cache_thread *cache, const struct pattern *pattern, struct stretch stretch, uint64_t kept_since)
{
    miss_each(cache, pattern, stretch);
    refill_d1(cache, stretch, kept_since);
}
