// Groups a sweep's accesses into streams, and lists their visits. See sweep_pattern.h.
#include "runtime/tools/cache/sweep_pattern.h"

#include <stdlib.h>

enum { LONGEST_STRIDE = 1 << 20, NEAR = 3 * LINE_SIZE };

// Returns the stream's number, or MOST_STREAMS if there is no room.
static size_t join_stream(struct pattern *pattern, struct stream own)
{
    size_t number = 0;
    for (; number < pattern->stream_count; number++) {
        struct stream *stream = &pattern->streams[number];
        uint64_t start = min_u64(stream->start, own.start), end = max_u64(stream->end, own.end);
        if (stream->stride == own.stride && end - start <= (uint64_t)labs(own.stride) + NEAR) {
            stream->start = start;
            stream->end = end;
            return number;
        }
    }
    if (number < MOST_STREAMS)
        pattern->streams[pattern->stream_count++] = own;
    return number;
}

static bool lines_outlast_their_gaps(const struct pattern *pattern, const struct level_shape *d1)
{
    uint64_t in_one_set = 0;
    for (const struct stream *stream = pattern->streams; stream < pattern->streams + pattern->stream_count; stream++) {
        uint64_t lines = (stream->end - stream->start + pattern->lifetime * labs(stream->stride)) / LINE_SIZE + 2;
        in_one_set += (lines + d1->sets - 1) >> __builtin_ctzl(d1->sets);
    }
    return in_one_set <= d1->ways;
}

bool pattern_find_streams(struct pattern *pattern, const struct level_shape *d1, const struct replay_plan *plan,
                          const uint64_t *event)
{
    if (plan->access_count > MOST_SWEPT_ACCESSES)
        return false;
    pattern->stream_count = 0;
    for (unsigned i = 0; i < plan->access_count; i++) {
        const struct planned_access *access = &plan->accesses[i];
        uint64_t address = planned_address(access, event);
        int64_t stride = (int64_t)(event[plan->word_count + access->word] - event[access->word]);
        // No trace is long enough to take an address from these bounds out of the address space.
        bool is_tame =
            stride >= -LONGEST_STRIDE && stride <= LONGEST_STRIDE && address >= LINE_SIZE && !(address >> 60);
        if (!is_tame || !access->room)
            return false;
        pattern->stream_of[i] = join_stream(pattern, (struct stream){address, address + access->size, stride, NULL});
        if (pattern->stream_of[i] == MOST_STREAMS)
            return false;
    }
    uint64_t strides = LINE_SIZE;
    pattern->lifetime = 1;
    for (const struct stream *stream = pattern->streams; stream < pattern->streams + pattern->stream_count; stream++) {
        uint32_t reach = stream->end - stream->start + LINE_SIZE - 2;
        strides |= stream->stride;
        if (stream->stride)
            pattern->lifetime = max_u64(pattern->lifetime, reach / (uint32_t)labs(stream->stride) + 1);
    }
    pattern->period = LINE_SIZE >> __builtin_ctzl(strides);
    return lines_outlast_their_gaps(pattern, d1);
}

static struct line_visit *visit_under_way(struct pattern *pattern, unsigned stream, uint64_t line, uint64_t iteration)
{
    for (size_t i = pattern->visit_count; i-- > 0 && pattern->visits[i].iteration + pattern->lifetime > iteration;)
        if (pattern->visits[i].line == line && pattern->visits[i].stream == stream)
            return &pattern->visits[i];
    return NULL;
}

// Returns false if there is no room for a new visit.
static bool add_touches(struct pattern *pattern, const struct replay_plan *plan, unsigned index, const uint64_t *event,
                        uint64_t iteration)
{
    const struct planned_access *access = &plan->accesses[index];
    const unsigned number = pattern->stream_of[index];
    const struct stream *stream = &pattern->streams[number];
    uint64_t address = planned_address(access, event) + iteration * stream->stride;
    unsigned line_count = address % LINE_SIZE < access->room ? 1 : 2;
    struct line_visit *pair = NULL;
    for (unsigned i = 0; i < line_count; i++) {
        uint64_t line = address / LINE_SIZE + i, used = iteration * plan->duration + access->position + i;
        struct line_visit *visit = visit_under_way(pattern, number, line, iteration);
        if (visit) {
            visit->used = used;
        } else if (iteration < pattern->lifetime + pattern->period) {
            if (pattern->visit_count == MOST_VISITS)
                return false;
            if (pair)
                pair->has_pair = true;
            pair = &pattern->visits[pattern->visit_count++];
            *pair = (struct line_visit){.line = line,
                                        .step = stream->stride * (int64_t)pattern->period / LINE_SIZE,
                                        .used = used,
                                        .data = stream->data,
                                        .access = access,
                                        .iteration = iteration,
                                        .stream = number,
                                        .line_count = line_count,
                                        .is_second = i};
        }
    }
    return true;
}

bool pattern_find_visits(struct pattern *pattern, const struct replay_plan *plan, const uint64_t *event)
{
    pattern->visit_count = 0;
    for (uint64_t iteration = 0; iteration < 2 * pattern->lifetime + pattern->period - 1; iteration++) {
        if (iteration == pattern->lifetime)
            pattern->opening_count = pattern->visit_count;
        for (unsigned i = 0; i < plan->access_count; i++)
            if (pattern->streams[pattern->stream_of[i]].stride && !add_touches(pattern, plan, i, event, iteration))
                return false;
    }
    return true;
}

struct line_range stream_lines(const struct stream *stream, uint64_t iterations)
{
    int64_t distance = stream->stride * (int64_t)(iterations - 1);
    return (struct line_range){(stream->start + (distance < 0 ? distance : 0)) / LINE_SIZE,
                               (stream->end - 1 + (distance > 0 ? distance : 0)) / LINE_SIZE};
}

static bool streams_overlap(const struct pattern *pattern, uint64_t iterations)
{
    for (size_t i = 0; i < pattern->stream_count; i++) {
        for (size_t j = 0; j < i; j++) {
            const struct stream *left = &pattern->streams[i], *right = &pattern->streams[j];
            struct line_range a = stream_lines(left, iterations), b = stream_lines(right, iterations);
            if ((left->stride || right->stride) && a.low <= b.high && b.low <= a.high)
                return true;
        }
    }
    return false;
}

uint64_t pattern_flush_periods(const struct pattern *pattern, const struct level_shape *d1, uint64_t iterations)
{
    // The dense streams share the work. Each visits a run of lines with no gap, but for its ragged ends.
    uint64_t visits[MOST_STREAMS] = {0}, dense_count = 0, periods = 0;
    for (size_t i = pattern->opening_count; i < pattern->visit_count; i++)
        dense_count += ++visits[pattern->visits[i].stream] == (uint64_t)labs(pattern->visits[i].step);
    if (!dense_count || streams_overlap(pattern, iterations))
        return UINT64_MAX;
    for (const struct stream *stream = pattern->streams; stream < pattern->streams + pattern->stream_count; stream++) {
        uint64_t step = labs(stream->stride) * pattern->period / LINE_SIZE;
        uint64_t ragged = (stream->end - stream->start) / LINE_SIZE + step + 2;
        if (step && visits[stream - pattern->streams] == step)
            periods = max_u64(periods, ((d1->ways + dense_count - 1) / dense_count * d1->sets + ragged) / step + 1);
    }
    return periods;
}
