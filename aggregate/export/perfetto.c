// The timeline as trace events in JSON, which Perfetto reads. An instruction shows as a nanosecond.
#include "aggregate/export/formats.h"
#include "aggregate/export/json.h"
#include "aggregate/query/timeline.h"

#define INSTRUCTIONS_PER_UNIT 1000.0

// Leaves the event open.
static void begin_event(struct json *json, const char *phase, const char *category, const char *name, size_t track,
                        uint64_t time)
{
    json_open(json, NULL, '{');
    json_text(json, "ph", phase);
    json_text(json, "cat", category);
    json_text(json, "name", name);
    json_count(json, "pid", 1);
    json_count(json, "tid", track + 1);
    json_real(json, "ts", (double)time / INSTRUCTIONS_PER_UNIT);
}

static void name_track(struct json *json, size_t track, const char *name)
{
    begin_event(json, "M", "", "thread_name", track, 0);
    json_open(json, "args", '{');
    json_text(json, "name", name);
    json_close(json, '}');
    json_close(json, '}');
}

static void put_span(struct json *json, const char *category, const char *name, struct stretch span)
{
    begin_event(json, "X", category, name, span.rank, span.start);
    json_real(json, "dur", (double)(span.end - span.start) / INSTRUCTIONS_PER_UNIT);
    json_close(json, '}');
}

static void put_arrow_end(struct json *json, const char *phase, size_t id, size_t rank, uint64_t time)
{
    begin_event(json, phase, "message", "message", rank, time);
    json_count(json, "id", id);
    json_text(json, "bp", "e");
    json_close(json, '}');
}

static void put_rank(struct json *json, struct run *run, size_t rank)
{
    const struct timeline *timeline = run_timeline(run);
    name_track(json, rank, intern_format(&run->texts, "rank %zu", rank));
    for (size_t i = 0; i < timeline->slices[rank].count; i++) {
        const struct series_item *slice = &timeline->slices[rank].items[i];
        put_span(json, "work", timeline_function_name(run, slice->function),
                 (struct stretch){rank, slice->values[AT_START], slice->values[AT_END]});
    }
    for (size_t i = 0; i < timeline->waits[rank].count; i++) {
        const struct series_item *wait = &timeline->waits[rank].items[i];
        put_span(json, "wait",
                 intern_format(&run->texts, "%s for rank %lu", timeline_function_name(run, wait->function),
                               wait->values[AT_RANK]),
                 (struct stretch){rank, wait->values[AT_START], wait->values[AT_END]});
    }
    for (size_t i = 0; i < timeline->messages[rank].count; i++) {
        const uint64_t *message = timeline->messages[rank].items[i].values;
        if (message[AT_SENDER] >= run->rank_count || !run->is_chosen[message[AT_SENDER]])
            continue;
        put_arrow_end(json, "s", rank * MAX_TIMELINE_EVENTS + i, message[AT_SENDER], message[AT_SENT]);
        put_arrow_end(json, "f", rank * MAX_TIMELINE_EVENTS + i, rank, message[AT_RECEIVED]);
    }
}

void write_perfetto(struct run *run, size_t event, FILE *stream)
{
    (void)event;
    const struct timeline *timeline = run_timeline(run);
    struct json json = {.stream = stream};
    json_open(&json, NULL, '{');
    json_text(&json, "displayTimeUnit", "ns");
    json_open(&json, "traceEvents", '[');
    for (size_t i = 0; i < run->chosen.count; i++)
        put_rank(&json, run, run->chosen.items[i]);
    name_track(&json, run->rank_count, "critical path");
    for (const struct stretch *stretch = timeline->path + timeline->stretch_count; stretch-- > timeline->path;)
        put_span(&json, "path", intern_format(&run->texts, "rank %zu", stretch->rank),
                 (struct stretch){run->rank_count, stretch->start, stretch->end});
    json_close(&json, ']');
    json_close(&json, '}');
    fputc('\n', stream);
}
