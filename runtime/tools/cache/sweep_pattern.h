// Works out which cache lines a sweep touches, and when; sweep.h has the terms and an example. Time is counted in
// ticks from the sweep's first iteration, and serves as the age of a line for least-recently-used replacement.
//
// If too few other lines map to a line's set between two of its touches, only its first touch can miss. So one *visit*
// stands for all its touches: the lookup is simulated at the first, and the line is stamped with the time of the last.
// After the first few iterations the visits repeat in each period, a whole number of lines further on.
#pragma once

#include "runtime/tools/cache/sweep.h"

enum { MOST_STREAMS = 8, MOST_VISITS = 64, MOST_SWEPT_ACCESSES = 32 };

// Accesses that lie close together and have the same stride.
struct stream {
    uint64_t start, end; // of their bytes in the first iteration
    int64_t stride;
    uint64_t *data; // the cost of its data structure
};

struct line_visit {
    uint64_t line;
    int64_t step;  // in lines, for each period
    uint64_t used; // the time of the last touch
    uint64_t *data;
    const struct planned_access *access; // that touches it first
    uint32_t iteration;                  // in which it does so
    uint8_t stream;
    // That access's lines are `line_count` from `line - is_second`. If both are new, the first visit has `has_pair`.
    uint8_t line_count;
    bool is_second, has_pair;
    uint64_t misses, ll_misses;
};

struct pattern {
    size_t stream_count;
    struct stream streams[MOST_STREAMS];
    uint8_t stream_of[MOST_SWEPT_ACCESSES];
    uint64_t lifetime; // no line of a moving stream is touched in more iterations in a row
    uint64_t period;   // in iterations
    // Those of the first `lifetime` iterations, which do not repeat, and then those of one period.
    size_t opening_count, visit_count;
    struct line_visit visits[MOST_VISITS];
};

// Fills in the streams, the lifetime and the period, from two events in a row. Returns false if the loop is no sweep,
// or if a line might be evicted between two of its touches.
bool pattern_find_streams(struct pattern *pattern, const struct level_shape *d1, const struct replay_plan *plan,
                          const uint64_t *event);

// Fills in the visits of the moving streams. Returns false if there are too many.
bool pattern_find_visits(struct pattern *pattern, const struct replay_plan *plan, const uint64_t *event);

// A visit's touches are over within this many periods.
static inline uint64_t pattern_lingering_periods(const struct pattern *pattern)
{
    return 2 * pattern->lifetime / pattern->period + 2;
}

struct line_range {
    uint64_t low, high; // both included
};

struct line_range stream_lines(const struct stream *stream, uint64_t iterations);

// A number of periods in which each set of D1 is sure to get a whole set of lines that the sweep has not touched
// before; or UINT64_MAX if streams overlap within `iterations`, or none touches every line on its way.
uint64_t pattern_flush_periods(const struct pattern *pattern, const struct level_shape *d1, uint64_t iterations);
