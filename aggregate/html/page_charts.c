// The page's data for the heap over time and for the timeline.
#include "aggregate/html/page_data.h"
#include "aggregate/query/timeline.h"

enum { MOST_HEAP_RANKS = 8, MOST_LANES = 64, MOST_OF_A_KIND = 10000 };

void write_page_heap(struct json *json, struct run *run)
{
    uint64_t *peaks = run_allocate(run, run->rank_count, sizeof *peaks);
    for (size_t i = 0; i < run->chosen.count; i++)
        peaks[run->chosen.items[i]] = run->ranks[run->chosen.items[i]].heap_peak;
    size_t count = 0;
    const size_t *order = run_ranking(run, peaks, run->rank_count, &count);
    const struct series *steps = run_series(run, LEDGER_HEAP_STEPS);
    json_open(json, "heap", '[');
    for (const size_t *rank = order; rank < order + min_u64(count, MOST_HEAP_RANKS); rank++) {
        json_open(json, NULL, '{');
        json_count(json, "rank", *rank);
        json_count(json, "peak", peaks[*rank]);
        json_open(json, "steps", '[');
        for (size_t i = 0; i < steps[*rank].count; i++)
            json_counts(json, NULL, steps[*rank].items[i].values, COLUMN_LEVEL + 1);
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
}

struct lanes {
    struct run *run;
    struct json *json;
    struct interner names;
    bool is_thinned;
};

// The longest `most`, as [start, end, rank or instructions, name].
static void write_spans(struct lanes *lanes, const char *key, struct series spans, size_t most, bool have_names)
{
    uint64_t *weights = run_allocate(lanes->run, spans.count, sizeof *weights);
    for (size_t i = 0; i < spans.count; i++)
        weights[i] = 1 + spans.items[i].values[AT_END] - spans.items[i].values[AT_START];
    size_t count = 0;
    const size_t *order = run_ranking(lanes->run, weights, spans.count, &count);
    lanes->is_thinned |= count > most;
    json_open(lanes->json, key, '[');
    for (size_t i = 0; i < min_u64(count, most); i++) {
        const struct series_item *span = &spans.items[order[i]];
        const char *name = have_names ? timeline_function_name(lanes->run, span->function) : "";
        json_counts(lanes->json, NULL,
                    (const uint64_t[]){span->values[AT_START], span->values[AT_END], span->values[AT_RANK],
                                       intern(&lanes->names, name, strlen(name))},
                    4);
    }
    json_close(lanes->json, ']');
}

// The chosen ranks that have most of the critical path.
static bool *choose_lanes(struct run *run, const struct timeline *timeline, size_t *count)
{
    uint64_t *weights = run_allocate(run, run->rank_count, sizeof *weights);
    for (size_t rank = 0; rank < run->rank_count; rank++)
        weights[rank] = run->is_chosen[rank];
    for (const struct stretch *stretch = timeline->path; stretch < timeline->path + timeline->stretch_count; stretch++)
        weights[stretch->rank] += run->is_chosen[stretch->rank] ? stretch->end - stretch->start : 0;
    const size_t *order = run_ranking(run, weights, run->rank_count, count);
    *count = min_u64(*count, MOST_LANES);
    bool *has_lane = run_allocate(run, run->rank_count, sizeof *has_lane);
    for (size_t i = 0; i < *count; i++)
        has_lane[order[i]] = true;
    return has_lane;
}

static struct series path_as_series(struct run *run, const struct timeline *timeline)
{
    struct series_item *items = run_allocate(run, timeline->stretch_count, sizeof *items);
    for (size_t i = 0; i < timeline->stretch_count; i++)
        items[i] = (struct series_item){0, {timeline->path[i].start, timeline->path[i].end, timeline->path[i].rank}};
    return (struct series){items, timeline->stretch_count};
}

void write_page_timeline(struct json *json, struct run *run)
{
    const struct timeline *timeline = run_timeline(run);
    if (!timeline->length) {
        json_null(json, "timeline");
        return;
    }
    struct lanes lanes = {.run = run, .json = json};
    size_t lane_count = 0;
    const bool *has_lane = choose_lanes(run, timeline, &lane_count);
    json_open(json, "timeline", '{');
    json_count(json, "length", timeline->length);
    write_spans(&lanes, "path", path_as_series(run, timeline), MOST_OF_A_KIND, false);
    json_open(json, "lanes", '[');
    for (size_t rank = 0; rank < run->rank_count; rank++) {
        if (!has_lane[rank])
            continue;
        json_open(json, NULL, '{');
        json_count(json, "rank", rank);
        write_spans(&lanes, "slices", timeline->slices[rank], SIZE_MAX, true);
        write_spans(&lanes, "waits", timeline->waits[rank], MOST_OF_A_KIND / lane_count, true);
        write_spans(&lanes, "messages", timeline->messages[rank], MOST_OF_A_KIND / lane_count, false);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "names", '[');
    for (size_t i = 0; i < lanes.names.entries.count; i++)
        json_text(json, NULL, interned_text(&lanes.names, i));
    json_close(json, ']');
    json_bool(json, "isThinned", lanes.is_thinned || lane_count < run->chosen.count);
    json_close(json, '}');
    interner_clear(&lanes.names);
}
