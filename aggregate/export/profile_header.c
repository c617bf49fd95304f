// Both texts come from records, so they are escaped to stay on their lines.
#include "aggregate/export/profile_header.h"

#include "aggregate/support/text.h"

void put_cache_model_line(const struct run *run, FILE *stream)
{
    const char *model = run->ranks[run->chosen.items[0]].cache_model;
    if (!model[0])
        return;
    fputs("desc: Cache model: ", stream);
    put_escaped(stream, model, ESCAPE_LINE);
    fputc('\n', stream);
}

void put_events_line(const struct run *run, FILE *stream)
{
    fputs("events:", stream);
    for (size_t event = 0; event < run->event_count; event++) {
        fputc(' ', stream);
        put_escaped(stream, run->events[event], ESCAPE_LINE);
    }
    fputc('\n', stream);
}
